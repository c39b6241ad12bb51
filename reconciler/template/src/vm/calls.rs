//! Calls to filters, tests, methods, functions and macros.

use minijinja::{State, Value, value::Object};

use super::{Run, operations::text};
use crate::{
    PluginKind, RenderError, Renderer, Result, Text,
    args::Args,
    budget,
    builtins::{self, Callee},
    error::failed,
    functions, methods,
    py::{Fields, Py},
};

/// Reads the labels and arguments that the rewriter wrote.
fn arguments<'a>(given: &[Value], renderer: &'a Renderer) -> Result<Args<'a>> {
    let mut args = Args::new(Vec::new(), renderer);
    for (value, label) in given[1..].iter().map(Py::from).zip(text(&given[0]).split(',')) {
        let value = value.passed()?;
        match label {
            "" => args.positional.push(value),
            "*" => args.positional.extend_from_slice(&value.items()?),
            "**" => {
                let fields = value.dict()?.fields()?;
                args.named
                    .extend(fields.iter().map(|(name, value)| (name.to_string().into(), value.clone())));
            }
            name => args.named.push((name.into(), value)),
        }
    }
    let is_repeated =
        |index: &usize| args.named[..*index].iter().any(|(name, _)| *name == args.named[*index].0);
    // Only a few are ever written out; `**` may give thousands, which do not repeat.
    match (0..args.named.len().min(16)).find(is_repeated) {
        Some(index) => Err(failed!("the argument `{}` is given twice", args.named[index].0)),
        None => Ok(args),
    }
}

pub fn plugin(kind: PluginKind, given: &[Value]) -> Result<Py> {
    let (run, name) = (Run::current()?, text(&given[1]));
    let callee = Callee::new(kind, name, given[2].as_usize(), &run.renderer);
    // A loop may ask these of a growing list at every turn, and they need no copy of it.
    let only_looks = kind == PluginKind::Test || matches!(name, "length" | "count" | "first" | "last");
    let input = Py::from(&given[0]);
    let input = if only_looks { input } else { input.passed()? };
    match callee.call(&input, &arguments(&given[3..], &run.renderer)?)? {
        Py::List(range) if range.kind.name() == "range" => Ok(range.items()?.to_vec().into()),
        result => result.passed(),
    }
}

/// A method may be called only for what it changes, so its failure can't wait until its result is used.
pub fn method(state: &mut State, given: &[Value]) -> Result<Py> {
    let result = method_result(state, given)?;
    if !result.is_undefined() {
        result.checked()?;
    }
    result.passed()
}

fn method_result(state: &mut State, given: &[Value]) -> Result<Py> {
    let (object, name, given) = (Py::from(&given[0]), text(&given[1]), &given[2..]);
    let run = Run::current()?;
    match (&object, name, methods::find(&object, name)) {
        (_, _, Some((name, method))) => {
            builtins::guarded(name, &object, &arguments(given, &run.renderer)?, method)
        }
        (Py::Vm(_), "cycle", _) if let Py::Int(turn) = object.attribute(&"index0".into()) => {
            let items = arguments(given, &run.renderer)?.positional;
            let index = usize::try_from(turn).ok().and_then(|turn| turn.checked_rem(items.len()));
            index.map(|index| items[index].clone()).ok_or_else(|| failed!("`loop.cycle` needs items"))
        }
        (Py::Vm(each), "changed", _) if !object.attribute(&"index0".into()).is_undefined() => {
            let seen = Py::from(arguments(given, &run.renderer)?.positional).identity()?;
            let changed =
                each.call_method(state, name, &[seen.into()]).map_err(|error| run.explain(&error))?;
            Ok(Py::from(&changed))
        }
        _ => call(state, &object.attribute(&name.into()), given),
    }
}

/// The arguments of a macro.
#[derive(Debug)]
struct Passed {
    positional: Vec<Py>,
    named: Vec<(Text, Py)>,
}

impl Object for Passed {}

pub fn call(state: &mut State, callee: &Py, given: &[Value]) -> Result<Py> {
    let run = Run::current()?;
    let args = arguments(given, &run.renderer)?;
    match callee {
        Py::Failure(_) => Ok(callee.clone()),
        Py::Function(function) => functions::call(function, args),
        Py::Vm(definition) => budget::nested(|| {
            let passed = Value::from_object(Passed { positional: args.positional, named: args.named });
            run.output.begin();
            definition.call(state, &[passed]).map_err(|error| run.explain(&error))?;
            Ok(run.output.finish())
        }),
        other => Err(failed!("'{}' object is not callable", other.type_name())),
    }
}

/// Gives a macro's parameters their values. After the declared ones come those that its body reads
/// of `varargs`, `kwargs` and `caller`. One more value ends the list, so that it is never empty.
pub fn bind(given: &[Value]) -> Result<Value> {
    let passed =
        given[0].downcast_object_ref::<Passed>().ok_or_else(|| failed!("a macro got no arguments"))?;
    let (name, names) = (text(&given[1]), text(&given[2]).split_whitespace().collect::<Vec<_>>());
    let (declared, implicit) = names.split_at(given[3].as_usize().unwrap_or_default());
    let mut positional = passed.positional.iter().cloned();
    let mut named: Fields =
        passed.named.iter().map(|(name, value)| (name.clone().into(), value.clone())).collect();
    let mut values: Vec<Value> = Vec::new();
    for parameter in declared {
        values.push(
            positional
                .next()
                .or_else(|| named.shift_remove(*parameter))
                .map_or(Value::UNDEFINED, Value::from),
        );
    }
    let mut caller = if implicit.contains(&"caller") { named.shift_remove("caller") } else { None };
    for parameter in implicit {
        values.push(Value::from(match *parameter {
            "varargs" => Py::tuple(positional.by_ref()),
            "kwargs" => std::mem::take(&mut named).into(),
            _ => caller.take().unwrap_or_else(|| RenderError::undefined("No caller defined").into()),
        }));
    }
    if positional.next().is_some() {
        return Err(failed!("the macro `{name}` takes at most {} arguments", declared.len()));
    }
    if let Some(extra) = named.keys().next() {
        return Err(failed!("the macro `{name}` takes no further argument `{extra}`"));
    }
    values.push(().into());
    Ok(Value::from_object(values))
}
