//! Damaged copies of a text, the same ones each time.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

const INSERTS: [&str; 14] =
    [" ", "\n", "\"", "'", "\\", "%", "${", "*", "!", ",", "=", "-", "é", "99999999999"];

/// Each has up to four pieces cut out or put in.
pub(crate) fn variants(text: &str, count: u32) -> impl Iterator<Item = String> {
    (0..count).map(move |seed| {
        let mut draws = (0..).map(|draw| BuildHasherDefault::<DefaultHasher>::new().hash_one((seed, draw)));
        let mut below = |limit: usize| draws.next().unwrap() as usize % limit;
        let mut chars: Vec<char> = text.chars().collect();
        for _ in 0..=below(4) {
            let start = below(chars.len() + 1);
            let end = chars.len().min(start + below(2) * below(20));
            chars.splice(start..end, INSERTS[below(INSERTS.len())].chars().take(below(2) * 20));
        }
        chars.into_iter().collect()
    })
}
