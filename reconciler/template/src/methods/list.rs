//! The methods of `list` and `tuple`.

use crate::{
    Result,
    args::Args,
    builtins::Table,
    error::failed,
    py::{self, Py},
};

pub const READING: Table = &[("count", count), ("index", index)];

pub const CHANGING: Table = &[
    ("append", |list, args| extend(list, vec![args.only("object")?.clone()])),
    ("clear", |list, _| Ok(list.list()?.change(Vec::clear)?.into())),
    ("copy", |list, _| Ok(list.list()?.copy().into())),
    ("extend", |list, args| extend(list, args.only("iterable")?.items()?.to_vec())),
    ("insert", insert),
    ("pop", pop),
    ("remove", |list, args| take(list, find(list, args.only("value")?)?).map(|_| Py::None)),
    ("reverse", |list, _| Ok(list.list()?.change(|items| items.reverse())?.into())),
    ("sort", sort),
];

fn count(list: &Py, args: &Args) -> Result<Py> {
    let wanted = args.only("value")?;
    let matches =
        list.items()?.iter().map(|item| item.equals(wanted).map(usize::from)).sum::<Result<usize>>();
    Ok(matches?.into())
}

fn find(list: &Py, wanted: &Py) -> Result<usize> {
    list.index_of(wanted)?.ok_or_else(|| failed!("{} is not in the list", wanted.repr().unwrap_or_default()))
}

fn index(list: &Py, args: &Args) -> Result<Py> {
    let [wanted, start, stop] = args.bind(["value", "start", "stop"])?;
    let skipped = list.slice(&Py::None, &start.int_or(0)?.into(), &Py::None)?.len()?;
    Ok((skipped + find(&list.slice(&start.or_none(), &stop.or_none(), &Py::None)?, wanted.required()?)?)
        .into())
}

fn extend(list: &Py, more: Vec<Py>) -> Result<Py> {
    Ok(list.list()?.change(|items| items.extend(more))?.into())
}

fn existing(list: &Py, index: i64) -> Result<usize> {
    py::position(index, list.len()?).ok_or_else(|| failed!("the list has no item {index}"))
}

fn take(list: &Py, index: usize) -> Result<Py> {
    list.list()?.change(|items| items.remove(index))
}

fn pop(list: &Py, args: &Args) -> Result<Py> {
    let [index] = args.bind(["index"])?;
    take(list, existing(list, index.int_or(-1)?)?)
}

fn insert(list: &Py, args: &Args) -> Result<Py> {
    let [index, value] = args.bind(["index", "object"])?;
    let before = list.slice(&Py::None, &index.int()?.into(), &Py::None)?.len()?;
    let value = value.required()?.clone();
    Ok(list.list()?.change(|items| items.insert(before, value))?.into())
}

fn sort(list: &Py, args: &Args) -> Result<Py> {
    let [reverse] = args.bind(["reverse"])?;
    let sorted = py::sorted(list.items()?.to_vec(), reverse.flag_or(false)?, |item| Ok(item.clone()))?;
    Ok(list.list()?.change(|items| *items = sorted)?.into())
}
