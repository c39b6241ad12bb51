//! Finds what kind of thing each inventory source is, and reads it.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use moorline_pyregex::Regex;
use moorline_template::{Map, Origin, Value};

use super::{GroupId, Inventory, UNGROUPED, address, constructed, ini, plugin, script, toml, tree};
use crate::{
    Config, Diagnostic, Files, Node, Result,
    files::{check_folder_depth, names_in},
    program,
};

const NOT_SOURCES: [&str; 3] = ["group_vars", "host_vars", "vars_plugins"];
const SYSTEM_INVENTORY: &str = "/etc/ansible/hosts";

/// `inventory_file` and `inventory_dir`.
pub fn variables(file: Option<&Path>) -> Arc<Map> {
    let text = |path: Option<&Path>| path.map_or(Value::Null, |path| Value::from(&*path.to_string_lossy()));
    let dir = file.and_then(Path::parent).filter(|dir| dir.is_absolute());
    Arc::new(Map::from([("inventory_file".into(), text(file)), ("inventory_dir".into(), text(dir))]))
}

impl Inventory {
    /// Reads `sources` (files, folders, scripts, or lists such as `a,b`), or if there are none, those
    /// that the configuration names. Warnings go to `files`.
    ///
    /// A source that can't be parsed is an error. One that does not exist is a warning, as in Ansible,
    /// unless `config.inventory_options.any_unparsed_is_failed` is set.
    pub fn load(sources: &[String], config: &Config, files: &Files) -> Result<Self> {
        let configured: Vec<_> =
            config.inventory.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        let mut inventory = Self::empty(config);
        let mut found = 0;
        for source in if sources.is_empty() { &configured } else { sources } {
            found += inventory.read_source(source, files)?;
        }
        if found == 0 && config.inventory_options.unparsed_is_failed {
            return Err(Diagnostic::new("no inventory was found").hint("name one with -i, or in ansible.cfg"));
        }
        inventory.source = variables(None);
        inventory.settle()?;
        for name in inventory.groups.keys().filter(|name| inventory.hosts.contains_key(*name)) {
            files.warn(Diagnostic::new(format!("`{name}` is the name of both a group and a host")));
        }
        Ok(inventory)
    }

    /// Returns how many files or lists it read.
    fn read_source(&mut self, source: &str, files: &Files) -> Result<usize> {
        let path = self.config.resolve(source);
        if source.contains(',') && !path.exists() {
            self.sources.push(source.to_owned());
            return self.read_list(source).map(|()| 1);
        }
        self.sources.push(path.to_string_lossy().into_owned());
        let dir = if path.is_dir() { Some(path.as_path()) } else { path.parent() };
        self.dirs.extend(dir.map(PathBuf::from));
        let found = if path.exists() && !source.is_empty() { self.read_path(&path, 0, files)? } else { 0 };
        if found == 0 {
            let mut missing = Diagnostic::new(format!("there is no inventory at {}", path.display()));
            if address::is_address(source) && !path.exists() {
                missing = missing.hint(format!("if that is a host, write it with a comma: `{source},`"));
            }
            if self.config.inventory_options.any_unparsed_is_failed {
                return Err(missing);
            } else if path != Path::new(SYSTEM_INVENTORY) {
                files.warn(missing);
            }
        }
        Ok(found)
    }

