//! Filters that take dictionaries apart or put them together.

use super::{lists::identities, selection::folded};
use crate::{
    Result,
    args::Args,
    budget,
    builtins::Table,
    error::failed,
    methods::dict::{from_pairs, pairs},
    py::{self, Fields, Py},
};

pub const FILTERS: Table = &[
    ("combine", combine),
    ("community.general.dict", |entries, _| Ok(from_pairs(entries)?.into())),
    ("community.general.dict_kv", |value, args| {
        Ok(Fields::from_iter([(args.only("key")?.key()?, value.clone())]).into())
    }),
    ("dict2items", dict_to_items),
    ("dictsort", dict_sort),
    ("extract", extract),
    ("items", |dict, _| Ok(pairs(&*dict.dict()?.fields()?).into())),
    ("items2dict", items_to_dict),
    ("rekey_on_member", rekey_on_member),
    ("subelements", subelements),
];

#[derive(Clone, Copy)]
enum ListMerge {
    Replace,
    Keep,
    Join { is_new_first: bool, drops_repeats: bool },
}

fn combine(first: &Py, args: &Args) -> Result<Py> {
    let [is_recursive, lists] = args.keywords(["recursive", "list_merge"])?;
    let lists = match lists.str_or("replace")? {
        "replace" => ListMerge::Replace,
        "keep" => ListMerge::Keep,
        how @ ("append" | "prepend" | "append_rp" | "prepend_rp") => {
            ListMerge::Join { is_new_first: how.starts_with("prepend"), drops_repeats: how.ends_with("_rp") }
        }
        _ => {
            return Err(failed!(
                "`list_merge` must be replace, keep, append, prepend, append_rp or prepend_rp"
            ));
        }
    };
    let mut combined = Fields::default();
    for term in std::iter::once(first).chain(&args.positional) {
        let dicts = if let Py::List(_) = term { term.checked_items()? } else { vec![term.clone()] };
        for dict in dicts.iter().filter(|dict| !matches!(dict, Py::None)) {
            merge(&mut combined, &*dict.dict()?.checked_fields()?, is_recursive.flag_or(false)?, lists)?;
        }
    }
    Ok(combined.into())
}

fn merge(old: &mut Fields, new: &Fields, is_recursive: bool, lists: ListMerge) -> Result<()> {
    let is_joined = |value: &Py| match value {
        Py::Dict(_) => is_recursive,
        Py::List(_) => !matches!(lists, ListMerge::Replace),
        _ => false,
    };
    for (key, value) in new {
        let merged = match (old.get(key), value, lists) {
            (Some(Py::Dict(below)), Py::Dict(above), _) if is_recursive => {
                let mut fields = Fields::clone(&*below.fields()?);
                budget::nested(|| merge(&mut fields, &*above.fields()?, true, lists))?;
                fields.into()
            }
            // What is unknown may be a dictionary or a list, and so have a part in the result.
            (Some(below @ Py::Failure(_)), _, _) if !below.is_undefined() && is_joined(value) => continue,
            (Some(Py::List(_)), Py::List(_), ListMerge::Keep) => continue,
            (Some(Py::List(below)), Py::List(above), ListMerge::Join { is_new_first, drops_repeats }) => {
                let (mut below, above) = (below.items()?.to_vec(), above.items()?.to_vec());
                if drops_repeats {
                    let repeated = identities(&above)?;
                    let keep = |item: &Py| Ok((!repeated.contains(&item.identity()?)).then(|| item.clone()));
                    below = below.iter().map(keep).filter_map(Result::transpose).collect::<Result<_>>()?;
                }
                if is_new_first { [above, below] } else { [below, above] }.concat().into()
            }
            _ => value.clone(),
        };
        old.insert(key.clone(), merged);
    }
    Ok(())
}

fn entry_names(args: &Args) -> Result<[Py; 2]> {
    let [key, value] = args.bind(["key_name", "value_name"])?;
    Ok([key.value.cloned().unwrap_or("key".into()), value.value.cloned().unwrap_or("value".into())])
}

