//! The methods of `dict`.

use crate::{
    Result,
    args::Args,
    builtins::Table,
    error::failed,
    py::{Fields, Py},
};

pub const METHODS: Table = &[
    ("clear", |dict, _| Ok(dict.dict()?.change(Fields::clear)?.into())),
    ("copy", |dict, _| Ok(dict.dict()?.copy().into())),
    ("fromkeys", from_keys),
    ("get", get),
    ("items", |dict, _| Ok(pairs(&*dict.passed()?.dict()?.fields()?).into())),
    ("keys", |dict, _| Ok(dict.items()?.to_vec().into())),
    ("pop", pop),
    ("popitem", pop_item),
    ("setdefault", set_default),
    ("update", update),
    ("values", |dict, _| Ok(dict.passed()?.dict()?.fields()?.values().cloned().collect())),
];

pub fn pairs(fields: &Fields) -> Vec<Py> {
    fields.iter().map(|(key, value)| Py::tuple([key.into(), value.clone()])).collect()
}

/// What `dict(...)` makes of its arguments: a dictionary or pairs, and then keywords.
pub fn entries(args: &Args) -> Result<Fields> {
    let mut fields = match &args.positional[..] {
        [] => Fields::default(),
        [source] => from_pairs(source)?,
        _ => return Err(failed!("it takes at most one argument without a name")),
    };
    fields.extend(args.fields());
    Ok(fields)
}

pub fn from_pairs(source: &Py) -> Result<Fields> {
    if let Py::Dict(dict) = source {
        return Ok(Fields::clone(&*dict.fields()?));
    }
    let entry = |pair: &Py| match &pair.items()?[..] {
        [key, value] => Ok((key.key()?, value.clone())),
        other => Err(failed!("each item must be a key and a value, and one has {} parts", other.len())),
    };
    source.items()?.iter().map(entry).collect()
}

fn get(dict: &Py, args: &Args) -> Result<Py> {
    let [key, default] = args.bind(["key", "default"])?;
    Ok(dict.dict()?.get(&key.required()?.key()?).unwrap_or_else(|| default.or_none()))
}

fn set_default(dict: &Py, args: &Args) -> Result<Py> {
    let [key, default] = args.bind(["key", "default"])?;
    let key = key.required()?.key()?;
    dict.dict()?.change(|fields| fields.entry(key).or_insert_with(|| default.or_none()).clone())
}

fn update(dict: &Py, args: &Args) -> Result<Py> {
    let entries = entries(args)?;
    Ok(dict.dict()?.change(|fields| fields.extend(entries))?.into())
}

fn pop(dict: &Py, args: &Args) -> Result<Py> {
    let [key, default] = args.bind(["key", "default"])?;
    let key = key.required()?.key()?;
    let removed = dict.dict()?.change(|fields| fields.shift_remove(&key))?;
    removed.or_else(|| default.value.cloned()).ok_or_else(|| failed!("there is no key '{key}'"))
}

fn pop_item(dict: &Py, _: &Args) -> Result<Py> {
    let (key, value) = dict.dict()?.change(Fields::pop)?.ok_or_else(|| failed!("the dictionary is empty"))?;
    Ok(Py::tuple([Py::from(&key), value]))
}

fn from_keys(_: &Py, args: &Args) -> Result<Py> {
    let [keys, value] = args.bind(["keys", "value"])?;
    let keys = keys.required()?.items()?;
    Ok(keys.iter().map(|key| Ok((key.key()?, value.or_none()))).collect::<Result<Fields>>()?.into())
}
