//! Filters that pick, order or group items by a test, a filter or an attribute.

use std::collections::HashSet;

use crate::{
    PluginKind, RenderError, Result,
    args::{Args, Param},
    builtins::{Callee, Table},
    error::failed,
    methods::text::joined,
    py::{self, List, ListKind, Py},
};

pub const FILTERS: Table = &[
    ("groupby", group_by),
    ("join", join),
    ("map", map),
    ("max", |items, args| extreme(items, args, |item, best| best.is_less(item))),
    ("min", |items, args| extreme(items, args, Py::is_less)),
    ("reject", |items, args| select(items, args, false, false)),
    ("rejectattr", |items, args| select(items, args, true, false)),
    ("select", |items, args| select(items, args, false, true)),
    ("selectattr", |items, args| select(items, args, true, true)),
    ("sort", sort),
    ("sum", sum),
    ("unique", unique),
];

/// The steps to a value inside an item, as in `attribute='home.path'`.
struct Path(Vec<Py>);

impl Path {
    fn new(attribute: Option<&Py>) -> Self {
        let step = |part: &str| match part.parse() {
            Ok(index) if !part.starts_with(['-', '+']) => Py::Int(index),
            _ => part.into(),
        };
        Self(match attribute {
            Some(Py::Str(path)) => path.split('.').map(step).collect(),
            other => other.into_iter().cloned().collect(),
        })
    }

    fn of(&self, item: &Py) -> Result<Py> {
        self.0.iter().try_fold(item.clone(), |value, step| value.item(step))
    }

    fn or_default(&self, item: &Py, default: Param) -> Result<Py> {
        let value = self.of(item)?;
        Ok(default.given().filter(|_| value.is_undefined()).cloned().unwrap_or(value))
    }
}

/// The value as it is compared.
pub fn folded(value: Py, is_case_sensitive: Param) -> Result<Py> {
    match value.checked()? {
        Py::Str(text) if !is_case_sensitive.flag_or(false)? => Ok(text.to_lowercase().into()),
        _ => Ok(value),
    }
}

/// As in Jinja, anything false counts as no items.
fn items_or_none(items: &Py) -> Result<Vec<Py>> {
    Ok(if items.is_true()? { items.items()?.to_vec() } else { Vec::new() })
}

fn map(items: &Py, args: &Args) -> Result<Py> {
    let items = items_or_none(items)?;
    if let Some(name) = args.positional.first() {
        let (filter, args) = (Callee::named(PluginKind::Filter, name.str()?, args.renderer), args.rest(1));
        return items.iter().map(|item| filter.call(item, &args)).collect();
    }
    let [attribute, default] = args.keywords(["attribute", "default"])?;
    let path = Path::new(Some(attribute.required()?));
    items.iter().map(|item| path.or_default(item, default)).collect()
}

fn select(items: &Py, args: &Args, has_attribute: bool, wanted: bool) -> Result<Py> {
    let skipped = usize::from(has_attribute);
    if args.positional.len() < skipped {
        return Err(failed!("it needs the name of an attribute"));
    }
    let path = Path::new(args.positional[..skipped].first());
    let name = args.positional.get(skipped).map(Py::str).transpose()?;
    let (test, args) =
        (name.map(|name| Callee::named(PluginKind::Test, name, args.renderer)), args.rest(skipped + 1));
    let mut kept = Vec::new();
    for item in items_or_none(items)? {
        let value = path.of(&item)?;
        if test.as_ref().map_or(Ok(value.clone()), |test| test.call(&value, &args))?.is_true()? == wanted {
            kept.push(item);
        }
    }
    Ok(kept.into())
}

fn join(items: &Py, args: &Args) -> Result<Py> {
    let [separator, attribute] = args.bind(["d", "attribute"])?;
    let path = Path::new(attribute.given());
    let parts = items.items()?.iter().map(|item| path.of(item)?.text()).collect::<Result<Vec<_>>>()?;
    joined(&parts, &separator.value.map(Py::text).transpose()?.unwrap_or_default())
}