fn dict_to_items(dict: &Py, args: &Args) -> Result<Py> {
    let [key_name, value_name] = entry_names(args)?;
    let (key_name, value_name) = (key_name.key()?, value_name.key()?);
    let item = |(key, value): (_, &Py)| {
        Fields::from_iter([(key_name.clone(), Py::from(key)), (value_name.clone(), value.clone())])
    };
    Ok(dict.dict()?.checked_fields()?.iter().map(item).collect())
}

/// A part that must be there: its absence is no undefined value for `default` to replace.
fn member(item: &Py, name: &Py) -> Result<Py> {
    let found = match item.checked()? {
        Py::Dict(dict) => dict.get(&name.key()?),
        other => Some(other.item(name)?).filter(|found| !found.is_undefined()),
    };
    found.ok_or_else(|| failed!("an item has no key {}", name.repr().unwrap_or_default()))
}

fn items_to_dict(items: &Py, args: &Args) -> Result<Py> {
    let [key, value] = entry_names(args)?;
    let entry = |item| Ok((member(item, &key)?.key()?, member(item, &value)?));
    Ok(items.list()?.items()?.iter().map(entry).collect::<Result<Fields>>()?.into())
}

fn dict_sort(dict: &Py, args: &Args) -> Result<Py> {
    let [case, by, reverse] = args.bind(["case_sensitive", "by", "reverse"])?;
    let part = match by.str_or("key")? {
        "key" => Py::Int(0),
        "value" => Py::Int(1),
        _ => return Err(failed!("it sorts by `key` or by `value`")),
    };
    let entries = pairs(&*dict.dict()?.checked_fields()?);
    Ok(py::sorted(entries, reverse.flag_or(false)?, |pair| folded(pair.item(&part)?, case))?.into())
}

fn extract(key: &Py, args: &Args) -> Result<Py> {
    let [container, more] = args.bind(["container", "morekeys"])?;
    let more = match more.given() {
        Some(Py::List(keys)) => keys.items()?.to_vec(),
        other => other.into_iter().cloned().collect(),
    };
    more.iter().try_fold(container.required()?.item(key)?, |value, key| value.item(key))
}

fn members(collection: &Py) -> Result<Vec<Py>> {
    match collection {
        Py::Dict(dict) => Ok(dict.checked_fields()?.values().cloned().collect()),
        Py::List(_) => collection.checked_items(),
        other => Err(other.mismatch("a list or a dictionary")),
    }
}

fn rekey_on_member(collection: &Py, args: &Args) -> Result<Py> {
    let [name, duplicates] = args.bind(["key", "duplicates"])?;
    let overwrites = match duplicates.str_or("error")? {
        "error" => false,
        "overwrite" => true,
        _ => return Err(failed!("`duplicates` must be error or overwrite")),
    };
    let mut fields = Fields::default();
    for item in members(collection)? {
        item.dict()?;
        let key = member(&item, name.required()?)?.key()?;
        if fields.insert(key.clone(), item).is_some() && !overwrites {
            return Err(failed!("the key '{key}' is not unique"));
        }
    }
    Ok(fields.into())
}

fn subelements(collection: &Py, args: &Args) -> Result<Py> {
    let [path, skips_missing] = args.bind(["subelements", "skip_missing"])?;
    let path: Vec<Py> = match path.required()? {
        Py::Str(path) => path.split('.').map(Py::from).collect(),
        other => other.list()?.items()?.to_vec(),
    };
    let mut rows = Vec::new();
    'items: for item in members(collection)? {
        let mut inner = item.clone();
        for name in &path {
            if skips_missing.flag_or(false)? && !inner.dict()?.contains(&name.key()?) {
                continue 'items;
            }
            inner = member(&inner, name)?;
        }
        rows.extend(inner.list()?.items()?.iter().map(|part| Py::tuple([item.clone(), part.clone()])));
        budget::check_items(rows.len())?;
    }
    Ok(rows.into())
}
