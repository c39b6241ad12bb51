//! What to do next for the fleet as a whole.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use crate::case::{Case, Need};
use crate::{
    Cause, Digest, Event, Fleet, Host, HostRecord, OnCommit, Policy, Revision, Sights, Survey, Wait,
    WaitingPlan, Waits, some_of,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub step: Step,
    /// Complete only if the step is neither to record nor to preview.
    pub waits: Waits,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Record(Vec<Event>),
    Preview(Revision),
    /// Run the health checks on these hosts.
    Check(Revision, Vec<Host>),
    Run(Run),
    /// Nothing can be done until something happens, or until that time.
    Rest(Option<Timestamp>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub revision: Revision,
    pub hosts: BTreeMap<Host, Cause>,
    /// Those whose last run failed or was cut short.
    pub first: Vec<Host>,
    pub side_plays: Vec<String>,
}

/// What a rollout does before a batch.
#[derive(Clone, Debug, PartialEq)]
pub enum Turn {
    Go,
    Soak(Timestamp),
    Check(Revision, Vec<Host>),
    Stop,
}

pub struct Planner<'a> {
    pub(crate) fleet: &'a Fleet,
    pub(crate) policy: &'a Policy,
    pub(crate) sights: &'a Sights,
    pub(crate) now: Timestamp,
}

/// What holds for every host, worked out once for each decision.
pub(crate) struct Situation<'a> {
    pub target: &'a Revision,
    /// Whether the target's commands may run.
    pub is_cleared: bool,
    /// Whether the target failed on a host.
    pub halted: bool,
    pub spared: BTreeSet<&'a Host>,
    pub over_heal_limit: bool,
    pub removals: BTreeSet<Host>,
    /// What keeps any run from starting.
    pub brake: Option<Wait>,
    /// When the hosts on trial at each revision have soaked.
    pub trials: BTreeMap<&'a Revision, Timestamp>,
}

#[derive(Default)]
struct Needs<'a> {
    events: Vec<Event>,
    previews: BTreeSet<&'a Revision>,
    runs: BTreeMap<&'a Revision, BTreeMap<Host, Cause>>,
    waits: Waits,
    /// Hosts that wait for the revision's approval, even if they are being healed meanwhile.
    unapproved: BTreeSet<Host>,
    unapproved_tasks: BTreeSet<Digest>,
}

impl<'a> Planner<'a> {
    pub fn new(fleet: &'a Fleet, policy: &'a Policy, sights: &'a Sights, now: Timestamp) -> Self {
        Self { fleet, policy, sights, now }
    }

    /// Whether commands from `revision` may run at all.
    pub fn is_cleared(&self, revision: &Revision) -> bool {
        let fleet = self.fleet;
        let allowed =
            self.policy.on_commit == OnCommit::Apply || fleet.approval.is_some() || fleet.pinned.is_some();
        (allowed && fleet.target() == Some(revision))
            || fleet.overruled.as_ref() == Some(revision)
            || fleet.hosts.values().any(|record| record.runnable.as_ref() == Some(revision))
    }

    /// Every difference is recorded before anything runs, and a run rests on a preview in the sights.
    pub fn next(&self) -> Decision {
        match self.rollout_ended(false).or_else(|| self.automatic_rollback()) {
            Some(event) => only(Step::Record(vec![event])),
            None => self.decide(|_| true),
        }
    }

    /// While the open rollout soaks. The only run that it names is a heal, for which the rollout makes way.
    pub fn meanwhile(&self) -> Decision {
        self.decide(|cause| cause == Cause::Drift)
    }

    fn decide(&self, is_urgent: fn(Cause) -> bool) -> Decision {
        let Some(target) = self.fleet.target() else { return only(Step::Rest(None)) };
        let Some(survey) = self.sights.surveys.get(target) else {
            return only(Step::Preview(target.clone()));
        };
        let (membership, removals) =
            survey.as_ref().map(|survey| self.membership(survey)).unwrap_or_default();
        if let Some(event) = membership {
            return only(Step::Record(vec![event]));
        }
        let situation = self.situation(target, removals);
        let mut needs = self.needs(&situation);
        if !needs.events.is_empty() {
            return only(Step::Record(self.gathered(needs.events, target)));
        }
        if let Some(revision) = needs.previews.pop_first() {
            return only(Step::Preview(revision.clone()));
        }
        needs.runs.retain(|_, hosts| hosts.values().copied().any(is_urgent));
        let run = self.choose_run(target, &mut needs);
        let news: Vec<_> = self
            .waiting_news(&situation, &needs)
            .into_iter()
            .chain(self.completion(&situation, &needs))
            .collect();
        let check = situation.trials.keys().find_map(|revision| self.due_check(revision));
        let step = match (check, run) {
            _ if !news.is_empty() => Step::Record(news),
            (Some((revision, hosts)), _) => Step::Check(revision, hosts),
            (None, Some(run)) => Step::Run(run),
            (None, None) => Step::Rest(self.next_change(&needs.waits)),
        };
        Decision { step, waits: needs.waits }
    }

