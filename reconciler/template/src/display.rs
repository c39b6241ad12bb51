//! Values as Python writes them.

use std::fmt::{self, Write};

use crate::Value;

/// As Ansible prints a value into text: null as nothing, and lists and maps as Python does.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null | Self::Omit => Ok(()),
            Self::Bool(flag) => f.pad(if *flag { "True" } else { "False" }),
            Self::Int(number) => number.fmt(f),
            Self::Big(number) => number.fmt(f),
            Self::Float(number) => f.pad(&float_text(*number)),
            Self::Text(text) => f.pad(text),
            Self::Date(iso) => f.pad(&iso.replace('T', " ")),
            Self::Template(template) => f.pad(template.source()),
            Self::Marked(marked) => marked.value.fmt(f),
            Self::Unknown(_) => f.pad("<unknown>"),
            Self::Sealed(_) => f.pad("<encrypted>"),
            Self::Scope(_) => f.pad("<variables>"),
            Self::List(items) => {
                f.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{}", separator(index), Nested(item))?;
                }
                f.write_char(']')
            }
            Self::Map(map) => {
                f.write_char('{')?;
                for (index, (key, value)) in map.iter().enumerate() {
                    write!(f, "{}{}: {}", separator(index), Nested(&key.to_value()), Nested(value))?;
                }
                f.write_char('}')
            }
        }
    }
}

pub fn separator(index: usize) -> &'static str {
    if index == 0 { "" } else { ", " }
}

struct Nested<'a>(&'a Value);

impl fmt::Display for Nested<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.unmarked() {
            Value::Null => f.write_str("None"),
            Value::Text(text) | Value::Date(text) => f.write_str(&quoted(text)),
            Value::Template(template) => f.write_str(&quoted(template.source())),
            other => other.fmt(f),
        }
    }
}

/// Python's `repr` of text.
pub fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut out = String::from(quote);
    for c in text.chars() {
        match c {
            '\\' => out += "\\\\",
            '\n' => out += "\\n",
            '\r' => out += "\\r",
            '\t' => out += "\\t",
            _ if c == quote => out.extend(['\\', c]),
            _ if is_printable(c) => out.push(c),
            '\0'..='\u{ff}' => out += &format!("\\x{:02x}", u32::from(c)),
            _ => out += &format!("\\u{:04x}", u32::from(c)),
        }
    }
    out.push(quote);
    out
}

pub fn is_printable(c: char) -> bool {
    let is_invisible = matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{feff}');
    c == ' ' || !(c.is_control() || c.is_whitespace() || is_invisible)
}

/// Python's `repr` of a float.
pub fn float_text(number: f64) -> String {
    if number.is_nan() {
        "nan".to_owned()
    } else if number.is_infinite() || number == 0.0 || (1e-4..1e16).contains(&number.abs()) {
        format!("{number:?}")
    } else {
        widen_exponent(&format!("{number:e}"))
    }
}

/// Turns Rust's `1e5` into C's `1e+05`.
pub fn widen_exponent(scientific: &str) -> String {
    match scientific.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) => format!("{digits}e{exponent:+03}"),
        _ => scientific.to_owned(),
    }
}
