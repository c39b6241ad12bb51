//! What an action is given.

use std::{cell::RefCell, collections::HashMap, path::PathBuf};

use moorline_project::{Diagnostic, playbook::Module, search};
use moorline_protocol::{Call, Mode};
use moorline_template::{Map, Renderer, Value};
use moorline_transport::Job;

use crate::{
    Project,
    fault::{Fault, Result},
    one_or_many,
    task::{Errand, Keywords, flag, number},
};

pub(crate) struct Request<'a> {
    pub errand: &'a Errand,
    pub module: Module,
    /// The arguments as written, over the module's defaults.
    pub written: Map,
    /// Render everything with this, and mark it `SECRET` on reading a vaulted file.
    pub renderer: &'a Renderer,
    /// The same, with the variables of the host that the task is delegated to.
    pub target: &'a Renderer,
    pub mode: Mode,
    pub diff: bool,
    sources: RefCell<Vec<String>>,
}

impl<'a> Request<'a> {
    pub fn new(
        errand: &'a Errand,
        written: Map,
        module: Module,
        (renderer, target): (&'a Renderer, &'a Renderer),
        mode: Mode,
        diff: bool,
    ) -> Self {
        Self { errand, module, written, renderer, target, mode, diff, sources: RefCell::default() }
    }

    pub fn project(&self) -> &Project {
        &self.errand.run.project
    }

    pub fn is_preview(&self) -> bool {
        self.errand.run.preview().is_some()
    }

    /// Renders all the arguments.
    pub fn args(&self) -> Result<Args> {
        self.args_but(&[])
    }

    /// Leaves out those that the action renders in a way of its own.
    pub fn args_but(&self, left_out: &[&str]) -> Result<Args> {
        let mut args = Map::new();
        for (name, value) in
            self.written.iter().filter(|(name, _)| name.as_str().is_none_or(|name| !left_out.contains(&name)))
        {
            match self.renderer.render(value)? {
                Value::Omit => {}
                value => _ = args.insert(name.clone(), value),
            }
        }
        Ok(Args(args))
    }

    /// A call of the native `module`, in the task's mode and environment.
    pub fn job(&self, module: &str, args: Args) -> Result<Job> {
        let task = &self.errand.task;
        let keywords = Keywords { context: &task.context, renderer: self.renderer };
        let mut environment = keywords.environment(super::is_gathering(&self.module))?;
        if let Some(dir) = self.renderer.scope().get("ansible_async_dir") {
            environment.insert("ANSIBLE_ASYNC_DIR".into(), self.renderer.render(&dir)?.to_string());
        }
        let args = args.0.iter().map(|(name, value)| (name.to_string(), value.to_json())).collect();
        let call = Call {
            module: module.into(),
            args,
            mode: self.mode,
            diff: self.diff,
            environment,
            ..Call::default()
        };
        Ok(Job { call, contents: HashMap::new() })
    }

    pub fn search_path(&self) -> Vec<PathBuf> {
        self.errand.task.context.search_path(&self.errand.task.origin.file)
    }

    /// Finds a controller file in the role's or playbook's `subdir`, or beside them.
    pub fn find(&self, subdir: &str, name: &str) -> Result<PathBuf> {
        let name = self.project().config.expand_home(name);
        let places = search::candidates(&self.search_path(), subdir, &name);
        let paths = places.iter().map(|path| self.project().lookups.path_to_read(path));
        let found =
            paths.inspect(|path| self.project().files.consulted.note(path)).find(|path| path.exists());
        found.ok_or_else(|| {
            let places: Vec<_> = places.iter().map(|path| path.display().to_string()).collect();
            let error = Diagnostic::new(format!("the controller has no file `{name}`"));
            error.hint(format!("it was looked for at {}", places.join(", "))).into()
        })
    }

    /// Call it before rendering a template file, so that a preview which can't render the file still
    /// notices when it changes.
    pub fn note_source(&self, text: &str) {
        if self.is_preview() {
            self.sources.borrow_mut().push(text.to_owned());
        }
    }

    pub fn take_sources(&self) -> Vec<String> {
        self.sources.take()
    }
}

/// Rendered arguments. An action takes out those that are for it, and passes the rest on.
#[derive(Clone, Debug, Default)]
pub(crate) struct Args(pub Map);

impl Args {
    /// A null counts as not given.
    pub fn take(&mut self, name: &str) -> Option<Value> {
        self.0.shift_remove(name).filter(|value| !matches!(value, Value::Null))
    }

    pub fn take_text(&mut self, name: &str) -> Option<String> {
        self.take(name).map(|value| value.to_string())
    }

    pub fn take_flag(&mut self, name: &str) -> Result<Option<bool>> {
        self.take(name).map(|value| flag(name, &value)).transpose()
    }

    /// For a flag that the module reads too.
    pub fn peek_flag(&self, name: &str) -> Result<Option<bool>> {
        self.0
            .get(name)
            .filter(|value| !matches!(value, Value::Null))
            .map(|value| flag(name, value))
            .transpose()
    }

    pub fn take_number(&mut self, name: &str) -> Result<Option<f64>> {
        self.take(name).map(|value| number(name, &value)).transpose()
    }

    /// A list, or text with commas.
    pub fn take_list(&mut self, name: &str) -> Option<Vec<String>> {
        Some(match self.take(name)? {
            Value::Text(text) => text.split(',').map(|item| item.trim().to_owned()).collect(),
            other => one_or_many(&other).iter().map(Value::to_string).collect(),
        })
    }

    pub fn require(&mut self, name: &str) -> Result<Value> {
        self.take(name).ok_or_else(|| Fault::failed(format!("`{name}` is required")))
    }

    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.into(), value.into());
    }

    /// Fails if any are left.
    pub fn finish(self) -> Result<()> {
        match self.0.keys().next().map(ToString::to_string) {
            None => Ok(()),
            Some(name) => Err(Fault::failed(format!("this module has no parameter `{name}`"))),
        }
    }
}
