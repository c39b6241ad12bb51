//! The layers of variables that an inventory gives a host.

use std::{path::Path, sync::Arc};

use moorline_template::{Map, Value};

use super::{ALL, Inventory, PRIORITY};
use crate::{Files, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entities {
    Groups,
    Hosts,
}

/// What gives variables beside an inventory's own: `group_vars` and `host_vars`, and vars plugins.
pub trait VarsSource {
    /// What it has in `dir` for these names, lowest precedence first.
    fn layers(&self, dir: &Path, entities: Entities, names: &[&str]) -> Result<Vec<Arc<Map>>>;
}

impl VarsSource for Files {
    fn layers(&self, dir: &Path, entities: Entities, names: &[&str]) -> Result<Vec<Arc<Map>>> {
        let dir = dir.join(if entities == Entities::Hosts { "host_vars" } else { "group_vars" });
        // A name that is a path, as of a chroot, has no file.
        let names = names.iter().filter(|name| !name.starts_with('/'));
        names.filter_map(|name| self.vars_named(&dir, name).transpose()).collect()
    }
}

impl Inventory {
    /// A host's variables from the inventory, and from `group_vars` and `host_vars` beside it and beside
    /// the playbook. The lowest precedence comes first, and no layer is empty. With `hash_behaviour = merge`,
    /// it is for the caller to merge them. A name that is not in the inventory gets the variables of `all`.
    pub fn host_vars(
        &self,
        host: &str,
        playbook_dir: &Path,
        files: &dyn VarsSource,
    ) -> Result<Vec<Arc<Map>>> {
        self.layers(host, Some(playbook_dir), Some(files))
    }

    /// Without `files`, only what the sources themselves say.
    pub(super) fn layers(
        &self,
        host: &str,
        playbook_dir: Option<&Path>,
        files: Option<&dyn VarsSource>,
    ) -> Result<Vec<Arc<Map>>> {
        let mut groups: Vec<_> = self.ancestors(host).collect();
        groups.sort_unstable_by_key(|&id| {
            (self.groups[id.0].depth, self.groups[id.0].priority, self.group_name(id))
        });
        let mut layers: Vec<_> =
            [ALL].iter().chain(&groups).map(|id| self.groups[id.0].vars.clone()).collect();
        let names: Vec<&str> = groups.iter().map(|&id| &**self.group_name(id)).collect();
        if let Some(files) = files {
            layers.extend(self.vars_files(Entities::Groups, &["all"], playbook_dir, files)?);
            layers.extend(self.vars_files(Entities::Groups, &names, playbook_dir, files)?);
            layers.extend(self.own_host_vars(host, playbook_dir, files)?);
        } else {
            layers.extend(self.listed_vars(host));
        }
        layers.retain(|layer| !layer.is_empty());
        Ok(layers)
    }

    /// The last layers of `host_vars`: those that do not come from a group.
    pub fn own_host_vars(
        &self,
        host: &str,
        playbook_dir: Option<&Path>,
        files: &dyn VarsSource,
    ) -> Result<Vec<Arc<Map>>> {
        let mut layers = self.listed_vars(host);
        layers.extend(self.vars_files(Entities::Hosts, &[host], playbook_dir, files)?);
        Ok(layers)
    }

    fn listed_vars(&self, host: &str) -> Vec<Arc<Map>> {
        match self.hosts.get(host) {
            _ if self.is_implicit_localhost(host) => {
                let python = crate::python::interpreter(&self.config).display().to_string();
                let vars = [("ansible_connection", "local"), ("ansible_python_interpreter", &python)];
                vec![Arc::new(vars.into_iter().map(|(name, value)| (name.into(), value.into())).collect())]
            }
            Some(host) => vec![host.source.clone(), host.vars.clone()],
            None => Vec::new(),
        }
    }

    /// The variables that one group sets, with its priority if it has one.
    pub fn own_group_vars(
        &self,
        name: &str,
        playbook_dir: Option<&Path>,
        files: &dyn VarsSource,
    ) -> Result<Vec<Arc<Map>>> {
        let Some(group) = self.groups.get(name) else { return Ok(Vec::new()) };
        let mut layers = vec![group.vars.clone()];
        layers.extend(self.vars_files(Entities::Groups, &[name], playbook_dir, files)?);
        if group.priority != 1 {
            layers.push(Arc::new(Map::from([(PRIORITY.into(), group.priority.into())])));
        }
        Ok(layers)
    }

    fn vars_files(
        &self,
        entities: Entities,
        names: &[&str],
        playbook_dir: Option<&Path>,
        files: &dyn VarsSource,
    ) -> Result<Vec<Arc<Map>>> {
        let beside_sources = self.dirs.iter().map(|dir| &**dir).filter(|&dir| Some(dir) != playbook_dir);
        let mut layers = Vec::new();
        for dir in beside_sources.chain(playbook_dir) {
            layers.extend(files.layers(dir, entities, names)?);
        }
        Ok(layers)
    }
}

pub fn whole_number(value: &Value) -> Option<i64> {
    match value {
        Value::Marked(marked) => whole_number(&marked.value),
        Value::Int(number) => Some(*number),
        _ => value.as_str()?.trim().parse().ok(),
    }
}