fn sum(items: &Py, args: &Args) -> Result<Py> {
    let [attribute, start] = args.bind(["attribute", "start"])?;
    let (path, start) = (Path::new(attribute.given()), start.value.cloned().unwrap_or(Py::Int(0)));
    let (mut total, mut lost) = (start, 0.0);
    for item in items.items()?.iter() {
        let item = path.of(item)?;
        let next = total.operate("+", &item)?;
        // Python keeps what the addition of floats rounds off, and adds that last.
        if let (&Py::Float(a), &Py::Float(b), &Py::Float(sum)) = (&total, &item, &next) {
            lost += if a.abs() >= b.abs() { (a - sum) + b } else { (b - sum) + a };
        }
        total = next;
    }
    if lost != 0.0 && f64::is_finite(lost) { total.operate("+", &lost.into()) } else { Ok(total) }
}

fn sort(items: &Py, args: &Args) -> Result<Py> {
    let [reverse, case, attribute] = args.bind(["reverse", "case_sensitive", "attribute"])?;
    let paths: Vec<Path> = match attribute.given() {
        Some(Py::Str(names)) => names.split(',').map(|name| Path::new(Some(&name.into()))).collect(),
        other => vec![Path::new(other)],
    };
    let key = |item: &Py| match (&paths[..], item) {
        ([Path(steps)], Py::Str(_) | Py::Int(_)) if steps.is_empty() => folded(item.clone(), case),
        // In a list, equal values need no order of their own.
        _ => paths.iter().map(|path| folded(path.of(item)?, case)).collect(),
    };
    Ok(py::sorted(items.checked_items()?, reverse.flag_or(false)?, key)?.into())
}

fn extreme(items: &Py, args: &Args, is_better: fn(&Py, &Py) -> Result<bool>) -> Result<Py> {
    let [case, attribute] = args.bind(["case_sensitive", "attribute"])?;
    let path = Path::new(attribute.given());
    let mut best: Option<(Py, Py)> = None;
    for item in items.checked_items()? {
        let key = folded(path.of(&item)?, case)?;
        if best.as_ref().map_or(Ok(true), |(best, _)| is_better(&key, best))? {
            best = Some((key, item));
        }
    }
    best.map(|(_, item)| item).ok_or_else(|| RenderError::undefined("the sequence is empty"))
}

fn unique(items: &Py, args: &Args) -> Result<Py> {
    let [case, attribute] = args.bind(["case_sensitive", "attribute"])?;
    let path = Path::new(attribute.given());
    let items = items.checked_items()?;
    // Ansible minds the case of text when it is among lists or dictionaries.
    let is_exact =
        attribute.given().is_none() && items.iter().any(|item| matches!(item, Py::List(_) | Py::Dict(_)));
    Ok(distinct(items, |item| if is_exact { Ok(item.clone()) } else { folded(path.of(item)?, case) })?.into())
}

/// The first item with each key.
pub fn distinct(items: Vec<Py>, key: impl Fn(&Py) -> Result<Py>) -> Result<Vec<Py>> {
    let (mut seen, mut kept) = (HashSet::new(), Vec::new());
    for item in items {
        if seen.insert(key(&item)?.identity()?) {
            kept.push(item);
        }
    }
    Ok(kept)
}

fn group_by(items: &Py, args: &Args) -> Result<Py> {
    let [attribute, default, case] = args.bind(["attribute", "default", "case_sensitive"])?;
    let path = Path::new(Some(attribute.required()?));
    let key = |item: &Py| folded(path.or_default(item, default)?, case);
    let mut groups: Vec<Vec<Py>> = Vec::new();
    for item in py::sorted(items.checked_items()?, false, key)? {
        match groups.last_mut() {
            Some(group) if key(&group[0])?.equals(&key(&item)?)? => group.push(item),
            _ => groups.push(vec![item]),
        }
    }
    let named = |group: Vec<Py>| {
        Ok(List::new(ListKind::Group, vec![path.or_default(&group[0], default)?, group.into()]))
    };
    groups.into_iter().map(named).collect()
}