    /// Whether the open rollout may start a batch of `hosts`.
    pub fn turn(&self, hosts: &[Host]) -> Turn {
        let Some(rollout) = &self.fleet.rollout else { return Turn::Stop };
        let record = |host| self.fleet.hosts.get(host);
        let halted = rollout.failed.iter().filter_map(record).any(HostRecord::halts);
        let held = hosts.iter().filter_map(record).any(|record| record.hold_at(self.now).is_some());
        if halted || held || rollout.superseded || self.brake().is_some() {
            return Turn::Stop;
        }
        match (self.trials().get(&rollout.revision), self.due_check(&rollout.revision)) {
            (None, _) => Turn::Go,
            (_, Some((revision, hosts))) => Turn::Check(revision, hosts),
            _ if self.gate_hold().is_some() => Turn::Stop,
            (Some(soaked), None) if self.is_new(&rollout.revision) => Turn::Soak(*soaked),
            (Some(_), None) => Turn::Go,
        }
    }

    /// The event that puts `hosts` on trial after a batch, if there are gates to pass.
    pub fn trial(&self, revision: &Revision, hosts: Vec<Host>) -> Option<Event> {
        let soak = if self.is_new(revision) { self.policy.soak } else { SignedDuration::ZERO };
        let until = self.now.checked_add(soak).unwrap_or(Timestamp::MAX);
        let gated = !hosts.is_empty() && (self.policy.has_checks || !soak.is_zero());
        gated.then(|| Event::TrialStarted { revision: revision.clone(), hosts, until })
    }

    /// The event that closes the open rollout.
    pub fn rollout_ended(&self, aborted: bool) -> Option<Event> {
        let rollout = self.fleet.rollout.as_ref()?;
        let untouched = rollout.remaining.keys().cloned().collect();
        Some(Event::RolloutEnded { revision: rollout.revision.clone(), untouched, aborted })
    }

    /// Whether it is still on its way to the fleet.
    fn is_new(&self, revision: &Revision) -> bool {
        self.fleet.target() == Some(revision) && self.fleet.completed_at.is_none()
    }

    fn automatic_rollback(&self) -> Option<Event> {
        let mut failures = self.fleet.hosts.values().filter_map(|record| record.failure.as_ref());
        let failed = failures.any(|failure| failure.is_check && self.is_new(&failure.revision));
        let wanted = self.policy.rollback_on_failed_check && failed && self.fleet.pinned.is_none();
        let revision = self.fleet.last_good().filter(|_| wanted)?.clone();
        Some(Event::RolledBack { revision, by: "a failed health check".into() })
    }

    /// The event that makes the survey's hosts the fleet, and the hosts that may not leave it yet.
    fn membership(&self, survey: &Survey) -> (Option<Event>, BTreeSet<Host>) {
        let known = &self.fleet.hosts;
        let joined: Vec<_> = survey.hosts.keys().filter(|host| !known.contains_key(*host)).cloned().collect();
        let gone: BTreeSet<_> =
            known.keys().filter(|host| !survey.hosts.contains_key(*host)).cloned().collect();
        let allowed = gone.len() <= self.policy.removal_limit.of(known.len())
            || gone.is_subset(&self.fleet.approved_removals);
        let (left, waiting) =
            if allowed { (Vec::from_iter(gone), BTreeSet::new()) } else { (Vec::new(), gone) };
        (
            (!joined.is_empty() || !left.is_empty()).then_some(Event::InventoryChanged { joined, left }),
            waiting,
        )
    }

