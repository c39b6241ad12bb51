//! The loop: take in what has been asked, look until the planner wants to act, act, and wait.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use jiff::{SignedDuration, Timestamp};
use moorline_rollout::{Decision, Event, Host, Planner, Revision, Step, Wait, Waits};
use moorline_state::Result;
use tokio::task::block_in_place;
use tracing::{debug, error, info, warn};

use crate::memory::Memory;
use crate::{Controller, Work};

/// How soon a ledger that took no write, as on a full disk, is tried again.
const AFTER_FAULT: SignedDuration = SignedDuration::from_secs(5);
const PRUNE_EVERY: SignedDuration = SignedDuration::from_hours(24);
/// The wall clock can be set, and timers do not follow it.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

impl Controller {
    /// Reconciles until [`Controller::stop`]. With `once`, only until nothing more can be done now.
    pub fn reconcile<'a>(self: &'a Arc<Self>, once: bool) -> BoxFuture<'a, ()> {
        Box::pin(self.go_round(once))
    }

    async fn go_round(self: &Arc<Self>, once: bool) {
        let (mut memory, mut inbox, mut reported) =
            (Memory::default(), self.inbox.subscribe(), BTreeSet::new());
        self.view.send_modify(|view| view.waits = Some(Waits::new()));
        while !inbox.borrow_and_update().stop {
            let outcome = self.round(&mut memory, std::mem::take(&mut reported)).await;
            let Some(until) = self.note_outcome(&mut memory, outcome) else { continue };
            let is_soaking = |waits: &Waits| waits.values().any(|wait| matches!(wait, Wait::Soaking(_)));
            let goes_on = |view: &crate::controller::View| {
                view.fault.is_none() && view.waits.as_ref().is_some_and(is_soaking)
            };
            if once && !goes_on(&self.view.borrow()) {
                break;
            }
            tokio::select! {
                _ = inbox.changed() => {}
                () = sleep_until(until) => {}
                hosts = self.watcher.changed() => reported = hosts,
            }
        }
    }

    /// Takes one step that acts. If there is none, returns when to think again.
    async fn round(
        self: &Arc<Self>,
        memory: &mut Memory,
        reported: BTreeSet<String>,
    ) -> Result<Option<Timestamp>> {
        let think = async {
            self.catch_up(memory, reported).await?;
            self.admit(memory).await?;
            self.think(memory, |planner| planner.next()).await
        };
        let (step, target) = tokio::select! {
            decided = think => decided?,
            () = self.stopping() => return Ok(None),
        };
        match step {
            Step::Run(run) => {
                let started = Instant::now();
                self.roll_out(memory, run, target).await?;
                (self.parts.on_timed)(Work::Run, started.elapsed());
            }
            Step::Check(revision, hosts) => {
                let loaded = self.project(memory, &revision, true).await;
                memory.sights.gate_hold = self.check(loaded, &revision, hosts).await?;
            }
            Step::Rest(until) => {
                self.tidy(memory);
                return Ok(Some(until.unwrap_or(Timestamp::MAX)));
            }
            Step::Record(_) | Step::Preview(_) => {}
        }
        Ok(None)
    }

    /// A round reads the inbox only here, so that frequent sweeps can't keep it from ever acting.
    pub(crate) async fn catch_up(
        self: &Arc<Self>,
        memory: &mut Memory,
        reported: BTreeSet<String>,
    ) -> Result<()> {
        self.parts.ledger.check()?;
        reported.iter().for_each(|host| debug!("{host} reports a change"));
        let inbox = self.inbox.borrow().clone();
        memory.tip = inbox.tip;
        // Time may have passed since the hosts were seen, and an order may remove what blocked some of them.
        if std::mem::replace(&mut memory.orders, inbox.orders) != inbox.orders {
            memory.forget_hosts();
        }
        if std::mem::replace(&mut memory.sweeps, inbox.sweeps) != inbox.sweeps {
            memory.forget_inputs();
        } else if !reported.is_empty() {
            self.recheck(memory, reported).await;
        }
        Ok(())
    }

    /// Records and previews until `ask` gives another step. Returns that, and the target that it is for.
    pub(crate) async fn think(
        self: &Arc<Self>,
        memory: &mut Memory,
        ask: fn(&Planner) -> Decision,
    ) -> Result<(Step, Option<Revision>)> {
        loop {
            self.forget_outdated(memory);
            let (decision, target) = self.decide(|fleet| {
                let decision =
                    ask(&Planner::new(fleet, &self.parts.settings.policy, &memory.sights, Timestamp::now()));
                let events =
                    if let Step::Record(events) = &decision.step { events.clone() } else { Vec::new() };
                (events, (decision, fleet.target().cloned()))
            })?;
            match &decision.step {
                Step::Record(events) => {
                    events.iter().flat_map(departed).for_each(|host| self.forget_host(host))
                }
                Step::Preview(revision) => {
                    self.preview(memory, revision, target.as_ref() == Some(revision)).await
                }
                _ => {
                    self.view.send_modify(|view| {
                        (view.waits, view.swept, view.fault) =
                            (Some(decision.waits), Some(memory.sweeps), None)
                    });
                    return Ok((decision.step, target));
                }
            }
        }
    }

    pub(crate) async fn preview(self: &Arc<Self>, memory: &mut Memory, revision: &Revision, is_target: bool) {
        match self.survey(memory, revision, self.is_cleared(revision), is_target).await {
            Ok(look) if is_target => {
                self.publish(revision, &look);
            }
            Ok(_) => {}
            Err(error) => {
                let error = format!("{revision} no longer loads: {error}");
                warn!("{error}");
                if is_target {
                    self.view.send_modify(|view| view.load_error = Some(error.clone()));
                }
                memory.sights.surveys.insert(revision.clone(), Err(error));
            }
        }
    }

    fn note_outcome(&self, memory: &mut Memory, outcome: Result<Option<Timestamp>>) -> Option<Timestamp> {
        outcome.unwrap_or_else(|fault| {
            let fault = Some(fault.to_string());
            if self.view.borrow().fault != fault {
                fault.iter().for_each(|fault| error!("{fault}"));
            }
            memory.forget_inputs();
            let sweeps = self.inbox.borrow().sweeps;
            self.view.send_modify(|view| (view.fault, view.swept) = (fault, Some(sweeps)));
            Timestamp::now().checked_add(AFTER_FAULT).ok()
        })
    }

    fn forget_host(&self, host: &Host) {
        self.facts.forget(host);
        self.watcher.forget(host);
        self.view.send_modify(|view| drop((view.looks.remove(host), view.verified_at.remove(host))));
        let (pool, host) = (self.parts.pool.clone(), host.clone());
        tokio::spawn(async move { pool.reset(&host).await });
    }

    /// Lets go of revisions that no host needs, and of history that is past its retention.
    fn tidy(&self, memory: &mut Memory) {
        let needed = self.with_fleet(|fleet| fleet.revisions());
        memory.projects.retain(|revision, _| needed.contains(revision));
        memory.sights.surveys.retain(|revision, _| needed.contains(revision));
        memory.rehearsals.retain(|revision, _| needed.contains(revision));
        memory.looks.retain(|revision, _| needed.contains(revision));
        if let Ok(_unused) = self.checkouts.try_write() {
            block_in_place(|| self.parts.source.retain(&needed));
        }
        let now = Timestamp::now();
        let is_due = memory.pruned_at.is_none_or(|last| now.duration_since(last) > PRUNE_EVERY);
        if let Some(cutoff) =
            self.parts.settings.retention.and_then(|kept| now.checked_sub(kept).ok()).filter(|_| is_due)
        {
            memory.pruned_at = Some(now);
            match block_in_place(|| self.parts.ledger.forget_before(cutoff)) {
                Ok(0) => {}
                Ok(count) => info!("removed {count} ledger entries from before {cutoff:.0}"),
                Err(error) => warn!("old ledger entries were not removed: {error}"),
            }
        }
    }
}

fn departed(event: &Event) -> &[Host] {
    if let Event::InventoryChanged { left, .. } = event { left } else { &[] }
}

/// May end early, so the caller looks at the clock again.
pub(crate) async fn sleep_until(time: Timestamp) {
    let wait = Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default();
    tokio::time::sleep(wait.min(LONGEST_SLEEP)).await;
}
