//! Which module a name stands for.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use moorline_template::{Text, Value};
use parking_lot::Mutex;

use super::collections;
use crate::{Config, Diagnostic, Files, Result, files::names_in};

const BUILTIN: &str = "add_host apt apt_key apt_repository assemble assert async_status blockinfile command \
    copy cron deb822_repository debconf debug dnf dnf5 dpkg_selections expect fail fetch file find gather_facts \
    get_url getent git group group_by hostname import_playbook import_role import_tasks include_role \
    include_tasks include_vars iptables known_hosts lineinfile meta mount_facts package package_facts pause ping \
    pip raw reboot replace rpm_key script service service_facts set_fact set_stats setup shell slurp stat \
    subversion systemd systemd_service sysvinit tempfile template unarchive uri user validate_argument_spec \
    wait_for wait_for_connection yum_repository";
/// Where most modules went that still answer to a short name.
const FORMER_BUILTIN_HOMES: [&str; 2] = ["ansible.posix", "community.general"];
const MAX_REDIRECTS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    /// In full, after any redirect. One from a `library` folder is `ansible.legacy.NAME`.
    pub name: Text,
    /// Its code, if the repository or a collection holds that.
    pub file: Option<PathBuf>,
}

impl Module {
    /// Its short name, if it is one of Ansible's own.
    pub fn builtin(&self) -> Option<&str> {
        self.name.strip_prefix("ansible.builtin.")
    }
}

/// Grows as playbooks and roles are read, since each brings the folders beside it.
pub struct Modules {
    files: Arc<Files>,
    /// The full name of each native module, by each of its names.
    native: HashMap<String, Text>,
    found: Mutex<Found>,
    growth: AtomicUsize,
}

#[derive(Default)]
struct Found {
    bases: Vec<PathBuf>,
    library: HashMap<String, PathBuf>,
    collection_roots: Vec<PathBuf>,
    resolved: HashMap<(String, Vec<Text>), Module>,
}