    fn situation(&self, target: &'a Revision, removals: BTreeSet<Host>) -> Situation<'a> {
        let records = self.fleet.hosts.values();
        let halting = records.clone().filter(|record| record.halts());
        let drifted = records.filter(|record| {
            record.drift.is_some() && !record.run_approved && record.hold_at(self.now).is_none()
        });
        Situation {
            target,
            is_cleared: self.is_cleared(target),
            halted: halting.clone().any(|record| record.begun().any(|revision| revision == target)),
            spared: halting.flat_map(|record| &record.spares).collect(),
            over_heal_limit: drifted.count() > self.policy.heal_limit.of(self.fleet.hosts.len()),
            removals,
            brake: self.brake(),
            trials: self.trials(),
        }
    }

    fn brake(&self) -> Option<Wait> {
        self.fleet.paused.as_ref().map(|_| Wait::Paused).or_else(|| self.policy.calendar.closed(self.now))
    }

    fn trials(&self) -> BTreeMap<&'a Revision, Timestamp> {
        let mut trials = BTreeMap::new();
        for trial in self.fleet.hosts.values().filter_map(|record| record.trial.as_ref()) {
            let soaked = trials.entry(&trial.revision).or_insert(trial.soak_ends);
            *soaked = trial.soak_ends.max(*soaked);
        }
        trials
    }

    pub(crate) fn gate_hold(&self) -> Option<Wait> {
        // One that is far off is from before the clock was set back.
        let is_near = |time: Timestamp| self.now < time && time.duration_since(self.now).as_mins() < 1;
        self.sights.gate_hold.clone().filter(|hold| is_near(hold.retry_at)).map(Wait::Gate)
    }

    fn due_check(&self, revision: &Revision) -> Option<(Revision, Vec<Host>)> {
        let due = |record: &HostRecord| {
            record
                .trial
                .as_ref()
                .is_some_and(|trial| trial.revision == *revision && trial.soak_ends <= self.now)
        };
        let hosts: Vec<_> =
            self.fleet.hosts.iter().filter(|(_, record)| due(record)).map(|(host, _)| host.clone()).collect();
        (!hosts.is_empty() && self.gate_hold().is_none()).then(|| (revision.clone(), hosts))
    }

