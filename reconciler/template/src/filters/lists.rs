//! Filters that reshape, combine or draw from lists.

use std::collections::HashSet;

use super::selection::distinct;
use crate::{
    Random, RenderError, Result,
    args::{Args, Param},
    budget,
    builtins::Table,
    error::failed,
    py::Py,
};

pub const FILTERS: Table = &[
    ("batch", batch),
    ("community.general.version_sort", crate::predicates::versions::version_sort),
    ("combinations", |items, args| arrangements(items, args.only("r")?.int()?, false)),
    ("difference", |a, args| set_of(a, args, |in_a, in_b| in_a && !in_b)),
    ("first", |items, _| end(items, 0)),
    ("flatten", flatten),
    ("intersect", |a, args| set_of(a, args, |in_a, in_b| in_a && in_b)),
    ("last", |items, _| end(items, -1)),
    ("list", |items, _| Ok(items.items()?.to_vec().into())),
    ("permutations", |items, args| {
        arrangements(items, args.bind(["r"])?[0].int_or(items.len()? as i64)?, true)
    }),
    ("product", product),
    ("random", random),
    ("reverse", reverse),
    ("shuffle", shuffle),
    ("slice", slice),
    ("symmetric_difference", |a, args| set_of(a, args, |in_a, in_b| in_a != in_b)),
    ("union", |a, args| set_of(a, args, |_, _| true)),
    ("zip", zip),
    ("zip_longest", zip_longest),
];

fn end(items: &Py, index: i64) -> Result<Py> {
    let items =
        if let Py::List(_) | Py::Str(_) = items { items.clone() } else { items.items()?.to_vec().into() };
    if items.is_true()? {
        items.item(&index.into())
    } else {
        Err(RenderError::undefined("the sequence is empty"))
    }
}

fn reverse(items: &Py, _: &Args) -> Result<Py> {
    match items {
        Py::Str(text) => Ok(text.chars().rev().collect::<String>().into()),
        _ => Ok(items.items()?.iter().rev().cloned().collect()),
    }
}

fn count_of(given: Param) -> Result<usize> {
    let count = usize::try_from(given.int()?).ok().filter(|count| *count > 0);
    let count = count.ok_or_else(|| failed!("the count must be more than zero"))?;
    budget::reserve_items(count).map(|()| count)
}

fn batch(items: &Py, args: &Args) -> Result<Py> {
    let [size, filler] = args.bind(["linecount", "fill_with"])?;
    let (size, mut items) = (count_of(size)?, items.checked_items()?);
    if let Some(filler) = filler.given() {
        items.resize(items.len().next_multiple_of(size), filler.clone());
    }
    Ok(items.chunks(size).map(<[Py]>::to_vec).collect())
}

fn slice(items: &Py, args: &Args) -> Result<Py> {
    let [count, filler] = args.bind(["slices", "fill_with"])?;
    let (count, items) = (count_of(count)?, items.checked_items()?);
    let (size, longer, mut items) = (items.len() / count, items.len() % count, items.into_iter());
    let column = |index| {
        let filler = filler.given().filter(|_| index >= longer).cloned();
        items.by_ref().take(size + usize::from(index < longer)).chain(filler).collect::<Py>()
    };
    Ok((0..count).map(column).collect())
}

fn flatten(items: &Py, args: &Args) -> Result<Py> {
    fn gather(items: &Py, levels: i64, skips_nulls: bool, flat: &mut Vec<Py>) -> Result<()> {
        for item in items.checked_items()? {
            match &item {
                Py::None if skips_nulls => {}
                Py::Str(text) if skips_nulls && matches!(&**text, "None" | "null") => {}
                Py::List(_) if levels > 0 => budget::nested(|| gather(&item, levels - 1, skips_nulls, flat))?,
                _ => flat.push(item),
            }
        }
        budget::check_items(flat.len())
    }
    let [levels, skips_nulls] = args.bind(["levels", "skip_nulls"])?;
    let mut flat = Vec::new();
    gather(items, levels.int_or(i64::MAX)?, skips_nulls.flag_or(true)?, &mut flat)?;
    Ok(flat.into())
}

pub fn identities(items: &[Py]) -> Result<HashSet<String>> {
    items.iter().map(Py::identity).collect()
}

/// Python's sets have no order to rely on. Here integers rise, as small ones do there, and other
/// items keep their order, so that a file does not change from one run to the next.
fn set_of(a: &Py, args: &Args, keeps: fn(bool, bool) -> bool) -> Result<Py> {
    let (a, b) = (a.checked_items()?, args.only("b")?.checked_items()?);
    let (in_a, in_b, mut kept) = (identities(&a)?, identities(&b)?, Vec::new());
    for item in distinct([a, b].concat(), |item| Ok(item.clone()))? {
        let identity = item.identity()?;
        if keeps(in_a.contains(&identity), in_b.contains(&identity)) {
            kept.push(item);
        }
    }
    if kept.iter().all(|item| matches!(item, Py::Int(_))) {
        kept.sort_by_key(Py::as_int);
    }
    Ok(kept.into())
}

