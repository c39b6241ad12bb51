//! `include_vars`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use moorline_project::{Diagnostic, HashBehaviour, merge_vars, playbook::FREE_FORM};
use moorline_pyregex::Regex;
use moorline_template::{Map, Marks, Scope, Value};

use super::{Answer, Args, Request, Work, offers::entries};
use crate::{
    effects::Change,
    fault::{Fault, Result},
    map, path_value,
    vars::holds_secret,
};

/// Deep enough for any real tree; a loop of links ends here.
const MAX_DEPTH: usize = 32;

pub(super) fn prepare(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    let behaviour = match args.take_text("hash_behaviour").as_deref() {
        None => request.project().config.hash_behaviour,
        Some("replace") => HashBehaviour::Replace,
        Some("merge") => HashBehaviour::Merge,
        Some(other) => {
            return Err(Fault::failed(format!("`hash_behaviour` is replace or merge, not `{other}`")));
        }
    };
    let name = args.take_text("name");
    let files = match (args.take_text("file").or(args.take_text(FREE_FORM)), args.take_text("dir")) {
        (Some(file), None) => vec![request.find("vars", file.trim_end_matches('\n'))?],
        (None, Some(dir)) => Selection::read(&mut args)?.files(
            &find_dir(request, &dir)?,
            1,
            &request.project().files.consulted,
        )?,
        _ => return Err(Fault::failed("give one of `file` and `dir`")),
    };
    args.finish()?;
    let mut vars = Map::new();
    for file in &files {
        merge_vars(&mut vars, &*request.project().files.vars(file)?, HashBehaviour::Replace);
    }
    if let Some(name) = name {
        vars = map([(&name, vars.into())]);
    }
    if behaviour == HashBehaviour::Merge {
        let scope: &dyn Scope = &**request.renderer.scope();
        let mut known: Map =
            vars.keys().filter_map(|name| Some((name.clone(), scope.get(name.as_str()?)?))).collect();
        merge_vars(&mut known, &vars, behaviour);
        vars = known;
    }
    let vars = Arc::new(vars);
    if holds_secret(&Value::Map(vars.clone())) {
        request.renderer.mark(Marks::SECRET);
    }
    let answer = Answer { changes: vec![Change::Include(vars.clone())], ..Answer::default() };
    let names: Value = files.iter().map(|file| path_value(file)).collect();
    Ok(answer.with("ansible_included_var_files", names).with("ansible_facts", Value::Map(vars)).into())
}

fn find_dir(request: &Request, name: &str) -> Result<PathBuf> {
    let task = &request.errand.task;
    let in_role = task
        .context
        .place
        .role
        .iter()
        .flat_map(|role| [role.path.join("vars").join(name), role.path.join(name)]);
    let beside = task.origin.file.parent().map(|dir| dir.join(name));
    let found = in_role
        .chain(beside)
        .chain([request.project().config.resolve(name)])
        .inspect(|dir| request.project().files.consulted.note(dir))
        .find(|dir| dir.is_dir());
    found.ok_or_else(|| Fault::failed(format!("there is no folder `{name}`")))
}

/// Which files of a folder to read.
struct Selection {
    depth: usize,
    matching: Option<Regex>,
    ignored: Vec<Regex>,
    extensions: Vec<String>,
    skips_unknown: bool,
}

impl Selection {
    fn read(args: &mut Args) -> Result<Self> {
        let regex = |source: String| Regex::new(&source).map_err(|error| Fault::failed(error.to_string()));
        let ignored = args.take_list("ignore_files").unwrap_or_default();
        Ok(Self {
            depth: args
                .take_number("depth")?
                .map(|depth| depth as usize)
                .filter(|depth| *depth > 0)
                .unwrap_or(MAX_DEPTH),
            matching: args.take_text("files_matching").map(regex).transpose()?,
            ignored: ignored
                .iter()
                .flat_map(|it| it.split_whitespace())
                .map(|it| regex(format!("{it}$")))
                .collect::<Result<_>>()?,
            extensions: args
                .take_list("extensions")
                .unwrap_or_else(|| ["yaml", "yml", "json"].map(String::from).into()),
            skips_unknown: args.take_flag("ignore_unknown_extensions")?.unwrap_or(false),
        })
    }

    /// By name, and a folder's own files before those of the folders in it.
    fn files(
        &self,
        dir: &Path,
        depth: usize,
        consulted: &moorline_project::Consulted,
    ) -> Result<Vec<PathBuf>> {
        consulted.note(dir);
        let mut paths = entries(dir)?;
        paths.sort_by_key(|path| (path.is_dir(), path.clone()));
        let mut files = Vec::new();
        for path in paths {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let matches = |regex: &Regex| regex.is_found_in(&name).unwrap_or(false);
            let is_known =
                self.extensions.iter().any(|known| **known == *path.extension().unwrap_or_default());
            if path.is_dir() {
                files.extend(
                    (depth < self.depth)
                        .then(|| self.files(&path, depth + 1, consulted))
                        .transpose()?
                        .into_iter()
                        .flatten(),
                );
            } else if !self.matching.as_ref().is_none_or(matches) || self.ignored.iter().any(matches) {
                continue;
            } else if is_known {
                files.push(path);
            } else if !self.skips_unknown {
                let error = Diagnostic::new(format!(
                    "{} ends in none of: {}",
                    path.display(),
                    self.extensions.join(", ")
                ));
                return Err(error.hint("set `ignore_unknown_extensions`, or add to `extensions`").into());
            }
        }
        Ok(files)
    }
}
