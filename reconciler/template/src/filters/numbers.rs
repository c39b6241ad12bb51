//! Filters on numbers and sizes.

use num_bigint::BigInt;
use num_traits::FromPrimitive;

use crate::{Result, args::Args, builtins::Table, error::failed, py::Py};

pub const FILTERS: Table = &[
    ("abs", absolute),
    ("filesizeformat", file_size),
    ("float", float),
    ("human_readable", human_readable),
    ("human_to_bytes", human_to_bytes),
    ("int", int),
    ("log", log),
    ("pow", |number, args| finite(number.float()?.powf(args.only("y")?.float()?))),
    ("root", root),
    ("round", round),
];

/// Python refuses to read an integer of more digits.
const MAX_DIGITS: usize = 4300;
const UNITS: &str = "BKMGTPEZY";

/// A number as Python reads it: an underscore may stand between digits.
fn without_underscores(text: &str) -> Option<String> {
    let text = text.trim();
    let is_digit = |c: char| c.is_ascii_alphanumeric();
    let mut underscores = text.match_indices('_');
    let is_valid =
        underscores.all(|(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit));
    is_valid.then(|| text.replace('_', ""))
}

/// Python's `float(value)`.
pub fn to_float(value: &Py) -> Option<f64> {
    match value {
        Py::Str(text) => without_underscores(text)?.parse().ok(),
        other => other.as_float(),
    }
}

/// Python's `int(text, base)`.
pub fn parse_integer(text: &str, base: u32) -> Option<BigInt> {
    let text = without_underscores(text).filter(|text| text.len() <= MAX_DIGITS)?.to_lowercase();
    let digits = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let prefixed =
        |(prefix, radix)| Some((digits.strip_prefix(prefix).filter(|_| [0, radix].contains(&base))?, radix));
    let plain = (digits, if base == 0 { 10 } else { base });
    let (digits, radix) = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(prefixed).unwrap_or(plain);
    let is_valid = (2..=36).contains(&radix) && !digits.starts_with(['+', '-']);
    let size = is_valid.then(|| BigInt::parse_bytes(digits.as_bytes(), radix))??;
    Some(if text.starts_with('-') { -size } else { size })
}

fn int(value: &Py, args: &Args) -> Result<Py> {
    let [default, base] = args.bind(["default", "base"])?;
    let whole = match value {
        Py::Int(_) => return Ok(value.clone()),
        Py::Str(text) => parse_integer(text, base.int_or(10)?.try_into().unwrap_or(1)),
        other => other.as_big(),
    };
    let whole = whole.or_else(|| BigInt::from_f64(to_float(value)?));
    Ok(whole.map_or_else(|| default.value.cloned().unwrap_or(Py::Int(0)), Py::from))
}

fn float(value: &Py, args: &Args) -> Result<Py> {
    let [default] = args.bind(["default"])?;
    Ok(to_float(value).map_or_else(|| default.value.cloned().unwrap_or(Py::Float(0.0)), Py::Float))
}

fn absolute(number: &Py, _: &Args) -> Result<Py> {
    if number.float()?.is_sign_negative() { number.negative() } else { number.operate("+", &Py::Int(0)) }
}

fn finite(number: f64) -> Result<Py> {
    if number.is_finite() { Ok(number.into()) } else { Err(failed!("the number is out of range")) }
}

fn log(number: &Py, args: &Args) -> Result<Py> {
    let [base] = args.bind(["base"])?;
    finite(match base.given().map(Py::float).transpose()? {
        None => number.float()?.ln(),
        Some(10.0) => number.float()?.log10(),
        Some(base) => number.float()?.ln() / base.ln(),
    })
}

fn root(number: &Py, args: &Args) -> Result<Py> {
    let [base] = args.bind(["base"])?;
    finite(match base.given().map_or(Ok(2.0), Py::float)? {
        2.0 => number.float()?.sqrt(),
        base => number.float()?.powf(1.0 / base),
    })
}

