//! Combining variables, and those given on the command line.

use std::{path::Path, sync::Arc};

use moorline_template::{Map, Value};

use crate::{Config, Diagnostic, Files, HashBehaviour, Result, args, yaml};

/// Sets each variable of `from` in `into`.
pub fn merge_vars(into: &mut Map, from: &Map, behaviour: HashBehaviour) {
    for (name, value) in from {
        match into.get_mut(name).filter(|_| behaviour == HashBehaviour::Merge) {
            Some(old) => *old = merged(std::mem::take(old), value),
            None => drop(into.insert(name.clone(), value.clone())),
        }
    }
}

/// Of two mappings, one with the marks of both. Otherwise, the new value.
fn merged(old: Value, new: &Value) -> Value {
    let (Value::Map(below), Value::Map(above)) = (old.unmarked(), new.unmarked()) else { return new.clone() };
    let (mut map, marks) = (below.clone(), old.marks() | new.marks());
    // So that the map need not be copied.
    drop(old);
    merge_vars(Arc::make_mut(&mut map), above, HashBehaviour::Merge);
    Value::Map(map).with_marks(marks)
}

/// Refuses a name that a template could not read.
pub fn check_variable_name(name: &str) -> Result<()> {
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_literal = ["true", "false", "none", "True", "False", "None", "not"].contains(&name);
    if is_word && !is_literal && name.starts_with(|c: char| !c.is_ascii_digit()) {
        return Ok(());
    }
    Err(Diagnostic::new(format!("`{name}` can't be the name of a variable"))
        .hint("use letters, digits and `_`, and no digit first"))
}

/// Reads `-e` arguments: `key=value` pairs, a YAML or JSON mapping, or `@file`.
pub fn extra_vars(arguments: &[String], config: &Config, files: &Files) -> Result<Map> {
    let mut vars = Map::new();
    for argument in arguments.iter().filter(|argument| !argument.is_empty()) {
        merge_vars(&mut vars, &*extra_argument(argument, config, files)?, config.hash_behaviour);
    }
    Ok(vars)
}

fn extra_argument(argument: &str, config: &Config, files: &Files) -> Result<Arc<Map>> {
    if let Some(name) = argument.strip_prefix('@') {
        return files.vars(&config.resolve(name));
    }
    if argument.starts_with(['/', '.']) {
        return Err(Diagnostic::new("this value of --extra-vars looks like a file name")
            .hint("put `@` before the name of a file"));
    }
    if argument.starts_with(['{', '[']) {
        return match yaml::parse(argument, Path::new("--extra-vars").into(), files.vault())?.to_value() {
            Value::Map(vars) => Ok(vars),
            _ => Err(Diagnostic::new("--extra-vars takes a mapping, not a list")),
        };
    }
    let args::Arguments { named, free_form } = args::parse(argument, false)?;
    if free_form.is_some() {
        files.warn(
            Diagnostic::new("--extra-vars has words that are not `key=value`, and they set nothing")
                .hint("quote a value that has spaces, as in -e \"name='two words'\""),
        );
    }
    let pairs = named.into_iter().chain(free_form.map(|words| ("_raw_params".to_owned(), words)));
    Ok(Arc::new(pairs.map(|(name, value)| (name.into(), Value::trusted(&value, None))).collect()))
}
