//! What one host calls for.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use crate::planner::Situation;
use crate::{
    Cause, Digest, Event, Finding, Host, HostRecord, OnCommit, OnDrift, Planner, Policy, Preview, Revision,
    Seen, Sight, Wait,
};

/// A failed host's first run and its retries.
const ATTEMPTS: usize = 4;
/// Heals of one task that follow each other with no wait. Later ones wait, twice as long each time.
const PROMPT_HEALS: usize = 3;
const FIRST_BACK_OFF: SignedDuration = SignedDuration::from_secs(5);

pub(crate) enum Need<'a> {
    Record(Event),
    Preview(&'a Revision),
    Run(&'a Revision, Cause),
    Wait(Wait),
    Nothing,
}

type Causes<'a> = Vec<(&'a Finding, Cause)>;

pub(crate) struct Case<'a, 'p> {
    planner: &'p Planner<'a>,
    situation: &'p Situation<'a>,
    host: &'a Host,
    record: &'a HostRecord,
    /// What the target's preview gives as reasons for a run.
    causes: Causes<'a>,
}

impl<'a, 'p> Case<'a, 'p> {
    pub fn new(
        planner: &'p Planner<'a>,
        situation: &'p Situation<'a>,
        host: &'a Host,
        record: &'a HostRecord,
    ) -> Self {
        let mut case = Self { planner, situation, host, record, causes: Vec::new() };
        if let Ok(preview) = case.look(situation.target) {
            case.causes = record.causes(situation.target, preview);
        }
        case
    }