fn columns(first: &Py, args: &Args) -> Result<Vec<Vec<Py>>> {
    std::iter::once(first).chain(&args.positional).map(Py::checked_items).collect()
}

fn zip(first: &Py, args: &Args) -> Result<Py> {
    let ([is_strict], columns) = (args.keywords(["strict"])?, columns(first, args)?);
    let length = columns.iter().map(Vec::len).min().unwrap_or(0);
    if is_strict.flag_or(false)? && columns.iter().any(|column| column.len() != length) {
        return Err(failed!("the lists differ in length"));
    }
    Ok((0..length).map(|row| Py::tuple(columns.iter().map(|column| column[row].clone()))).collect())
}

fn zip_longest(first: &Py, args: &Args) -> Result<Py> {
    let ([filler], columns) = (args.keywords(["fillvalue"])?, columns(first, args)?);
    let cell = |column: &Vec<Py>, row: usize| column.get(row).cloned().unwrap_or_else(|| filler.or_none());
    let rows = 0..columns.iter().map(Vec::len).max().unwrap_or(0);
    Ok(rows.map(|row| Py::tuple(columns.iter().map(|column| cell(column, row)))).collect())
}

/// Each row, once with each item that `next` allows after it.
fn extended<T: Clone>(rows: &[Vec<T>], next: impl Fn(&[T]) -> Vec<T>) -> Result<Vec<Vec<T>>> {
    let mut longer = Vec::new();
    for row in rows {
        let items = next(row);
        budget::spend(items.len() * (row.len() + 1))?;
        longer.extend(items.into_iter().map(|item| [&row[..], &[item]].concat()));
        budget::check_items(longer.len())?;
    }
    Ok(longer)
}

fn product(first: &Py, args: &Args) -> Result<Py> {
    let ([repeat], columns) = (args.keywords(["repeat"])?, columns(first, args)?);
    let width = columns.len().saturating_mul(repeat.size_or(1)?);
    budget::reserve_items(width)?;
    let mut columns = columns.iter().cycle().take(width);
    let rows = columns.try_fold(vec![Vec::new()], |rows, column| extended(&rows, |_| column.clone()))?;
    Ok(rows.into_iter().map(Py::tuple).collect())
}

fn arrangements(items: &Py, size: i64, is_ordered: bool) -> Result<Py> {
    let items = items.checked_items()?;
    let size = usize::try_from(size).map_err(|_| failed!("the size must not be negative"))?;
    let Some(spare) = items.len().checked_sub(size) else { return Ok(Vec::new().into()) };
    let next = |row: &[usize]| match is_ordered {
        true => (0..items.len()).filter(|index| !row.contains(index)).collect(),
        false => (row.last().map_or(0, |last| last + 1)..=spare + row.len()).collect(),
    };
    let rows = (0..size).try_fold(vec![Vec::new()], |rows, _| extended(&rows, next))?;
    Ok(rows.iter().map(|row| Py::tuple(row.iter().map(|index| items[*index].clone()))).collect())
}

fn generator(seed: Param, args: &Args) -> Result<Random> {
    Random::new(seed.given().map(Py::export).transpose()?.as_ref(), args.renderer)
}

fn random(source: &Py, args: &Args) -> Result<Py> {
    let [start, step, seed] = args.bind(["start", "step", "seed"])?;
    let mut generator = generator(seed, args)?;
    let Some(stop) = source.as_int() else {
        if start.flag_or(false)? || step.flag_or(false)? {
            return Err(failed!("`start` and `step` go only with a number"));
        }
        let items = source.items()?;
        return items
            .get(generator.below(items.len()))
            .cloned()
            .ok_or_else(|| failed!("the sequence is empty"));
    };
    let (start, step) = (start.int_or(0)?, Some(step.int_or(1)?).filter(|step| *step != 0).unwrap_or(1));
    match crate::functions::range_length(start, stop, step) {
        0 => Err(failed!("the range is empty")),
        count => Py::from(generator.below(count)).operate("*", &step.into())?.operate("+", &start.into()),
    }
}

fn shuffle(source: &Py, args: &Args) -> Result<Py> {
    let [seed] = args.bind(["seed"])?;
    if !matches!(source, Py::List(_) | Py::Str(_) | Py::Dict(_)) {
        return Ok(source.clone());
    }
    let (mut items, mut generator) = (source.checked_items()?, generator(seed, args)?);
    (1..items.len()).rev().for_each(|index| items.swap(index, generator.below(index + 1)));
    Ok(items.into())
}
