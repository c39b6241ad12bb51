//! Regular expressions and shell wildcards with Python's syntax and behaviour.

mod pattern;
mod regex;
mod replacement;
#[cfg(test)]
mod tests;
mod wildcard;

pub use regex::{Match, Regex};

pub use wildcard::{Wildcard, has_wildcards, wildcard};

bitflags::bitflags! {
    /// The flags of Python's `re`, with the same numbers.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        const IGNORECASE = 2;
        const MULTILINE = 8;
        const DOTALL = 16;
        const VERBOSE = 64;
        const ASCII = 256;
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("invalid regular expression: {0}")]
    Pattern(String),
    #[error("invalid replacement: {0}")]
    Replacement(String),
    #[error("the regular expression backtracks too much on this text")]
    TooSlow,
}

/// `re.escape`: a pattern that matches exactly `text`.
pub fn escape(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for c in text.chars() {
        if "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}

/// The control character that a backslash and `letter` stand for, in patterns and replacements alike.
fn control_character(letter: char) -> Option<char> {
    Some(match letter {
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        _ => return None,
    })
}

/// What digits after a backslash mean outside a character class.
enum Digits {
    Character(char),
    Group(usize),
}

/// Reads the digits that `rest` starts with: a leading zero or three octal digits give a character.
fn read_digits(rest: &mut &str) -> Result<Digits, String> {
    let count = |limit, radix| rest.chars().take(limit).take_while(|c| c.is_digit(radix)).count();
    let (octal, decimal) = (count(3, 8), count(2, 10));
    if rest.starts_with('0') || octal == 3 {
        return read_octal(rest).map(Digits::Character);
    }
    let (digits, tail) = rest.split_at(decimal);
    *rest = tail;
    digits.parse().map(Digits::Group).map_err(|error| error.to_string())
}

fn read_octal(rest: &mut &str) -> Result<char, String> {
    let (digits, tail) = rest.split_at(rest.chars().take(3).take_while(|c| c.is_digit(8)).count());
    *rest = tail;
    u8::from_str_radix(digits, 8).map(char::from).map_err(|_| "an octal escape must be \\0 to \\377".into())
}
