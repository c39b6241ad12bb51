//! How one value is laid out, for both of Python's ways to format text.

use num_bigint::BigInt;
use num_traits::Signed;

use super::Py;
use crate::{Result, budget, display, error::failed};

/// Rust's formatter takes no more than 16 bits of precision.
const MAX_PRECISION: usize = 10_000;

#[derive(Default)]
pub struct Spec {
    pub fill: Option<char>,
    /// One of `<`, `>`, `^` and `=`.
    pub align: Option<char>,
    /// What a number that is not negative starts with.
    pub plus: &'static str,
    pub is_alternate: bool,
    pub width: usize,
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    pub kind: Option<char>,
}

impl Spec {
    pub fn text(&self, text: &str) -> Result<String> {
        let text: String = text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
        self.pad("", &text, '<')
    }

    pub fn integer(&self, number: &BigInt) -> Result<String> {
        let (radix, prefix) = match self.kind {
            Some('b') => (2, "0b"),
            Some('o') => (8, "0o"),
            Some('x' | 'X') => (16, "0x"),
            _ => (10, ""),
        };
        let digits = padded(&number.magnitude().to_str_radix(radix), self.checked_precision(0)?, '0', '>')?;
        let digits = self.grouped(&digits, if radix == 10 { 3 } else { 4 });
        self.number(number.is_negative(), if self.is_alternate { prefix } else { "" }, &digits)
    }

    pub fn float(&self, number: f64) -> Result<String> {
        let (size, precision) = (number.abs(), self.checked_precision(6)?);
        let digits = match self.kind.map(|kind| kind.to_ascii_lowercase()) {
            _ if !number.is_finite() => display::float_text(size),
            Some('f') => format!("{size:.precision$}"),
            Some('%') => format!("{:.precision$}%", size * 100.0),
            Some('e') => display::widen_exponent(&format!("{size:.precision$e}")),
            None if self.precision.is_none() => display::float_text(size),
            _ => self.general(size, precision.max(1)),
        };
        let (whole, rest) =
            digits.split_at(digits.find(|c: char| !c.is_ascii_digit()).unwrap_or(digits.len()));
        self.number(number.is_sign_negative() && !number.is_nan(), "", &(self.grouped(whole, 3) + rest))
    }

    /// `%g`: so many significant digits, with an exponent only if the number is far from 1.
    fn general(&self, size: f64, significant: usize) -> String {
        let scientific = format!("{size:.*e}", significant - 1);
        let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
        let exponent: isize = exponent.parse().unwrap_or_default();
        let trim = |digits: &str| match digits.contains('.') && !self.is_alternate {
            true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => digits.to_owned(),
        };
        let decimals = (significant - 1).checked_add_signed(-exponent).filter(|_| exponent >= -4);
        match decimals.filter(|decimals| *decimals > 0 || self.kind.is_some()) {
            Some(decimals) => {
                let digits = trim(&format!("{size:.decimals$}"));
                if self.kind.is_none() && !digits.contains('.') { digits + ".0" } else { digits }
            }
            None => format!("{}e{exponent:+03}", trim(mantissa)),
        }
    }

    pub fn character(&self, code: &Py) -> Result<String> {
        let character = u32::try_from(code.int()?).ok().and_then(char::from_u32);
        self.text(&character.ok_or_else(|| failed!("that number is no character"))?.to_string())
    }

    fn checked_precision(&self, default: usize) -> Result<usize> {
        let precision =
            Some(self.precision.unwrap_or(default)).filter(|precision| *precision <= MAX_PRECISION);
        precision.ok_or_else(|| failed!("the precision is more than {MAX_PRECISION}"))
    }

    fn grouped(&self, digits: &str, size: usize) -> String {
        let Some(separator) = self.grouping else { return digits.to_owned() };
        let groups: Vec<_> = digits.as_bytes().rchunks(size).rev().map(String::from_utf8_lossy).collect();
        groups.join(&separator.to_string())
    }

    fn number(&self, is_negative: bool, prefix: &str, digits: &str) -> Result<String> {
        let is_upper = self.kind.is_some_and(|kind| kind.is_ascii_uppercase());
        let case = |text: &str| if is_upper { text.to_uppercase() } else { text.to_owned() };
        self.pad(&case(&[if is_negative { "-" } else { self.plus }, prefix].concat()), &case(digits), '>')
    }

    fn pad(&self, sign: &str, body: &str, default_align: char) -> Result<String> {
        let fill = self.fill.unwrap_or(' ');
        match self.align.unwrap_or(default_align) {
            '=' => Ok(sign.to_owned() + &padded(body, self.width.saturating_sub(sign.len()), fill, '>')?),
            align => padded(&[sign, body].concat(), self.width, fill, align),
        }
    }
}

/// `align` is `<`, `>`, or `^` to centre the text with any odd space on its right.
pub fn padded(text: &str, width: usize, fill: char, align: char) -> Result<String> {
    budget::reserve_text(width)?;
    let space = width.saturating_sub(text.chars().count());
    let left = match align {
        '<' => 0,
        '^' => space / 2,
        _ => space,
    };
    let filled = |count| fill.to_string().repeat(count);
    Ok(filled(left) + text + &filled(space - left))
}

/// Takes the digits that `rest` starts with.
pub fn take_number(rest: &mut &str) -> Option<usize> {
    let (digits, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    *rest = after;
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

/// Takes the first character of `rest` if it is one of `choices`.
pub fn take(rest: &mut &str, choices: &str) -> Option<char> {
    let first = rest.chars().next().filter(|first| choices.contains(*first))?;
    *rest = &rest[first.len_utf8()..];
    Some(first)
}
