//! What an environment's events add up to.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Cause, Chronicle, Digest, Event, Extent, Host, HostRecord, Refusal, Revision, WaitingPlan};

/// How far back a rollback can go.
const COMPLETED_KEPT: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fleet {
    pub accepted: Option<Revision>,
    /// Set by a rollback, until the next commit.
    pub pinned: Option<Revision>,
    pub refusal: Option<Refusal>,
    /// The last refused commit that an operator approved.
    pub overruled: Option<Revision>,
    /// When the fleet converged on the target.
    pub completed_at: Option<Timestamp>,
    /// The revisions that it has converged on, oldest first.
    pub completed: Vec<Revision>,
    pub hosts: BTreeMap<Host, HostRecord>,
    /// Started and not ended. After a crash, this is the one that was cut short.
    pub rollout: Option<Rollout>,
    pub waiting: Option<WaitingPlan>,
    /// The number of the last plan that waited.
    pub(crate) last_plan: u64,
    /// The plan that each operator last looked at, until they approve it.
    pub shown: BTreeMap<String, Extent>,
    /// What operators have approved of the target.
    pub(crate) approval: Option<Approval>,
    pub(crate) approved_removals: BTreeSet<Host>,
    /// Who paused it, and why.
    pub paused: Option<String>,
    adopts_first_hosts: bool,
    /// Real runs that succeeded, ever.
    pub runs: BTreeMap<Cause, u64>,
    pub failed_runs: u64,
    #[serde(default)]
    pub chronicle: Chronicle,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Approval {
    pub hosts: BTreeSet<Host>,
    pub tasks: BTreeSet<Digest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rollout {
    pub revision: Revision,
    /// Those that it has neither completed nor failed yet.
    pub remaining: BTreeMap<Host, Cause>,
    pub total: usize,
    pub batch: u32,
    pub failed: BTreeSet<Host>,
    /// A commit or a rollback came after it started.
    pub(crate) superseded: bool,
}

impl Fleet {
    /// The revision that hosts should be at.
    pub fn target(&self) -> Option<&Revision> {
        self.pinned.as_ref().or(self.accepted.as_ref())
    }

    pub fn apply(&mut self, at: Timestamp, event: &Event) {
        self.apply_to_fleet(at, event);
        self.apply_to_rollout(event);
        self.chronicle.apply(at, event);
        let target = self.target().cloned();
        for host in event.hosts() {
            if let Some(record) = self.hosts.get_mut(host) {
                record.apply(at, event);
                record.note_convergence(at, target.as_ref());
            }
        }
    }

    fn apply_to_fleet(&mut self, at: Timestamp, event: &Event) {
        match event {
            Event::RevisionAccepted { revision, .. } => {
                (self.accepted, self.pinned, self.refusal) = (Some(revision.clone()), None, None);
                self.overruled.take_if(|overruled| overruled != revision);
                self.retarget(at);
            }
            Event::RolledBack { revision, .. } => {
                self.pinned = Some(revision.clone());
                self.retarget(at);
            }
            Event::RevisionRefused(refusal) => self.refusal = Some(refusal.clone()),
            Event::RefusalWithdrawn => self.refusal = None,
            Event::RefusalOverruled { revision, .. } => self.overruled = Some(revision.clone()),
            Event::RevisionCompleted { revision } => {
                self.completed_at = self.completed_at.or((self.target() == Some(revision)).then_some(at));
                self.shown.retain(|_, extent| extent.revision != *revision);
                self.completed.retain(|earlier| earlier != revision);
                self.completed.push(revision.clone());
                self.completed.drain(..self.completed.len().saturating_sub(COMPLETED_KEPT));
            }
            Event::InventoryChanged { joined, left } => {
                left.iter().for_each(|host| drop(self.hosts.remove(host)));
                let adopted = std::mem::take(&mut self.adopts_first_hosts);
                self.hosts.extend(
                    joined.iter().map(|host| (host.clone(), HostRecord { adopted, ..HostRecord::default() })),
                );
                self.approved_removals.retain(|host| !left.contains(host));
            }
            Event::PlanShown { extent, to } => _ = self.shown.insert(to.clone(), extent.clone()),
            Event::PlanWaiting(plan) => {
                self.last_plan = plan.number;
                self.waiting = Some(plan.clone()).filter(|plan| self.target() == Some(&plan.revision))
            }
            Event::HostsUntouched { revision, from, cleared, except, .. } => {
                let target = self.target().cloned();
                for (host, record) in &mut self.hosts {
                    if record.completed.as_ref() == Some(from) && !except.contains(host) {
                        record.note_in_sync(at, revision, *cleared, &record.unchanged());
                        record.note_convergence(at, target.as_ref());
                    }
                }
            }
            Event::ClockStepped { by } => {
                let of_hosts = self.hosts.values_mut().flat_map(HostRecord::timers);
                of_hosts
                    .chain(&mut self.completed_at)
                    .for_each(|time| *time = time.checked_add(*by).unwrap_or(*time));
            }
            Event::NothingWaiting => self.waiting = None,
            Event::Approved { plan, by } => self.approve(plan, by),
            Event::Paused { .. } => self.paused = Some(event.to_string()),
            Event::Resumed { .. } => self.paused = None,
            Event::Adopted { hosts, .. } => self.adopts_first_hosts = hosts.is_empty(),
            Event::HostApplied { cause, .. } => *self.runs.entry(*cause).or_default() += 1,
            Event::HostFailed { .. } => self.failed_runs += 1,
            _ => {}
        }
    }

    fn apply_to_rollout(&mut self, event: &Event) {
        match (event, &mut self.rollout) {
            (Event::RolloutStarted { revision, hosts, .. }, rollout) => {
                let (revision, remaining, total) = (revision.clone(), hosts.clone(), hosts.len());
                *rollout = Some(Rollout {
                    revision,
                    remaining,
                    total,
                    batch: 0,
                    failed: BTreeSet::new(),
                    superseded: false,
                });
            }
            (Event::BatchStarted { revision, number, hosts, .. }, Some(rollout)) => {
                rollout.batch = *number;
                // A host that only joins one play has no run to finish.
                for host in hosts.iter().filter(|host| rollout.remaining.contains_key(*host)) {
                    self.hosts
                        .entry(host.clone())
                        .and_modify(|record| record.unfinished = Some(revision.clone()));
                }
            }
            (Event::HostApplied { host, .. }, Some(rollout)) => drop(rollout.remaining.remove(host)),
            (Event::HostFailed { host, .. }, Some(rollout)) => {
                rollout.remaining.remove(host);
                rollout.failed.insert(host.clone());
            }
            (Event::RolloutEnded { aborted, .. }, Some(rollout)) => {
                for (_, record) in self.hosts.iter_mut().filter(|(host, _)| rollout.failed.contains(*host)) {
                    record.failure.iter_mut().for_each(|failure| failure.halts |= aborted);
                    record.spares.extend(rollout.remaining.keys().cloned());
                }
                self.rollout = None;
            }
            _ => {}
        }
    }

    fn retarget(&mut self, at: Timestamp) {
        (self.completed_at, self.waiting, self.approval, self.approved_removals) = Default::default();
        self.rollout.iter_mut().for_each(|rollout| rollout.superseded = true);
        let target = self.target().cloned();
        for record in self.hosts.values_mut() {
            record.retarget(at);
            record.note_convergence(at, target.as_ref());
        }
    }

    /// Hosts that are down are covered too, so that they catch up if they need no more than the others did.
    fn approve(&mut self, plan: &WaitingPlan, by: &str) {
        self.waiting = None;
        self.shown.remove(by);
        self.approved_removals.extend(plan.removals.iter().cloned());
        if let Some(tasks) = &plan.tasks {
            let approval = self.approval.get_or_insert_default();
            let down =
                self.hosts.iter().filter(|(_, record)| record.unreachable.is_some()).map(|(host, _)| host);
            approval.hosts.extend(plan.hosts.iter().chain(down).cloned());
            approval.tasks.extend(tasks);
        }
    }

    /// The hosts whose failure holds other hosts back.
    pub fn halted_by(&self) -> impl Iterator<Item = &Host> {
        self.hosts.iter().filter(|(_, record)| record.halts()).map(|(host, _)| host)
    }

    /// Every revision that a run or a preview may still need.
    pub fn revisions(&self) -> BTreeSet<Revision> {
        let of_hosts = self.hosts.values().filter_map(|record| record.runnable.as_ref());
        of_hosts.chain(self.target()).cloned().collect()
    }

    /// The newest revision before the target that the fleet converged on.
    pub fn last_good(&self) -> Option<&Revision> {
        self.completed
            .iter()
            .rfind(|revision| Some(*revision) != self.target() && Some(*revision) != self.accepted.as_ref())
    }

    /// The revision that an environment which follows this one may take.
    pub fn promotable(&self, soak: SignedDuration, now: Timestamp) -> Option<&Revision> {
        let soaked = self.completed_at.is_some_and(|since| now.duration_since(since) >= soak);
        let well = self.pinned.is_none() && self.hosts.values().all(|record| record.failure.is_none());
        self.accepted.as_ref().filter(|_| soaked && well)
    }
}
