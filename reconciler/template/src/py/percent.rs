//! Python's `%` formatting.

use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::{
    Py,
    spec::{Spec, take, take_number},
};
use crate::{Result, budget, error::failed};

pub fn format(pattern: &str, arguments: &Py) -> Result<String> {
    let is_tuple = arguments.type_name() == "tuple";
    let mut unused = if is_tuple { arguments.items()?.to_vec() } else { vec![arguments.clone()] }.into_iter();
    let mut next = || unused.next().ok_or_else(|| failed!("there are not enough arguments for the format"));
    let (mut out, mut rest) = (String::new(), pattern);
    while let Some((before, after)) = rest.split_once('%') {
        out += before;
        rest = after;
        if take(&mut rest, "%").is_some() {
            out.push('%');
            continue;
        }
        let mut named = None;
        if let Some((name, after)) = rest.strip_prefix('(').and_then(|inside| inside.split_once(')')) {
            named =
                Some(arguments.dict()?.get(&name.into()).ok_or_else(|| failed!("there is no key '{name}'"))?);
            rest = after;
        }
        let spec = read_spec(&mut rest, &mut next)?;
        out += &convert(spec, &named.map_or_else(&mut next, Ok)?)?;
        budget::check_text(out.len())?;
    }
    // Python takes a lone list or dictionary for a mapping, which need not be used.
    if unused.next().is_some() && (is_tuple || !matches!(arguments, Py::Dict(_) | Py::List(_))) {
        return Err(failed!("there are more arguments than the format uses"));
    }
    Ok(out + rest)
}

fn read_spec(rest: &mut &str, next: &mut impl FnMut() -> Result<Py>) -> Result<Spec> {
    let flags: String = std::iter::from_fn(|| take(rest, "-+ #0")).collect();
    let mut number = |rest: &mut &str| match take(rest, "*") {
        Some(_) => next()?.int(),
        None => Ok(take_number(rest).map_or(0, |number| i64::try_from(number).unwrap_or(i64::MAX))),
    };
    let width = number(rest)?;
    let precision = take(rest, ".").map(|_| number(rest)).transpose()?;
    take(rest, "hlL");
    let kind =
        take(rest, "srcadiuoxXeEfFgG").ok_or_else(|| failed!("a `%` in the format has no valid letter"))?;
    let (fill, align) = match () {
        () if flags.contains('-') || width < 0 => (' ', '<'),
        () if flags.contains('0') && !"srca".contains(kind) => ('0', '='),
        () => (' ', '>'),
    };
    Ok(Spec {
        fill: Some(fill),
        align: Some(align),
        plus: ["+", " "].into_iter().find(|sign| flags.contains(sign)).unwrap_or_default(),
        is_alternate: flags.contains('#'),
        width: usize::try_from(width.unsigned_abs()).unwrap_or(usize::MAX),
        grouping: None,
        precision: precision.map(|precision| usize::try_from(precision).unwrap_or(0)),
        kind: Some(kind),
    })
}

fn convert(spec: Spec, value: &Py) -> Result<String> {
    match (spec.kind.unwrap_or('s'), value) {
        ('s', _) | ('c', Py::Str(_)) => spec.text(&value.text()?),
        ('r' | 'a', _) => spec.text(&value.repr()?),
        ('c', _) => spec.character(value),
        ('d' | 'i' | 'u', Py::Float(number)) if let Some(whole) = BigInt::from_f64(*number) => {
            spec.integer(&whole)
        }
        ('d' | 'i' | 'u' | 'o' | 'x' | 'X', _) => {
            spec.integer(&value.as_big().ok_or_else(|| value.mismatch("a number for the format"))?)
        }
        _ => spec.float(value.float()?),
    }
}
