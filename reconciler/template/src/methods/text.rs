//! The methods of `str` and `bytes`.

use crate::{
    Result,
    args::{Args, Param},
    budget,
    builtins::Table,
    display, encoding,
    error::failed,
    py::{self, Py},
};

pub const METHODS: Table = &[
    ("capitalize", |text, _| Ok(capitalize(text.str()?).into())),
    ("casefold", |text, _| Ok(text.str()?.to_lowercase().replace('ß', "ss").into())),
    ("center", |text, args| justify(text, args, '^')),
    ("count", count),
    ("encode", encode),
    ("endswith", |text, args| has_affix(text, args, |text, affix| text.ends_with(affix))),
    ("expandtabs", expand_tabs),
    ("find", |text, args| Ok(find(text, args, false)?.map_or(Py::Int(-1), Py::from))),
    ("format", |text, args| Ok(py::format::format(text.str()?, args)?.into())),
    ("index", |text, args| found(find(text, args, false)?)),
    ("join", join),
    ("ljust", |text, args| justify(text, args, '<')),
    ("lower", |text, _| Ok(text.str()?.to_lowercase().into())),
    ("lstrip", |text, args| Ok(text.str()?.trim_start_matches(stripped(args)?).into())),
    ("partition", |text, args| partition(text.str()?, args, false)),
    ("removeprefix", |text, args| without(text, text.str()?.strip_prefix(args.only("prefix")?.str()?))),
    ("removesuffix", |text, args| without(text, text.str()?.strip_suffix(args.only("suffix")?.str()?))),
    ("replace", replace),
    ("rfind", |text, args| Ok(find(text, args, true)?.map_or(Py::Int(-1), Py::from))),
    ("rindex", |text, args| found(find(text, args, true)?)),
    ("rjust", |text, args| justify(text, args, '>')),
    ("rpartition", |text, args| partition(text.str()?, args, true)),
    ("rsplit", split_from_right),
    ("rstrip", |text, args| Ok(text.str()?.trim_end_matches(stripped(args)?).into())),
    ("split", split),
    (
        "splitlines",
        |text, args| Ok(lines(text.str()?, args.bind(["keepends"])?[0].flag_or(false)?).collect()),
    ),
    ("startswith", |text, args| has_affix(text, args, |text, affix| text.starts_with(affix))),
    ("strip", strip),
    ("swapcase", |text, _| Ok(recase(text.str()?, char::is_lowercase).into())),
    ("title", |text, _| Ok(title(text.str()?).into())),
    ("upper", |text, _| Ok(text.str()?.to_uppercase().into())),
    ("zfill", zero_fill),
];

pub const CLASSES: Table = &[
    ("isalnum", |text, _| is_all(text, char::is_alphanumeric)),
    ("isalpha", |text, _| is_all(text, char::is_alphabetic)),
    ("isascii", |text, _| Ok(text.str()?.is_ascii().into())),
    ("isdecimal", |text, _| is_all(text, |c| c.is_ascii_digit())),
    ("isdigit", |text, _| is_all(text, |c| c.is_ascii_digit())),
    ("isidentifier", is_identifier),
    ("islower", |text, _| Ok(is_cased(text.str()?, char::is_lowercase).into())),
    ("isnumeric", |text, _| is_all(text, char::is_numeric)),
    ("isprintable", |text, _| Ok(text.str()?.chars().all(display::is_printable).into())),
    ("isspace", |text, _| is_all(text, char::is_whitespace)),
    ("istitle", |text, _| text.str().map(|text| (text.contains(has_case) && title(text) == text).into())),
    ("isupper", |text, _| Ok(is_cased(text.str()?, char::is_uppercase).into())),
];

pub const BYTES: Table = &[
    ("decode", |bytes, args| Ok(encoding::decode(&bytes_of(bytes)?, encoding_in(args)?)?.into())),
    ("hex", |bytes, _| Ok(hex::encode(bytes_of(bytes)?).into())),
];

/// Bytes as they are, and anything else as UTF-8 text.
pub fn bytes_of(value: &Py) -> Result<Vec<u8>> {
    match value {
        Py::Bytes(bytes) => Ok(bytes.to_vec()),
        other => encoding::encode(&other.text()?, "utf-8"),
    }
}

fn encoding_in<'a>(args: &'a Args) -> Result<&'a str> {
    args.bind(["encoding", "errors"])?[0].str_or("utf-8")
}

fn encode(text: &Py, args: &Args) -> Result<Py> {
    Ok(Py::Bytes(encoding::encode(text.str()?, encoding_in(args)?)?.into()))
}

