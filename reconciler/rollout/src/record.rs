//! What one host's events add up to.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Baseline, Cause, Debt, Digest, Event, Failure, Hold, Host, Leftover, Revision, Tally};

/// More than any `flap_limit` needs.
const HEALS_KEPT: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HostRecord {
    pub completed: Option<Revision>,
    /// A revision that is cleared to run and describes what `completed` does. Heals use it.
    pub runnable: Option<Revision>,
    /// The revision of a run that began and did not end.
    pub unfinished: Option<Revision>,
    pub failure: Option<Failure>,
    /// When it failed, each time since it was last well or was given cause to try again.
    pub attempts: Vec<Timestamp>,
    /// The revision of those attempts. They do not count against another.
    pub attempted: Option<Revision>,
    /// The hosts that its failure kept from a heal.
    pub spares: BTreeSet<Host>,
    pub trial: Option<Trial>,
    pub unreachable: Option<String>,
    pub drift: Option<Drift>,
    pub debts: BTreeSet<Debt>,
    pub hold: Option<Hold>,
    /// An operator has approved its next run.
    pub run_approved: bool,
    /// The actions of the revision at hand count as done.
    pub adopted: bool,
    /// When it last had a real run, or else when it was first found in sync.
    pub last_run: Option<Timestamp>,
    pub unconverged_since: Option<Timestamp>,
    pub desired: BTreeMap<Digest, Digest>,
    pub probes: BTreeMap<Digest, String>,
    pub leftovers: BTreeMap<Digest, Leftover>,
    /// Runs in a row that left something to run again.
    pub unsettled_runs: u32,
    /// The latest times at which each task was healed, oldest first.
    pub heals: BTreeMap<Digest, Vec<Timestamp>>,
    pub tally: Tally,
}

/// A host has been changed, and has not passed the gates yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trial {
    pub revision: Revision,
    pub soak_ends: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Drift {
    pub cause: Cause,
    pub tasks: BTreeMap<Digest, String>,
}

impl HostRecord {
    pub(crate) fn apply(&mut self, at: Timestamp, event: &Event) {
        match event {
            Event::HostInSync { revision, cleared, baseline, .. } => {
                self.note_in_sync(at, revision, *cleared, baseline)
            }
            Event::HostApplied { revision, healed, baseline, .. } => {
                (self.runnable, self.last_run) = (Some(revision.clone()), Some(at));
                (self.failure, self.unfinished, self.unreachable) = (None, None, None);
                self.complete(revision, baseline);
                self.forgive_if_well();
                for task in healed {
                    let times = self.heals.entry(*task).or_default();
                    times.push(at);
                    times.drain(..times.len().saturating_sub(HEALS_KEPT));
                }
            }
            Event::HostFailed { failure, .. } => {
                if self.attempted.replace(failure.revision.clone()).as_ref() != Some(&failure.revision) {
                    self.attempts.clear();
                }
                self.attempts.push(at);
                (self.failure, self.unfinished, self.trial) = (Some(failure.clone()), None, None);
            }
            Event::TrialStarted { revision, until, .. } => {
                let soak_ends = self.trial.as_ref().map_or(*until, |trial| trial.soak_ends.max(*until));
                self.trial = Some(Trial { revision: revision.clone(), soak_ends });
            }
            Event::TrialPassed { .. } => {
                self.trial = None;
                self.forgive_if_well();
            }
            Event::HostDrifted { cause, tasks, .. } => {
                (self.drift, self.run_approved) =
                    (Some(Drift { cause: *cause, tasks: tasks.clone() }), false);
            }
            Event::DriftEnded { .. } => (self.drift, self.run_approved) = (None, false),
            Event::HostUnreachable { message, .. } => self.unreachable = Some(message.clone()),
            Event::HostReachable { .. } => self.unreachable = None,
            Event::HandlersOwed { debt, .. } => drop(self.debts.insert(debt.clone())),
            Event::HandlersSettled { debt, .. } => drop(self.debts.remove(debt)),
            Event::Approved { .. } => self.run_approved = true,
            Event::RetryRequested { .. } => (self.heals, self.attempts) = Default::default(),
            Event::HostHeld { hold, .. } => self.hold = Some(hold.clone()),
            Event::HostReleased { .. } => self.hold = None,
            Event::Adopted { .. } => self.adopted = true,
            _ => {}
        }
    }

