//! One real run of a revision on some hosts, gated and journaled batch by batch.

mod progress;
mod warden;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use moorline_engine::{self as engine, Ending, Layout, Part, PlayId, Rehearsal};
use moorline_rollout::{Event, Host, Planner, Revision, Run};
use moorline_state::Result;
use moorline_transport::{LockOptions, Pool};
use tracing::info;

use crate::Controller;
use crate::memory::Memory;
use warden::Warden;

/// How long a host that another run is changing is waited for.
const LOCK_PATIENCE: Duration = Duration::from_secs(3600);

impl Controller {
    /// Does nothing if the target is no longer the one that the run was planned for.
    pub(crate) async fn roll_out(
        self: &Arc<Self>,
        memory: &mut Memory,
        run: Run,
        target: Option<Revision>,
    ) -> Result<()> {
        let revision = run.revision.clone();
        let (Some(loaded), Some(rehearsal)) =
            (memory.projects.get(&revision).cloned(), memory.rehearsals.get(&revision).cloned())
        else {
            memory.forget_hosts();
            return Ok(());
        };
        let hosts: BTreeSet<Host> = run.hosts.keys().cloned().collect();
        let layout = self.layout(&rehearsal, &hosts, &run.first, &run.side_plays);
        if let Some(reason) = self.obstacle(&layout) {
            memory.block(&revision, self.hindered(&rehearsal, &hosts, &reason));
            return Ok(());
        }
        let inventory =
            loaded.project.inventory.sources().iter().map(|source| loaded.explain(source)).collect();
        let started =
            Event::RolloutStarted { revision: revision.clone(), hosts: run.hosts.clone(), inventory };
        if !self.decide(|fleet| {
            if fleet.target() == target.as_ref() { (vec![started], true) } else { (Vec::new(), false) }
        })? {
            return Ok(());
        }
        let part = Some(Part { layout, rehearsal: rehearsal.clone() });
        let options = engine::Options {
            part,
            debts: self.with_fleet(|fleet| progress::debts(&self.parts.key, fleet)),
            ..self.options()
        };
        let pool = self.locking_pool(&revision);
        let warden =
            Arc::new(Warden::new(self.clone(), loaded.clone(), rehearsal, run, std::mem::take(memory)));
        let outcome =
            engine::run(&loaded.project.with_lookups(loaded.real_lookups()), &pool, options, warden.clone())
                .await;
        drop(pool);
        *memory = std::mem::take(&mut *warden.memory.lock().await);
        memory.looks.clear();
        warden.take_fault()?;
        match &outcome {
            Ok(report) => warden.close(&report.hosts(Ending::Finished), &BTreeSet::new(), None).await?,
            Err(error) => warden.fail_run(&loaded.explain(error))?,
        }
        let aborted = outcome.is_ok_and(|report| report.aborted);
        let (policy, now) = (&self.parts.settings.policy, Timestamp::now());
        let is_barren = self.decide(|fleet| {
            let is_barren = fleet
                .rollout
                .as_ref()
                .is_some_and(|rollout| rollout.remaining.len() == rollout.total && rollout.failed.is_empty());
            (
                Planner::new(fleet, policy, &memory.sights, now).rollout_ended(aborted).into_iter().collect(),
                is_barren,
            )
        })?;
        memory.sights.gate_hold = warden.gate_hold();
        if is_barren && !warden.has_stopped() {
            self.preview(memory, &revision, target.as_ref() == Some(&revision)).await;
            // Running it again at once would do no better.
            memory.block(
                &revision,
                hosts.into_iter().map(|host| (host, "the run ended before it was done".to_owned())),
            );
        } else {
            // Hosts read each other's facts and results, so a run may have changed what any of them needs.
            memory.forget_hosts();
        }
        Ok(())
    }

    /// The status names the hosts that it waits for.
    fn locking_pool(&self, revision: &Revision) -> Arc<Pool> {
        let pool = self.parts.pool.locking(LockOptions {
            purpose: format!("environment {}, revision {revision}", self.parts.settings.name),
            patience: LOCK_PATIENCE,
            on_wait: Box::new(|held| info!("waiting for {}, which is locked by {}", held.host, held.holder)),
        });
        self.view.send_modify(|view| view.run = Arc::downgrade(&pool));
        pool
    }

    pub(crate) fn layout(
        &self,
        rehearsal: &Rehearsal,
        hosts: &BTreeSet<Host>,
        first: &[Host],
        side_plays: &[String],
    ) -> Layout {
        let is_named = |play: &&PlayId| side_plays.iter().any(|name| **name == *play.name);
        let also: Vec<_> = rehearsal.plays().map(|(play, _)| play).filter(is_named).cloned().collect();
        rehearsal.layout(hosts, first, &self.parts.settings.serial, &also)
    }

    /// Why the run can't have a host that it needs.
    pub(crate) fn obstacle(&self, layout: &Layout) -> Option<String> {
        if let Some((host, variable)) = layout.missing.first_key_value() {
            return Some(format!("the run needs `{variable}` from {host}, which is down"));
        }
        let mut joiners = layout.plays.iter().flat_map(|play| &play.joiners);
        self.with_fleet(|fleet| {
            joiners.find_map(|(host, reason)| {
                let hold = fleet.hosts.get(host)?.hold_at(Timestamp::now())?;
                Some(format!("the run needs {host} ({reason}), which is {hold}"))
            })
        })
    }

    /// The hosts that meet an obstacle even alone; or all of them, if it takes them together.
    fn hindered(
        &self,
        rehearsal: &Rehearsal,
        hosts: &BTreeSet<Host>,
        reason: &str,
    ) -> BTreeMap<Host, String> {
        let alone =
            |host: &Host| self.obstacle(&self.layout(rehearsal, &BTreeSet::from([host.clone()]), &[], &[]));
        let hindered: BTreeMap<_, _> =
            hosts.iter().filter_map(|host| Some((host.clone(), alone(host)?))).collect();
        if hindered.is_empty() {
            hosts.iter().map(|host| (host.clone(), reason.to_owned())).collect()
        } else {
            hindered
        }
    }
}
