//! Takes the planner's steps, and checks them against its own account of what has happened.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use moorline_rollout::*;

use crate::world::World;

const MOST_STEPS: usize = 300;

struct Crash;

pub struct Driver {
    pub world: World,
    pub fleet: Fleet,
    pub now: Timestamp,
    pub batches: usize,
    policy: Policy,
    sights: Sights,
    seed: u64,
    events: Vec<Event>,
    /// These are kept apart from the fleet, so that the planner is not its own witness.
    is_paused: bool,
    held: BTreeMap<Host, Timestamp>,
    approved: BTreeSet<Revision>,
    /// Hosts that failed the target since it became the target, and have not succeeded since.
    halting: BTreeSet<Host>,
    /// Hosts that the target has changed, and that have not been through the gates.
    ungated: BTreeSet<Host>,
    /// The revisions that each host has been run with, or found to match.
    known: BTreeSet<(Host, Revision)>,
}

impl Driver {
    pub fn new(policy: Policy, world: World, seed: u64) -> Self {
        let (fleet, now, batches, sights, events) = Default::default();
        let (is_paused, held, approved, halting, ungated, known) = Default::default();
        Self {
            world,
            fleet,
            now,
            batches,
            policy,
            sights,
            seed,
            events,
            is_paused,
            held,
            approved,
            halting,
            ungated,
            known,
        }
    }

    pub fn transcript(&self) -> String {
        self.events.iter().map(|event| format!("{event}\n")).collect::<String>()
            + &format!("{:?}", self.policy)
    }

    pub fn commit(&mut self, is_bad: bool) {
        let revision = self.world.commit(is_bad);
        self.record(Event::RevisionAccepted {
            revision,
            subject: String::new(),
            author: String::new(),
            requirements: vec![],
        });
    }

    pub fn order(&mut self, order: Order) {
        self.fleet.obey(order, "ops", self.now).into_iter().for_each(|event| self.record(event));
    }

    pub fn approve(&mut self) {
        self.order(Order::Approve { revision: self.fleet.target().unwrap().as_str().into(), plan: None });
    }

    pub fn is_converged(&self) -> bool {
        EnvironmentStatus::of(&self.fleet, &self.policy, None, self.now).is_converged()
    }

    /// Sweeps, and works until there is nothing to do. Returns when there will be.
    pub fn work(&mut self) -> Option<Timestamp> {
        self.sights.surveys.clear();
        for _ in 0..MOST_STEPS {
            let outcome = match self.planner().next().step {
                Step::Record(events) => events.into_iter().try_for_each(|event| self.write(event)),
                Step::Preview(revision) => {
                    self.sights.surveys.insert(revision.clone(), Ok(self.world.survey(&revision)));
                    Ok(())
                }
                Step::Check(revision, hosts) => self.check(&revision, hosts),
                Step::Run(run) => self.roll_out(&run),
                Step::Rest(until) => {
                    self.check_converged_hosts();
                    return until;
                }
            };
            if outcome.is_err() {
                self.sights = Sights::default();
            }
        }
        panic!("seed {}: the planner never rests:\n{}", self.seed, self.transcript());
    }

