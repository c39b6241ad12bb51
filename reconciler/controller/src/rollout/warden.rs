//! The engine's supervisor in a real run: it asks the planner before each batch, and journals after it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use moorline_engine::{self as engine, Batch, BatchEnd, Probe, Proceed, Rehearsal, Remembered};
use moorline_rollout::{
    Event, Failure, Fleet, GateHold, Host, Planner, Revision, Run, Sight, Sights, Step, Turn, some_of,
};
use moorline_state::Result;
use parking_lot::Mutex;
use tracing::warn;

use super::progress::{Progress, owed};
use crate::Controller;
use crate::load::Loaded;
use crate::look::{Ask, probe_digest, to_json};
use crate::memory::Memory;
use crate::reconcile::sleep_until;

/// A larger result is not worth its place in the journal. What depends on it stays unverified.
const LARGEST_REMEMBERED: usize = 64 << 10;

pub(super) struct Warden {
    controller: Arc<Controller>,
    loaded: Arc<Loaded>,
    rehearsal: Arc<Rehearsal>,
    run: Run,
    /// The newest commit that had been weighed when the run was planned.
    tip: Option<Revision>,
    progress: Mutex<Progress>,
    /// The loop's own, lent for the run, so that the fleet is still looked at during a soak.
    pub memory: tokio::sync::Mutex<Memory>,
}

impl Warden {
    pub fn new(
        controller: Arc<Controller>,
        loaded: Arc<Loaded>,
        rehearsal: Arc<Rehearsal>,
        run: Run,
        memory: Memory,
    ) -> Self {
        let (tip, progress) = (memory.tip.clone(), Mutex::default());
        Self { controller, loaded, rehearsal, run, tip, progress, memory: memory.into() }
    }

    pub fn take_fault(&self) -> Result<()> {
        self.progress.lock().fault.take().map_or(Ok(()), Err)
    }

    pub fn gate_hold(&self) -> Option<GateHold> {
        self.progress.lock().sights.gate_hold.clone()
    }

    pub fn has_stopped(&self) -> bool {
        self.progress.lock().has_stopped
    }

    /// The engine gave up. The hosts in flight have failed, or else the one that would have gone next.
    pub fn fail_run(&self, message: &str) -> Result<()> {
        let mut events = self.progress.lock().take_settlements();
        self.controller.decide(|fleet| {
            let mut hosts: Vec<_> = self.in_flight(fleet).collect();
            if hosts.is_empty() {
                hosts.extend(remaining(fleet).next());
            }
            events.extend(hosts.into_iter().map(|host| self.failed(host, "the playbook", message, true)));
            (events, ())
        })
    }

    /// Previews the hosts whose run has ended, and records how each fared.
    pub async fn close(
        &self,
        finished: &BTreeSet<Host>,
        failed: &BTreeSet<Host>,
        batch: Option<&Batch>,
    ) -> Result<()> {
        let controller = &self.controller;
        let finished: BTreeSet<Host> = controller
            .with_fleet(|fleet| remaining(fleet).filter(|host| finished.contains(*host)).cloned().collect());
        let settlements = self.progress.lock().take_settlements();
        controller.record(settlements)?;
        let sights = self.verify(&finished).await;
        let mut progress = self.progress.lock();
        let (halts, revision) = (batch.is_none_or(|batch| !batch.has_failure_limit), &self.run.revision);
        let changed = std::mem::take(&mut progress.changed_in_batch);
        controller.decide(|fleet| {
            let mut events = Vec::new();
            for host in failed {
                let (task, message) =
                    progress.failures.remove(host).unwrap_or(("the play".into(), "it failed".into()));
                events.push(self.failed(host, &task, &self.loaded.explain(message), halts));
            }
            events.extend(
                sights.iter().filter_map(|(host, sight)| self.ending(fleet, host, sight, &mut progress)),
            );
            // Between plays, only a host that was already in service can be expected to be healthy.
            let in_service =
                |host: &&Host| fleet.hosts.get(*host).is_some_and(|record| record.completed.is_some());
            let mut on_trial: BTreeSet<&Host> = changed.iter().filter(in_service).chain(&finished).collect();
            events
                .iter()
                .filter(|event| matches!(event, Event::HostFailed { .. }))
                .flat_map(Event::hosts)
                .for_each(|host| {
                    on_trial.remove(host);
                });
            let (policy, sights) = (&controller.parts.settings.policy, Sights::default());
            let trial = Planner::new(fleet, policy, &sights, Timestamp::now())
                .trial(revision, on_trial.into_iter().cloned().collect());
            let done =
                batch.map(|_| Event::BatchFinished { revision: revision.clone(), number: progress.batch });
            // The trial goes first, so that no torn write leaves a host done and ungated.
            (trial.into_iter().chain(events).chain(done).collect(), ())
        })
    }

