//! One revision of a repository, read once and run any number of times.

use std::{collections::HashMap, path::Path, sync::Arc};

use moorline_plugins::{PythonPlugins, VarsPlugins};
use moorline_project::{
    Config, Diagnostic, Files, Inventory, LookupPolicy, NativeLookups, Node, Result,
    playbook::{Loader, Modules, Play},
};
use moorline_protocol::ModuleInfo;
use moorline_template::{Map, Templar, Text};

use crate::{Checked, PlayId, trees::Trees};

#[derive(Clone)]
pub struct Sources {
    pub config: Config,
    pub files: Arc<Files>,
    pub inventory: Inventory,
    /// Paths from the configuration's base folder, or the full names of collections' playbooks.
    pub playbooks: Vec<String>,
    pub extra_vars: Map,
    /// The native modules.
    pub modules: Vec<ModuleInfo>,
    pub lookups: LookupPolicy,
}

pub struct Project {
    pub config: Arc<Config>,
    pub files: Arc<Files>,
    pub inventory: Arc<Inventory>,
    pub(crate) loader: Loader,
    pub(crate) plays: Vec<(PlayId, Arc<Play>)>,
    pub(crate) native: Arc<HashMap<&'static str, ModuleInfo>>,
    pub(crate) lookups: LookupPolicy,
    pub(crate) trees: Arc<Trees>,
    pub(crate) hashes: Arc<crate::actions::Hashes>,
    pub(crate) plugins: PythonPlugins,
    pub(crate) payloads: Arc<crate::actions::Payloads>,
}

impl Project {
    pub fn load(sources: Sources) -> Result<Arc<Self>> {
        let names = sources.playbooks.clone();
        let project = Self::empty(sources);
        let plays = names.iter().map(|name| project.loader.playbook(name)).collect::<Result<Vec<_>>>()?;
        Ok(project.with_plays(plays.concat()))
    }

    /// As [`Project::check`], but it also reads on past a task or role that does not load.
    pub fn survey(sources: Sources) -> Checked {
        let names = sources.playbooks.clone();
        let mut project = Self::empty(sources);
        project.loader.problems = Some(Arc::default());
        let plays =
            names.iter().filter_map(|name| project.loader.tolerate(project.loader.playbook(name)).ok());
        let plays = plays.flatten().collect();
        project.with_plays(plays).check()
    }

    /// A project whose plays are in no file, as if they were in one in `dir`.
    pub fn inline(sources: Sources, plays: &Node, dir: &Path) -> Result<Arc<Self>> {
        let project = Self::empty(sources);
        let plays = project.loader.plays(plays, dir)?;
        Ok(project.with_plays(plays))
    }

    /// The same project, with other limits on what its lookups may do.
    pub fn with_lookups(&self, lookups: LookupPolicy) -> Arc<Self> {
        Arc::new(Self {
            config: self.config.clone(),
            files: self.files.clone(),
            inventory: self.inventory.clone(),
            loader: Loader {
                templar: templar(&self.files, &self.config, &lookups, &self.plugins),
                ..self.loader.clone()
            },
            plays: self.plays.clone(),
            native: self.native.clone(),
            trees: self.trees.clone(),
            hashes: self.hashes.clone(),
            plugins: self.plugins.clone(),
            payloads: self.payloads.clone(),
            lookups,
        })
    }

    fn empty(sources: Sources) -> Self {
        let Sources { config, files, inventory, extra_vars, modules, lookups, .. } = sources;
        let config = Arc::new(config);
        let names = modules
            .iter()
            .flat_map(|module| module.aliases.iter().chain([&module.name]).map(|name| (*name, module.name)));
        let resolver = Arc::new(Modules::new(&config, files.clone(), names));
        let plugins = PythonPlugins::new(config.clone(), files.clone(), resolver.clone());
        let loader = Loader {
            config: config.clone(),
            files: files.clone(),
            modules: resolver,
            templar: templar(&files, &config, &lookups, &plugins),
            extra_vars: Arc::new(extra_vars),
            problems: None,
        };
        let native = Arc::new(modules.into_iter().map(|module| (module.name, module)).collect());
        Self {
            config,
            files,
            inventory: Arc::new(inventory),
            loader,
            plays: Vec::new(),
            trees: Arc::default(),
            native,
            lookups,
            hashes: Arc::default(),
            plugins,
            payloads: Arc::default(),
        }
    }

    fn with_plays(mut self, plays: Vec<Arc<Play>>) -> Arc<Self> {
        for play in plays {
            let occurrence = self.plays.iter().filter(|(id, _)| id.name == play.label).count() as u32;
            self.plays.push((PlayId { name: play.label.clone(), occurrence }, play));
        }
        self.report_callbacks();
        Arc::new(self)
    }

    /// What gives hosts and groups their variables. It keeps what vars plugins say, so take one for each run.
    pub fn vars_source(&self) -> VarsPlugins {
        self.plugins.allowed(self.lookups.run_commands).vars()
    }

    fn report_callbacks(&self) {
        let folders = self.loader.modules.plugin_bases().into_iter().map(|dir| dir.join("callback_plugins"));
        let folders = folders.filter(|dir| dir.is_dir()).map(|dir| self.relative(&dir).to_string());
        let names: Vec<String> =
            self.config.plugins.enabled_callbacks.iter().cloned().chain(folders).collect();
        if !names.is_empty() {
            self.files.warn(Diagnostic::new(format!(
                "Moorline does not run callback plugins: {}",
                names.join(", ")
            )));
        }
    }

    /// A path that is the same in every checkout of the repository.
    pub(crate) fn relative(&self, path: &Path) -> Text {
        path.strip_prefix(self.root()).unwrap_or(path).to_string_lossy().into()
    }

    pub(crate) fn root(&self) -> &Path {
        self.lookups.kept.as_ref().map_or(&self.config.base_dir, |kept| &kept.checkout)
    }
}

fn templar(files: &Arc<Files>, config: &Config, policy: &LookupPolicy, plugins: &PythonPlugins) -> Templar {
    Templar::new(Arc::new(NativeLookups::new(files.clone(), config, policy.clone())))
        .with_plugins(Arc::new(plugins.allowed(policy.run_commands)))
        .with_broken_conditionals(config.allow_broken_conditionals)
}
