//! An environment as `status`, the API and the metrics show it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Cause, Fleet, Host, HostRecord, OnCommit, OnDrift, Policy, Revision, Wait, Waits, some_of};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EnvironmentStatus {
    /// The newest commit accepted.
    pub revision: Option<Revision>,
    /// The revision that a rollback keeps hosts at, until the next commit.
    pub pinned: Option<Revision>,
    pub rollout: RolloutState,
    /// What the rollout is doing, or waiting for.
    pub detail: Option<String>,
    /// The number of the plan that waits for approval.
    pub plan: Option<u64>,
    pub error: Option<String>,
    /// Whether the last fetch worked, if there was one.
    pub fetched: Option<bool>,
    pub batch: Option<u32>,
    /// Real runs that succeeded since the ledger began.
    pub runs: BTreeMap<Cause, u64>,
    pub failed_runs: u64,
    pub hosts: BTreeMap<Host, HostStatus>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostStatus {
    pub state: HostState,
    /// The last one that it completed.
    pub revision: Option<Revision>,
    /// Why it is in that state.
    pub detail: Option<String>,
    /// It is not converged, and neither a hold nor a rollout that goes as planned accounts for that.
    pub needs_attention: bool,
    pub verified_tasks: usize,
    pub assumed_tasks: usize,
    pub unverified_tasks: usize,
    pub restless_tasks: Vec<String>,
    pub owed_handlers: Vec<String>,
    pub unconverged_since: Option<Timestamp>,
    /// When it last answered a preview. Known only while the daemon runs.
    pub verified_at: Option<Timestamp>,
    /// Of its cached facts, unless they have expired.
    pub facts_gathered_at: Option<Timestamp>,
}

