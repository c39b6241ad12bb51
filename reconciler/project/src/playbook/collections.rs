//! Finding installed collections, and what their `meta/runtime.yml` says.

use std::path::{Path, PathBuf};

use moorline_template::Value;

use crate::{Files, Result, files::names_in};

/// The folder that holds collections by namespace, under a folder of the search path.
pub(super) fn root(dir: &Path) -> PathBuf {
    if dir.ends_with("ansible_collections") { dir.to_owned() } else { dir.join("ansible_collections") }
}

/// Splits `namespace.collection.name` after the collection.
pub(super) fn split(name: &str) -> Option<(&str, &str)> {
    let second_dot = name.match_indices('.').nth(1)?.0;
    let (collection, rest) = (&name[..second_dot], &name[second_dot + 1..]);
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '_');
    (collection.split('.').all(is_word) && !rest.is_empty() && !rest.contains('/'))
        .then_some((collection, rest))
}

pub(super) fn find(roots: &[PathBuf], collection: &str) -> Option<PathBuf> {
    roots.iter().map(|root| root.join(collection.replace('.', "/"))).find(|dir| dir.is_dir())
}

pub(super) fn installed(roots: &[PathBuf]) -> Vec<String> {
    let names = |dir: &Path| names_in(dir).unwrap_or_default();
    let in_root = |root: &PathBuf| -> Vec<String> {
        let in_namespace = |namespace: String| {
            names(&root.join(&namespace)).into_iter().map(move |name| format!("{namespace}.{name}"))
        };
        names(root).into_iter().flat_map(in_namespace).collect()
    };
    roots.iter().flat_map(in_root).collect()
}

/// The name of the collection that `path` is in, and the folder that holds its namespace.
pub(super) fn owner(path: &Path) -> Option<(String, PathBuf)> {
    let root = path.ancestors().find(|dir| dir.ends_with("ansible_collections"))?;
    let mut parts = path.strip_prefix(root).ok()?.iter().map(|part| part.to_string_lossy());
    Some((format!("{}.{}", parts.next()?, parts.next()?), root.to_owned()))
}

/// The entry of `meta/runtime.yml` under the keys in `path`.
pub(super) fn runtime(files: &Files, dir: &Path, path: &[&str]) -> Result<Option<Value>> {
    let file = dir.join("meta/runtime.yml");
    if !file.is_file() {
        return Ok(None);
    }
    let runtime = Value::Map(files.vars(&file)?);
    Ok(path.iter().try_fold(&runtime, |entry, key| entry.get(key)).cloned())
}
