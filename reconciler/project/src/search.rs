//! Finding the files that tasks name.

use std::path::{Component, Path, PathBuf};

/// The first of `candidates` that exists.
pub fn find(search_path: &[PathBuf], subdir: &str, name: &str) -> Option<PathBuf> {
    candidates(search_path, subdir, name).into_iter().find(|path| path.exists())
}

/// Where `name` is looked for, in order: in each folder's `subdir`, then in the folder itself.
/// A leading `~` is the caller's to expand, with `Config::expand_home`.
pub fn candidates(search_path: &[PathBuf], subdir: &str, name: &str) -> Vec<PathBuf> {
    if name.is_empty() {
        return Vec::new();
    }
    if Path::new(name).is_absolute() {
        return vec![normalize(Path::new(name))];
    }
    let names_subdir = name.split('/').next() == Some(subdir);
    let mut paths = Vec::new();
    for dir in search_path {
        if !names_subdir {
            paths.push(normalize(&dir.join(subdir).join(name)));
        }
        paths.push(normalize(&dir.join(name)));
    }
    paths
}

/// Resolves `.` and `..` by name alone, so `templates/../x` is found even without a `templates`.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match (component, normal.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) if !normal.is_symlink() => {
                normal.pop();
            }
            _ => normal.push(component),
        }
    }
    normal
}

/// The hidden variable that tells `first_found` what [`subdir_for`] gives for the task.
pub const SUBDIR_VARIABLE: &str = "_search_subdir";

/// Where a task's files are looked for, which goes by the name of its action.
pub fn subdir_for(action: &str) -> &'static str {
    let named =
        [("template", "templates"), ("var", "vars")].into_iter().find(|(word, _)| action.contains(word));
    named.map_or("files", |(_, subdir)| subdir)
}
