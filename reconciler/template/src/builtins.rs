//! Finding and calling filters and tests by name.

use std::{collections::HashMap, sync::LazyLock};

use crate::{
    ErrorKind, PluginKind, RenderError, Renderer, Result,
    args::{Args, Native},
    budget,
    error::failed,
    filters, functions, predicates,
    py::Py,
};

pub type Table = &'static [(&'static str, Native)];

/// Filters and tests that are called even with an undefined argument. For others, that is the result.
const TOLERANT: [&str; 7] = ["default", "d", "mandatory", "ternary", "type_debug", "defined", "undefined"];

pub struct Builtin {
    kind: PluginKind,
    name: &'static str,
    run: Native,
    is_tolerant: bool,
}

static BUILTINS: LazyLock<Vec<Builtin>> = LazyLock::new(|| {
    let of = |kind, tables: &'static [Table]| {
        let builtin = move |&(name, run)| Builtin { kind, name, run, is_tolerant: TOLERANT.contains(&name) };
        tables.iter().copied().flatten().map(builtin)
    };
    of(PluginKind::Filter, filters::TABLES).chain(of(PluginKind::Test, predicates::TABLES)).collect()
});

static POSITIONS: LazyLock<HashMap<(bool, &'static str), usize>> = LazyLock::new(|| {
    let key = |builtin: &Builtin| (builtin.kind == PluginKind::Test, builtin.name);
    BUILTINS.iter().enumerate().map(|(position, builtin)| (key(builtin), position)).collect()
});

/// The name of a plugin, less the collection if that is Ansible's own.
pub fn short_name(name: &str) -> &str {
    name.strip_prefix("ansible.builtin.").or_else(|| name.strip_prefix("ansible.legacy.")).unwrap_or(name)
}

/// A table names a collection's plugin in full. Ansible also finds many of them by their old names.
pub fn position(kind: PluginKind, name: &str) -> Option<usize> {
    if kind == PluginKind::Lookup {
        return None;
    }
    let find = |name: &str| POSITIONS.get(&(kind == PluginKind::Test, name)).copied();
    let name = short_name(name);
    let moved = name.strip_prefix("ansible.netcommon.").unwrap_or(name);
    find(name)
        .or_else(|| find(&format!("ansible.utils.{moved}")))
        .or_else(|| find(&format!("community.general.{name}")))
}

fn nearest(kind: PluginKind, name: &str) -> Option<&'static str> {
    let last_part = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
    let wanted = last_part(name);
    let names = BUILTINS.iter().filter(|builtin| builtin.kind == kind).map(|builtin| builtin.name);
    let (distance, nearest) =
        names.map(|known| (strsim::osa_distance(&wanted, &last_part(known)), known)).min()?;
    (distance <= wanted.len().div_ceil(4)).then_some(nearest)
}

pub fn missing(kind: PluginKind, name: &str) -> RenderError {
    let hint = match nearest(kind, name) {
        _ if kind == PluginKind::Filter && position(PluginKind::Test, name).is_some() => {
            format!("; it is a test, so write `is {name}`")
        }
        Some(nearest) => format!("; did you mean `{nearest}`?"),
        None => String::new(),
    };
    failed!("there is no {kind} named `{name}`{hint}")
}

/// A filter or test, ready to be called.
pub enum Callee<'a> {
    Native(&'static Builtin),
    Foreign(PluginKind, &'a str),
}

impl<'a> Callee<'a> {
    pub fn named(kind: PluginKind, name: &'a str, renderer: &Renderer) -> Self {
        Self::new(kind, name, position(kind, name), renderer)
    }

    /// `position` is that of the native one with this name.
    pub fn new(kind: PluginKind, name: &'a str, position: Option<usize>, renderer: &Renderer) -> Self {
        let native = position.filter(|_| !renderer.templar().is_replaced(kind, name));
        native.map_or(Self::Foreign(kind, name), |position| Self::Native(&BUILTINS[position]))
    }

    pub fn call(&self, input: &Py, args: &Args) -> Result<Py> {
        match *self {
            Self::Native(builtin) if builtin.is_tolerant => (builtin.run)(input, args),
            Self::Native(builtin) => guarded(builtin.name, input, args, builtin.run),
            Self::Foreign(kind, name) => {
                let plugins = args.renderer.templar().plugin(kind, name)?;
                guarded(name, input, args, |input, args| {
                    let arguments = std::iter::once(input).chain(&args.positional).map(Py::export_argument);
                    let arguments = arguments.collect::<Result<Vec<_>>>()?;
                    let result = plugins.call(kind, name, &arguments, &args.options()?, args.renderer)?;
                    Ok(args.renderer.adopt(&result))
                })
            }
        }
    }
}

/// Calls `run`, unless an argument is a failure. What is undefined becomes the result, so that a
/// later `default` can replace it.
pub fn guarded(name: &str, input: &Py, args: &Args, run: impl Fn(&Py, &Args) -> Result<Py>) -> Result<Py> {
    let failures = || std::iter::once(input).chain(args.values()).filter(|arg| matches!(arg, Py::Failure(_)));
    if let Some(failure) = failures().find(|failure| !failure.is_undefined()).or_else(|| failures().next()) {
        return Ok(failure.clone());
    }
    budget::spend(1)?;
    match run(input, args) {
        Ok(Py::Str(text)) => budget::reserve_text(text.len()).map(|()| Py::Str(text)),
        Err(error) if error.kind == ErrorKind::Undefined => Ok(error.into()),
        Err(error) if functions::LOOKUPS.contains(&name) => Err(error),
        Err(error) if error.kind == ErrorKind::Failed && error.origin.is_none() => {
            Err(failed!("{name}: {error}"))
        }
        other => other,
    }
}