impl Modules {
    /// `native` pairs each name of a native module with its full name.
    pub fn new<'a>(
        config: &Config,
        files: Arc<Files>,
        native: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let mut found = Found::default();
        config.library.iter().for_each(|dir| found.add_library(dir, 0));
        found.collection_roots = config.collections_path.iter().map(|dir| collections::root(dir)).collect();
        let native = native.map(|(name, full)| (name.to_owned(), full.into())).collect();
        Self { files, native, found: Mutex::new(found), growth: AtomicUsize::new(0) }
    }

    /// The folders of the playbooks and roles read so far, beside which plugins may lie.
    pub fn plugin_bases(&self) -> Vec<PathBuf> {
        self.found.lock().bases.clone()
    }

    /// A count that rises whenever a base or a collection root is added. It is cheap to read.
    pub fn growth(&self) -> usize {
        self.growth.load(Ordering::Acquire)
    }

    /// The `ansible_collections` folders, in the order of search.
    pub fn collection_roots(&self) -> Vec<PathBuf> {
        self.found.lock().collection_roots.clone()
    }

    pub(super) fn add_base(&self, dir: &Path) {
        let mut found = self.found.lock();
        if !found.bases.iter().any(|known| known == dir) {
            found.bases.push(dir.to_owned());
            self.growth.fetch_add(1, Ordering::Release);
            found.add_library(&dir.join("library"), 0);
            found.add_library(&dir.join("action_plugins"), 0);
        }
    }

    pub(super) fn add_collection_root(&self, root: PathBuf) {
        let mut found = self.found.lock();
        if root.is_dir() && !found.collection_roots.contains(&root) {
            found.collection_roots.insert(0, root);
            self.growth.fetch_add(1, Ordering::Release);
            found.resolved.clear();
        }
    }

    pub(super) fn collection_dir(&self, collection: &str) -> Option<PathBuf> {
        collections::find(&self.found.lock().collection_roots, collection)
    }

    pub fn resolve(&self, name: &str, search: &[Text]) -> Result<Module> {
        let key = (name.to_owned(), search.to_vec());
        if let Some(module) = self.found.lock().resolved.get(&key) {
            return Ok(module.clone());
        }
        let module = self.find(name, search)?.ok_or_else(|| self.not_found(name))?;
        self.found.lock().resolved.insert(key, module.clone());
        Ok(module)
    }

    /// Whether `module` is in a group that `module_defaults` can name, such as `acme.cloud.all`.
    pub fn is_in_group(&self, module: &Module, group: &str) -> Result<bool> {
        let (collection, name) = collections::split(group).unwrap_or(("ansible.builtin", group));
        let Some(dir) = self.collection_dir(collection) else { return Ok(false) };
        let members = collections::runtime(&self.files, &dir, &["action_groups", name])?.unwrap_or_default();
        let is_module =
            |member: &str| self.resolve(member, &[collection.into()]).is_ok_and(|it| it == *module);
        Ok(members.as_list().unwrap_or_default().iter().filter_map(Value::as_str).any(is_module))
    }

    fn find(&self, name: &str, search: &[Text]) -> Result<Option<Module>> {
        if collections::split(name).is_some() {
            return self.find_full(name, 0);
        }
        for collection in search.iter().map(|collection| &**collection).chain(["ansible.legacy"]) {
            if let Some(module) = self.find_full(&format!("{collection}.{name}"), 0)? {
                return Ok(Some(module));
            }
        }
        Ok(None)
    }

    fn find_full(&self, full: &str, redirects: usize) -> Result<Option<Module>> {
        let Some((collection, name)) = collections::split(full).filter(|_| redirects < MAX_REDIRECTS) else {
            return Ok(None);
        };
        let in_library = || self.found.lock().library.get(name).cloned();
        match collection {
            "ansible.legacy" => match in_library() {
                Some(file) => Ok(Some(Module { name: full.into(), file: Some(file) })),
                None => self.find_full(&format!("ansible.builtin.{name}"), redirects),
            },
            _ if self.native.contains_key(full) => {
                Ok(Some(Module { name: self.native[full].clone(), file: None }))
            }
            "ansible.builtin" if BUILTIN.split(' ').any(|builtin| builtin == name) => {
                Ok(Some(Module { name: full.into(), file: None }))
            }
            "ansible.builtin" => self.find_former_builtin(name, redirects),
            _ => self.find_in_collection(collection, name, redirects),
        }
    }

    fn find_former_builtin(&self, name: &str, redirects: usize) -> Result<Option<Module>> {
        let installed = collections::installed(&self.collection_roots());
        let public = installed.iter().map(String::as_str).filter(|collection| {
            ["community.", "ansible.", "amazon.", "kubernetes."]
                .iter()
                .any(|start| collection.starts_with(start))
        });
        let mut homes = FORMER_BUILTIN_HOMES.into_iter().chain(public);
        homes.find_map(|home| self.find_in_collection(home, name, redirects + 1).transpose()).transpose()
    }

    fn find_in_collection(&self, collection: &str, name: &str, redirects: usize) -> Result<Option<Module>> {
        let Some(dir) = self.collection_dir(collection) else { return Ok(None) };
        for kind in ["modules", "action"] {
            let route =
                collections::runtime(&self.files, &dir, &["plugin_routing", kind, name])?.unwrap_or_default();
            if let Some(tombstone) = route.get("tombstone") {
                let error = Diagnostic::new(format!("`{name}` has been removed from {collection}"));
                return Err(Diagnostic {
                    hint: tombstone.get("warning_text").map(Value::to_string),
                    ..error
                });
            }
            if let (Some(target), "modules") = (route.get("redirect").and_then(Value::as_str), kind) {
                return self.find_full(target, redirects + 1);
            }
            let stem = dir.join("plugins").join(kind).join(name.replace('.', "/"));
            let mut files =
                ["py", "", "sh", "ps1"].into_iter().map(|extension| stem.with_extension(extension));
            if let Some(file) = files.find(|file| file.is_file()) {
                return Ok(Some(Module { name: format!("{collection}.{name}").into(), file: Some(file) }));
            }
        }
        Ok(None)
    }

    fn not_found(&self, name: &str) -> Diagnostic {
        let error = Diagnostic::new(format!("there is no module `{name}`"));
        match collections::split(name) {
            _ if crate::short_name(name) == "include" => error.hint("use `include_tasks` or `import_tasks`"),
            Some((collection, _))
                if !collection.starts_with("ansible.builtin")
                    && self.collection_dir(collection).is_none() =>
            {
                error.hint(format!("the collection {collection} is not installed"))
            }
            _ => error.suggest(crate::short_name(name), BUILTIN.split(' ')),
        }
    }
}

impl Found {
    fn add_library(&mut self, dir: &Path, depth: usize) {
        for name in names_in(dir).unwrap_or_default() {
            let path = dir.join(&name);
            let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
            if path.is_dir() {
                if depth < 2 {
                    self.add_library(&path, depth + 1);
                }
            } else if !["yml", "yaml", "md", "rst", "txt", "pyc", "bak", "swp"].contains(&extension) {
                self.library.entry(stem.to_owned()).or_insert(path);
                self.resolved.clear();
            }
        }
    }
}
