//! Lookups that only rearrange their terms.

use moorline_template::{Key, Map, Marks, Value};

use super::{Call, Found, MAX_ITEMS, Outcome, failed, random_below, too_many};

pub fn list(call: &Call) -> Found {
    Ok(call.terms.to_vec())
}

pub fn items(call: &Call) -> Found {
    Ok(spread(call.terms))
}

pub fn indexed_items(call: &Call) -> Found {
    Ok(spread(call.terms)
        .into_iter()
        .enumerate()
        .map(|(index, item)| vec![index.into(), item].into())
        .collect())
}

pub fn random_choice(call: &Call) -> Found {
    if call.terms.is_empty() {
        return Ok(Vec::new());
    }
    call.renderer.mark(Marks::VOLATILE);
    Ok(vec![call.terms[random_below(call.terms.len())?].clone()])
}

pub fn flattened(call: &Call) -> Found {
    // The word `None` or `null` ends the list that holds it.
    fn flatten(items: &[Value], into: &mut Vec<Value>) {
        for item in items {
            match item {
                Value::List(inner) => flatten(inner, into),
                _ if matches!(item.as_str(), Some("None" | "null")) => break,
                _ => into.push(item.clone()),
            }
        }
    }
    let mut all = Vec::new();
    flatten(call.terms, &mut all);
    Ok(all)
}

pub fn dict(call: &Call) -> Found {
    let mut pairs = Vec::new();
    for term in call.terms {
        let map =
            term.as_map().ok_or_else(|| failed(format!("it takes a dict, not a {}", term.type_name())))?;
        let pair = |(key, value): (&Key, &Value)| {
            Value::from(Map::from([("key".into(), key.to_value()), ("value".into(), value.clone())]))
        };
        pairs.extend(map.iter().map(pair));
    }
    Ok(pairs)
}

/// Each step spreads one more level of the lists that it has joined so far.
pub fn nested(call: &Call) -> Found {
    let columns = columns(call)?;
    let Some((first, others)) = columns.split_first().filter(|(_, others)| !others.is_empty()) else {
        return columns.concat().iter().map(|row| Ok(spread(&members(row)?).into())).collect();
    };
    let mut rows = first.clone();
    for column in others {
        let joined = |row: &Value, item: &Value| Value::from(spread(&[row.clone(), item.clone()]));
        rows = rows.iter().flat_map(|row| column.iter().map(|item| joined(row, item))).collect();
    }
    Ok(rows.iter().map(|row| spread(row.as_list().unwrap_or_default()).into()).collect())
}

pub fn cartesian(call: &Call) -> Found {
    let rows = columns(call)?.iter().fold(vec![Vec::new()], |rows: Vec<Vec<Value>>, column| {
        let extended = |row: &[Value], item| [row, std::slice::from_ref(item)].concat();
        rows.iter().flat_map(|row| column.iter().map(move |item| extended(row, item))).collect()
    });
    Ok(rows.iter().map(|row| spread(row).into()).collect())
}

pub fn together(call: &Call) -> Found {
    let columns = call.some_terms()?.iter().map(members).collect::<Outcome<Vec<_>>>()?;
    let row = |index| {
        columns.iter().map(|column| column.get(index).cloned().unwrap_or_default()).collect::<Vec<_>>()
    };
    Ok((0..columns.iter().map(Vec::len).max().unwrap_or(0)).map(|index| spread(&row(index)).into()).collect())
}

pub fn subelements(call: &Call) -> Found {
    let (parents, path, flags) = match call.terms {
        [parents, Value::Text(path)] => (parents, path, &Map::new()),
        [parents, Value::Text(path), Value::Map(flags)] => (parents, path, &**flags),
        _ => {
            return Err(failed(
                "it takes a list of dicts, the name of a key, and maybe `skip_missing: true`",
            ));
        }
    };
    let skips_missing = flags.get("skip_missing").is_some_and(|flag| flag.to_bool() == Some(true));
    let parents: Vec<_> = match parents {
        Value::List(parents) => parents.iter().collect(),
        Value::Map(_) if was_skipped(parents) => Vec::new(),
        Value::Map(parents) => parents.values().collect(),
        other => return Err(failed(format!("it takes a list or a dict, not a {}", other.type_name()))),
    };
    let mut pairs = Vec::new();
    for parent in parents.into_iter().filter(|parent| !was_skipped(parent)) {
        if parent.as_map().is_none() {
            return Err(failed(format!("each item must be a dict, and one is a {}", parent.type_name())));
        }
        let mut parent = parent.clone();
        match take(&mut parent, path) {
            Some(Value::List(items)) => {
                pairs.extend(items.iter().map(|item| vec![parent.clone(), item.clone()].into()))
            }
            Some(other) => {
                return Err(failed(format!("`{path}` must be a list, not a {}", other.type_name())));
            }
            None if skips_missing => {}
            None => return Err(failed(format!("an item has no `{path}`; see `skip_missing`"))),
        }
    }
    Ok(pairs)
}

fn was_skipped(result: &Value) -> bool {
    result.get("skipped").is_some_and(|flag| !matches!(flag, Value::Bool(false)))
}

/// Removes what a dotted path leads to.
fn take(from: &mut Value, path: &str) -> Option<Value> {
    let Value::Map(map) = from else { return None };
    let map = std::sync::Arc::make_mut(map);
    match path.split_once('.') {
        Some((first, rest)) => take(map.get_mut(first)?, rest),
        None => map.shift_remove(path),
    }
}

/// The items, with each list among them replaced by its own items.
fn spread(items: &[Value]) -> Vec<Value> {
    items.iter().flat_map(|item| item.as_list().unwrap_or(std::slice::from_ref(item))).cloned().collect()
}

/// What a `for` loop would find in a value.
fn members(value: &Value) -> Outcome<Vec<Value>> {
    match value {
        Value::List(items) => Ok(items.to_vec()),
        Value::Map(map) => Ok(map.keys().map(Key::to_value).collect()),
        Value::Text(text) => Ok(text.chars().map(|character| character.to_string().into()).collect()),
        other => Err(failed(format!("it takes lists, not a {}", other.type_name()))),
    }
}

/// The lists whose product is wanted, if that is not too large.
fn columns(call: &Call) -> Outcome<Vec<Vec<Value>>> {
    let columns = call.some_terms()?.iter().map(members).collect::<Outcome<Vec<_>>>()?;
    let size = columns.iter().fold(1, |size: usize, column| size.saturating_mul(column.len().max(1)));
    if size > MAX_ITEMS { Err(too_many()) } else { Ok(columns) }
}
