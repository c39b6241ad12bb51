//! What an operator allows.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::Calendar;

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub on_commit: OnCommit,
    pub on_drift: OnDrift,
    /// With more drifted hosts than this, healing needs approval.
    pub heal_limit: Share,
    /// With more hosts than this leaving the inventory at once, the change needs approval.
    pub removal_limit: Share,
    /// The wait before a failed host's first retry. It doubles for each later one.
    pub retry_after: SignedDuration,
    /// How often one task may be healed on a host, with no calm between, before the host is left alone.
    pub flap_limit: u32,
    pub flap_calm: SignedDuration,
    /// A host with no real run for this long gets one.
    pub full_run_after: Option<SignedDuration>,
    /// How long a batch of a new revision is left to prove itself.
    pub soak: SignedDuration,
    pub has_checks: bool,
    pub rollback_on_failed_check: bool,
    pub calendar: Calendar,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            on_commit: OnCommit::Apply,
            on_drift: OnDrift::Heal,
            heal_limit: Share::Percent(100),
            removal_limit: Share::Percent(50),
            retry_after: SignedDuration::from_mins(1),
            flap_limit: 5,
            flap_calm: SignedDuration::from_mins(30),
            full_run_after: None,
            soak: SignedDuration::ZERO,
            has_checks: false,
            rollback_on_failed_check: false,
            calendar: Calendar::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnCommit {
    Apply,
    Approve,
    Report,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnDrift {
    Heal,
    Approve,
    Report,
}

/// A number of hosts, or a share of the fleet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Share {
    Hosts(usize),
    Percent(usize),
}

impl Share {
    /// Rounds down, but never to nothing.
    pub fn of(self, total: usize) -> usize {
        match self {
            Self::Hosts(count) => count,
            Self::Percent(percent) => (total * percent / 100).max(1),
        }
    }
}
