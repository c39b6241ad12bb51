//! The methods of Python's types.

pub mod cycler;
pub mod dict;
mod list;
pub mod text;
pub mod time;

use crate::{
    args::Native,
    builtins::Table,
    py::{ListKind, Py},
};

const INTEGER: Table =
    &[("bit_length", |number, _| Ok((number.as_big().unwrap_or_default().bits() as usize).into()))];
const FLOAT: Table = &[("is_integer", |number, _| Ok((number.float()?.fract() == 0.0).into()))];

pub fn find(object: &Py, name: &str) -> Option<(&'static str, Native)> {
    let tables: &[Table] = match object {
        Py::Dict(_) => &[dict::METHODS],
        Py::Str(_) => &[text::METHODS, text::CLASSES],
        Py::Bytes(_) => &[text::BYTES],
        Py::List(list) if list.kind == ListKind::List => &[list::READING, list::CHANGING],
        Py::List(_) => &[list::READING],
        Py::Function(function) if function.name == "dict" && name == "fromkeys" => &[dict::METHODS],
        Py::Cycler(_) => &[cycler::METHODS],
        Py::Moment(_) => &[time::MOMENT],
        Py::Duration(_) => &[time::DURATION],
        Py::Int(_) | Py::Big(_) => &[INTEGER],
        Py::Float(_) => &[FLOAT],
        _ => &[],
    };
    tables.iter().copied().flatten().find(|(known, _)| *known == name).copied()
}
