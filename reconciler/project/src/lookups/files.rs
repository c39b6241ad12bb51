//! Lookups that find and read the controller's files.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use moorline_template::{FileOptions, Map, Syntax, Value};

use super::{Call, Found, Options, Outcome, failed, from_diagnostic};
use crate::files::{check_folder_depth, names_in};

pub fn file(call: &Call) -> Found {
    let (trims_start, trims_end) = (call.options.flag("lstrip", false)?, call.options.flag("rstrip", true)?);
    let read = |name| {
        let text = call.read_text(&call.require("files", name)?)?;
        let text = if trims_start { text.trim_start() } else { &text };
        Ok(if trims_end { text.trim_end() } else { text }.into())
    };
    call.texts()?.into_iter().map(read).collect()
}

pub fn unvault(call: &Call) -> Found {
    call.texts()?.into_iter().map(|name| Ok(call.read_text(&call.require("files", name)?)?.into())).collect()
}

pub fn template(call: &Call) -> Found {
    let (options, mut syntax) = (&call.options, Syntax::default());
    syntax.trim_blocks = options.flag("trim_blocks", syntax.trim_blocks)?;
    for (name, delimiter) in [
        ("variable_start_string", &mut syntax.variable_start_string),
        ("variable_end_string", &mut syntax.variable_end_string),
        ("comment_start_string", &mut syntax.comment_start_string),
        ("comment_end_string", &mut syntax.comment_end_string),
    ] {
        options.text(name).into_iter().for_each(|given| *delimiter = given);
    }
    let renderer = match options.get("template_vars") {
        None => call.renderer.clone(),
        Some(Value::Map(vars)) => call.renderer.with_vars(Map::clone(vars)),
        Some(_) => return Err(failed("`template_vars` must be a dict")),
    };
    let (search_path, ansible_managed) = (call.search_path()?, call.config.ansible_managed.clone());
    let options = FileOptions { syntax, search_path, ansible_managed, ..FileOptions::default() };
    let render = |name: &str| {
        let options = FileOptions { name: name.to_owned(), ..options.clone() };
        let path = call.require("templates", name)?;
        renderer.render_file(&path, &call.read_text(&path)?, &options)
    };
    call.texts()?.into_iter().map(render).collect()
}

/// The matches are sorted, where Ansible leaves their order to the file system.
pub fn fileglob(call: &Call) -> Found {
    let mut all = Vec::new();
    for term in call.texts()? {
        let (dirs, pattern) = match term.rsplit_once('/') {
            Some((dir, pattern)) => {
                (call.find("files", if dir.is_empty() { "/" } else { dir })?.into_iter().collect(), pattern)
            }
            None => (
                call.search_path()?.into_iter().flat_map(|dir| [dir.join("files"), dir]).collect::<Vec<_>>(),
                term,
            ),
        };
        for dir in dirs {
            let found = matching_files(call, &dir, pattern)?;
            all.extend(found.iter().map(|path| path_value(path)));
            if !found.is_empty() {
                break;
            }
        }
    }
    Ok(all)
}

fn matching_files(call: &Call, dir: &Path, pattern: &str) -> Outcome<Vec<PathBuf>> {
    let wildcard = moorline_pyregex::wildcard(pattern);
    let mut names = BTreeSet::new();
    for dir in [dir.to_owned(), call.policy.path_to_write(dir)].iter().filter(|dir| dir.is_dir()) {
        call.note_place(dir);
        names.extend(names_in(dir).map_err(from_diagnostic)?);
    }
    let mut found = Vec::new();
    for name in names.iter().filter(|name| !name.starts_with('.') || pattern.starts_with('.')) {
        if wildcard.matches(name) {
            found.extend(Some(call.policy.path_to_read(&dir.join(name))).filter(|path| path.is_file()));
        }
    }
    Ok(found)
}

pub fn first_found(call: &Call) -> Found {
    let mut search = Search { options: call.options.clone(), names: Vec::new() };
    if call.terms.is_empty() {
        search.add_files();
    }
    call.terms.iter().try_for_each(|term| search.add(term))?;
    let subdir = call
        .variable(crate::search::SUBDIR_VARIABLE)?
        .map_or_else(|| "files".to_owned(), |name| name.to_string());
    for name in &search.names {
        if let Some(path) = call.find(&subdir, name)? {
            return Ok(vec![path_value(&path)]);
        }
    }
    if search.options.flag("skip", false)? {
        return Ok(Vec::new());
    }
    Err(failed(format!("none of these files exists: {}", search.names.join(", "))))
}

struct Search {
    /// A dict among the terms replaces these, for the terms after it too.
    options: Options,
    names: Vec<String>,
}

