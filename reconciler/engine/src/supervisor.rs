//! Where a run's caller watches it, holds it back and keeps its records.

use async_trait::async_trait;
use moorline_template::Text;
use serde::{Deserialize, Serialize};

use crate::{Event, Fingerprint, PlayId, TaskId};

/// The defaults are those of `ansible-playbook`: always go on, and keep nothing.
#[async_trait]
pub trait Supervisor: Send + Sync {
    fn event(&self, event: Event);

    async fn before_batch(&self, _batch: &Batch) -> Proceed {
        Proceed::Go
    }

    async fn after_batch(&self, _batch: &Batch, _end: &BatchEnd) -> Proceed {
        Proceed::Go
    }

    /// Awaited in a real run before a task that may notify, with a debt for each host and name.
    /// Each stays owed until an [`Event::DebtSettled`]. An error stops the run before the task.
    async fn before_notifying(&self, _debts: &[Debt]) -> Result<(), String> {
        Ok(())
    }

    /// Called in a real run for each registered command or request: with its result if that
    /// reported no change, and with `None` if what is kept for it no longer holds.
    fn remember(&self, _probe: &Probe, _result: Option<Remembered>) {}

    /// Called in a preview for a registered command or request that it does not run.
    fn recall(&self, _probe: &Probe) -> Option<Remembered> {
        None
    }

    /// Asks the operator. `None` if there is nobody to ask.
    fn prompt(&self, _question: &str, _echo: bool) -> Option<String> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proceed {
    Go,
    /// Ends the run. Hosts with plays left are [`Ending::Unfinished`](crate::Ending).
    Stop,
}

#[derive(Clone, Debug)]
pub struct Batch {
    pub play: PlayId,
    /// From 1, within the play.
    pub number: usize,
    pub of: usize,
    pub hosts: Vec<Text>,
    /// Whether the play sets `max_fail_percentage`, and so says itself how many hosts may fail.
    pub has_failure_limit: bool,
}

#[derive(Clone, Debug, Default)]
pub struct BatchEnd {
    /// Hosts that the run is for, that did not fail, and that no later play can name.
    pub finished: Vec<Text>,
    pub failed: Vec<Text>,
    pub unreachable: Vec<Text>,
}

/// A notification that a host's handlers must answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Debt {
    pub host: Text,
    pub task: TaskId,
    /// A handler's name, or a topic that handlers listen to.
    pub notification: Text,
    /// Whether that was rendered from a secret. Store it only encrypted then.
    pub is_secret: bool,
}

impl Debt {
    /// The notification, as far as people may see it.
    pub fn shown(&self) -> Text {
        if self.is_secret { "(withheld)".into() } else { self.notification.clone() }
    }
}

/// One command or request. A loop has one for each distinct item.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Probe {
    pub host: Text,
    pub task: TaskId,
    pub arguments: Fingerprint,
}

/// Not redacted: store it only encrypted.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Remembered {
    pub result: serde_json::Value,
}