fn round(value: &Py, args: &Args) -> Result<Py> {
    let [precision, method] = args.bind(["precision", "method"])?;
    let (number, precision) = (value.float()?, precision.int_or(0)?.clamp(-300, 300) as i32);
    let scale = 10_f64.powi(precision);
    let rounded = match (method.str_or("common")?, usize::try_from(precision)) {
        ("ceil", _) => return finite((number * scale).ceil() / scale + 0.0),
        ("floor", _) => return finite((number * scale).floor() / scale + 0.0),
        ("common", Ok(_)) if let Some(whole) = value.as_big() => return Ok(whole.into()),
        // Printing rounds the exact value, as Python does, where scaling it would add an error.
        ("common", Ok(decimals)) => format!("{number:.decimals$}").parse().unwrap_or(number),
        ("common", Err(_)) => (number / 10_f64.powi(-precision)).round_ties_even() * 10_f64.powi(-precision),
        _ => return Err(failed!("the method must be common, ceil or floor")),
    };
    Ok(if let Py::Float(_) = value { rounded.into() } else { BigInt::from_f64(rounded).into() })
}

fn file_size(value: &Py, args: &Args) -> Result<Py> {
    let is_binary = args.bind(["binary"])?[0].flag_or(false)?;
    let size = to_float(value).ok_or_else(|| value.mismatch("a number"))?;
    let base: f64 = if is_binary { 1024.0 } else { 1000.0 };
    let power = (1..=8_u8).take_while(|power| size >= base.powi((*power).into())).last().unwrap_or(0);
    let (scaled, letter) = (size / base.powi(power.into()), &UNITS[power.into()..=power.into()]);
    Ok(match power {
        0 if size == 1.0 => "1 Byte".to_owned(),
        0 => format!("{} Bytes", size as i64),
        _ if is_binary => format!("{scaled:.1} {letter}iB"),
        _ => format!("{scaled:.1} {}B", letter.replace('K', "k")),
    }
    .into())
}

fn unit_size(power: usize) -> f64 {
    1024_f64.powi(power as i32)
}

fn human_readable(value: &Py, args: &Args) -> Result<Py> {
    let [is_bits, unit] = args.bind(["isbits", "unit"])?;
    let (size, unit) = (value.float()?, unit.optional_str()?);
    let fits = |power: &usize| match unit {
        Some(unit) => unit.to_uppercase() == UNITS[*power..=*power],
        None => size >= unit_size(*power),
    };
    let power = (0..UNITS.len()).rev().find(fits).unwrap_or(0);
    let name = if is_bits.flag_or(false)? { "bits" } else { "Bytes" };
    let suffix = if power == 0 { name.to_owned() } else { [&UNITS[power..=power], &name[..1]].concat() };
    Ok(format!("{:.2} {suffix}", size / unit_size(power)).into())
}

fn human_to_bytes(value: &Py, args: &Args) -> Result<Py> {
    const PREFIXES: [&str; 9] = ["", "kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta"];
    let [default_unit, is_bits] = args.bind(["default_unit", "isbits"])?;
    let text = value.text()?;
    let invalid = || failed!("'{text}' is not a size, such as 10 MB");
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let number: f64 = number.parse().map_err(|_| invalid())?;
    let unit = if unit.trim().is_empty() { default_unit.str_or("B")? } else { unit.trim() };
    let (letter, word) = if is_bits.flag_or(false)? { ("b", "bit") } else { ("B", "byte") };
    let names = |power: &usize| {
        let initial = &UNITS[*power..=*power];
        unit.eq_ignore_ascii_case(initial)
            || *power > 0 && unit.strip_prefix(initial) == Some(letter)
            || unit.to_lowercase() == [PREFIXES[*power], word].concat()
    };
    let power = (0..UNITS.len()).find(names).ok_or_else(invalid)?;
    Ok(BigInt::from_f64((number * unit_size(power)).round_ties_even()).ok_or_else(invalid)?.into())
}
