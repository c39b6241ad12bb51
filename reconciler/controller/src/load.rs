//! From a revision to a project that the engine can run.

use std::fmt::Display;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use moorline_engine::{Options, Project, Sources};
use moorline_project::{
    Config, Diagnostic, Fence, Files, Inventory, KeptFiles, LookupPolicy, Vault, merge_vars,
};
use moorline_rollout::Revision;
use moorline_template::Map;
use tracing::warn;
use walkdir::{DirEntry, WalkDir};

use crate::Controller;

/// Of a long list of faults, the first few say enough.
const FAULTS_SHOWN: usize = 5;
/// For what nothing keeps track of, such as a role that is installed on the controller.
const RELOAD_EVERY: Duration = Duration::from_secs(3600);

pub(crate) struct Loaded {
    pub revision: Revision,
    /// Whether its commands may run.
    pub cleared: bool,
    /// Its lookups write nothing.
    pub project: Arc<Project>,
    pub requirements: Vec<String>,
    extra_vars: Map,
    kept: KeptFiles,
    loaded_at: Instant,
}

impl Controller {
    pub(crate) async fn load(
        self: &Arc<Self>,
        revision: &Revision,
        cleared: bool,
    ) -> Result<Arc<Loaded>, String> {
        let (controller, revision) = (self.clone(), revision.clone());
        let load = move || {
            let root = controller.parts.source.checkout(&revision)?;
            controller.read(revision, cleared, root.clone()).map_err(|error| in_repository(&root, error))
        };
        tokio::task::spawn_blocking(load).await.map_err(|error| error.to_string())?.map(Arc::new)
    }

    fn read(&self, revision: Revision, cleared: bool, root: PathBuf) -> Result<Loaded, Diagnostic> {
        let settings = &self.parts.settings;
        let fence = (!cleared).then(|| self.fence(&root)).transpose()?;
        let mut config = Config::load(&root, &self.parts.environment)?;
        let playbook_dirs =
            settings.playbooks.iter().filter_map(|playbook| Some(root.join(playbook).parent()?.to_owned()));
        let is_trusted = cleared || self.is_first(&revision);
        let requirements =
            self.parts.source.provide(&mut config, &playbook_dirs.collect::<Vec<_>>(), is_trusted)?;
        config.inventory_options.any_unparsed_is_failed = true;
        let is_operators = !settings.inventory.is_empty()
            && !self.inventory_paths(&config).any(|path| path.starts_with(&root));
        config.inventory_options.allow_scripts = cleared || is_operators;
        if !settings.vault_password_files.is_empty() {
            // A repository's own setting names a file on its authors' machines.
            (config.vault_password_file, config.vault_identity_list, config.ask_vault_pass) =
                Default::default();
        } else if !cleared {
            forbid_vault_scripts(&config)?;
        }
        let files =
            Files::configured(Vault::load(&config, &[], &settings.vault_password_files, None)?, &config);
        fence.into_iter().for_each(|fence| _ = files.fence.set(fence));
        let named: Vec<_> = settings.extra_vars_files.iter().map(|file| format!("@{file}")).collect();
        let mut extra_vars = moorline_project::extra_vars(&named, &config, &files)?;
        merge_vars(&mut extra_vars, &settings.extra_vars, config.hash_behaviour);
        config.inventory_options.extra_vars = extra_vars.clone();
        let inventory = Inventory::load(&settings.inventory, &config, &files)?;
        let kept = KeptFiles { checkout: root, store: self.parts.dir.join("kept") };
        let project = Project::load(Sources {
            config,
            files,
            inventory,
            playbooks: settings.playbooks.clone(),
            extra_vars: extra_vars.clone(),
            modules: self.parts.modules.clone(),
            lookups: LookupPolicy { run_commands: cleared, write_files: false, kept: Some(kept.clone()) },
        })?;
        let faults: Vec<_> =
            project.certain_problems().iter().take(FAULTS_SHOWN).map(ToString::to_string).collect();
        if !faults.is_empty() {
            return Err(Diagnostic::new(faults.join("\n")));
        }
        Ok(Loaded { revision, cleared, project, requirements, extra_vars, kept, loaded_at: Instant::now() })
    }

