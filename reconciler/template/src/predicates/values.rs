//! Tests of a value's type, truth and order.

use std::sync::Arc;

use crate::{
    Result, args::Args, builtins::Table, filters::lists::identities, methods::text::is_cased, py::Py,
    url::Url,
};

macro_rules! is {
    ($pattern:pat) => {
        |value, _| Ok(matches!(value, $pattern).into())
    };
}

macro_rules! operator {
    ($symbol:literal) => {
        |value, args| value.operate($symbol, args.only("other")?)
    };
}

pub const TYPES: Table = &[
    ("boolean", is!(Py::Bool(_))),
    ("callable", is!(Py::Function(_) | Py::Vm(_))),
    ("defined", |value, _| is_defined(value, true)),
    ("escaped", |_, _| Ok(false.into())),
    ("false", is!(Py::Bool(false))),
    ("filter", |name, args| Ok(args.renderer.templar().has_filter(name.str()?).into())),
    ("float", is!(Py::Float(_))),
    ("integer", is!(Py::Int(_) | Py::Big(_))),
    ("isnan", is_nan),
    ("iterable", is!(Py::Str(_) | Py::Bytes(_) | Py::List(_) | Py::Dict(_) | Py::Blank)),
    ("lower", |value, _| Ok(is_cased(&value.text()?, char::is_lowercase).into())),
    ("mapping", is!(Py::Dict(_))),
    ("nan", is_nan),
    ("none", is!(Py::None)),
    ("number", is!(Py::Bool(_) | Py::Int(_) | Py::Big(_) | Py::Float(_))),
    ("sequence", is!(Py::Str(_) | Py::Bytes(_) | Py::List(_) | Py::Dict(_) | Py::Blank)),
    ("string", is!(Py::Str(_))),
    ("test", |name, args| Ok(args.renderer.templar().has_test(name.str()?).into())),
    ("true", is!(Py::Bool(true))),
    ("undefined", |value, _| is_defined(value, false)),
    ("upper", |value, _| Ok(is_cased(&value.text()?, char::is_uppercase).into())),
    ("uri", |text, args| is_uri(text, args, |_| true)),
    ("url", |text, args| is_uri(text, args, |url| !url.netloc.is_empty() || url.scheme == "file")),
    ("urn", |text, _| Ok(text.as_str().is_some_and(|text| Url::split(text).scheme == "urn").into())),
    ("vault_encrypted", |value, args| {
        Ok(matches!(value, Py::Str(text) if args.renderer.source_of(text).is_some()).into())
    }),
];

pub const COMPARISONS: Table = &[
    ("!=", operator!("!=")),
    ("<", operator!("<")),
    ("<=", operator!("<=")),
    ("==", operator!("==")),
    (">", operator!(">")),
    (">=", operator!(">=")),
    ("all", |items, _| Ok((!has_truth(items, false)?).into())),
    ("any", |items, _| Ok(has_truth(items, true)?.into())),
    ("contains", |items, args| Ok(items.contains(args.only("value")?)?.into())),
    ("divisibleby", |number, args| leaves(number, args.only("num")?, 0)),
    ("eq", operator!("==")),
    ("equalto", operator!("==")),
    ("even", |number, _| leaves(number, &Py::Int(2), 0)),
    ("falsy", |value, args| Ok((!is_truthy(value, args)?).into())),
    ("ge", operator!(">=")),
    ("greaterthan", operator!(">")),
    ("gt", operator!(">")),
    ("in", |value, args| value.operate("in", args.only("seq")?)),
    ("issubset", |a, args| is_subset(a, args.only("b")?)),
    ("issuperset", |a, args| is_subset(args.only("b")?, a)),
    ("le", operator!("<=")),
    ("lessthan", operator!("<")),
    ("lt", operator!("<")),
    ("ne", operator!("!=")),
    ("odd", |number, _| leaves(number, &Py::Int(2), 1)),
    ("sameas", is_same),
    ("subset", |a, args| is_subset(a, args.only("b")?)),
    ("superset", |a, args| is_subset(args.only("b")?, a)),
    ("truthy", |value, args| Ok(is_truthy(value, args)?.into())),
];

/// Of an unknown value, or one that fails, not even this can be said.
fn is_defined(value: &Py, wanted: bool) -> Result<Py> {
    let is_missing = value.is_undefined() || matches!(value.checked()?, Py::Blank);
    Ok((is_missing != wanted).into())
}

fn is_uri(text: &Py, args: &Args, has_form: fn(&Url) -> bool) -> Result<Py> {
    let Some(url) = text.as_str().map(Url::split) else { return Ok(false.into()) };
    let [schemes] = args.bind(["schemes"])?;
    let has_scheme = !schemes.flag_or(false)? || schemes.required()?.contains(&url.scheme.as_str().into())?;
    Ok((has_scheme && has_form(&url)).into())
}

fn is_nan(value: &Py, _: &Args) -> Result<Py> {
    Ok(value.as_float().is_some_and(f64::is_nan).into())
}

fn has_truth(items: &Py, wanted: bool) -> Result<bool> {
    let items = items.items()?;
    Ok(items.iter().map(Py::is_true).find(|truth| *truth != Ok(!wanted)).transpose()?.is_some())
}

fn is_truthy(value: &Py, args: &Args) -> Result<bool> {
    match (args.bind(["convert_bool"])?[0].flag_or(false)?, value) {
        (true, Py::Str(_)) if let Some(flag) = value.export()?.to_bool() => Ok(flag),
        _ => value.is_true(),
    }
}

fn leaves(number: &Py, divisor: &Py, remainder: i64) -> Result<Py> {
    number.operate("%", divisor)?.operate("==", &remainder.into())
}

fn is_subset(part: &Py, whole: &Py) -> Result<Py> {
    Ok(identities(&part.checked_items()?)?.is_subset(&identities(&whole.checked_items()?)?).into())
}

fn is_same(value: &Py, args: &Args) -> Result<Py> {
    Ok(match (value, args.only("other")?) {
        (Py::List(a), Py::List(b)) => Arc::ptr_eq(a, b),
        (Py::Dict(a), Py::Dict(b)) => Arc::ptr_eq(a, b),
        (a, b) => a.type_name() == b.type_name() && a.equals(b)?,
    }
    .into())
}
