//! Vars plugins, which give hosts and groups variables as `group_vars` and `host_vars` do.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use moorline_project::{Config, Diagnostic, Entities, Files, Result, VarsSource, playbook::Modules};
use moorline_template::{Map, Marks, Value};
use parking_lot::Mutex;

use crate::{PythonPlugins, wire::Request};

/// Ansible's own vars plugin, which is native.
const FOLDERS: &str = "host_group_vars";

type Question = (String, PathBuf, Entities, Vec<String>);

/// Asks each question once, so a run has one of its own.
pub struct VarsPlugins {
    plugins: PythonPlugins,
    answers: Mutex<HashMap<Question, Arc<Map>>>,
}

impl PythonPlugins {
    pub fn vars(&self) -> VarsPlugins {
        VarsPlugins { plugins: self.clone(), answers: Mutex::default() }
    }
}

impl VarsPlugins {
    /// For a command that reads no playbook, and takes `dir` for a playbook's folder.
    pub fn beside(dir: &Path, config: &Config, files: &Arc<Files>) -> Self {
        let modules = Modules::new(config, files.clone(), std::iter::empty());
        modules.add_base(dir);
        PythonPlugins::new(Arc::new(config.clone()), files.clone(), Arc::new(modules)).allowed(true).vars()
    }

    /// Those that no setting names come first, and so have the lowest precedence.
    fn in_order(&self) -> Vec<(String, bool)> {
        let enabled = &self.plugins.shared.config.plugins.enabled_vars;
        let survey = self.plugins.survey();
        let found = survey.vars_plugins.iter().filter(|name| !enabled.contains(name));
        found
            .map(|name| (name.clone(), false))
            .chain(enabled.iter().map(|name| (name.clone(), true)))
            .collect()
    }

    /// The names of those in Python.
    pub fn names(&self) -> Vec<String> {
        self.in_order().into_iter().map(|(name, _)| name).filter(|name| name != FOLDERS).collect()
    }

    fn ask(&self, question: Question, is_enabled: bool) -> Result<Arc<Map>> {
        if let Some(known) = self.answers.lock().get(&question) {
            return Ok(known.clone());
        }
        let (name, folder, entities, names) = &question;
        let failed = |reason: &str| Diagnostic::new(format!("the vars plugin `{name}` {reason}"));
        // It may set any variable, so nothing can be rendered without it.
        if !self.plugins.may_run {
            return Err(failed("may not run until this revision is cleared to apply"));
        }
        let request =
            Request::Vars { name, is_enabled, folder, names, are_hosts: *entities == Entities::Hosts };
        let found = self.plugins.request("vars plugin", name, &request, None);
        let Value::Map(found) = found.map_err(|error| failed(&format!("failed: {}", error.message)))? else {
            return Err(failed("gave no mapping"));
        };
        // The usual one decrypts files, and none says whether it did.
        let marked = |value: &Value| value.clone().with_marks(Marks::SECRET | Marks::EXTERNAL);
        let vars: Arc<Map> =
            Arc::new(found.iter().map(|(name, value)| (name.clone(), marked(value))).collect());
        self.answers.lock().insert(question, vars.clone());
        Ok(vars)
    }
}

impl VarsSource for VarsPlugins {
    fn layers(&self, dir: &Path, entities: Entities, names: &[&str]) -> Result<Vec<Arc<Map>>> {
        let mut layers = Vec::new();
        for (name, is_enabled) in self.in_order() {
            if name == FOLDERS {
                layers.extend(self.plugins.shared.files.layers(dir, entities, names)?);
            } else if !names.is_empty() {
                let names = names.iter().map(|&name| name.to_owned()).collect();
                layers.push(self.ask((name, dir.to_owned(), entities, names), is_enabled)?);
            }
        }
        Ok(layers)
    }
}
