//! Gives input to the parser that `$PARSER` names: libFuzzer's under `tests/fuzz/run`, or else standard input.

#![cfg_attr(fuzzing, no_main)]

mod properties;
#[cfg(test)]
mod seeded;

fn check(input: &[u8]) {
    let name = std::env::var("PARSER").unwrap_or_default();
    let (_, holds) =
        properties::PARSERS.iter().find(|(known, _)| *known == name).expect("$PARSER names no parser");
    holds(input);
}

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|input: &[u8]| check(input));

#[cfg(not(fuzzing))]
fn main() -> std::io::Result<()> {
    let mut input = Vec::new();
    std::io::Read::read_to_end(&mut std::io::stdin(), &mut input).map(|_| check(&input))
}
