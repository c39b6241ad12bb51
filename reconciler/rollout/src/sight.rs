//! What previews saw. None of it is in the ledger: after a restart, hosts are asked again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::{Digest, Host, Revision};

#[derive(Clone, Debug, Default)]
pub struct Sights {
    /// An error says why that revision can't be previewed.
    pub surveys: BTreeMap<Revision, Result<Survey, String>>,
    pub gate_hold: Option<GateHold>,
}

/// A preview of every host that a revision's plays name.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub hosts: BTreeMap<Host, Sight>,
    pub side_plays: Vec<SidePlay>,
}

#[derive(Clone, Debug)]
pub enum Sight {
    Seen(Preview),
    Unreachable(String),
    /// The host answers, but what it needs can't be told or can't be done.
    Blocked(String),
}

/// A play of nothing but actions, which may belong to the rollouts of hosts that it does not name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SidePlay {
    pub name: String,
    pub hosts: BTreeSet<Host>,
    /// Whether the configuration says that it does.
    pub always: bool,
}

/// A health check gave no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GateHold {
    pub reason: String,
    pub retry_at: Timestamp,
}

/// One host's tasks, in the order of the playbook. Those that ask nothing of it are left out.
pub type Preview = Vec<Finding>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub task: Digest,
    pub name: Arc<str>,
    pub fingerprint: Digest,
    pub seen: Seen,
    /// It read a remembered result.
    pub assumed: bool,
    /// It read another task's result and nothing from outside Git, so the host's state shapes it.
    pub reads_host: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seen {
    InSync,
    Differs,
    Action,
    Unverified,
    /// The task failed. Only a real run can tell whether it always would.
    Fails,
}

impl Survey {
    /// The side plays that a run on `hosts` would otherwise leave out.
    pub fn side_plays_beside<'a>(&'a self, hosts: &'a BTreeSet<Host>) -> impl Iterator<Item = &'a SidePlay> {
        self.side_plays.iter().filter(|play| play.hosts.is_disjoint(hosts))
    }
}
