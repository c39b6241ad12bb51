//! Ansible's own lookups, which also serve the `with_*` keywords.

mod call;
mod files;
mod lists;
mod outside;
mod password;
mod policy;
mod sequence;
mod tables;
mod url;
mod variables;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use call::{Call, Options};
use moorline_template::{ErrorKind, Lookups, Map, RenderError, Renderer, Value};
use parking_lot::Mutex;
pub use policy::{KeptFiles, LookupPolicy};

use crate::{Config, Diagnostic, Files, Inventory};

/// The most items that a lookup may make up, as `sequence` and `nested` do.
const MAX_ITEMS: usize = 1_000_000;

type Outcome<T> = Result<T, RenderError>;
type Found = Outcome<Vec<Value>>;
type Lookup = fn(&Call) -> Found;

const BUILTIN: &[(&str, Lookup)] = &[
    ("config", variables::config),
    ("csvfile", tables::csvfile),
    ("dict", lists::dict),
    ("env", outside::env),
    ("file", files::file),
    ("fileglob", files::fileglob),
    ("first_found", files::first_found),
    ("indexed_items", lists::indexed_items),
    ("ini", tables::ini),
    ("inventory_hostnames", variables::inventory_hostnames),
    ("items", lists::items),
    ("lines", outside::lines),
    ("list", lists::list),
    ("nested", lists::nested),
    ("password", password::password),
    ("pipe", outside::pipe),
    ("random_choice", lists::random_choice),
    ("sequence", sequence::sequence),
    ("subelements", lists::subelements),
    ("template", files::template),
    ("together", lists::together),
    ("unvault", files::unvault),
    ("url", url::url),
    ("varnames", variables::varnames),
    ("vars", variables::vars),
];

/// Those of `community.general` that were once Ansible's own, and still answer to their short names.
const COMMUNITY: &[(&str, Lookup)] =
    &[("cartesian", lists::cartesian), ("filetree", files::filetree), ("flattened", lists::flattened)];

/// The lookups of one revision.
///
/// They read `ansible_search_path`, `playbook_dir` and `groups` from the renderer. For `with_X: terms`,
/// render the terms, wrap what is not a list in one, and call the lookup `X`. For `with_first_found`,
/// leave the terms unrendered, and name the folder to search (`files`, `templates` or `vars`) in the
/// option `_subdir`.
pub struct NativeLookups {
    files: Arc<Files>,
    config: Config,
    policy: LookupPolicy,
    /// The last value of `groups` that a pattern was matched against, as an inventory.
    inventory: Mutex<Option<(Arc<Map>, Arc<Inventory>)>>,
}

impl NativeLookups {
    pub fn new(files: Arc<Files>, config: &Config, policy: LookupPolicy) -> Self {
        Self { files, config: config.clone(), policy, inventory: Mutex::default() }
    }
}

impl Lookups for NativeLookups {
    fn has(&self, name: &str) -> bool {
        find(name).is_some()
    }

    fn lookup(&self, name: &str, terms: &[Value], options: &Map, renderer: &Renderer) -> Found {
        let lookup = find(name).ok_or_else(|| failed(format!("there is no lookup `{name}`")))?;
        let call = Call { lookups: self, terms, options: Options(options.clone()), renderer };
        lookup(&call).map_err(|mut error| {
            if error.kind == ErrorKind::Failed {
                error.message = format!("the lookup `{name}` failed: {}", error.message);
            }
            error
        })
    }

    fn parse_yaml(&self, text: &str) -> Result<Value, String> {
        crate::yaml::parse_data(text).map_err(|error| match error.origin {
            Some(origin) => format!("line {}: {}", origin.line, error.message),
            None => error.message,
        })
    }

    fn locate(&self, path: &Path) -> PathBuf {
        self.policy.path_to_read(&self.config.base_dir.join(path))
    }

    fn environment(&self, name: &str) -> Option<String> {
        self.config.env.get(name).cloned()
    }

    fn note(&self, path: &Path) {
        self.files.consulted.note(path);
    }

    fn admit(&self, path: &Path) -> Outcome<moorline_template::Marks> {
        self.files.admit(path).map_err(from_diagnostic)
    }
}

fn find(name: &str) -> Option<Lookup> {
    let named =
        |table: &[(&str, Lookup)], name| table.iter().find(|entry| entry.0 == name).map(|entry| entry.1);
    match name.strip_prefix("community.general.") {
        Some(name) => named(COMMUNITY, name),
        None => [BUILTIN, COMMUNITY].into_iter().find_map(|table| named(table, crate::short_name(name))),
    }
}

fn failed(reason: impl ToString) -> RenderError {
    RenderError::failed(reason.to_string())
}

/// What a preview gets in place of a value that only a real run may fetch or make.
fn unknown(reason: impl Into<String>) -> RenderError {
    RenderError::new(ErrorKind::Unknown, reason)
}

fn too_many() -> RenderError {
    failed(format!("it would give more than {MAX_ITEMS} items"))
}

fn from_diagnostic(Diagnostic { origin, message, hint }: Diagnostic) -> RenderError {
    failed(hint.map_or(message.clone(), |hint| format!("{message} ({hint})"))).at(origin.as_ref())
}

/// A number below `bound`, straight from the system's generator.
fn random_below(bound: usize) -> Outcome<usize> {
    let random =
        getrandom::u64().map_err(|error| failed(format!("the system gave no random bytes: {error}")))?;
    Ok((random % bound as u64) as usize)
}

#[cfg(test)]
mod tests {
    use moorline_template::{FileOptions, Templar};

    use super::*;

    #[test]
    fn a_template_rests_on_the_files_that_it_includes() {
        let (dir, files) = (tempfile::tempdir().unwrap(), Files::new(Arc::default()));
        let config = Config::load(dir.path(), &Default::default()).unwrap();
        let templar =
            Templar::new(Arc::new(NativeLookups::new(files.clone(), &config, LookupPolicy::default())));
        let source = "{% include 'part.j2' ignore missing %}";
        templar
            .renderer(Arc::new(Map::new()))
            .render_file(&dir.path().join("main.j2"), source, &FileOptions::default())
            .unwrap();
        assert!(!files.consulted.has_changed());
        std::fs::write(dir.path().join("part.j2"), "").unwrap();
        assert!(files.consulted.has_changed());
    }
}
