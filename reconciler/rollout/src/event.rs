//! What the ledger records: everything that decides whether something runs again.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Digest, Extent, Host, Revision, WaitingPlan};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    RevisionAccepted {
        revision: Revision,
        subject: String,
        author: String,
        /// The roles and collections that were installed for it.
        requirements: Vec<String>,
    },
    RevisionRefused(Refusal),
    /// The branch points at the accepted revision again.
    RefusalWithdrawn,
    RefusalOverruled {
        revision: Revision,
        by: String,
    },
    /// Every host that is neither down nor held has converged on it.
    RevisionCompleted {
        revision: Revision,
    },
    InventoryChanged {
        joined: Vec<Host>,
        left: Vec<Host>,
    },
    /// The wall clock was set. Waits that had begun keep their length.
    ClockStepped {
        by: SignedDuration,
    },

    PlanWaiting(WaitingPlan),
    NothingWaiting,
    PlanShown {
        extent: Extent,
        to: String,
    },
    Approved {
        plan: WaitingPlan,
        by: String,
    },
    Paused {
        reason: String,
        by: String,
    },
    Resumed {
        by: String,
    },
    RetryRequested {
        hosts: Vec<Host>,
        by: String,
    },
    HostHeld {
        host: Host,
        hold: Hold,
    },
    HostReleased {
        host: Host,
        by: String,
    },
    RolledBack {
        revision: Revision,
        by: String,
    },
    /// With no hosts yet, it is for those of the first revision.
    Adopted {
        hosts: Vec<Host>,
        by: String,
    },

    RolloutStarted {
        revision: Revision,
        hosts: BTreeMap<Host, Cause>,
        inventory: Vec<String>,
    },
    BatchStarted {
        revision: Revision,
        number: u32,
        play: String,
        hosts: Vec<Host>,
    },
    BatchFinished {
        revision: Revision,
        number: u32,
    },
    /// `untouched` are the hosts that it neither completed nor failed. With `aborted`, a play's own limit
    /// on failures ended it.
    RolloutEnded {
        revision: Revision,
        untouched: Vec<Host>,
        aborted: bool,
    },
    /// The hosts soak until then, and must then pass the health checks.
    TrialStarted {
        revision: Revision,
        hosts: Vec<Host>,
        until: Timestamp,
    },
    TrialPassed {
        revision: Revision,
        hosts: Vec<Host>,
    },

    /// The host matches a revision with no run. Unless `cleared`, that revision may still not run on it.
    HostInSync {
        host: Host,
        revision: Revision,
        cleared: bool,
        baseline: Baseline,
    },
    /// As `HostInSync` with nothing new, for each host that had completed `from`, but for a few. Most commits
    /// leave most hosts alone, and a line for each would be most of the ledger.
    HostsUntouched {
        revision: Revision,
        from: Revision,
        cleared: bool,
        count: usize,
        except: BTreeSet<Host>,
    },
    /// A real run succeeded, and the host was previewed again.
    HostApplied {
        host: Host,
        revision: Revision,
        cause: Cause,
        changed: Vec<String>,
        /// The tasks whose drift this run undid.
        healed: Vec<Digest>,
        baseline: Baseline,
    },
    HostFailed {
        host: Host,
        #[serde(flatten)]
        failure: Failure,
    },
    HostDrifted {
        host: Host,
        cause: Cause,
        tasks: BTreeMap<Digest, String>,
    },
    DriftEnded {
        host: Host,
    },
    HostUnreachable {
        host: Host,
        message: String,
    },
    HostReachable {
        host: Host,
    },
    /// Written before a task that may notify.
    HandlersOwed {
        hosts: Vec<Host>,
        debt: Debt,
    },
    HandlersSettled {
        hosts: Vec<Host>,
        debt: Debt,
        how: Settled,
    },
}

/// Why a host needs a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Commit,
    /// The desired state changed with no commit: a fact, a lookup or an inventory outside Git.
    Input,
    Drift,
    /// Its last run failed.
    Retry,
    /// Its last run was cut short, left a difference, or left a handler owed.
    Unfinished,
    Schedule,
}

impl Cause {
    pub const ALL: [Self; 6] =
        [Self::Commit, Self::Input, Self::Drift, Self::Retry, Self::Unfinished, Self::Schedule];

    /// Whether `on_drift` governs it.
    pub fn is_drift(self) -> bool {
        matches!(self, Self::Input | Self::Drift)
    }
}