    async fn verify(&self, hosts: &BTreeSet<Host>) -> BTreeMap<Host, Sight> {
        let probes = {
            let mut progress = self.progress.lock();
            self.controller.facts.update(&std::mem::take(&mut progress.gathered));
            hosts
                .iter()
                .map(|host| (host.clone(), progress.reports.entry(host.clone()).or_default().probes.clone()))
                .collect()
        };
        if hosts.is_empty() {
            return BTreeMap::new();
        }
        let ask = Ask { only: Some((hosts.clone(), self.rehearsal.clone())), probes, ..Ask::default() };
        match self.controller.look(&self.loaded, &self.controller.parts.pool, ask).await {
            Ok(look) => look.hosts.iter().map(|(host, look)| (host.clone(), look.sight())).collect(),
            Err(error) => hosts.iter().map(|host| (host.clone(), Sight::Blocked(error.clone()))).collect(),
        }
    }

    /// The event for a host whose run succeeded, given the preview that followed.
    fn ending(&self, fleet: &Fleet, host: &Host, sight: &Sight, progress: &mut Progress) -> Option<Event> {
        let (record, cause) = (fleet.hosts.get(host)?, self.run.hosts.get(host)?);
        Some(match sight {
            Sight::Unreachable(message) | Sight::Blocked(message) => {
                self.failed(host, "the preview after the run", message, true)
            }
            Sight::Seen(_) if !record.debts.is_empty() => {
                let message = format!(
                    "the run ended without {}",
                    some_of(record.debts.iter().map(|debt| &debt.handler))
                );
                self.failed(host, "the handlers", &message, true)
            }
            Sight::Seen(after) => record.applied(
                host,
                &self.run.revision,
                *cause,
                progress.reports.remove(host).unwrap_or_default(),
                after,
            ),
        })
    }

    fn failed(&self, host: &Host, task: &str, message: &str, halts: bool) -> Event {
        let (revision, task, message) = (self.run.revision.clone(), task.to_owned(), message.to_owned());
        Event::HostFailed {
            host: host.clone(),
            failure: Failure { revision, task, message, halts, is_check: false },
        }
    }

