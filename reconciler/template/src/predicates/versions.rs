//! The `version` test, in its four schemes.

use std::{cmp::Ordering, sync::LazyLock};

use moorline_pyregex::Regex;

use crate::{
    RenderError, Result,
    args::Args,
    builtins::Table,
    error::failed,
    filters::numbers::parse_integer,
    py::{Py, sorted},
};

pub const TESTS: Table = &[("version", version), ("version_compare", version)];

fn version(value: &Py, args: &Args) -> Result<Py> {
    let [other, operator, is_strict, scheme] =
        args.bind(["version", "operator", "strict", "version_type"])?;
    if is_strict.given().is_some() && scheme.given().is_some() {
        return Err(failed!("give `strict` or `version_type`, not both"));
    }
    let key = match scheme.str_or(if is_strict.flag_or(false)? { "strict" } else { "loose" })? {
        "loose" => loose,
        "strict" => strict,
        "semver" | "semantic" => semantic,
        "pep440" => pep440,
        _ => return Err(failed!("`version_type` must be loose, strict, semver, semantic or pep440")),
    };
    let holds = match operator.str_or("eq")? {
        "==" | "=" | "eq" => Ordering::is_eq,
        "!=" | "<>" | "ne" => Ordering::is_ne,
        "<" | "lt" => Ordering::is_lt,
        "<=" | "le" => Ordering::is_le,
        ">" | "gt" => Ordering::is_gt,
        ">=" | "ge" => Ordering::is_ge,
        other => return Err(failed!("`{other}` is no operator: use one such as `<`, `ge` or `==`")),
    };
    let key = |version: &Py| {
        if version.is_true()? { key(&version.text()?) } else { Err(failed!("a version is empty")) }
    };
    Ok(key(value)?.order(&key(other.required()?)?)?.is_some_and(holds).into())
}

pub fn version_sort(versions: &Py, args: &Args) -> Result<Py> {
    let reverse = args.bind(["reverse"])?[0].flag_or(false)?;
    Ok(sorted(versions.checked_items()?, reverse, |version| loose(version.str()?))?.into())
}

fn number(digits: &str) -> Option<Py> {
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| parse_integer(digits, 10))?.map(Py::from)
}

/// Runs of digits, of small letters, and of anything else but dots. A number and a word have no order.
fn loose(version: &str) -> Result<Py> {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_lowercase());
    let runs = version.split('.').flat_map(|part| part.as_bytes().chunk_by(move |a, b| class(a) == class(b)));
    Ok(runs.map(String::from_utf8_lossy).map(|run| number(&run).unwrap_or_else(|| (*run).into())).collect())
}

type Pattern = LazyLock<Result<Regex, moorline_pyregex::Error>>;

fn parts<'a, const N: usize>(pattern: &Pattern, version: &'a str) -> Result<[Option<&'a str>; N]> {
    let pattern = pattern.as_ref().map_err(|error| RenderError::from(error.clone()))?;
    let found =
        pattern.fullmatch(version)?.ok_or_else(|| failed!("'{version}' is not a version of this type"))?;
    Ok(std::array::from_fn(|index| found.group(index + 1)))
}

fn or_zero(digits: Option<&str>) -> Py {
    digits.and_then(number).unwrap_or(Py::Int(0))
}

/// Words and numbers, each ranked so that the two kinds are never compared.
fn ranked<'a>(names: impl Iterator<Item = &'a str>, are_numbers_first: bool) -> Py {
    let rank = |name: &str| match number(name) {
        Some(number) => vec![(!are_numbers_first).into(), number],
        None => vec![are_numbers_first.into(), name.into()],
    };
    names.map(rank).collect()
}

fn strict(version: &str) -> Result<Py> {
    static FORM: Pattern = LazyLock::new(|| Regex::new(r"(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?"));
    let [major, minor, patch, stage, serial] = parts(&FORM, version)?;
    Ok(vec![or_zero(major), or_zero(minor), or_zero(patch), stage.unwrap_or("final").into(), or_zero(serial)]
        .into())
}

fn semantic(version: &str) -> Result<Py> {
    static FORM: Pattern = LazyLock::new(|| {
        Regex::new(
            r"(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(?:-([\w-]+(?:\.[\w-]+)*))?(?:\+[\w-]+(?:\.[\w-]+)*)?",
        )
    });
    let [major, minor, patch, early] = parts(&FORM, version)?;
    let names = ranked(early.unwrap_or_default().split('.'), true);
    Ok(vec![or_zero(major), or_zero(minor), or_zero(patch), early.is_none().into(), names].into())
}

fn pep440(version: &str) -> Result<Py> {
    static FORM: Pattern = LazyLock::new(|| {
        Regex::new(concat!(
            r"v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?",
            r"(?:-(\d+)|[-_.]?(?:post|rev|r)[-_.]?(\d*))?(?:[-_.]?dev[-_.]?(\d*))?(?:\+([a-z\d]+(?:[-_.][a-z\d]+)*))?"
        ))
    });
    let version = version.trim().to_lowercase();
    let [epoch, release, stage, serial, short_post, post, dev, local] = parts(&FORM, &version)?;
    let post = short_post.or(post);
    let mut release: Vec<Py> = release.unwrap_or_default().split('.').map(Some).map(or_zero).collect();
    while let Some(Py::Int(0)) = release.last() {
        release.pop();
    }
    let stage = match stage {
        None if post.is_none() && dev.is_some() => 0,
        Some("a" | "alpha") => 1,
        Some("b" | "beta") => 2,
        Some(_) => 3,
        None => 4,
    };
    let local = ranked(local.into_iter().flat_map(|local| local.split(['-', '_', '.'])), false);
    let early = [or_zero(epoch), release.into(), Py::Int(stage), or_zero(serial)];
    let late = [post.is_some().into(), or_zero(post), dev.is_none().into(), or_zero(dev), local];
    Ok(early.into_iter().chain(late).collect())
}
