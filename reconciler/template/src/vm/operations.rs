//! The filters that rewritten source is made of. Users' own filters go through `filter`.

use minijinja::{Environment, State, Value};

use super::{Run, bridge, calls, includes};
use crate::{
    PluginKind, Result, SourceKind, budget,
    error::failed,
    functions,
    py::{Dict, Fields, List, ListKind, Py},
};

/// The rewriter decides how many operands each one gets.
type Operation = fn(&mut State, &[Value]) -> Result<Value>;

const OPERATIONS: &[(&str, Operation)] = &[
    ("absent", |_, given| Ok(given[0].is_undefined().into())),
    ("assign", |_, given| assign(&py(given, 0), text(&given[1]), py(given, 2)).map(Value::from)),
    ("attribute", |_, given| Ok(py(given, 0).attribute(&given[1].to_str().unwrap_or_default()).into())),
    ("begin", |_, _| Run::current().map(|run| run.output.begin()).map(Value::from)),
    ("binary", |_, given| py(given, 0).operate(text(&given[1]), &py(given, 2)).map(Value::from)),
    ("bind", |_, given| calls::bind(given)),
    ("blank", |_, _| Ok(Py::Blank.into())),
    ("call", |state, given| calls::call(state, &py(given, 0), &given[1..]).map(Value::from)),
    ("chain", |_, given| chain(given).map(Value::from)),
    ("checked", |_, given| py(given, 0).checked().map(|_| given[0].clone())),
    ("dict", |_, given| dict(&items(&given[0])?).map(Value::from)),
    ("each", |_, given| each(&py(given, 0), &given[1])),
    ("filter", |_, given| calls::plugin(PluginKind::Filter, given).map(Value::from)),
    ("finish", |_, _| Ok(Run::current()?.output.finish().into())),
    ("global", |_, given| Ok(functions::global(text(&given[0])).into())),
    ("item", |_, given| py(given, 0).item(&py(given, 1)).map(Value::from)),
    ("list", |_, given| literal(ListKind::List, &given[0])),
    ("locate", |state, given| includes::locate(state, &py(given, 0), given[1].is_true(), given[2].is_true())),
    ("method", |state, given| calls::method(state, given).map(Value::from)),
    ("negation", |_, given| Ok((!py(given, 0).is_true()?).into())),
    ("negative", |_, given| py(given, 0).negative().map(Value::from)),
    ("slice", |_, given| py(given, 0).slice(&py(given, 1), &py(given, 2), &py(given, 3)).map(Value::from)),
    ("template", |_, given| embedded(text(&given[0])).map(Value::from)),
    ("test", |_, given| calls::plugin(PluginKind::Test, given).map(Value::from)),
    ("tuple", |_, given| literal(ListKind::Tuple, &given[0])),
    ("unpack", |_, given| unpack(py(given, 0), &given[1])),
];

pub fn register(environment: &mut Environment<'static>) {
    for &(name, operation) in OPERATIONS {
        environment.add_filter(name, move |state: &mut State, given: &[Value]| {
            budget::spend(1)
                .and_then(|()| budget::with_stack(|| operation(state, given)))
                .map_err(bridge::wrap)
        });
    }
}

fn py(given: &[Value], index: usize) -> Py {
    Py::from(&given[index])
}

pub fn text(literal: &Value) -> &str {
    literal.as_str().unwrap_or_default()
}

fn items(literal: &Value) -> Result<Vec<Py>> {
    let items = literal.downcast_object_ref::<Vec<Value>>().map_or(&[][..], Vec::as_slice);
    budget::spend(items.len())?;
    Ok(items.iter().map(Py::from).collect())
}

fn literal(kind: ListKind, written: &Value) -> Result<Value> {
    Ok(Py::from(List::new(kind, items(written)?).literal(true)).into())
}

fn dict(keys_and_values: &[Py]) -> Result<Py> {
    let fields = keys_and_values.chunks_exact(2).map(|pair| Ok((pair[0].key()?, pair[1].clone())));
    Ok(Dict::literal(fields.collect::<Result<Fields>>()?).into())
}

fn assign(target: &Py, name: &str, value: Py) -> Result<Py> {
    match target.checked()? {
        Py::Namespace(fields) => fields.change(|fields| fields.insert(name.into(), value)).map(|_| Py::None),
        other => {
            Err(failed!("only a namespace's attributes can be set, and this is '{}'", other.type_name()))
        }
    }
}

fn chain(given: &[Value]) -> Result<bool> {
    let mut left = py(given, 0);
    for (symbol, right) in text(&given[1]).split(',').zip(given[2..].iter().map(Py::from)) {
        if !left.operate(symbol, &right)?.is_true()? {
            return Ok(false);
        }
        left = right;
    }
    Ok(true)
}

/// A turn of a loop costs about as much as this many operations.
const STEPS_PER_TURN: usize = 2;

fn each(items: &Py, shape: &Value) -> Result<Value> {
    let items = items.items()?;
    budget::spend(items.len() * STEPS_PER_TURN)?;
    Ok(Value::from_object(items.iter().map(|item| unpack(item.clone(), shape)).collect::<Result<Vec<_>>>()?))
}

fn unpack(value: Py, shape: &Value) -> Result<Value> {
    let Some(count) = shape.len() else { return Ok(value.into()) };
    let items = value.items()?;
    if items.len() != count {
        return Err(failed!("cannot unpack {} values into {count} names", items.len()));
    }
    let parts = items
        .iter()
        .enumerate()
        .map(|(index, item)| unpack(item.clone(), &shape.get_item_by_index(index).unwrap_or_default()));
    Ok(Value::from_object(parts.collect::<Result<Vec<_>>>()?))
}

fn embedded(source: &str) -> Result<Py> {
    Ok(Run::current()?.renderer.run(source, SourceKind::Template).unwrap_or_else(Py::from))
}