impl Search {
    fn add(&mut self, term: &Value) -> Outcome<()> {
        match term {
            Value::List(terms) => terms.iter().try_for_each(|term| self.add(term)),
            Value::Map(options) => {
                self.options = Options(Map::clone(options));
                self.add_files();
                Ok(())
            }
            Value::Text(_) => {
                self.add_names(term);
                Ok(())
            }
            other => Err(failed(format!("it takes names, lists and dicts, not '{}'", other.type_name()))),
        }
    }

    fn add_files(&mut self) {
        self.add_names(&self.options.get("files").cloned().unwrap_or_default());
    }

    fn add_names(&mut self, files: &Value) {
        let files = words(files, &[',', ';']);
        match self.options.0.get("paths").map(|paths| words(paths, &[',', ';', ':'])).as_deref() {
            None | Some([]) => self.names.extend(files),
            Some(paths) => {
                let joined = paths.iter().flat_map(|dir| files.iter().map(|file| Path::new(dir).join(file)));
                self.names.extend(joined.map(|path| path.to_string_lossy().into_owned()));
            }
        }
    }
}

fn words(value: &Value, separators: &[char]) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::List(items) => items.iter().flat_map(|item| words(item, separators)).collect(),
        _ => value.to_string().split(separators).map(|word| word.trim().to_owned()).collect(),
    }
}

/// Of two entries with one relative path, the first counts.
pub fn filetree(call: &Call) -> Found {
    let mut entries = Map::new();
    for term in call.texts()? {
        if let Some(root) = call.find("files", term)?.filter(|root| root.is_dir()) {
            let shown = format!("{}{}", root.display(), if term.ends_with('/') { "/" } else { "" });
            Tree { root: &root, shown: shown.into(), entries: &mut entries }.walk(Path::new(""), 0)?;
        }
    }
    Ok(entries.into_values().collect())
}

struct Tree<'a> {
    root: &'a Path,
    shown: Value,
    entries: &'a mut Map,
}

impl Tree<'_> {
    fn walk(&mut self, relative: &Path, depth: usize) -> Outcome<()> {
        let dir = self.root.join(relative);
        let names = check_folder_depth(&dir, depth).and_then(|()| names_in(&dir)).map_err(from_diagnostic)?;
        let (dirs, files): (Vec<_>, Vec<_>) = names.iter().partition(|name| dir.join(name).is_dir());
        for path in dirs.iter().chain(&files).map(|name| relative.join(name)) {
            let unreadable =
                |error| failed(format!("cannot read {}: {error}", self.root.join(&path).display()));
            if let Some(entry) = self.describe(&path).map_err(unreadable)? {
                self.entries.entry(path.to_string_lossy().into_owned().into()).or_insert(entry);
            }
        }
        let mut below = dirs.iter().filter(|name| !dir.join(name).is_symlink());
        below.try_for_each(|name| self.walk(&relative.join(name), depth + 1))
    }

    fn describe(&self, relative: &Path) -> std::io::Result<Option<Value>> {
        let path = self.root.join(relative);
        let meta = fs::symlink_metadata(&path)?;
        let (state, source) = match meta.file_type() {
            kind if kind.is_symlink() => ("link", Some(fs::read_link(&path)?)),
            kind if kind.is_dir() => ("directory", None),
            kind if kind.is_file() => ("file", Some(path)),
            _ => return Ok(None),
        };
        let seconds = |whole: i64, nanos: i64| Value::from(whole as f64 + nanos as f64 / 1e9);
        let place = [("root", self.shown.clone()), ("path", path_value(relative)), ("state", state.into())];
        let attributes = [
            ("uid", i64::from(meta.uid()).into()),
            ("gid", i64::from(meta.gid()).into()),
            ("owner", account_name("/etc/passwd", meta.uid())),
            ("group", account_name("/etc/group", meta.gid())),
            ("mode", format!("0{:03o}", meta.mode() & 0o7777).into()),
            ("size", (meta.size() as usize).into()),
            ("mtime", seconds(meta.mtime(), meta.mtime_nsec())),
            ("ctime", seconds(meta.ctime(), meta.ctime_nsec())),
        ];
        let fields =
            place.into_iter().chain(source.map(|source| ("src", path_value(&source)))).chain(attributes);
        Ok(Some(fields.map(|(name, value)| (name.into(), value)).collect::<Map>().into()))
    }
}

/// The name that an account file gives a number, or else the number.
fn account_name(file: &str, id: u32) -> Value {
    let (accounts, number) = (fs::read_to_string(file).unwrap_or_default(), id.to_string());
    let line = accounts.lines().find(|line| line.split(':').nth(2) == Some(&number));
    line.and_then(|line| line.split(':').next()).map_or_else(|| i64::from(id).into(), Value::from)
}

pub fn path_value(path: &Path) -> Value {
    Value::from(&*path.to_string_lossy())
}
