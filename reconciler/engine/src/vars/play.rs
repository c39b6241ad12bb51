//! The variables that a play gives all its tasks.

use std::{collections::HashMap, path::Path, sync::Arc};

use moorline_project::{
    Result, merge_vars,
    playbook::{Context, Play, Role, Task},
    search,
};
use moorline_template::{ErrorKind, Map, Renderer, Text, Value};

use super::{Variables, World, scope::Setting};
use crate::one_or_many;

/// A play at one moment. It changes when a role is included or a host drops out.
#[derive(Clone, Debug)]
pub(crate) struct PlayView {
    pub world: Arc<World>,
    pub play: Arc<Play>,
    pub name: Text,
    /// With the answers to its prompts.
    pub vars: Arc<Map>,
    /// For each of `vars_files`, what it holds if that is the same for all hosts.
    files: Vec<Option<Arc<Map>>>,
    pub roles: Vec<Arc<Role>>,
    pub(super) exported_defaults: Arc<Map>,
    pub(super) exported_vars: Arc<Map>,
    pub hosts: Membership,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Membership {
    pub all: Value,
    pub remaining: Value,
    pub batch: Value,
    /// In a preview, which takes all batches at once: the one that each host would be in.
    pub batch_of: Arc<HashMap<Text, Value>>,
}

impl PlayView {
    pub fn new(world: &Arc<World>, play: &Arc<Play>) -> Result<Self> {
        let is_literal = |entry: &Value| one_or_many(entry).iter().all(|name| name.as_str().is_some());
        let read = |entry| is_literal(entry).then(|| world.project.loader.vars_file(play, entry)).transpose();
        let mut view = Self {
            world: world.clone(),
            play: play.clone(),
            name: play.label.clone(),
            vars: play.vars.clone(),
            files: play.vars_files.iter().map(read).collect::<Result<_>>()?,
            roles: Vec::new(),
            exported_defaults: Arc::default(),
            exported_vars: Arc::default(),
            hosts: Membership::default(),
        };
        view.add_roles(&play.roles);
        Ok(view)
    }

    pub fn add_roles(&mut self, roles: &[Arc<Role>]) {
        let behaviour = self.world.project.config.hash_behaviour;
        for role in roles {
            if let Some((defaults, vars)) = &role.exports {
                merge_vars(Arc::make_mut(&mut self.exported_defaults), defaults, behaviour);
                merge_vars(Arc::make_mut(&mut self.exported_vars), vars, behaviour);
                self.roles.push(role.clone());
            }
        }
    }

    /// What the play's own keywords are rendered with.
    pub fn renderer(self: &Arc<Self>) -> Result<Renderer> {
        Ok(self.variables(&self.play.context, &self.play.origin.file, "", None)?.renderer())
    }

    pub fn for_task(self: &Arc<Self>, task: &Task, host: Option<&Text>) -> Result<Variables> {
        self.variables(&task.context, &task.origin.file, &task.action.written, host)
    }

    fn variables(
        self: &Arc<Self>,
        context: &Arc<Context>,
        file: &Arc<Path>,
        action: &str,
        host: Option<&Text>,
    ) -> Result<Variables> {
        let setting = Setting {
            view: self.clone(),
            context: context.clone(),
            file: file.clone(),
            subdir: search::subdir_for(action),
            files: Vec::new(),
        };
        let mut variables = Variables::new(&self.world, host, Some(setting))?;
        for (entry, known) in self.play.vars_files.iter().zip(&self.files) {
            let vars = match known {
                Some(vars) => vars.clone(),
                None => match variables.clone().renderer().render(entry) {
                    Ok(names) if host.is_some() => self.world.project.loader.vars_file(&self.play, &names)?,
                    Ok(names) => self.world.project.loader.vars_file(&self.play, &names).unwrap_or_default(),
                    // A name that is made of facts can't be known until they are gathered.
                    Err(error) if matches!(error.kind, ErrorKind::Undefined | ErrorKind::Unknown) => continue,
                    Err(error) => return Err(error.into()),
                },
            };
            variables.add_file(vars);
        }
        Ok(variables)
    }
}