    pub(crate) fn note_in_sync(
        &mut self,
        at: Timestamp,
        revision: &Revision,
        cleared: bool,
        baseline: &Baseline,
    ) {
        if cleared {
            self.runnable = Some(revision.clone());
        } else if !baseline.desired.is_empty() && self.completed.as_ref() != Some(revision) {
            self.runnable = None;
        }
        self.last_run.get_or_insert(at);
        self.complete(revision, baseline);
    }

    /// The baseline that leaves it as it is.
    pub(crate) fn unchanged(&self) -> Baseline {
        Baseline { leftovers: self.leftovers.clone(), tally: self.tally.clone(), ..Baseline::default() }
    }

    /// The times that a wait is counted from or to. A hold's end is a time by the clock, and not among them.
    pub(crate) fn timers(&mut self) -> impl Iterator<Item = &mut Timestamp> {
        let soak = self.trial.as_mut().map(|trial| &mut trial.soak_ends);
        let single = soak.into_iter().chain(&mut self.last_run).chain(&mut self.unconverged_since);
        single.chain(&mut self.attempts).chain(self.heals.values_mut().flatten())
    }

    /// A new target lifts its halt, earns it a try, and ends its soak.
    pub(crate) fn retarget(&mut self, at: Timestamp) {
        self.failure.iter_mut().for_each(|failure| (failure.halts, failure.is_check) = (false, false));
        self.trial.iter_mut().for_each(|trial| trial.soak_ends = at);
        (self.attempts, self.spares, self.run_approved, self.adopted) = Default::default();
    }

    fn complete(&mut self, revision: &Revision, baseline: &Baseline) {
        if self.completed.as_ref() != Some(revision) {
            self.heals.retain(|task, _| !baseline.desired.contains_key(task));
        }
        (self.completed, self.drift, self.adopted) = (Some(revision.clone()), None, false);
        patch(&mut self.desired, &baseline.desired);
        patch(&mut self.probes, &baseline.probes);
        self.leftovers.clone_from(&baseline.leftovers);
        self.unsettled_runs = if self.has_leftovers() { self.unsettled_runs + 1 } else { 0 };
        self.run_approved &= self.has_leftovers();
        self.tally.clone_from(&baseline.tally);
    }

    fn forgive_if_well(&mut self) {
        if self.failure.is_none() && self.trial.is_none() && self.unfinished.is_none() {
            (self.attempts, self.spares) = Default::default();
        }
    }

    pub(crate) fn note_convergence(&mut self, at: Timestamp, target: Option<&Revision>) {
        self.unconverged_since =
            if self.is_converged(target) { None } else { self.unconverged_since.or(Some(at)) };
    }

    pub(crate) fn halts(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.halts)
    }

    /// Whether its last run left a difference that has earned one more.
    fn has_leftovers(&self) -> bool {
        self.leftovers.values().any(|leftover| !leftover.restless)
    }

    /// The revisions that began to run on it and did not succeed.
    pub(crate) fn begun(&self) -> impl Iterator<Item = &Revision> {
        self.failure.iter().map(|failure| &failure.revision).chain(&self.unfinished)
    }

    pub fn hold_at(&self, now: Timestamp) -> Option<&Hold> {
        self.hold.as_ref().filter(|hold| hold.until.is_none_or(|until| now < until))
    }

    /// Why it needs a real run whatever a preview says.
    pub fn owed_run(&self) -> Option<Cause> {
        if self.failure.is_some() {
            Some(Cause::Retry)
        } else {
            (self.unfinished.is_some() || !self.debts.is_empty()).then_some(Cause::Unfinished)
        }
    }

    pub fn is_converged(&self, target: Option<&Revision>) -> bool {
        target.is_some()
            && self.completed.as_ref() == target
            && self.owed_run().is_none()
            && self.unreachable.is_none()
            && self.drift.is_none()
            && self.trial.is_none()
            && !self.has_leftovers()
    }
}

fn patch<T: Clone>(map: &mut BTreeMap<Digest, T>, changes: &BTreeMap<Digest, Option<T>>) {
    for (task, change) in changes {
        match change {
            Some(value) => map.insert(*task, value.clone()),
            None => map.remove(task),
        };
    }
}
