//! What a run reports. Nothing here holds a secret: the engine withholds those before it reports.

use std::sync::Arc;

use moorline_project::Diagnostic;
use moorline_protocol::Diff;
use moorline_template::{Map, Marks, Origin, Text, Value};
use serde::{Deserialize, Serialize};

use crate::{Debt, Fingerprint, PlayId, TaskId};

#[derive(Debug)]
pub enum Event {
    /// Once for each batch of the play.
    PlayStarted {
        play: PlayId,
        name: Text,
    },
    NoHostsMatched,
    TaskStarted(Arc<TaskInfo>),
    Retrying {
        host: Text,
        task: Arc<TaskInfo>,
        attempts_left: u64,
    },
    TaskFinished(Box<TaskReport>),
    /// The tasks of a file or role start on these hosts.
    Included {
        what: String,
        hosts: Vec<Text>,
        label: Option<Value>,
    },
    /// What `setup` found, under its `ansible_` names, for a fact cache.
    FactsGathered {
        host: Text,
        facts: Arc<Map>,
    },
    DebtSettled {
        debt: Debt,
        how: Settlement,
    },
    /// Too many hosts failed, so no further task runs.
    Aborted,
    Warning(Diagnostic),
}

#[derive(Debug)]
pub struct TaskInfo {
    /// As it is shown, with its role: `web : Install nginx`.
    pub title: String,
    /// The module's name, as written.
    pub module: Text,
    pub origin: Origin,
    pub is_handler: bool,
}

/// One task on one host.
#[derive(Debug)]
pub struct TaskReport {
    pub host: Text,
    pub id: TaskId,
    pub task: Arc<TaskInfo>,
    pub outcome: Outcome,
    /// One for each item, if the task has a loop.
    pub items: Vec<Outcome>,
    /// Set if the task failed or its host was lost, and the run goes on all the same.
    pub forgiven: Option<Forgiven>,
    /// The names that it notified, or would notify.
    pub notified: Vec<Text>,
    /// The marks of all that it read: `ASSUMED` if it rests on a remembered result, `EXTERNAL` if on
    /// an input from outside Git.
    pub marks: Marks,
    /// Set in a preview, and only there.
    pub finding: Option<Finding>,
    /// Changes when what the task asks for changes, and not with time or randomness. Set in a preview,
    /// and comparable only with another preview's.
    pub fingerprint: Option<Fingerprint>,
    /// Whether a preview ran a command or request for it.
    pub probed: bool,
}

#[derive(Debug)]
pub struct Outcome {
    pub status: Status,
    pub changed: bool,
    /// What `register` would see, less a loop's `results`.
    pub result: Arc<Map>,
    pub diffs: Vec<Diff>,
    /// The item, or its `loop_control.label`.
    pub label: Option<Value>,
    pub delegate: Option<Text>,
    /// Whether the result is the task's purpose, as with `debug`.
    pub always_shown: bool,
}

impl Outcome {
    pub fn message(&self) -> Option<String> {
        self.result.get("msg").map(ToString::to_string)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Ok,
    Skipped,
    Failed,
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forgiven {
    Ignored,
    Rescued,
}

/// What a preview learnt of a task. A loop has the last in this order among its items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Finding {
    /// It asks nothing of the host: its condition is false, it only sets or shows variables, or it is
    /// a handler that would run.
    Inert,
    InSync,
    /// It changes the host by its nature.
    Action,
    Unverified(BlindSpot),
    Differs,
    /// It failed, and no earlier difference explains that. The host is not converged. A run may still
    /// succeed, as an action before it may make what it lacks.
    Fails,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum BlindSpot {
    /// A command or request that a preview does not run; its last real result stands in.
    RememberedProbe,
    /// A command, request or module that a preview does not run.
    NotRun,
    /// It needs the result of a task that was not run.
    UnknownValue,
    /// The host was not asked: it is down, or the preview is offline.
    Offline,
    /// It failed after a difference whose repair it may need. This is never a sign of being in sync.
    EarlierChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Settlement {
    /// The task changed nothing, and nothing was owed from before.
    Cancelled,
    /// Its handlers have run.
    Paid,
    /// No handler answers to the name any more.
    Dropped,
}