    fn needs(&self, situation: &Situation<'a>) -> Needs<'a> {
        let mut needs = Needs::default();
        for (host, record) in &self.fleet.hosts {
            let case = Case::new(self, situation, host, record);
            if let Some(tasks) = case.unapproved_tasks() {
                needs.unapproved.insert(host.clone());
                needs.unapproved_tasks.extend(tasks);
            }
            match case.need() {
                Need::Record(event) => needs.events.push(event),
                Need::Preview(revision) => drop(needs.previews.insert(revision)),
                Need::Run(revision, cause) => {
                    needs.runs.entry(revision).or_default().insert(host.clone(), cause);
                }
                Need::Wait(wait) => drop(needs.waits.insert(host.clone(), wait)),
                Need::Nothing => {}
            }
        }
        needs
    }

    /// Puts one event in place of those that only say that a host is in sync as it was.
    fn gathered(&self, mut events: Vec<Event>, target: &Revision) -> Vec<Event> {
        let mut groups: BTreeMap<(&Revision, bool), BTreeSet<Host>> = BTreeMap::new();
        events.retain(|event| {
            let Event::HostInSync { host, cleared, baseline, .. } = event else { return true };
            let record = &self.fleet.hosts[host];
            let from =
                record.completed.as_ref().filter(|from| *from != target && *baseline == record.unchanged());
            from.map(|from| groups.entry((from, *cleared)).or_default().insert(host.clone())).is_none()
        });
        events.extend(groups.into_iter().map(|((from, cleared), hosts)| {
            let peers = self.fleet.hosts.iter().filter(|(_, record)| record.completed.as_ref() == Some(from));
            let except = peers.map(|(host, _)| host).filter(|host| !hosts.contains(*host)).cloned().collect();
            Event::HostsUntouched {
                revision: target.clone(),
                from: from.clone(),
                cleared,
                count: hosts.len(),
                except,
            }
        }));
        events
    }

    /// The target goes before older revisions. Hosts whose run needs a word on a side play wait.
    fn choose_run(&self, target: &Revision, needs: &mut Needs<'a>) -> Option<Run> {
        let mut runs: Vec<_> = std::mem::take(&mut needs.runs).into_iter().collect();
        runs.sort_by_key(|(revision, _)| *revision != target);
        let allowed = runs.into_iter().filter_map(|(revision, hosts)| {
            let names: BTreeSet<Host> = hosts.keys().cloned().collect();
            let survey = self.sights.surveys.get(revision)?.as_ref().ok()?;
            let records = names.iter().map(|host| (host, &self.fleet.hosts[host]));
            let approved = records.clone().all(|(_, record)| record.run_approved);
            if let Some(play) = survey.side_plays_beside(&names).find(|play| !play.always && !approved) {
                needs
                    .waits
                    .extend(names.iter().map(|host| (host.clone(), Wait::SidePlay(play.name.clone()))));
                return None;
            }
            let mut first: Vec<_> = records.filter(|(_, record)| record.begun().next().is_some()).collect();
            first.sort_by_key(|(_, record)| record.failure.is_none());
            let first = first.into_iter().map(|(host, _)| host.clone()).collect();
            let side_plays = survey.side_plays_beside(&names).map(|play| play.name.clone()).collect();
            Some(Run { revision: revision.clone(), hosts, first, side_plays })
        });
        allowed.reduce(|first, _| first)
    }

    /// The event that brings the ledger's waiting plan up to date, if it is not.
    fn waiting_news(&self, situation: &Situation, needs: &Needs) -> Option<Event> {
        let waiting = needs.waits.iter().filter(|(_, wait)| wait.is_for_approval());
        let hosts: BTreeSet<Host> =
            waiting.clone().map(|(host, _)| host).chain(&needs.unapproved).cloned().collect();
        let mut reasons: BTreeSet<String> = waiting
            .filter(|(_, wait)| **wait != Wait::RemovalApproval)
            .map(|(_, wait)| wait.to_string())
            .collect();
        let is_unapproved =
            !needs.unapproved.is_empty() || needs.waits.values().any(|wait| *wait == Wait::Clearance);
        reasons.extend(is_unapproved.then(|| Wait::CommitApproval.to_string()));
        if !situation.removals.is_empty() {
            reasons.insert(format!("{} ({})", Wait::RemovalApproval, some_of(&situation.removals)));
        }
        let drift = hosts.iter().filter_map(|host| self.fleet.hosts[host].drift.as_ref());
        let drift = drift.flat_map(|drift| drift.tasks.keys().copied()).collect();
        let mut plan = (!reasons.is_empty()).then(|| WaitingPlan {
            number: self.fleet.last_plan + 1,
            drift,
            revision: situation.target.clone(),
            reason: Vec::from_iter(reasons).join("; "),
            hosts,
            tasks: is_unapproved.then(|| needs.unapproved_tasks.clone()),
            removals: situation.removals.clone(),
        });
        if let (Some(new), Some(old)) = (&mut plan, &self.fleet.waiting)
            && old.covers(new)
        {
            new.number = old.number;
        }
        (plan != self.fleet.waiting).then(|| plan.map_or(Event::NothingWaiting, Event::PlanWaiting))
    }

    fn completion(&self, situation: &Situation, needs: &Needs) -> Option<Event> {
        let aside = |record: &HostRecord| {
            record.failure.is_none() && (record.unreachable.is_some() || record.hold_at(self.now).is_some())
        };
        let mut present = self.fleet.hosts.iter().filter(|(_, record)| !aside(record)).peekable();
        let complete = self.fleet.completed_at.is_none()
            && present.peek().is_some()
            && present.all(|(host, record)| {
                record.is_converged(Some(situation.target)) && !needs.waits.contains_key(host)
            });
        complete.then(|| Event::RevisionCompleted { revision: situation.target.clone() })
    }

    fn next_change(&self, waits: &Waits) -> Option<Timestamp> {
        let records = self.fleet.hosts.values();
        let full_runs = records.clone().filter_map(|record| self.next_full_run(record));
        let soaks = records.filter_map(|record| Some(record.trial.as_ref()?.soak_ends));
        let gate = self.gate_hold();
        let waits = waits.values().chain(&gate).filter_map(Wait::ends);
        waits.chain(full_runs).chain(soaks).filter(|time| *time > self.now).min()
    }

    pub(crate) fn next_full_run(&self, record: &HostRecord) -> Option<Timestamp> {
        record.last_run?.checked_add(self.policy.full_run_after?).ok()
    }
}

fn only(step: Step) -> Decision {
    Decision { step, waits: Waits::new() }
}
