//! Which module a name stands for.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use indexmap::IndexSet;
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
/// Each of Ansible's own actions, and the modules that it runs. A `library` may replace those, but not the action.
const ACTIONS: &str = "add_host: assemble:assemble,copy,file,stat assert: async_status:async_status command:command \
    copy:copy,file,stat debug: dnf:dnf fail: fetch:slurp,stat gather_facts: group_by: include_vars: \
    package:apt,dnf,dnf5 pause: raw: reboot: script: service:service,systemd,sysvinit set_fact: set_stats: \
    shell:command template:copy,file,stat unarchive:stat,unarchive uri:uri wait_for_connection:";
const MAX_REDIRECTS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    /// In full, after any redirect. One from a `library` folder is `ansible.legacy.NAME`.
    pub name: Text,
    /// Its code, if the repository or a collection holds that.
    pub file: Option<PathBuf>,
    /// The full name of the action plugin in Python that runs in its place.
    pub action: Option<Text>,
}

impl Module {
    /// One that Moorline or ansible-core has.
    pub fn named(name: impl Into<Text>) -> Self {
        Self { name: name.into(), file: None, action: None }
    }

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
    bases: IndexSet<PathBuf>,
    library: HashMap<String, PathBuf>,
    actions: HashSet<String>,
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
        config.plugins.library.iter().for_each(|dir| found.add_library(dir, 0));
        config.plugins.actions.iter().for_each(|dir| found.add_actions(dir));
        found.collection_roots = config.collections_path.iter().map(|dir| collections::root(dir)).collect();
        let native = native.map(|(name, full)| (name.to_owned(), full.into())).collect();
        Self { files, native, found: Mutex::new(found), growth: AtomicUsize::new(0) }
    }

    /// The folders of the playbooks and roles read so far, beside which plugins may lie.
    pub fn plugin_bases(&self) -> Vec<PathBuf> {
        self.found.lock().bases.iter().cloned().collect()
    }

    /// A count that rises whenever a base or a collection root is added. It is cheap to read.
    pub fn growth(&self) -> usize {
        self.growth.load(Ordering::Acquire)
    }

    /// The `ansible_collections` folders, in the order of search.
    pub fn collection_roots(&self) -> Vec<PathBuf> {
        self.found.lock().collection_roots.clone()
    }

    pub fn add_base(&self, dir: &Path) {
        let mut found = self.found.lock();
        if found.bases.insert(dir.to_owned()) {
            self.growth.fetch_add(1, Ordering::Release);
            found.add_library(&dir.join("library"), 0);
            found.add_actions(&dir.join("action_plugins"));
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
        self.is_in_extended_group(module, group, 0)
    }

    fn is_in_extended_group(&self, module: &Module, group: &str, depth: usize) -> Result<bool> {
        // Ansible's own groups, such as `aws`, stand for those of that name where their modules went.
        let home = collections::split(&module.name).map_or("", |(collection, _)| collection);
        let (collection, name) =
            collections::split(crate::short_name(group)).unwrap_or((home, crate::short_name(group)));
        let Some(dir) = self.collection_dir(collection).filter(|_| depth < MAX_REDIRECTS) else {
            return Ok(false);
        };
        let members = collections::runtime(&self.files, &dir, &["action_groups", name])?.unwrap_or_default();
        for member in members.as_list().unwrap_or_default() {
            let resolved = member.as_str().and_then(|name| self.resolve(name, &[collection.into()]).ok());
            if resolved.as_ref() == Some(module) {
                return Ok(true);
            }
            let extended = member.get("metadata").and_then(|metadata| metadata.get("extend_group"));
            for other in extended.iter().flat_map(|it| it.as_list().unwrap_or(std::slice::from_ref(it))) {
                let other = other.to_string();
                let full = if collections::split(&other).is_some() {
                    other
                } else {
                    format!("{collection}.{other}")
                };
                if self.is_in_extended_group(module, &full, depth + 1)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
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
        let (file, is_action) = {
            let found = self.found.lock();
            (found.library.get(name).cloned(), found.actions.contains(name))
        };
        let runs = ACTIONS.split(' ').find_map(|entry| entry.strip_prefix(name)?.strip_prefix(':'));
        let is_diverted = |runs: &str| runs.split(',').any(|it| self.found.lock().library.contains_key(it));
        let legacy =
            |action| Module { name: format!("ansible.legacy.{name}").into(), file: file.clone(), action };
        match collection {
            "ansible.legacy" if is_action => Ok(Some(legacy(Some(full.into())))),
            "ansible.legacy" if file.is_some() && runs.is_none() => Ok(Some(legacy(None))),
            "ansible.legacy" => self.find_full(&format!("ansible.builtin.{name}"), redirects),
            "ansible.builtin" if runs.is_some_and(is_diverted) => Ok(Some(legacy(Some(full.into())))),
            _ if self.native.contains_key(full) => Ok(Some(Module::named(self.native[full].clone()))),
            "ansible.builtin" if BUILTIN.split(' ').any(|builtin| builtin == name) => {
                Ok(Some(Module::named(full)))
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
        let route = |kind| collections::runtime(&self.files, &dir, &["plugin_routing", kind, name]);
        let (module, action) = (route("modules")?.unwrap_or_default(), route("action")?.unwrap_or_default());
        if let Some(tombstone) = module.get("tombstone").or(action.get("tombstone")) {
            let error = Diagnostic::new(format!("`{name}` has been removed from {collection}"));
            return Err(Diagnostic { hint: tombstone.get("warning_text").map(Value::to_string), ..error });
        }
        if let Some(target) = module.get("redirect").and_then(Value::as_str) {
            return self.find_full(target, redirects + 1);
        }
        let code = |kind| {
            let stem = dir.join("plugins").join(kind).join(name.replace('.', "/"));
            ["py", "", "sh", "ps1"]
                .into_iter()
                .map(|ending| stem.with_extension(ending))
                .find(|it| it.is_file())
        };
        let full = Text::from(format!("{collection}.{name}"));
        let routed = module.get("action_plugin").or(action.get("redirect")).and_then(Value::as_str);
        let action = routed.map(Text::from).or_else(|| code("action").map(|_| full.clone()));
        let module = Module { name: full, file: code("modules"), action };
        Ok(Some(module).filter(|module| module.file.is_some() || module.action.is_some()))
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
    fn add_actions(&mut self, dir: &Path) {
        for name in names_in(dir).unwrap_or_default() {
            self.actions.extend(name.strip_suffix(".py").map(str::to_owned));
            self.resolved.clear();
        }
    }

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
