//! Why a host that needs a run does not get one.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;

use crate::{GateHold, Hold, Host};

pub type Waits = BTreeMap<Host, Wait>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wait {
    CommitApproval,
    /// The host needs no run as far as can be seen, but only a cleared revision can see all, or heal it.
    Clearance,
    HealApproval,
    HealLimit,
    RemovalApproval,
    SidePlay(String),
    CommitsReported,
    DriftReported,
    Halted,
    Paused,
    Held(Hold),
    OutsideWindow(Option<Timestamp>),
    Frozen {
        until: Timestamp,
        reason: String,
    },
    Soaking(Timestamp),
    Gate(GateHold),
    RetryAt(Timestamp),
    RetriesSpent,
    BackOff(Timestamp),
    Flapping(Timestamp),
    Blocked(String),
}

impl Wait {
    pub fn is_for_approval(&self) -> bool {
        use Wait::*;
        matches!(self, CommitApproval | HealApproval | HealLimit | RemovalApproval | SidePlay(_))
    }

    /// Whether it holds up the rollout as a whole, and will end.
    pub(crate) fn is_for_rollout(&self) -> bool {
        use Wait::*;
        matches!(self, OutsideWindow(_) | Frozen { .. } | Soaking(_) | Gate(_) | Blocked(_))
    }

    /// Whether a commit is meant to wait like this. A halt counts, as it is the failed host that needs a look.
    pub(crate) fn is_routine(&self) -> bool {
        use Wait::*;
        matches!(self, CommitApproval | Clearance | RemovalApproval | SidePlay(_) | Halted | Paused)
            || matches!(self, OutsideWindow(_) | Frozen { .. } | Soaking(_))
    }

    /// When time alone ends it.
    pub(crate) fn ends(&self) -> Option<Timestamp> {
        match self {
            Self::Held(Hold { until, .. }) | Self::OutsideWindow(until) => *until,
            Self::Frozen { until, .. }
            | Self::Soaking(until)
            | Self::Gate(GateHold { retry_at: until, .. })
            | Self::RetryAt(until)
            | Self::BackOff(until)
            | Self::Flapping(until) => Some(*until),
            _ => None,
        }
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CommitApproval => write!(f, "the revision needs approval"),
            Self::Clearance => write!(f, "the revision needs approval before it can be checked in full"),
            Self::HealApproval => write!(f, "healing needs approval"),
            Self::HealLimit => {
                write!(f, "more hosts drifted than `heal_limit` allows, so healing needs approval")
            }
            Self::RemovalApproval => {
                write!(f, "more hosts left the inventory than `removal_limit` allows, which needs approval")
            }
            Self::SidePlay(name) => write!(
                f,
                "the play `{name}` only acts on other hosts; approve to run it too, or decide under `side_plays`"
            ),
            Self::CommitsReported => write!(f, "`on_commit` is `report`"),
            Self::DriftReported => write!(f, "`on_drift` is `report`"),
            Self::Halted => write!(f, "the rollout is halted"),
            Self::Paused => write!(f, "the environment is paused"),
            Self::Held(hold) => write!(f, "{hold}"),
            Self::OutsideWindow(Some(time)) => write!(f, "the next maintenance window opens at {time:.0}"),
            Self::OutsideWindow(None) => write!(f, "no maintenance window is open"),
            Self::Frozen { until, reason } if reason.is_empty() => {
                write!(f, "a freeze lasts until {until:.0}")
            }
            Self::Frozen { until, reason } => write!(f, "a freeze lasts until {until:.0}: {reason}"),
            Self::Soaking(time) => write!(f, "the last batch soaks until {time:.0}"),
            Self::Gate(hold) => write!(f, "a health check can't be evaluated: {}", hold.reason),
            Self::RetryAt(time) => write!(f, "it is retried at {time:.0}"),
            Self::RetriesSpent => write!(f, "it needs a new commit or `moorline retry`"),
            Self::BackOff(time) => write!(f, "it keeps drifting, so the next heal is at {time:.0}"),
            Self::Flapping(time) => {
                write!(f, "something keeps undoing the heal; left alone until {time:.0} or `moorline retry`")
            }
            Self::Blocked(reason) => f.write_str(reason),
        }
    }
}