    /// Links are looked at first, as ansible.cfg and requirements.yml are read past the fence.
    fn fence(&self, root: &Path) -> Result<Arc<Fence>, Diagnostic> {
        let fence = Fence::new(&self.parts.credentials.read(), &self.parts.dir);
        let mut links = WalkDir::new(root).into_iter().flatten().filter(DirEntry::path_is_symlink);
        links.try_for_each(|link| fence.admit_tree(link.path())).map(|()| Arc::new(fence))
    }

    fn inventory_paths(&self, config: &Config) -> impl Iterator<Item = PathBuf> {
        let named = &self.parts.settings.inventory;
        let paths = if named.is_empty() {
            config.inventory.clone()
        } else {
            named.iter().map(|name| config.resolve(name)).collect()
        };
        paths.into_iter()
    }

    /// What every run of the environment's playbooks has in common.
    pub(crate) fn options(&self) -> Options {
        let settings = &self.parts.settings;
        Options {
            limit: settings.limit.clone(),
            tags: settings.tags.clone(),
            skip_tags: settings.skip_tags.clone(),
            task_limit: Some(settings.task_timeout),
            facts: Some(self.facts.cached()),
            fingerprint_key: self.parts.key.for_fingerprints(),
            ..Options::default()
        }
    }

    /// For plays of our own, which see the revision's inventory and variables.
    pub(crate) fn sources(&self, loaded: &Loaded) -> Sources {
        Sources {
            config: Config::clone(&loaded.project.config),
            files: loaded.project.files.clone(),
            inventory: Inventory::clone(&loaded.project.inventory),
            playbooks: Vec::new(),
            extra_vars: loaded.extra_vars.clone(),
            modules: self.parts.modules.clone(),
            lookups: loaded.real_lookups(),
        }
    }
}

impl Loaded {
    pub fn root(&self) -> &Path {
        &self.kept.checkout
    }

    /// Whether loading it again would give the same. It blocks, and runs the inventory's scripts.
    pub fn is_current(&self) -> bool {
        let Project { config, files, inventory, .. } = &*self.project;
        let lists_the_same =
            || Inventory::load(inventory.sources(), config, files).is_ok_and(|now| now.is_same_as(inventory));
        let is_current = self.loaded_at.elapsed() < RELOAD_EVERY
            && !files.consulted.has_changed()
            && (!inventory.is_dynamic() || lists_the_same());
        // They were shown when the revision was accepted, and would pile up.
        files.take_warnings();
        is_current
    }

    pub fn real_lookups(&self) -> LookupPolicy {
        LookupPolicy { run_commands: true, write_files: true, kept: Some(self.kept.clone()) }
    }

    pub fn explain(&self, message: impl Display) -> String {
        in_repository(self.root(), message)
    }

    pub fn log_warnings(&self) {
        for warning in self.project.config.warnings.iter().cloned().chain(self.project.files.take_warnings())
        {
            warn!("{}", self.explain(warning));
        }
    }
}

/// Names files as the repository does.
fn in_repository(root: &Path, message: impl Display) -> String {
    message.to_string().replace(&format!("{}/", root.display()), "")
}

fn forbid_vault_scripts(config: &Config) -> Result<(), Diagnostic> {
    let ids = config
        .vault_identity_list
        .iter()
        .map(|id| id.split_once('@').map_or(id.as_str(), |(_, source)| source));
    let mut sources = ids.map(|source| config.resolve(source)).chain(config.vault_password_file.clone());
    match sources.find(|path| path.metadata().is_ok_and(|file| file.permissions().mode() & 0o111 != 0)) {
        None => Ok(()),
        Some(script) => Err(Diagnostic::new(format!(
            "the vault password script {} may not run until this revision is cleared to apply",
            script.display()
        ))
        .hint("set `vault_password_file` in moorline.yml")),
    }
}
