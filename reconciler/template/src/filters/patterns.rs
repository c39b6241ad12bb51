//! Filters and tests with Python's regular expressions.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use moorline_pyregex::{Flags, Regex};
use parking_lot::RwLock;

use crate::{
    Result,
    args::{Args, Param},
    budget,
    builtins::Table,
    error::failed,
    py::Py,
};

pub const FILTERS: Table = &[
    ("regex_escape", escape),
    ("regex_findall", find_all),
    ("regex_replace", replace),
    ("regex_search", search),
];

pub const TESTS: Table = &[
    ("match", |text, args| matches(text, args, "match")),
    ("regex", |text, args| matches(text, args, "search")),
    ("search", |text, args| matches(text, args, "search")),
];

const MAX_CACHED: usize = 2048;

type Cache = HashMap<(String, Flags), Arc<Regex>>;

pub fn compiled(pattern: &str) -> Result<Arc<Regex>> {
    with_flags(pattern, Flags::empty())
}

/// Compiling takes far longer than matching, and every host uses the same patterns.
fn with_flags(pattern: &str, flags: Flags) -> Result<Arc<Regex>> {
    static CACHE: LazyLock<RwLock<Cache>> = LazyLock::new(RwLock::default);
    let key = (pattern.to_owned(), flags);
    if let Some(regex) = CACHE.read().get(&key) {
        return Ok(regex.clone());
    }
    let regex = Arc::new(Regex::with_flags(pattern, flags)?);
    let mut cache = CACHE.write();
    if cache.len() >= MAX_CACHED {
        cache.clear();
    }
    cache.insert(key, regex.clone());
    Ok(regex)
}

fn regex(pattern: &str, ignores_case: Param, is_multiline: Param) -> Result<Arc<Regex>> {
    let mut flags = Flags::empty();
    flags.set(Flags::IGNORECASE, ignores_case.flag_or(false)?);
    flags.set(Flags::MULTILINE, is_multiline.flag_or(false)?);
    with_flags(pattern, flags)
}

fn replace(text: &Py, args: &Args) -> Result<Py> {
    let [pattern, replacement, case, multiline, limit, required] =
        args.bind(["pattern", "replacement", "ignorecase", "multiline", "count", "mandatory_count"])?;
    let (regex, text, replacement) =
        (regex(pattern.str_or("")?, case, multiline)?, text.text()?, replacement.str_or("")?);
    if budget::check_text(text.len().saturating_mul(replacement.len())).is_err() {
        // Each backslash may stand for a whole match.
        let references = replacement.matches('\\').count();
        regex.find_iter(&text).try_fold(0, |length: usize, found| {
            let length = length + replacement.len() + references * found?.range().len();
            budget::check_text(length).map(|()| length)
        })?;
    }
    let (replaced, count) = regex.sub(replacement, &text, limit.size_or(0)?)?;
    match required.size_or(0)? {
        required if required != 0 && required != count => {
            Err(failed!("it must match {required} times, not {count}"))
        }
        _ => Ok(replaced.into()),
    }
}

fn find_all(text: &Py, args: &Args) -> Result<Py> {
    let [pattern, multiline, case] = args.bind(["regex", "multiline", "ignorecase"])?;
    let item = |groups: Vec<&str>| match groups[..] {
        [only] => only.into(),
        _ => Py::tuple(groups.into_iter().map(Py::from)),
    };
    Ok(regex(pattern.str()?, case, multiline)?.findall(&text.text()?)?.into_iter().map(item).collect())
}

fn search(text: &Py, args: &Args) -> Result<Py> {
    let pattern = args.positional.first().map_or_else(|| args.keyword("regex").str(), Py::str)?;
    let (regex, text) =
        (regex(pattern, args.keyword("ignorecase"), args.keyword("multiline"))?, text.text()?);
    let Some(found) = regex.search(&text)? else { return Ok(Py::None) };
    let group = |reference: &Py| {
        let reference = reference.str()?;
        let number = match reference.strip_prefix("\\g<").and_then(|name| name.strip_suffix('>')) {
            Some(name) => regex.group_number(name),
            None => reference.strip_prefix('\\').and_then(|digits| digits.parse().ok()),
        };
        let number = number.filter(|number| *number <= regex.group_count());
        Ok(found
            .group(number.ok_or_else(|| failed!("{reference:?} names no group: write \\1 or \\g<name>"))?))
    };
    match args.positional.get(1..).unwrap_or_default() {
        [] => Ok(found.as_str().into()),
        references => references.iter().map(group).collect(),
    }
}

fn escape(text: &Py, args: &Args) -> Result<Py> {
    match args.bind(["re_type"])?[0].str_or("python")? {
        "python" => Ok(moorline_pyregex::escape(&text.text()?).into()),
        "posix_basic" => Ok(compiled(r"[].\[^$*\\]")?.sub(r"\\\g<0>", &text.text()?, 0)?.0.into()),
        _ => Err(failed!("`re_type` must be python or posix_basic")),
    }
}

fn matches(text: &Py, args: &Args, default_type: &str) -> Result<Py> {
    let [pattern, case, multiline, match_type] =
        args.bind(["pattern", "ignorecase", "multiline", "match_type"])?;
    let (regex, text) = (regex(pattern.str_or("")?, case, multiline)?, text.text()?);
    budget::reserve_text(text.len())?;
    Ok(match match_type.str_or(default_type)? {
        "search" => regex.is_found_in(&text)?,
        "match" => regex.match_start(&text)?.is_some(),
        "fullmatch" => regex.fullmatch(&text)?.is_some(),
        _ => return Err(failed!("`match_type` must be search, match or fullmatch")),
    }
    .into())
}