fn is_all(text: &Py, class: fn(char) -> bool) -> Result<Py> {
    text.str().map(|text| (!text.is_empty() && text.chars().all(class)).into())
}

fn is_identifier(text: &Py, _: &Args) -> Result<Py> {
    if text.str()?.starts_with(char::is_numeric) {
        return Ok(false.into());
    }
    is_all(text, |c| c == '_' || c.is_alphanumeric())
}

fn has_case(c: char) -> bool {
    c.is_lowercase() || c.is_uppercase()
}

pub fn is_cased(text: &str, case: fn(char) -> bool) -> bool {
    text.contains(has_case) && text.chars().filter(|c| has_case(*c)).all(case)
}

/// Makes each character upper case if `is_upper` says so, and lower case otherwise.
pub fn recase(text: &str, mut is_upper: impl FnMut(char) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_upper(c) { out.extend(c.to_uppercase()) } else { out.extend(c.to_lowercase()) }
    }
    out
}

pub fn capitalize(text: &str) -> String {
    let mut is_first = true;
    recase(text, |_| std::mem::take(&mut is_first))
}

fn title(text: &str) -> String {
    let mut starts_word = true;
    recase(text, |c| std::mem::replace(&mut starts_word, !has_case(c)))
}

fn without(text: &Py, shortened: Option<&str>) -> Result<Py> {
    Ok(shortened.map_or_else(|| text.clone(), Py::from))
}

fn stripped<'a>(args: &'a Args) -> Result<impl Fn(char) -> bool + 'a> {
    let chars = args.bind(["chars"])?[0].optional_str()?;
    Ok(move |c: char| chars.map_or(c.is_whitespace(), |chars| chars.contains(c)))
}

pub fn strip(text: &Py, args: &Args) -> Result<Py> {
    Ok(text.text()?.trim_matches(stripped(args)?).into())
}

fn justify(text: &Py, args: &Args, align: char) -> Result<Py> {
    let [width, fill] = args.bind(["width", "fillchar"])?;
    let fill = fill.str_or(" ")?.parse().map_err(|_| failed!("the fill must be one character"))?;
    let width = usize::try_from(width.int()?).unwrap_or(0);
    Ok(if align == '^' {
        center(text.str()?, width, fill)
    } else {
        py::padded(text.str()?, width, fill, align)
    }?
    .into())
}

/// Python puts an odd space on the left if the width is odd.
pub fn center(text: &str, width: usize, fill: char) -> Result<String> {
    py::padded(&py::padded(text, width - width % 2, fill, '^')?, width, fill, '>')
}

fn zero_fill(text: &Py, args: &Args) -> Result<Py> {
    let (text, width) = (text.str()?, usize::try_from(args.only("width")?.int()?).unwrap_or(0));
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    Ok((sign.to_owned() + &py::padded(digits, width.saturating_sub(sign.len()), '0', '>')?).into())
}

fn expand_tabs(text: &Py, args: &Args) -> Result<Py> {
    let size = args.bind(["tabsize"])?[0].size_or(8)?;
    let (mut out, mut column) = (String::new(), 0_usize);
    for c in text.str()?.chars() {
        if c == '\t' {
            let width = column.checked_rem(size).map_or(0, |used| size - used);
            out += &py::padded("", width, ' ', '<')?;
            column += width;
        } else {
            out.push(c);
            column = if matches!(c, '\n' | '\r') { 0 } else { column + 1 };
        }
    }
    Ok(out.into())
}

/// The first argument, the part of the text that the other two select, and how many characters precede it.
fn searched<'a>(text: &Py, args: &'a Args) -> Result<(Param<'a>, Py, usize)> {
    let [wanted, start, end] = args.bind(["sub", "start", "end"])?;
    if start.given().is_none() && end.given().is_none() {
        return Ok((wanted, text.clone(), 0));
    }
    let skipped = text.slice(&Py::None, &start.int_or(0)?.into(), &Py::None)?.len()?;
    Ok((wanted, text.slice(&start.or_none(), &end.or_none(), &Py::None)?, skipped))
}

fn find(text: &Py, args: &Args, from_right: bool) -> Result<Option<usize>> {
    let (wanted, part, skipped) = searched(text, args)?;
    let (wanted, part) = (wanted.str()?, part.str()?);
    let offset = if from_right { part.rfind(wanted) } else { part.find(wanted) };
    Ok(offset.map(|offset| skipped + part[..offset].chars().count()))
}

fn found(position: Option<usize>) -> Result<Py> {
    position.map(Py::from).ok_or_else(|| failed!("the text is not found"))
}

