//! Text to bytes and back, by Python's names for encodings.

use crate::{Result, error::failed};

enum Encoding {
    Utf8,
    /// One byte for each character up to this one.
    Narrow(u8),
    Utf16 {
        is_big_endian: bool,
        has_mark: bool,
    },
}

fn named(name: &str) -> Result<Encoding> {
    Ok(match name.to_lowercase().replace(['-', '_'], "").as_str() {
        "utf8" => Encoding::Utf8,
        "ascii" | "usascii" => Encoding::Narrow(0x7f),
        "latin1" | "iso88591" => Encoding::Narrow(0xff),
        "utf16" => Encoding::Utf16 { is_big_endian: false, has_mark: true },
        "utf16le" => Encoding::Utf16 { is_big_endian: false, has_mark: false },
        "utf16be" => Encoding::Utf16 { is_big_endian: true, has_mark: false },
        _ => {
            return Err(failed!(
                "the encoding `{name}` is not supported: use UTF-8, UTF-16, ASCII or Latin-1"
            ));
        }
    })
}

pub fn encode(text: &str, name: &str) -> Result<Vec<u8>> {
    match named(name)? {
        Encoding::Utf8 => Ok(text.into()),
        Encoding::Narrow(last) => {
            let bytes = text.chars().map(|c| u8::try_from(c).ok().filter(|byte| *byte <= last));
            bytes.collect::<Option<_>>().ok_or_else(|| failed!("the text cannot be written as {name}"))
        }
        Encoding::Utf16 { is_big_endian, has_mark } => {
            let units = has_mark.then_some(0xfeff).into_iter().chain(text.encode_utf16());
            Ok(units.flat_map(if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes }).collect())
        }
    }
}

pub fn decode(bytes: &[u8], name: &str) -> Result<String> {
    let text = match named(name)? {
        Encoding::Utf8 => String::from_utf8(bytes.to_vec()).ok(),
        Encoding::Narrow(last) => {
            bytes.iter().map(|byte| (*byte <= last).then(|| char::from(*byte))).collect()
        }
        Encoding::Utf16 { is_big_endian, has_mark } => {
            let is_big_endian = is_big_endian || has_mark && bytes.starts_with(&[0xfe, 0xff]);
            let unit = if is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
            let (pairs, odd) = bytes.as_chunks();
            let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
            let units = units.strip_prefix(&[0xfeff]).filter(|_| has_mark).unwrap_or(&units);
            String::from_utf16(units).ok().filter(|_| odd.is_empty())
        }
    };
    text.ok_or_else(|| failed!("the bytes are not {name} text"))
}
