//! The properties, on damaged copies of the seeds: the same ones each time.

use std::{fs, panic::catch_unwind, path::Path, thread};

use crate::properties::{PARSERS, Parser};

const PIECES: &str =
    " |\n|\t|\"|'|\\|{{|}}|{%|%}|[|]|(|)|{|}|:|,|=|-|!|&a |*a|~|%|.|é|\0|99999999999999999999|-1";

fn damaged(seed: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let (mut input, pieces) = (seed.to_vec(), PIECES.split('|').collect::<Vec<_>>());
    for _ in 0..random.usize(1..4) {
        let (start, other) = (random.usize(..=input.len()), random.usize(..=seed.len()));
        let end = input.len().min(start + random.usize(..2) * random.usize(..12));
        let piece = match random.usize(..3) {
            0 => &[],
            1 => pieces[random.usize(..pieces.len())].as_bytes(),
            _ => &seed[other..seed.len().min(other + random.usize(..20))],
        };
        input.splice(start..end, piece.iter().copied());
    }
    input
}

#[test]
fn each_parser_survives_damaged_input() {
    let try_out = |(name, holds): Parser| {
        let folder =
            fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(name)).expect(name);
        let mut seeds: Vec<_> = folder.flatten().flat_map(|entry| fs::read(entry.path())).collect();
        seeds.sort();
        let mut random = fastrand::Rng::with_seed(1);
        // These derive a key or open a database each time.
        let rounds = if ["vault", "journal"].contains(&name) { 25 } else { 800 };
        let inputs = (0..rounds).map(|round| damaged(&seeds[round % seeds.len()], &mut random));
        for input in seeds.iter().cloned().chain(inputs) {
            assert!(catch_unwind(|| holds(&input)).is_ok(), "{name}: {}", input.escape_ascii());
        }
    };
    thread::scope(|scope| PARSERS.into_iter().for_each(|parser| drop(scope.spawn(move || try_out(parser)))));
}