/// Why the branch's newest commit is not the accepted one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub revision: Revision,
    pub reason: String,
    /// Whether an operator's approval would remove the reason.
    pub approvable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    pub reason: String,
    pub by: String,
    pub until: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub revision: Revision,
    /// The task, or the health check.
    pub task: String,
    pub message: String,
    pub halts: bool,
    pub is_check: bool,
}

/// A handler that a task notified, or was about to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Debt {
    /// The task's identity, as the controller writes it.
    pub task: String,
    pub handler: String,
    /// The name, if it holds a secret and `handler` only says so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sealed: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Settled {
    /// The task changed nothing.
    Cancelled,
    Paid,
    /// The playbook no longer has that handler.
    Dropped,
}

/// What later previews of a host are compared with. The maps hold only changes; `None` removes an entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Baseline {
    /// The fingerprint of each task's rendered arguments.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub desired: BTreeMap<Digest, Option<Digest>>,
    /// Sealed results of commands that previews skip, from a real run in which they changed nothing.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub probes: BTreeMap<Digest, Option<String>>,
    /// All of them, not only the changes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub leftovers: BTreeMap<Digest, Leftover>,
    pub tally: Tally,
}

/// A task that still called for a run straight after one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leftover {
    pub name: String,
    /// Running it again has been tried, and does not help.
    pub restless: bool,
    /// Its arguments render differently each time, so a new fingerprint says nothing.
    pub unsteady: bool,
}

/// How much of a host's desired state a preview could see.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub verified: usize,
    /// Compared with the host, but on the strength of a remembered result.
    pub assumed: usize,
    /// Actions, and tasks that need a result that only a real run gives.
    pub unverified: usize,
}

impl Event {
    /// The hosts in whose history it belongs.
    pub fn hosts(&self) -> Vec<&Host> {
        match self {
            Self::HostInSync { host, .. }
            | Self::HostApplied { host, .. }
            | Self::HostFailed { host, .. }
            | Self::HostDrifted { host, .. }
            | Self::DriftEnded { host }
            | Self::HostUnreachable { host, .. }
            | Self::HostReachable { host }
            | Self::HostHeld { host, .. }
            | Self::HostReleased { host, .. } => vec![host],
            Self::RetryRequested { hosts, .. }
            | Self::Adopted { hosts, .. }
            | Self::BatchStarted { hosts, .. }
            | Self::TrialStarted { hosts, .. }
            | Self::TrialPassed { hosts, .. }
            | Self::HandlersOwed { hosts, .. }
            | Self::HandlersSettled { hosts, .. } => hosts.iter().collect(),
            Self::InventoryChanged { joined, left } => joined.iter().chain(left).collect(),
            Self::PlanWaiting(plan) | Self::Approved { plan, .. } => plan.hosts.iter().collect(),
            Self::RolloutStarted { hosts, .. } => hosts.keys().collect(),
            _ => Vec::new(),
        }
    }

    /// The revision in whose history it belongs.
    pub fn revision(&self) -> Option<&Revision> {
        match self {
            Self::RevisionAccepted { revision, .. }
            | Self::RevisionRefused(Refusal { revision, .. })
            | Self::RefusalOverruled { revision, .. }
            | Self::RevisionCompleted { revision }
            | Self::PlanWaiting(WaitingPlan { revision, .. })
            | Self::Approved { plan: WaitingPlan { revision, .. }, .. }
            | Self::RolledBack { revision, .. }
            | Self::RolloutStarted { revision, .. }
            | Self::BatchStarted { revision, .. }
            | Self::BatchFinished { revision, .. }
            | Self::RolloutEnded { revision, .. }
            | Self::TrialStarted { revision, .. }
            | Self::TrialPassed { revision, .. }
            | Self::HostInSync { revision, .. }
            | Self::HostsUntouched { revision, .. }
            | Self::HostApplied { revision, .. }
            | Self::HostFailed { failure: Failure { revision, .. }, .. } => Some(revision),
            _ => None,
        }
    }

    /// Whether it matters only for recovery, and would crowd a history that people read.
    pub fn is_bookkeeping(&self) -> bool {
        matches!(
            self,
            Self::HandlersOwed { .. }
                | Self::HandlersSettled { how: Settled::Cancelled, .. }
                | Self::BatchFinished { .. }
                | Self::NothingWaiting
                | Self::PlanShown { .. }
        )
    }
}
