//! Playbooks, roles and task files, read into plays and steps. Nothing here knows of a host.

mod action;
mod collections;
mod context;
mod draft;
mod include;
mod keywords;
mod model;
mod modules;
mod play;
mod role;
mod steps;
mod task;

use std::sync::Arc;

pub use action::{FREE_FORM, module_arguments, takes_free_form};
pub use context::{Context, Place};
pub use include::{Included, RoleRequest};
pub use keywords::Keyword;
pub use model::{Action, Block, Kind, Loop, LoopControl, Play, Prompt, Role, Step, Task};
pub use modules::{Module, Modules};
use moorline_template::{Map, Templar};

use parking_lot::Mutex;

use crate::{Config, Diagnostic, Files, Result};

/// Reads what is known before a run, and the files and roles that a run includes.
#[derive(Clone)]
pub struct Loader {
    pub config: Arc<Config>,
    pub files: Arc<Files>,
    pub modules: Arc<Modules>,
    /// For the names of imported files and roles.
    pub templar: Templar,
    pub extra_vars: Arc<Map>,
    /// If set, a play, role or task that does not load is left out, and its error kept here.
    pub problems: Option<Arc<Mutex<Vec<Diagnostic>>>>,
}

impl Loader {
    pub fn tolerate<T>(&self, loaded: Result<Vec<T>>) -> Result<Vec<T>> {
        match (loaded, &self.problems) {
            (Err(problem), Some(problems)) => {
                problems.lock().push(problem);
                Ok(Vec::new())
            }
            (loaded, _) => loaded,
        }
    }

    pub fn take_problems(&self) -> Vec<Diagnostic> {
        self.problems.as_ref().map(|problems| std::mem::take(&mut *problems.lock())).unwrap_or_default()
    }
}
