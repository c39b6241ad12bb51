//! Python's `str.format`.

use super::{
    Py,
    spec::{Spec, take, take_number},
};
use crate::{Result, args::Args, budget, error::failed};

pub fn format(pattern: &str, args: &Args) -> Result<String> {
    fill(pattern, args, &mut 0)
}

fn fill(pattern: &str, args: &Args, next: &mut usize) -> Result<String> {
    let (mut out, mut rest) = (String::new(), pattern);
    while let Some(start) = rest.find(['{', '}']) {
        out += &rest[..start];
        rest = &rest[start..];
        if rest.starts_with("{{") || rest.starts_with("}}") {
            out += &rest[..1];
            rest = &rest[2..];
            continue;
        }
        let mut depth = 0;
        let end = rest.find(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth <= 0
        });
        let end =
            end.filter(|end| *end > 0).ok_or_else(|| failed!("a brace in the format has no partner"))?;
        out += &budget::nested(|| field(&rest[1..end], args, next))?;
        budget::check_text(out.len())?;
        rest = &rest[end + 1..];
    }
    Ok(out + rest)
}

fn field(field: &str, args: &Args, next: &mut usize) -> Result<String> {
    let (name, spec) = field.split_once(':').unwrap_or((field, ""));
    let (name, conversion) = name.split_once('!').unwrap_or((name, ""));
    let mut path = name.split(['.', '[']).map(|part| part.trim_end_matches(']'));
    let first = path.next().unwrap_or_default();
    let argument = match first.parse::<usize>() {
        Ok(index) => args.positional.get(index),
        Err(_) if first.is_empty() => args.positional.get(std::mem::replace(next, *next + 1)),
        Err(_) => args.named.iter().find(|(name, _)| **name == *first).map(|(_, value)| value),
    };
    let argument = argument.ok_or_else(|| failed!("there is no argument for `{{{name}}}`"))?.clone();
    let value =
        path.try_fold(argument, |value, part| value.item(&part.parse().map_or(part.into(), Py::Int)))?;
    let value = match conversion {
        "" => value,
        "s" => value.text()?.into(),
        "r" | "a" => value.repr()?.into(),
        _ => return Err(failed!("`!{conversion}` is no conversion")),
    };
    lay_out(value.checked()?, &fill(spec, args, next)?)
}

fn lay_out(value: &Py, written: &str) -> Result<String> {
    match value {
        _ if written.is_empty() => return Ok(value.text()?.to_string()),
        Py::Moment(moment) => return moment.format(written),
        _ => {}
    }
    let invalid = || failed!("the format `{written}` does not suit '{}'", value.type_name());
    let spec = read_spec(written, value.as_str().is_some()).ok_or_else(invalid)?;
    match (spec.kind, value, value.as_big()) {
        (None | Some('s'), Py::Str(text), _) => spec.text(text),
        (Some('c'), ..) => spec.character(value),
        (None | Some('b' | 'd' | 'n' | 'o' | 'x' | 'X'), _, Some(whole)) if spec.precision.is_none() => {
            spec.integer(&whole)
        }
        (None, Py::Float(number), _) => spec.float(*number),
        (Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%'), ..) => {
            spec.float(value.as_float().ok_or_else(invalid)?)
        }
        _ => Err(invalid()),
    }
}

fn read_spec(mut rest: &str, is_text: bool) -> Option<Spec> {
    let mut spec = Spec::default();
    if rest.chars().nth(1).is_some_and(|second| "<>^=".contains(second)) {
        let mut chars = rest.chars();
        (spec.fill, rest) = (chars.next(), chars.as_str());
    }
    spec.align = take(&mut rest, "<>^=");
    spec.plus = match take(&mut rest, "+- ") {
        Some('+') => "+",
        Some(' ') => " ",
        _ => "",
    };
    spec.is_alternate = take(&mut rest, "#").is_some();
    if take(&mut rest, "0").is_some() {
        spec.fill.get_or_insert('0');
        spec.align.get_or_insert(if is_text { '<' } else { '=' });
    }
    spec.width = take_number(&mut rest).unwrap_or(0);
    spec.grouping = take(&mut rest, ",_");
    if take(&mut rest, ".").is_some() {
        spec.precision = Some(take_number(&mut rest)?);
    }
    spec.kind = take(&mut rest, "sbcdnoxXeEfFgG%");
    rest.is_empty().then_some(spec)
}
