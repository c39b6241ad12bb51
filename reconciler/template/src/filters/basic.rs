//! Filters about what a value is, or whether it is there.

use crate::{Result, args::Args, builtins::Table, error::failed, py::Py};

pub const FILTERS: Table = &[
    ("attr", attribute),
    ("bool", |value, _| Ok(to_bool(value).into())),
    ("count", |value, _| Ok(value.len()?.into())),
    ("d", default),
    ("default", default),
    ("length", |value, _| Ok(value.len()?.into())),
    ("mandatory", mandatory),
    ("string", |value, _| Ok(value.text()?.into())),
    ("ternary", ternary),
    ("type_debug", type_debug),
];

fn attribute(value: &Py, args: &Args) -> Result<Py> {
    let name = args.only("name")?;
    Ok(value.own_attribute(name.str()?).unwrap_or(value.lacks(&name.repr()?)))
}

fn to_bool(value: &Py) -> bool {
    match value {
        Py::Str(text) => matches!(text.to_lowercase().as_str(), "yes" | "on" | "1" | "true"),
        other => other.as_float() == Some(1.0),
    }
}

fn default(value: &Py, args: &Args) -> Result<Py> {
    let [fallback, if_false] = args.bind(["default_value", "boolean"])?;
    let is_missing = match value {
        Py::Failure(_) => value.is_undefined(),
        _ => if_false.flag_or(false)? && !value.is_true()?,
    };
    Ok(if is_missing { fallback.value.cloned().unwrap_or_else(|| "".into()) } else { value.clone() })
}

fn mandatory(value: &Py, args: &Args) -> Result<Py> {
    let [message] = args.bind(["msg"])?;
    match (value, message.given()) {
        (Py::Failure(_), Some(message)) if value.is_undefined() => Err(failed!("{}", message.text()?)),
        (Py::Failure(error), None) if value.is_undefined() => {
            Err(failed!("a mandatory variable is missing: {error}"))
        }
        _ => Ok(value.clone()),
    }
}

fn ternary(value: &Py, args: &Args) -> Result<Py> {
    let [if_true, if_false, if_none] = args.bind(["true_val", "false_val", "none_val"])?;
    let (if_true, if_false) = (if_true.required()?, if_false.required()?);
    Ok(match (value, if_none.given()) {
        (Py::Failure(_), _) => value,
        (Py::None, Some(if_none)) => if_none,
        _ if value.is_true()? => if_true,
        _ => if_false,
    }
    .clone())
}

fn type_debug(value: &Py, _: &Args) -> Result<Py> {
    Ok(if value.is_undefined() { value } else { value.checked()? }.type_name().into())
}
