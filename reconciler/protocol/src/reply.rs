//! What a host answers.

use serde::{Deserialize, Serialize};

use crate::Fields;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub status: Status,
    /// The strongest effect among the changes made or predicted; `None` if there are none.
    /// A skipped call may have one too: that of the work which check mode left out.
    pub effect: Option<Effect>,
    /// What `register` sees, apart from `changed`, `failed` and `skipped`. Facts go in `ansible_facts`.
    pub fields: Fields,
    pub diffs: Vec<Diff>,
    pub warnings: Vec<String>,
    /// Set on a failure that changed nothing, if another module can do what the native one can't.
    pub referral: Option<Referral>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Referral {
    /// Ansible's own module of the same name.
    Twin,
    /// The module of the package manager with this name.
    PackageManager(String),
}

impl Reply {
    /// A field whose name ends in this holds JSON text, which takes a fraction of the agent's memory.
    pub const PACKED: &str = " as JSON";

    /// Where `stdout` and `stderr` are split into lines: at every boundary that Python knows.
    pub const LINE_ENDS: [char; 10] =
        ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];

    pub fn failed(message: impl Into<String>) -> Self {
        let fields = Fields::from_iter([("msg".to_owned(), message.into().into())]);
        Self { status: Status::Failed, fields, ..Self::default() }
    }

    /// Ansible's `changed`.
    pub fn changed(&self) -> bool {
        self.status != Status::Skipped && self.effect > Some(Effect::Unreported)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    #[default]
    Done,
    /// Check mode can't tell what it would do, so the result is unknown.
    Skipped,
    Failed,
}

/// What a change says about the host, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Effect {
    /// An action that Ansible does not count as a change, such as an HTTP request or a daemon reload.
    Unreported,
    /// Upkeep that never calls for a run, such as refreshing a package cache.
    Housekeeping,
    /// Happens at every run by its nature: a restart, a touch, a bare command.
    Action,
    /// The host differs from what the task describes.
    Difference,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Diff {
    Text {
        before: DiffSide,
        after: DiffSide,
    },
    /// Properties such as `mode` or `state`, by name.
    Properties {
        before: Fields,
        after: Fields,
    },
    /// Shown as it is: a package manager's summary, or why content is left out.
    Note(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiffSide {
    pub header: String,
    pub text: String,
}