fn count(text: &Py, args: &Args) -> Result<Py> {
    let (wanted, part, _) = searched(text, args)?;
    Ok(part.str()?.matches(wanted.str()?).count().into())
}

fn has_affix(text: &Py, args: &Args, has: fn(&str, &str) -> bool) -> Result<Py> {
    let (wanted, part, _) = searched(text, args)?;
    let choices = match wanted.required()? {
        Py::List(choices) if choices.kind.name() == "tuple" => choices.items()?.to_vec(),
        one => vec![one.clone()],
    };
    let (part, choices) = (part.str()?, choices.iter().map(Py::str).collect::<Result<Vec<_>>>()?);
    Ok(choices.iter().any(|affix| has(part, affix)).into())
}

fn join(separator: &Py, args: &Args) -> Result<Py> {
    let items = args.only("iterable")?.items()?;
    joined(&items.iter().map(Py::str).collect::<Result<Vec<_>>>()?, separator.str()?)
}

pub fn joined<T: std::borrow::Borrow<str>>(parts: &[T], separator: &str) -> Result<Py> {
    budget::check_text(parts.iter().map(|part| part.borrow().len() + separator.len()).sum())?;
    Ok(parts.join(separator).into())
}

fn replace(text: &Py, args: &Args) -> Result<Py> {
    let [old, new, count] = args.bind(["old", "new", "count"])?;
    replaced(text.str()?, old.str()?, new.str()?, count.int_or(-1)?)
}

/// A negative `count` means every occurrence.
pub fn replaced(text: &str, old: &str, new: &str, count: i64) -> Result<Py> {
    let count = text.matches(old).take(usize::try_from(count).unwrap_or(usize::MAX)).count();
    budget::check_text(count.saturating_mul(new.len()))?;
    Ok(text.replacen(old, new, count).into())
}

fn separator(given: &str) -> Result<&str> {
    if given.is_empty() { Err(failed!("the separator is empty")) } else { Ok(given) }
}

fn partition(text: &str, args: &Args, from_right: bool) -> Result<Py> {
    let separator = separator(args.only("sep")?.str()?)?;
    let parts = match if from_right { text.rsplit_once(separator) } else { text.split_once(separator) } {
        Some((before, after)) => [before, separator, after],
        None if from_right => ["", "", text],
        None => [text, "", ""],
    };
    Ok(Py::tuple(parts.map(Py::from)))
}

/// The separator, and the most parts that there may be.
fn split_arguments<'a>(args: &'a Args) -> Result<(Option<&'a str>, usize)> {
    let [given, splits] = args.bind(["sep", "maxsplit"])?;
    let parts = usize::try_from(splits.int_or(-1)?).map_or(usize::MAX, |splits| splits + 1);
    Ok((given.optional_str()?.map(separator).transpose()?, parts))
}

pub fn split(text: &Py, args: &Args) -> Result<Py> {
    let (text, (separator, limit)) = (text.str()?, split_arguments(args)?);
    let mut parts = Vec::new();
    match separator {
        Some(separator) => parts.extend(text.splitn(limit, separator)),
        None => {
            let mut rest = text.trim_start();
            while let Some((word, after)) =
                rest.split_once(char::is_whitespace).filter(|_| parts.len() + 1 < limit)
            {
                parts.push(word);
                rest = after.trim_start();
            }
            parts.extend(Some(rest).filter(|rest| !rest.is_empty()));
        }
    }
    budget::reserve_items(parts.len())?;
    Ok(parts.into_iter().collect())
}

fn split_from_right(text: &Py, args: &Args) -> Result<Py> {
    let mirror = |text: &Py| Py::from(text.as_str().unwrap_or_default().chars().rev().collect::<String>());
    let (separator, limit) = split_arguments(args)?;
    let separator = separator.map(|separator| mirror(&separator.into()));
    let mirrored =
        Args::new(vec![separator.into(), i64::try_from(limit - 1).unwrap_or(-1).into()], args.renderer);
    Ok(split(&mirror(text), &mirrored)?.items()?.iter().rev().map(mirror).collect())
}

/// `splitlines`.
pub fn lines(mut rest: &str, keeps_ends: bool) -> impl Iterator<Item = &str> {
    let is_break = |c| matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    std::iter::from_fn(move || {
        let (end, ending) = rest.match_indices(is_break).next().unwrap_or((rest.len(), ""));
        let next = end + if rest[end..].starts_with("\r\n") { 2 } else { ending.len() };
        let line = (!rest.is_empty()).then(|| &rest[..if keeps_ends { next } else { end }]);
        rest = &rest[next..];
        line
    })
}
