//! What a module is, and what it returns.

use std::path::PathBuf;

use moorline_protocol::{Effect, Fields, Reply};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Change, Failure, Host, Output, Result, Watched};

/// A module is its arguments; [`crate::args`] says how they are read.
pub trait Module: DeserializeOwned {
    /// Observes the host, and lists what has to change.
    fn plan(self, host: &Host) -> Result<Plan>;

    /// Where the state that it describes is kept, so that the daemon sees drift there before its next sweep.
    fn watched(&self, _: &Host) -> Watched {
        Watched::new()
    }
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
    pub(crate) foretold: Option<Effect>,
    pub(crate) sequel: Option<Sequel>,
    pub(crate) offer_reader: Option<Planner>,
    pub(crate) forecast: Option<Planner>,
    pub(crate) relayed: Option<Box<Reply>>,
}

type Planner = Box<dyn FnOnce(&Host) -> Result<Plan>>;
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

    /// Plans with the offered files at hand, at [`Host::staged`].
    pub fn reading_offers(reader: impl FnOnce(&Host) -> Result<Plan> + 'static) -> Self {
        Self { offer_reader: Some(Box::new(reader)), ..Self::default() }
    }

    /// A guard such as `creates` shows that there is nothing to do. Ansible counts that as skipped,
    /// though the host is known to be in sync, so it is a value and not the reply's status.
    pub fn needless(reason: String) -> Self {
        Self::new().with("skipped", true).with("msg", format!("skipped, since {reason}"))
    }

    /// Passes on the reply to another call.
    pub fn relaying(reply: Reply) -> Self {
        Self { relayed: Some(reply.into()), ..Self::default() }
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
        Err(Failure { fields: plan.fields.into(), ..Failure::new(format!("non-zero return code: {rc}")) })
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    /// Only making the changes can tell the result, so check mode skips the task.
    pub fn unpredictable(mut self) -> Self {
        self.unpredictable = true;
        self
    }

    /// What the sequel is known to bring. Check mode reports it; a real run reports what does happen.
    pub fn foretelling(mut self, effect: Option<Effect>) -> Self {
        self.foretold = effect;
        self
    }

    /// The host is not as the task describes, but no run can safely mend that, and Ansible calls it `ok`.
    /// So does a real run. A preview reports a difference, so that the host never passes for converged.
    pub fn beyond_repair(&mut self, warning: String) {
        self.warn(warning);
        self.foretold = Some(Effect::Difference);
    }

    /// Goes on once the changes are made, which in check mode is never. The sequel's values are laid
    /// over this plan's, and its changes are made in turn.
    pub fn then(mut self, sequel: impl FnOnce(&Host, Applied) -> Result<Plan> + 'static) -> Self {
        self.sequel = Some(Box::new(sequel));
        self
    }

    /// For a change that is certain, but whose details take as long to find out as it takes to make it.
    /// Check mode reports the plan that `forecast` gives instead.
    pub fn forecasting(mut self, forecast: impl FnOnce(&Host) -> Result<Plan> + 'static) -> Self {
        self.forecast = Some(Box::new(forecast));
        self
    }

    /// For a sequel: the changes before it turned out to alter nothing, so only its own count.
    pub fn overruling(mut self) -> Self {
        self.overrules = true;
        self
    }
}
