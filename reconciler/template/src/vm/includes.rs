//! Files that a template includes, imports or extends.
//!
//! minijinja asks its loader for a name and keeps the answer. Here the name is a file's path and its
//! rewritten code, so that the loader needs no state, and never gives a stale file.

use std::{fs, path::PathBuf};

use minijinja::{State, Value};

use super::{MAIN, Run};
use crate::{
    Result, SourceKind, Syntax,
    error::{failed, failure},
    py::Py,
    syntax::Dialect,
};

pub fn path_in(name: &str) -> Option<&str> {
    name.split_once('\0').map(|(path, _)| path)
}

pub fn code_in(name: &str) -> Option<&str> {
    name.split_once('\0').map(|(_, code)| code)
}

/// The name under which minijinja loads the first of `wanted` that exists.
pub fn locate(state: &State, wanted: &Py, is_isolated: bool, is_optional: bool) -> Result<Value> {
    let run = Run::current()?;
    let names =
        if let Py::List(names) = wanted { names.items()?.to_vec() } else { vec![wanted.checked()?.clone()] };
    let names = names.iter().filter(|name| !name.is_undefined()).map(Py::str).collect::<Result<Vec<_>>>()?;
    let folders = match &run.place {
        Some(place) => {
            place.search_path.iter().flat_map(|folder| [folder.join("templates"), folder.clone()]).collect()
        }
        None => Vec::from_iter(run.renderer.read("playbook_dir").as_str().map(PathBuf::from)),
    };
    // As in Jinja, a name can't leave the folders that are searched.
    let inside = names.iter().filter(|name| !name.split('/').any(|part| part == ".."));
    let paths =
        inside.flat_map(|name| folders.iter().map(|folder| folder.join(name.trim_start_matches('/'))));
    let Some(path) =
        paths.inspect(|path| run.renderer.templar().lookups().note(path)).find(|path| path.is_file())
    else {
        if is_optional {
            return Ok(Value::from(Vec::<Value>::new()));
        }
        let folders: Vec<_> = folders.iter().map(|folder| folder.to_string_lossy()).collect();
        return Err(failed!(
            "the template `{}` is not found in {}",
            names.join("` or `"),
            folders.join(", ")
        ));
    };
    run.renderer.mark(run.renderer.templar().lookups().admit(&path)?);
    let source =
        fs::read_to_string(&path).map_err(|error| failed!("cannot read {}: {error}", path.display()))?;
    let dialect = Dialect { kind: SourceKind::File, syntax: Some(Syntax::clone(&run.syntax)), is_isolated };
    let program = run.renderer.templar().program(&source, &dialect).map_err(|mut error| {
        error.origin.iter_mut().for_each(|origin| origin.file = path.as_path().into());
        error
    })?;
    let code = program.environment.get_template(MAIN).map_err(failure)?;
    let name = format!("{}\0{}", path.display(), code.source());
    // Load it now, while there is stack for its depth.
    stacker::maybe_grow(program.stack, program.stack, || state.get_template(&name).map(drop))
        .map_err(failure)?;
    Ok(name.into())
}
