//! What a module is, and what it returns.

use std::path::PathBuf;

use moorline_protocol::Fields;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Change, Failure, Host, Output, Result};

/// A module is its arguments; [`crate::args`] says how they are read.
pub trait Module: DeserializeOwned {
    /// Whether it must read the offered files in order to plan, with [`Host::staged`].
    const STAGES_OFFERS: bool = false;

    /// Observes the host, and lists what has to change.
    fn plan(self, host: &Host) -> Result<Plan>;
}

/// Changes to make, in order, and the values to return.
///
/// If the values name an existing `path` or `dest`, the runner adds its owner, mode, size and state.
#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    pub fields: Fields,
    pub warnings: Vec<String>,
    pub(crate) unpredictable: bool,
    pub(crate) overrules: bool,
    pub(crate) sequel: Option<Sequel>,
}

type Sequel = Box<dyn FnOnce(&Host, Applied) -> Result<Plan>>;

/// What making a plan's changes produced.
#[derive(Debug, Default)]
pub struct Applied {
    /// One for each program that was run, in order.
    pub outputs: Vec<Output>,
    /// One for each backup that was made. The last is also returned as `backup_file`.
    pub backups: Vec<PathBuf>,
}

impl Plan {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn push(&mut self, change: Change) {
        self.changes.push(change);
    }

    /// Sets a return value.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.fields.insert(name.to_owned(), value.into());
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.set(name, value);
        self
    }

    /// Returns what a user's command printed, as a failure unless it exited with 0.
    pub fn with_output(self, Output { rc, stdout, stderr }: Output) -> Result<Self> {
        let plan = self.with("rc", rc).with("stdout", stdout).with("stderr", stderr);
        if rc == 0 {
            return Ok(plan);
        }
        Err(Failure { message: format!("non-zero return code: {rc}"), fields: plan.fields.into() })
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    /// Only making the changes can tell the result, so check mode skips the task.
    pub fn unpredictable(mut self) -> Self {
        self.unpredictable = true;
        self
    }

    /// Goes on once the changes are made, which in check mode is never. The sequel's values are laid
    /// over this plan's, and its changes are made in turn.
    pub fn then(mut self, sequel: impl FnOnce(&Host, Applied) -> Result<Plan> + 'static) -> Self {
        self.sequel = Some(Box::new(sequel));
        self
    }

    /// For a sequel: the changes before it turned out to alter nothing, so only its own count.
    pub fn overruling(mut self) -> Self {
        self.overrules = true;
        self
    }
}