    /// Hosts that have begun their run, and have plays left.
    fn in_flight<'a>(&self, fleet: &'a Fleet) -> impl Iterator<Item = &'a Host> {
        let begun: BTreeSet<Host> = self.progress.lock().reports.keys().cloned().collect();
        remaining(fleet).filter(move |host| begun.contains(*host))
    }

    async fn await_turn(&self, batch: &Batch) -> Result<Proceed> {
        let controller = &self.controller;
        let (mut inbox, mut memory) = (controller.inbox.subscribe(), self.memory.lock().await);
        let mut reported = BTreeSet::new();
        memory.forget_hosts();
        memory.looks.clear();
        loop {
            let asked = inbox.borrow_and_update().clone();
            let may_yield = controller.with_fleet(|fleet| self.in_flight(fleet).next().is_none());
            if asked.stop || (may_yield && asked.tip != self.tip) {
                return Ok(Proceed::Stop);
            }
            match self.take_turn(batch)? {
                Turn::Go => return Ok(Proceed::Go),
                Turn::Stop => return Ok(Proceed::Stop),
                Turn::Check(revision, hosts) => {
                    let hold = controller.check(Ok(self.loaded.clone()), &revision, hosts).await?;
                    self.progress.lock().sights.gate_hold = hold;
                }
                Turn::Soak(soaked) => {
                    controller.catch_up(&mut memory, std::mem::take(&mut reported)).await?;
                    let until = match controller.think(&mut memory, |planner| planner.meanwhile()).await?.0 {
                        Step::Run(_) if may_yield => return Ok(Proceed::Stop),
                        Step::Rest(Some(sooner)) => sooner.min(soaked),
                        _ => soaked,
                    };
                    tokio::select! {
                        () = sleep_until(until) => {}
                        _ = inbox.changed() => {}
                        hosts = controller.watcher.changed() => reported = hosts,
                    }
                }
            }
        }
    }

    fn take_turn(&self, batch: &Batch) -> Result<Turn> {
        let mut progress = self.progress.lock();
        self.controller.decide(|fleet| {
            let turn = Planner::new(
                fleet,
                &self.controller.parts.settings.policy,
                &progress.sights,
                Timestamp::now(),
            )
            .turn(&batch.hosts);
            // A host that failed an earlier play is in this one's batches, and runs nothing.
            let has_failed =
                |host: &&Host| fleet.rollout.as_ref().is_some_and(|rollout| rollout.failed.contains(*host));
            let hosts = batch.hosts.iter().filter(|host| !has_failed(host)).cloned().collect();
            let started = (turn == Turn::Go).then(|| {
                progress.batch += 1;
                let (revision, play) = (self.run.revision.clone(), batch.play.name.to_string());
                Event::BatchStarted { revision, number: progress.batch, play, hosts }
            });
            (started.into_iter().collect(), turn)
        })
    }

    /// A run that can't be journaled stops.
    fn proceed(&self, outcome: Result<Proceed>) -> Proceed {
        let mut progress = self.progress.lock();
        let proceed = outcome.unwrap_or_else(|fault| {
            progress.fault = Some(fault);
            Proceed::Stop
        });
        progress.has_stopped |= proceed == Proceed::Stop;
        proceed
    }
}

#[async_trait]
impl engine::Supervisor for Warden {
    fn event(&self, event: engine::Event) {
        let mut progress = self.progress.lock();
        match event {
            engine::Event::TaskFinished(report) => progress.note(&self.controller.parts.key, &report),
            engine::Event::FactsGathered { host, facts } => _ = progress.gathered.insert(host, facts),
            engine::Event::DebtSettled { debt, how } => {
                progress.settle(&self.controller.parts.key, &debt, how)
            }
            engine::Event::Warning(warning) => warn!("{}", self.loaded.explain(warning)),
            _ => {}
        }
    }

    async fn before_batch(&self, batch: &Batch) -> Proceed {
        self.proceed(self.await_turn(batch).await)
    }

    async fn after_batch(&self, batch: &Batch, end: &BatchEnd) -> Proceed {
        let finished = end.finished.iter().cloned().collect();
        let failed = end.failed.iter().chain(&end.unreachable).cloned().collect();
        self.proceed(self.close(&finished, &failed, Some(batch)).await.map(|()| Proceed::Go))
    }

    async fn before_notifying(&self, debts: &[engine::Debt]) -> std::result::Result<(), String> {
        let mut events = self.progress.lock().take_settlements();
        events.extend(owed(&self.controller.parts.key, debts));
        self.controller.record(events).map_err(|fault| {
            let message = fault.to_string();
            self.proceed(Err(fault));
            message
        })
    }

    fn remember(&self, probe: &Probe, result: Option<Remembered>) {
        let key = &self.controller.parts.key;
        let mut progress = self.progress.lock();
        let probes = &mut progress.reports.entry(probe.host.clone()).or_default().probes;
        match result.map(|result| to_json(&result)).filter(|json| json.len() <= LARGEST_REMEMBERED) {
            Some(json) => probes.insert(probe_digest(key, probe), key.seal(json.as_bytes())),
            None => probes.remove(&probe_digest(key, probe)),
        };
    }
}

fn remaining(fleet: &Fleet) -> impl Iterator<Item = &Host> {
    fleet.rollout.iter().flat_map(|rollout| rollout.remaining.keys())
}