    fn read_list(&mut self, list: &str) -> Result<()> {
        self.source = variables(Some(Path::new(list)));
        let has_ranges = self.is_enabled("advanced_host_list");
        for entry in list.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            let (name, port) = address::split_port(entry, false);
            let (names, port) =
                if has_ranges { address::expand(entry)? } else { (vec![name.to_owned()], port) };
            for name in names {
                let host = self.host(&name, port)?;
                self.join(host, UNGROUPED);
            }
        }
        Ok(())
    }

    fn is_enabled(&self, format: &str) -> bool {
        self.config.inventory_options.formats.iter().any(|name| name == format)
    }

    fn read_path(&mut self, path: &Path, depth: usize, files: &Files) -> Result<usize> {
        files.consulted.note(path);
        if !path.is_dir() {
            self.source = variables(Some(path));
            return self.read_file(path, files).map(|()| 1);
        }
        check_folder_depth(path, depth)?;
        let mut found = 0;
        for name in names_in(path)? {
            if !self.is_ignored(&name)? {
                found += self.read_path(&path.join(name), depth + 1, files)?;
            }
        }
        Ok(found)
    }

    fn is_ignored(&self, name: &str) -> Result<bool> {
        let options = &self.config.inventory_options;
        let mut is_ignored = name.starts_with('.')
            || NOT_SOURCES.contains(&name)
            || options.ignored_endings.iter().any(|ending| name.ends_with(ending));
        for pattern in &options.ignored_patterns {
            is_ignored |= Regex::new(pattern)
                .and_then(|regex| regex.is_found_in(name))
                .map_err(|error| Diagnostic::new(format!("in `inventory_ignore_patterns`: {error}")))?;
        }
        Ok(is_ignored)
    }

    fn read_file(&mut self, path: &Path, files: &Files) -> Result<()> {
        if self.is_enabled("script") && program::is_executable(path) && is_program(path) {
            return script::read(self, path, files);
        }
        let content = files.read_limited(path)?;
        let (text, marks) = (content.text(path)?, content.marks());
        let extension = path.extension().map(|end| format!(".{}", end.to_string_lossy().to_lowercase()));
        let is_named_yaml = extension.as_ref().is_some_and(|end| self.config.vars_extensions.contains(end));
        let is_toml = extension.as_deref() == Some(".toml");
        if is_toml && self.is_enabled("toml") {
            return tree::Reader { inventory: self, files }.read(&toml::parse(text, path, marks)?);
        }
        let mut yaml_error = None;
        if is_named_yaml || extension.is_none() {
            match files.parse_text(text, path, marks) {
                Ok(root) if root.is_null() => return Ok(()),
                Ok(root) if root.get("plugin").is_some_and(|name| name.text().is_some()) => {
                    return self.read_plugin(&root, path, files);
                }
                Ok(root) if tree::is_tree(&root) && self.is_enabled("yaml") => {
                    return tree::Reader { inventory: self, files }.read(&root);
                }
                Ok(root) => yaml_error = Some(not_a_tree(&root)),
                Err(error) => yaml_error = Some(error),
            }
        }
        if let Some(error) = yaml_error.clone().filter(|_| looks_like_yaml(text)) {
            return Err(error);
        }
        if !self.is_enabled("ini") || is_toml {
            return Err(Diagnostic::new(format!("{} is in no format that is enabled", path.display()))
                .hint("see `enable_plugins` in the [inventory] section of ansible.cfg"));
        }

        ini::read(self, text, path, marks, files).map_err(|error| match yaml_error {
            _ if text.starts_with("#!") => error.hint("if this is a script, run `chmod +x` on it"),
            Some(yaml_error) if is_named_yaml => yaml_error,
            _ => error,
        })
    }

    fn read_plugin(&mut self, root: &Node, path: &Path, files: &Files) -> Result<()> {
        let name = root.get("plugin").unwrap_or(root);
        match crate::short_name(name.text().unwrap_or_default()) {
            "constructed" => constructed::read(self, root, files),
            other => plugin::read(self, other, path, files).map_err(|error| error.or_at(&name.origin)),
        }
    }

    /// Puts the hosts that `pattern` stands for in a group. They share one copy of `vars`.
    pub(super) fn add_range(
        &mut self,
        pattern: &str,
        group: GroupId,
        vars: &Arc<Map>,
        origin: &Origin,
        files: &Files,
    ) -> Result<()> {
        let (names, port) = address::expand(pattern).map_err(|error| error.or_at(origin))?;
        if names.is_empty() {
            files.warn(Diagnostic::at(origin, "this range ends before it starts, so it names no host"));
        }
        for name in names {
            let host = self.host(&name, port).map_err(|error| error.or_at(origin))?;
            self.join(host, group);
            self.set_host_vars(host, vars);
        }
        Ok(())
    }
}

/// Some file systems make every file executable, so the mode alone does not tell.
fn is_program(path: &Path) -> bool {
    let mut start = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && (start.starts_with(b"#!") || start == *b"\x7fELF")
}

fn looks_like_yaml(text: &str) -> bool {
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
    let word = first.split_whitespace().next().unwrap_or_default();
    word.starts_with(['{', '%'])
        || ["---", "-"].contains(&word)
        || (word.ends_with(':') && !word.ends_with("::"))
}

fn not_a_tree(root: &Node) -> Diagnostic {
    Diagnostic::at(&root.origin, "a YAML inventory must be a mapping of groups")
        .hint("start with `all:`, and put `hosts:` or `children:` under it")
}