    pub fn need(&self) -> Need<'a> {
        let (record, target) = (self.record, self.situation.target);
        if let Some(need) = self.hidden() {
            return need;
        }
        let preview = match self.look(target).map_err(|need| *need) {
            Ok(preview) => preview,
            Err(Need::Wait(wait)) if !self.runs_target() => return self.stay_behind(wait),
            Err(need) => return need,
        };
        if record.unreachable.is_some() {
            return Need::Record(Event::HostReachable { host: self.host.clone() });
        }
        if self.causes.is_empty() && record.owed_run().is_none() {
            return self.in_sync(preview);
        }
        if self.runs_target() {
            return self.heal(target, &self.causes);
        }
        match self.commit_gate().or_else(|| self.halt_gate()).or_else(|| self.trial_gate()) {
            Some(wait) if record.runnable.is_none() && record.knows(target) => {
                self.drift_news(&self.causes).unwrap_or(Need::Wait(wait))
            }
            Some(wait) => self.stay_behind(wait),
            None if self.changed_tasks().next().is_some() || record.completed.is_none() => {
                self.run(target, Cause::Commit)
            }
            // The commit means nothing to this host, so it does not excuse a heal from `on_drift`.
            None => self.heal(target, &self.causes),
        }
    }

    /// A revision that is not cleared can't reach every host, so the host's own revision says if it is down.
    fn hidden(&self) -> Option<Need<'a>> {
        let (record, target) = (self.record, self.situation.target);
        let basis = self.basis().filter(|_| !self.situation.is_cleared)?;
        let survey = self.planner.sights.surveys.get(target)?.as_ref().ok()?;
        matches!(survey.hosts.get(self.host)?, Sight::Unreachable(_)).then_some(())?;
        match self.look(basis).map_err(|need| *need) {
            Err(need @ Need::Preview(_)) => Some(need),
            Err(_) => None,
            Ok(_) if record.unreachable.is_some() => {
                Some(Need::Record(Event::HostReachable { host: self.host.clone() }))
            }
            Ok(_) if record.completed.as_ref() == Some(target) => Some(self.keep_at(basis)),
            Ok(_) if self.planner.policy.on_commit == OnCommit::Approve => {
                Some(self.stay_behind(Wait::Clearance))
            }
            Ok(_) => Some(self.stay_behind(Wait::CommitsReported)),
        }
    }

    /// What an approval of the target would let run here, if the host waits for one.
    pub fn unapproved_tasks(&self) -> Option<impl Iterator<Item = Digest>> {
        let only_target_helps = self.record.runnable.as_ref().is_none_or(|basis| self.has_left(basis));
        let needs_run = !self.causes.is_empty() || self.record.owed_run().is_some();
        let waits = self.changed_tasks().next().is_some() || (needs_run && only_target_helps);
        (waits && !self.runs_target() && self.policy_gate() == Some(Wait::CommitApproval))
            .then(|| self.changed_tasks())
    }

    fn changed_tasks(&self) -> impl Iterator<Item = Digest> {
        self.causes.iter().filter(|(_, cause)| *cause == Cause::Commit).map(|(finding, _)| finding.task)
    }

    fn runs_target(&self) -> bool {
        self.record.runnable.as_ref() == Some(self.situation.target)
    }

    /// Whether a revision other than `basis` has begun to run on it.
    fn has_left(&self, basis: &Revision) -> bool {
        self.record.begun().any(|revision| revision != basis)
    }

    fn look(&self, revision: &'a Revision) -> Result<&'a Preview, Box<Need<'a>>> {
        let blocked = |reason: &str| Need::Wait(Wait::Blocked(reason.to_owned()));
        let sight = self
            .planner
            .sights
            .surveys
            .get(revision)
            .map(|survey| survey.as_ref().map(|survey| survey.hosts.get(self.host)));
        Err(Box::new(match sight {
            Some(Ok(Some(Sight::Seen(preview)))) => return Ok(preview),
            None => Need::Preview(revision),
            Some(Err(reason) | Ok(Some(Sight::Blocked(reason)))) => blocked(reason),
            Some(Ok(None)) => blocked(&format!("no play of {revision} names it")),
            Some(Ok(Some(Sight::Unreachable(message)))) if revision != self.situation.target => {
                blocked(message)
            }
            Some(Ok(Some(Sight::Unreachable(message))))
                if self.record.unreachable.as_ref() == Some(message) =>
            {
                Need::Nothing
            }
            Some(Ok(Some(Sight::Unreachable(message)))) => {
                Need::Record(Event::HostUnreachable { host: self.host.clone(), message: message.clone() })
            }
        }))
    }

    /// The host matches the target.
    fn in_sync(&self, preview: &Preview) -> Need<'a> {
        let (record, target) = (self.record, self.situation.target);
        let cleared = self.runs_target() || self.commit_gate().or_else(|| self.halt_gate()).is_none();
        let baseline = record.baseline_in_sync(target, preview);
        // A host that no cleared revision describes could not be healed, nor looked at in full.
        let keeps_basis = record.runnable.is_some()
            && (baseline.desired.is_empty() || record.completed.as_ref() == Some(target));
        if !self.situation.is_cleared && !keeps_basis && self.planner.policy.on_commit == OnCommit::Approve {
            return self.stay_behind(Wait::Clearance);
        }
        // A new fingerprint alone is no news, or a task that reads the free memory would fill the ledger.
        let news = record.completed.as_ref() != Some(target)
            || cleared != self.runs_target()
            || record.adopted
            || baseline.desired.values().any(Option::is_none)
            || baseline.leftovers != record.leftovers
            || baseline.tally != record.tally;
        if news {
            return Need::Record(Event::HostInSync {
                host: self.host.clone(),
                revision: target.clone(),
                cleared,
                baseline,
            });
        }
        // Before it is cleared, the target's probes do not run, so only the host's own revision sees all drift.
        let is_blind =
            !self.situation.is_cleared && preview.iter().any(|found| found.seen == Seen::Unverified);
        match &record.runnable {
            Some(basis) if basis != target && self.is_full_run_due() => {
                self.stay_behind(Wait::CommitApproval)
            }
            Some(basis) if is_blind => self.keep_at(basis),
            Some(_) => self.heal(target, &self.causes),
            None => self.drift_news(&self.causes).unwrap_or(Need::Nothing),
        }
    }

    /// The target may not run here, so the host is kept at the revision that it has.
    fn stay_behind(&self, wait: Wait) -> Need<'a> {
        match self.basis().map(|basis| self.keep_at(basis)) {
            None | Some(Need::Nothing) => Need::Wait(wait),
            Some(need) => need,
        }
    }

    /// The revision that heals use. Going back to it would undo the part of a newer one that did run.
    fn basis(&self) -> Option<&'a Revision> {
        self.record.runnable.as_ref().filter(|basis| !self.has_left(basis))
    }

    fn keep_at(&self, basis: &'a Revision) -> Need<'a> {
        self.look(basis).map_or_else(|need| *need, |old| self.heal(basis, &self.record.causes(basis, old)))
    }

    fn heal(&self, revision: &'a Revision, causes: &Causes) -> Need<'a> {
        let (record, policy) = (self.record, self.planner.policy);
        if let Some(cause) = record.owed_run() {
            return self.run(revision, cause);
        }
        if let Some(need) = self.drift_news(causes) {
            return need;
        }
        let Some(drift) = &record.drift else {
            return match &record.trial {
                _ if !causes.is_empty() => self.run(revision, Cause::Unfinished),
                Some(trial) => Need::Wait(self.planner.gate_hold().unwrap_or(Wait::Soaking(trial.soak_ends))),
                None if self.is_full_run_due() => self.run(revision, Cause::Schedule),
                None => Need::Nothing,
            };
        };
        let wait = match policy.on_drift {
            OnDrift::Report => Some(Wait::DriftReported),
            _ if drift.cause == Cause::Input && !self.situation.removals.is_empty() => {
                Some(Wait::RemovalApproval)
            }
            _ if record.run_approved => None,
            OnDrift::Approve => Some(Wait::HealApproval),
            OnDrift::Heal => record
                .flap_wait(policy, self.planner.now)
                .or(self.situation.over_heal_limit.then_some(Wait::HealLimit)),
        };
        wait.map_or_else(|| self.run(revision, drift.cause), Need::Wait)
    }

    /// The event that brings the ledger's view of the host's drift up to date, if it is not.
    fn drift_news(&self, causes: &Causes) -> Option<Need<'a>> {
        let drift = causes.iter().filter(|(_, cause)| cause.is_drift());
        let tasks: BTreeMap<_, _> =
            drift.clone().map(|(found, _)| (found.task, found.name.to_string())).collect();
        let host = self.host.clone();
        match (drift.map(|(_, cause)| *cause).min(), &self.record.drift) {
            (Some(cause), Some(known)) if known.cause == cause && known.tasks.keys().eq(tasks.keys()) => None,
            (Some(cause), _) => Some(Need::Record(Event::HostDrifted { host, cause, tasks })),
            (None, Some(_)) => Some(Need::Record(Event::DriftEnded { host })),
            (None, None) => None,
        }
    }

    fn is_full_run_due(&self) -> bool {
        self.planner.next_full_run(self.record).is_some_and(|time| time <= self.planner.now)
    }

    /// A run that policy allows, unless a brake or a failure says to wait.
    fn run(&self, revision: &'a Revision, cause: Cause) -> Need<'a> {
        let Self { planner, situation, record, .. } = *self;
        let held = record.hold_at(planner.now).cloned().map(Wait::Held);
        let spared =
            record.failure.is_none() && situation.spared.contains(self.host) && cause != Cause::Commit;
        // A revision's own failure spares hosts from that revision, and not from heals to an older one.
        let spared = spared && (revision == situation.target || !situation.halted);
        let gate = planner.gate_hold().filter(|_| situation.trials.contains_key(revision));
        let wait = held.or(spared.then_some(Wait::Halted)).or_else(|| self.retry_wait(revision));
        match wait.or_else(|| situation.brake.clone()).or(gate) {
            Some(wait) => Need::Wait(wait),
            None if !self.attempts(revision).is_empty() => Need::Run(revision, Cause::Retry),
            None => Need::Run(revision, cause),
        }
    }

    /// When `revision` failed here, if the host is still failed.
    fn attempts(&self, revision: &Revision) -> &[Timestamp] {
        let counts = self.record.failure.is_some() && self.record.attempted.as_ref() == Some(revision);
        if counts { &self.record.attempts } else { &[] }
    }

    fn retry_wait(&self, revision: &Revision) -> Option<Wait> {
        let attempts = self.attempts(revision);
        let last = attempts.last()?;
        let due = after(*last, self.planner.policy.retry_after, attempts.len() - 1);
        if attempts.len() >= ATTEMPTS {
            Some(Wait::RetriesSpent)
        } else {
            (self.planner.now < due).then_some(Wait::RetryAt(due))
        }
    }

    fn commit_gate(&self) -> Option<Wait> {
        self.policy_gate().or((!self.situation.removals.is_empty()).then_some(Wait::RemovalApproval))
    }

    fn policy_gate(&self) -> Option<Wait> {
        let fleet = self.planner.fleet;
        let approved = fleet.approval.as_ref().is_some_and(|approval| {
            let mut tasks = self.changed_tasks().peekable();
            let unchanged = tasks.peek().is_none();
            let begun = self.record.begun().any(|revision| revision == self.situation.target);
            unchanged
                || (approval.hosts.contains(self.host)
                    && (begun || tasks.all(|task| approval.tasks.contains(&task))))
        });
        match self.planner.policy.on_commit {
            _ if fleet.pinned.is_some() => None,
            OnCommit::Apply => None,
            OnCommit::Approve => (!approved).then_some(Wait::CommitApproval),
            OnCommit::Report => Some(Wait::CommitsReported),
        }
    }

    /// Only the hosts that failed a revision may try it again.
    fn halt_gate(&self) -> Option<Wait> {
        let tried =
            self.record.failure.as_ref().is_some_and(|failure| failure.revision == *self.situation.target);
        (self.situation.halted && !tried).then_some(Wait::Halted)
    }

    fn trial_gate(&self) -> Option<Wait> {
        let soaked = self.situation.trials.get(self.situation.target)?;
        Some(self.planner.gate_hold().unwrap_or(Wait::Soaking(*soaked)))
    }
}

impl HostRecord {
    /// How the flap breaker holds back a heal of the host's recorded drift.
    pub(crate) fn flap_wait(&self, policy: &Policy, now: Timestamp) -> Option<Wait> {
        let streaks = self.drift.as_ref()?.tasks.keys().filter_map(|task| {
            let times = self.heals.get(task)?;
            let later = std::iter::once(&now).chain(times.iter().rev());
            let gaps = later.zip(times.iter().rev()).map(|(later, earlier)| later.duration_since(*earlier));
            Some((gaps.take_while(|gap| *gap < policy.flap_calm).count(), *times.last()?))
        });
        let (streak, last) = streaks.max()?;
        if streak >= policy.flap_limit as usize {
            return Some(Wait::Flapping(after(last, policy.flap_calm, 0)));
        }
        let until = after(last, FIRST_BACK_OFF, streak.checked_sub(PROMPT_HEALS)?);
        (now < until).then_some(Wait::BackOff(until))
    }
}

fn after(start: Timestamp, wait: SignedDuration, doublings: usize) -> Timestamp {
    start.checked_add(wait.saturating_mul(1 << doublings.min(8))).unwrap_or(Timestamp::MAX)
}
