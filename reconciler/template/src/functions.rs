//! The global functions of a template.

use crate::{
    ErrorKind, PluginKind, RenderError, Result, Value,
    args::Args,
    budget,
    builtins::{self, Table},
    error::failed,
    methods,
    py::{Dict, Fields, Function, List, ListKind, Moment, Py},
};

const FUNCTIONS: Table = &[
    ("cycler", cycler),
    ("dict", |_, args| Ok(methods::dict::entries(args)?.into())),
    ("joiner", joiner),
    ("lookup", |_, args| lookup(args, false)),
    ("namespace", |_, args| Ok(Py::Namespace(Dict::new(methods::dict::entries(args)?).into()))),
    ("now", now),
    ("q", |_, args| lookup(args, true)),
    ("query", |_, args| lookup(args, true)),
    ("range", range),
    ("undef", undef),
];

pub const LOOKUPS: [&str; 3] = ["lookup", "query", "q"];

pub fn call(function: &Function, mut args: Args) -> Result<Py> {
    // `lookup('env', name, default=undef())` is the way to demand a variable, and fails only without it.
    let lookup = args.positional.first().and_then(Py::as_str).filter(|_| LOOKUPS.contains(&function.name));
    if lookup.map(builtins::short_name) == Some("env") && args.keyword("default").or_none().is_undefined() {
        args.named.retain(|(name, _)| &**name != "default");
        args.named.push((DEMAND.into(), true.into()));
    }
    builtins::guarded(function.name, &function.receiver, &args, function.run)
}

/// Stands for an undefined `default`. No template can write an option of this name.
const DEMAND: &str = "?";

pub fn is_global(name: &str) -> bool {
    name == "omit" || FUNCTIONS.iter().any(|(known, _)| *known == name)
}

/// What a name means when no variable has it.
pub fn global(name: &str) -> Py {
    match FUNCTIONS.iter().find(|(known, _)| *known == name) {
        Some(&(name, run)) => Function { name, receiver: Py::None, run }.into(),
        None if name == "omit" => Py::Omit,
        None => RenderError::undefined(format!("'{name}' is undefined")).into(),
    }
}

fn range(_: &Py, args: &Args) -> Result<Py> {
    let (start, stop, step) = match args.positional.iter().map(Py::int).collect::<Result<Vec<_>>>()?[..] {
        [stop] => (0, stop, 1),
        [start, stop] => (start, stop, 1),
        [start, stop, step] if step != 0 => (start, stop, step),
        _ => return Err(failed!("it takes a start, a stop and a step that is not zero")),
    };
    let count = range_length(start, stop, step);
    budget::reserve_items(count)?;
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step)).take(count);
    Ok(List::new(ListKind::Range { start, stop, step }, numbers.map(Py::Int).collect()).into())
}

pub fn range_length(start: i64, stop: i64, step: i64) -> usize {
    let span = (i128::from(stop) - i128::from(start)) * i128::from(step.signum());
    usize::try_from(span.max(0).unsigned_abs().div_ceil(step.unsigned_abs().into())).unwrap_or(usize::MAX)
}

fn undef(_: &Py, args: &Args) -> Result<Py> {
    let [hint] = args.bind(["hint"])?;
    Ok(RenderError::undefined(hint.str_or("Mandatory variable has not been overridden")?).into())
}

fn now(_: &Py, args: &Args) -> Result<Py> {
    let [utc, format] = args.bind(["utc", "fmt"])?;
    let now = Moment::naive(Moment::clock(args.renderer), &Moment::zone(utc.flag_or(false)?));
    match format.optional_str()? {
        None | Some("") => Ok(now.into()),
        Some(format) => Ok(now.format(format)?.into()),
    }
}

fn joiner(_: &Py, args: &Args) -> Result<Py> {
    let [separator] = args.bind(["sep"])?;
    let receiver = vec!["".into(), Py::from(separator.str_or(", ")?)].into();
    let run = |state: &Py, _: &Args| {
        state.list()?.change(|pieces| if pieces.len() > 1 { pieces.remove(0) } else { pieces[0].clone() })
    };
    Ok(Function { name: "joiner", receiver, run }.into())
}

fn cycler(_: &Py, args: &Args) -> Result<Py> {
    if args.positional.is_empty() {
        return Err(failed!("it needs at least one item"));
    }
    let fields = Fields::from_iter([("items".into(), Py::tuple(args.positional.clone()))]);
    let cycler = Py::Cycler(Dict::new(fields).into());
    methods::cycler::turn_to(&cycler, 0)?;
    Ok(cycler)
}

fn lookup(args: &Args, is_query: bool) -> Result<Py> {
    let (name, terms) =
        args.positional.split_first().ok_or_else(|| failed!("it needs the name of a lookup"))?;
    let (name, renderer) = (name.str()?, args.renderer);
    renderer.templar().require(PluginKind::Lookup, name)?;
    let wants_list = is_query || args.keyword("wantlist").flag_or(false)?;
    let is_strict = !matches!(args.keyword("errors").str_or("strict")?, "warn" | "ignore");
    let mut options = args.options()?;
    options.retain(|name, _| !matches!(name.as_str(), Some("wantlist" | "errors" | "allow_unsafe")));
    if options.shift_remove(DEMAND).is_some() {
        options.insert(
            "default".into(),
            Value::trusted("{{ undef('the environment variable is not set') }}", None),
        );
    }
    let found = match renderer.run_lookup(name, terms, &options) {
        Err(error) if !is_strict && matches!(error.kind, ErrorKind::Failed | ErrorKind::Syntax) => {
            return Ok(if wants_list { Vec::new().into() } else { Py::None });
        }
        found => renderer.adopt(&Value::from(found?)),
    };
    if wants_list {
        return Ok(found);
    }
    let items = found.items()?;
    Ok(match (&items[..], items.iter().map(Py::as_str).collect::<Option<Vec<_>>>()) {
        ([only], _) => only.clone(),
        ([_, ..], Some(texts)) => texts.join(",").into(),
        _ => found,
    })
}
