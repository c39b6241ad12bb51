//! What a scalar means in YAML 1.1.

use base64::Engine;
use moorline_template::Value;

use crate::{Diagnostic, Result};

pub const CORE_TAG: &str = "tag:yaml.org,2002:";

/// The value of an unquoted scalar, or `None` if it is just text.
pub fn implicit(text: &str) -> Result<Option<Value>> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(true.into()),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Some(false.into()),
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => None,
        _ => match integer(text).or_else(|| float(text).map(Value::Float)) {
            None => timestamp(text).transpose()?,
            number => number,
        },
    })
}

/// The value of a scalar tagged `!!name`, or `None` if it is just text.
pub fn tagged(name: &str, text: &str) -> Result<Option<Value>> {
    let value = match name {
        "str" | "python/unicode" => return Ok(None),
        "null" => Some(Value::Null),
        "bool" => implicit(&text.to_lowercase())?.filter(|value| matches!(value, Value::Bool(_))),
        "int" => integer(text),
        "float" => float(text).or_else(|| text.replace('_', "").parse().ok()).map(Value::Float),
        "timestamp" => timestamp(text).transpose()?,
        "binary" => {
            let digits: String = text.split_whitespace().collect();
            let bytes = base64::engine::general_purpose::STANDARD.decode(digits).ok();
            let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(|| {
                Diagnostic::new("a `!!binary` value must be UTF-8 text in base64")
                    .hint("keep other data in a file, and use `copy` with `src`")
            })?;
            Some(text.into())
        }
        _ => return Err(Diagnostic::new(format!("the YAML tag `!!{name}` is not known"))),
    };
    value.map(Some).ok_or_else(|| Diagnostic::new(format!("this value is not a valid `!!{name}`")))
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn is_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c == '_' || c.is_digit(radix))
}

/// A whole number in decimal, or in base 60 as `1:30`.
fn base_sixty(text: &str) -> Option<f64> {
    let mut parts = text.split(':');
    let first = parts
        .next()
        .filter(|first| first.starts_with(|c: char| c.is_ascii_digit()) && is_digits(first, 10))?;
    parts.try_fold(first.replace('_', "").parse().ok()?, |total: f64, part| {
        let digit = field(part, 1, 2).filter(|&digit| digit < 60)?;
        Some(total * 60.0 + f64::from(digit))
    })
}

fn integer(text: &str) -> Option<Value> {
    let (is_negative, body) = split_sign(text);
    let (radix, digits) = match body.as_bytes() {
        [b'0', b'b', ..] => (2, &body[2..]),
        [b'0', b'x', ..] => (16, &body[2..]),
        [b'0', ..] => (8, body),
        [b'1'..=b'9', ..] if body.contains(':') => {
            let total = base_sixty(body)? as i64;
            return Some(Value::Int(if is_negative { -total } else { total }));
        }
        [b'1'..=b'9', ..] => (10, body),
        _ => return None,
    };
    let digits = is_digits(digits, radix).then(|| digits.replace('_', ""))?;
    Value::integer(&if is_negative { format!("-{digits}") } else { digits }, radix)
}

fn float(text: &str) -> Option<f64> {
    let (is_negative, body) = split_sign(text);
    let is_signed = body.len() < text.len();
    let magnitude = match body.split_once('.')? {
        ("", "inf" | "Inf" | "INF") => f64::INFINITY,
        ("", "nan" | "NaN" | "NAN") if !is_signed => f64::NAN,
        (whole, fraction) if whole.contains(':') => {
            let fraction = is_digits(fraction, 10).then(|| format!("0.{}", fraction.replace('_', "")))?;
            base_sixty(whole)? + fraction.parse::<f64>().ok()?
        }
        (whole, rest) => {
            let (fraction, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "+0"));
            let first = if whole.is_empty() && !is_signed { fraction } else { whole };
            let is_float = first.starts_with(|c: char| c.is_ascii_digit())
                && is_digits(whole, 10)
                && is_digits(fraction, 10)
                && exponent.starts_with(['+', '-'])
                && !exponent.contains('_');
            is_float.then(|| body.replace('_', ""))?.parse().ok()?
        }
    };
    Some(if is_negative { -magnitude } else { magnitude })
}

/// A number of `least` to `most` decimal digits.
fn field(text: &str, least: usize, most: usize) -> Option<i16> {
    let fits = (least..=most).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
    fits.then(|| text.parse().ok())?
}

/// `None` if it does not look like a timestamp; an error if it does, but names no real time.
fn timestamp(text: &str) -> Option<Result<Value>> {
    let (date, time) =
        text.split_once(['T', 't', ' ', '\t']).map_or((text, None), |(date, time)| (date, Some(time)));
    let least = if time.is_some() { 1 } else { 2 };
    let [year, month, day] = date.split('-').collect::<Vec<_>>().try_into().ok()?;
    let (year, month, day) = (field(year, 4, 4)?, field(month, least, 2)?, field(day, least, 2)?);
    let mut is_real = year > 0 && jiff::civil::Date::new(year, month as i8, day as i8).is_ok();
    let mut iso = format!("{year:04}-{month:02}-{day:02}");
    if let Some(time) = time.map(str::trim_start) {
        let (clock, zone) = time.split_at(time.find(['Z', '+', '-', ' ', '\t']).unwrap_or(time.len()));
        let (clock, fraction) = clock.split_once('.').unwrap_or((clock, ""));
        let [hour, minute, second] = clock.split(':').collect::<Vec<_>>().try_into().ok()?;
        let (hour, minute, second) = (field(hour, 1, 2)?, field(minute, 2, 2)?, field(second, 2, 2)?);
        is_real &= hour < 24 && minute < 60 && second < 60;
        iso += &format!("T{hour:02}:{minute:02}:{second:02}");
        let micros =
            fraction.bytes().all(|byte| byte.is_ascii_digit()).then(|| format!(".{fraction:0<6.6}"))?;
        if micros != ".000000" {
            iso += &micros;
        }
        iso += &offset(zone.trim_start())?;
    }
    let unreal = || {
        Diagnostic::new("this looks like a date, but there is no such date").hint("quote it to make it text")
    };
    Some(if is_real { Ok(Value::Date(iso.into())) } else { Err(unreal()) })
}

fn offset(zone: &str) -> Option<String> {
    match zone {
        "" => Some(String::new()),
        "Z" => Some("+00:00".to_owned()),
        _ => {
            let digits = zone.strip_prefix(['+', '-'])?;
            let (hours, minutes) = digits.split_once(':').unwrap_or((digits, "00"));
            Some(format!("{}{:02}:{:02}", &zone[..1], field(hours, 1, 2)?, field(minutes, 2, 2)?))
        }
    }
}