macro_rules! states {
    ($name:ident { $($variant:ident = $text:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum $name {
            $(#[serde(rename = $text)] $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $text,)* })
            }
        }
    };
}

states!(RolloutState {
    Idle = "idle",
    Running = "running",
    Waiting = "waiting",
    Paused = "paused",
    Halted = "halted",
});

states!(HostState {
    Converged = "converged",
    Pending = "pending",
    Drifted = "drifted",
    Applying = "applying",
    Failed = "failed",
    Unreachable = "unreachable",
    Flapping = "flapping",
    Held = "held",
});

impl EnvironmentStatus {
    /// `waits` is the planner's last word. Without one no daemon runs, so an open rollout was cut short.
    pub fn of(fleet: &Fleet, policy: &Policy, waits: Option<&Waits>, now: Timestamp) -> Self {
        let running = fleet.rollout.as_ref().filter(|_| waits.is_some());
        let hosts = fleet.hosts.iter().map(|(host, record)| {
            let wait = waits.and_then(|waits| waits.get(host));
            let is_in_line = running.is_some_and(|rollout| rollout.remaining.contains_key(host));
            let applying = record.unfinished.is_some() && is_in_line;
            let state = if applying { HostState::Applying } else { state(fleet, policy, record, wait, now) };
            let mut status = HostStatus::of(record, state, wait, now);
            // The policy tells this even before the planner has spoken, as straight after a start.
            status.needs_attention |= !is_in_line && record.trial.is_none() && is_left_alone(state, policy);
            (host.clone(), status)
        });
        let hosts: BTreeMap<Host, HostStatus> = hosts.collect();
        let (rollout, detail) = progress(fleet, &hosts, waits, now);
        let refusal = fleet.refusal.as_ref();
        Self {
            revision: fleet.accepted.clone(),
            pinned: fleet.pinned.clone(),
            rollout,
            detail,
            error: refusal
                .map(|refusal| format!("commit {} is refused: {}", refusal.revision, refusal.reason)),
            plan: fleet.waiting.as_ref().map(|plan| plan.number),
            fetched: None,
            batch: running.map(|rollout| rollout.batch),
            runs: fleet.runs.clone(),
            failed_runs: fleet.failed_runs,
            hosts,
        }
    }

    pub fn is_converged(&self) -> bool {
        self.revision.is_some()
            && self.error.is_none()
            && !self.hosts.is_empty()
            && self.hosts.values().all(|host| host.state == HostState::Converged)
    }
}

fn is_left_alone(state: HostState, policy: &Policy) -> bool {
    match state {
        HostState::Drifted => policy.on_drift != OnDrift::Heal,
        HostState::Pending => policy.on_commit == OnCommit::Report,
        _ => false,
    }
}

fn progress(
    fleet: &Fleet,
    hosts: &BTreeMap<Host, HostStatus>,
    waits: Option<&Waits>,
    now: Timestamp,
) -> (RolloutState, Option<String>) {
    let is_due = |status: &HostStatus| matches!(status.state, HostState::Pending | HostState::Drifted);
    let due = hosts
        .iter()
        .filter(|(_, status)| is_due(status))
        .map(|(host, _)| waits.and_then(|waits| waits.get(host)));
    let (state, detail) = if let Some(rollout) = fleet.rollout.as_ref().filter(|_| waits.is_some()) {
        let trials = fleet.hosts.values().filter_map(|record| record.trial.as_ref());
        let soak = trials.map(|trial| trial.soak_ends).max().filter(|ends| now < *ends);
        let soak = soak.map(|ends| format!("; {}", Wait::Soaking(ends))).unwrap_or_default();
        let (done, total) = (rollout.total - rollout.remaining.len(), rollout.total);
        (RolloutState::Running, format!("batch {}, {done} of {total} hosts done{soak}", rollout.batch))
    } else if let Some(pause) = &fleet.paused {
        (RolloutState::Paused, pause.clone())
    } else if fleet.halted_by().next().is_some() {
        (RolloutState::Halted, format!("{} failed", some_of(fleet.halted_by())))
    } else if let Some(plan) = &fleet.waiting {
        (RolloutState::Waiting, plan.reason.clone())
    } else if let Some(wait) = due.clone().flatten().find(|wait| wait.is_for_rollout()) {
        (RolloutState::Waiting, wait.to_string())
    } else if due.clone().any(|wait| wait.is_none()) && waits.is_some() {
        (RolloutState::Running, "planning".to_owned())
    } else if let Some(pinned) = fleet.pinned.as_ref().filter(|_| fleet.completed_at.is_some()) {
        (RolloutState::Idle, format!("rolled back to {pinned} until the next commit"))
    } else {
        return (RolloutState::Idle, None);
    };
    (state, Some(detail))
}

fn state(
    fleet: &Fleet,
    policy: &Policy,
    record: &HostRecord,
    wait: Option<&Wait>,
    now: Timestamp,
) -> HostState {
    if record.hold_at(now).is_some() {
        HostState::Held
    } else if record.failure.is_some() {
        HostState::Failed
    } else if record.unreachable.is_some() {
        HostState::Unreachable
    } else if matches!(record.flap_wait(policy, now), Some(Wait::Flapping(_))) {
        HostState::Flapping
    } else if record.drift.is_some() {
        HostState::Drifted
    } else if record.is_converged(fleet.target()) && !matches!(wait, Some(Wait::Blocked(_))) {
        HostState::Converged
    } else {
        HostState::Pending
    }
}

impl HostStatus {
    fn of(record: &HostRecord, state: HostState, wait: Option<&Wait>, now: Timestamp) -> Self {
        let needs_attention = match state {
            HostState::Converged | HostState::Held => false,
            HostState::Failed | HostState::Unreachable | HostState::Flapping => true,
            HostState::Applying => record.failure.is_some(),
            HostState::Drifted => wait.is_some(),
            HostState::Pending => wait.is_some_and(|wait| !wait.is_routine() || !record.debts.is_empty()),
        };
        let failure =
            record.failure.as_ref().map(|failure| format!("`{}`: {}", failure.task, failure.message));
        let drift =
            record.drift.as_ref().map(|drift| format!("differs in {}", some_of(drift.tasks.values())));
        let fault = failure.or_else(|| record.unreachable.clone()).or(drift);
        let wait = record.hold_at(now).map(ToString::to_string).or(wait.map(ToString::to_string));
        let parts: Vec<String> = fault.into_iter().chain(wait).collect();
        let quiet = parts.is_empty() || matches!(state, HostState::Applying | HostState::Converged);
        let restless = record.leftovers.values().filter(|leftover| leftover.restless);
        let owed: BTreeSet<_> = record.debts.iter().map(|debt| debt.handler.clone()).collect();
        Self {
            state,
            revision: record.completed.clone(),
            detail: (!quiet).then(|| parts.join("; ")),
            needs_attention,
            verified_tasks: record.tally.verified,
            assumed_tasks: record.tally.assumed,
            unverified_tasks: record.tally.unverified,
            restless_tasks: restless.map(|leftover| leftover.name.clone()).collect(),
            owed_handlers: owed.into_iter().collect(),
            unconverged_since: record.unconverged_since,
            verified_at: None,
            facts_gathered_at: None,
        }
    }
}