    fn planner(&self) -> Planner<'_> {
        Planner::new(&self.fleet, &self.policy, &self.sights, self.now)
    }

    fn roll_out(&mut self, run: &Run) -> Result<(), Crash> {
        let revision = run.revision.clone();
        self.write(Event::RolloutStarted {
            revision: revision.clone(),
            hosts: run.hosts.clone(),
            inventory: vec![],
        })?;
        let hosts: Vec<Host> = run
            .first
            .iter()
            .chain(run.hosts.keys().filter(|host| !run.first.contains(host)))
            .cloned()
            .collect();
        for (number, batch) in (1..).zip([&hosts[..1]].into_iter().chain(hosts[1..].chunks(2))) {
            if !self.await_turn(batch)? {
                break;
            }
            batch.iter().for_each(|host| self.check_start(&revision, host));
            self.batches += 1;
            self.write(Event::BatchStarted {
                revision: revision.clone(),
                number,
                play: "Play".into(),
                hosts: batch.to_vec(),
            })?;
            let endings = batch.iter().map(|host| self.run_on(run, host)).collect::<Result<Vec<_>, _>>()?;
            let done = endings
                .iter()
                .filter(|event| matches!(event, Event::HostApplied { .. }))
                .flat_map(Event::hosts);
            let trial = self.planner().trial(&revision, done.cloned().collect());
            trial.into_iter().chain(endings).try_for_each(|event| self.write(event))?;
            self.now += SignedDuration::from_mins(self.world.dice.below(30) as i64);
            if self.world.crashes && self.world.dice.one_in(20) {
                crate::incident(self);
            }
        }
        self.sights.surveys.clear();
        self.write(self.planner().rollout_ended(false).unwrap())
    }

    fn await_turn(&mut self, batch: &[Host]) -> Result<bool, Crash> {
        loop {
            match self.planner().turn(batch) {
                Turn::Go => return Ok(true),
                Turn::Stop => return Ok(false),
                Turn::Soak(until) => {
                    self.ensure(until > self.now, "a soak ends in the past");
                    self.now = until;
                }
                Turn::Check(revision, hosts) => self.check(&revision, hosts)?,
            }
        }
    }

    fn run_on(&mut self, run: &Run, host: &Host) -> Result<Event, Crash> {
        let (hosts, debt) =
            (vec![host.clone()], Debt { task: "Write".into(), handler: "Reload".into(), sealed: None });
        if self.world.hosts[host].is_down {
            return Ok(failed(host, &run.revision, false));
        }
        let was_owed = self.fleet.hosts[host].debts.contains(&debt);
        self.write(Event::HandlersOwed { hosts: hosts.clone(), debt: debt.clone() })?;
        let (wanted, machine) =
            (self.world.revisions[&run.revision][host], self.world.hosts.get_mut(host).unwrap());
        let notifies = std::mem::replace(&mut machine.file, wanted) != wanted || was_owed;
        if machine.is_broken {
            return Ok(failed(host, &run.revision, false));
        }
        self.maybe_crash()?;
        self.world
            .hosts
            .entry(host.clone())
            .and_modify(|machine| machine.loaded = if notifies { wanted } else { machine.loaded });
        self.write(Event::HandlersSettled { hosts, debt, how: Settled::Paid })?;
        let Sight::Seen(after) = self.world.sight(&run.revision, host) else { unreachable!("it is up") };
        Ok(self.fleet.hosts[host].applied(host, &run.revision, run.hosts[host], RunReport::default(), &after))
    }

    fn check(&mut self, revision: &Revision, hosts: Vec<Host>) -> Result<(), Crash> {
        if self.policy.has_checks && !self.world.checks_answer {
            self.sights.gate_hold = Some(GateHold {
                reason: "silent".into(),
                retry_at: self.now + SignedDuration::from_secs(10),
            });
            return Ok(());
        }
        let (ill, hosts): (Vec<_>, _) = hosts
            .into_iter()
            .partition(|host| self.policy.has_checks && self.world.hosts[host].loaded % 2 == 1);
        ill.iter().try_for_each(|host| self.write(failed(host, revision, true)))?;
        self.write(Event::TrialPassed { revision: revision.clone(), hosts })
    }

    fn check_start(&self, revision: &Revision, host: &Host) {
        let is_new_here = !self.known.contains(&(host.clone(), revision.clone()));
        let is_open = self.policy.calendar.windows.is_empty() || self.now.as_second() % 86_400 < 43_200;
        self.ensure(is_open && !self.is_paused, "a batch started outside its window, or in a pause");
        self.ensure(self.held.get(host).is_none_or(|until| *until <= self.now), "a held host ran");
        self.ensure(
            self.policy.on_commit == OnCommit::Apply || self.approved.contains(revision),
            "it was not approved",
        );
        self.ensure(
            !is_new_here || self.fleet.target() == Some(revision),
            "a host was moved to an old revision",
        );
        self.ensure(!is_new_here || self.halting.is_empty(), "the revision spread after a halt");
        self.ensure(!is_new_here || self.ungated.is_empty(), "the revision spread past a gate");
        let record = &self.fleet.hosts[host];
        let differs = self.world.hosts[host].file != self.world.revisions[revision][host];
        self.ensure(differs || record.owed_run().is_some(), "a host ran for nothing");
    }

    fn check_converged_hosts(&self) {
        let target = self.fleet.target().unwrap();
        for (host, _) in self.fleet.hosts.iter().filter(|(_, record)| record.is_converged(Some(target))) {
            let (machine, wanted) = (&self.world.hosts[host], self.world.revisions[target][host]);
            self.ensure((machine.file, machine.loaded) == (wanted, wanted), "a host is falsely converged");
        }
    }

    #[track_caller]
    fn ensure(&self, holds: bool, broken: &str) {
        assert!(holds, "seed {}: {broken}:\n{}", self.seed, self.transcript());
    }

    fn maybe_crash(&mut self) -> Result<(), Crash> {
        if self.world.crashes && self.world.dice.one_in(60) { Err(Crash) } else { Ok(()) }
    }

    fn write(&mut self, event: Event) -> Result<(), Crash> {
        self.maybe_crash()?;
        self.record(event);
        self.maybe_crash()
    }

    fn record(&mut self, event: Event) {
        let is_target = event.revision() == self.fleet.target();
        let is_gated =
            self.policy.has_checks || (!self.policy.soak.is_zero() && self.fleet.completed_at.is_none());
        match &event {
            Event::RevisionAccepted { .. } | Event::RolledBack { .. } => {
                (self.halting, self.ungated) = Default::default()
            }
            Event::Paused { .. } | Event::Resumed { .. } => {
                self.is_paused = matches!(event, Event::Paused { .. })
            }
            Event::HostHeld { host, hold } => _ = self.held.insert(host.clone(), hold.until.unwrap()),
            Event::Approved { plan, .. } => _ = self.approved.insert(plan.revision.clone()),
            Event::BatchStarted { revision, hosts, .. } => {
                self.known.extend(hosts.iter().map(|host| (host.clone(), revision.clone())))
            }
            Event::HostInSync { host, revision, cleared: true, .. } => {
                _ = self.known.insert((host.clone(), revision.clone()))
            }
            Event::HostsUntouched { revision, from, cleared: true, except, .. } => {
                let peers =
                    self.fleet.hosts.iter().filter(|(_, record)| record.completed.as_ref() == Some(from));
                let hosts = peers.map(|(host, _)| host).filter(|host| !except.contains(*host));
                self.known.extend(hosts.map(|host| (host.clone(), revision.clone())))
            }
            Event::HostFailed { host, .. } if is_target => {
                _ = (self.halting.insert(host.clone()), self.ungated.remove(host))
            }
            Event::HostApplied { host, .. } if is_target => {
                self.halting.remove(host);
                self.ungated.extend(is_gated.then(|| host.clone()));
            }
            Event::TrialPassed { hosts, .. } => self.ungated.retain(|host| !hosts.contains(host)),
            _ => {}
        }
        self.approved
            .extend(matches!(event, Event::RolledBack { .. }).then(|| event.revision().cloned()).flatten());
        self.fleet.apply(self.now, &event);
        self.events.push(event);
    }
}

fn failed(host: &Host, revision: &Revision, is_check: bool) -> Event {
    let failure = Failure {
        revision: revision.clone(),
        task: "Write".into(),
        message: String::new(),
        halts: true,
        is_check,
    };
    Event::HostFailed { host: host.clone(), failure }
}
