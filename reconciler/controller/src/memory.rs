//! What the loop has loaded and seen. All of it can be had again, and is dropped when in doubt.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use moorline_engine::Rehearsal;
use moorline_rollout::{Host, Planner, Revision, Sight, Sights};
use moorline_transport::Pool;
use tokio::task::block_in_place;
use tracing::debug;

use crate::load::Loaded;
use crate::look::{Ask, Look};
use crate::{Controller, Work};

#[derive(Default)]
pub(crate) struct Memory {
    pub sights: Sights,
    pub rehearsals: BTreeMap<Revision, Arc<Rehearsal>>,
    pub projects: BTreeMap<Revision, Arc<Loaded>>,
    /// The last preview of each of those, which a sweep may find to hold still. A run ends that.
    pub looks: BTreeMap<Revision, Arc<Look>>,
    /// Whether each survey was of a revision that was cleared.
    clearances: BTreeMap<Revision, bool>,
    /// The last commit that was refused, and whether an operator had approved it.
    pub refused: Option<(Revision, bool)>,
    /// The inbox as this round found it.
    pub tip: Option<Revision>,
    pub sweeps: u64,
    pub orders: u64,
    pub pruned_at: Option<Timestamp>,
}

impl Memory {
    pub fn forget_hosts(&mut self) {
        (self.sights.surveys, self.rehearsals, self.clearances) = Default::default();
    }

    /// Before a sweep, which also reads again what lies outside Git.
    pub fn forget_inputs(&mut self) {
        self.forget_hosts();
        block_in_place(|| self.projects.retain(|_, loaded| loaded.is_current()));
        self.refused = None;
    }

    /// The hosts that a survey so far could not ask, and that therefore watch nothing.
    fn unreached(&self) -> impl Iterator<Item = &Host> {
        let sights = self.sights.surveys.values().flatten().flat_map(|survey| &survey.hosts);
        sights.filter(|(_, sight)| matches!(sight, Sight::Unreachable(_))).map(|(host, _)| host)
    }

    /// Marks hosts that the planner chose for a run that can't be made.
    pub fn block(&mut self, revision: &Revision, reasons: impl IntoIterator<Item = (Host, String)>) {
        if let Some(Ok(survey)) = self.sights.surveys.get_mut(revision) {
            survey.hosts.extend(reasons.into_iter().map(|(host, reason)| (host, Sight::Blocked(reason))));
        }
    }
}

impl Controller {
    pub(crate) fn is_cleared(&self, revision: &Revision) -> bool {
        let (policy, sights) = (&self.parts.settings.policy, Sights::default());
        self.with_fleet(|fleet| Planner::new(fleet, policy, &sights, Timestamp::now()).is_cleared(revision))
    }

    /// The operator chose the repository as it first was, so its first commit may name any server.
    pub(crate) fn is_first(&self, revision: &Revision) -> bool {
        self.with_fleet(|fleet| fleet.accepted.is_none())
            && self.inbox.borrow().tip.as_ref() == Some(revision)
    }

    pub(crate) fn pool_for(&self, revision: &Revision, cleared: bool) -> Arc<Pool> {
        let pool = &self.parts.pool;
        if !cleared && self.is_first(revision) { pool.introducing() } else { pool.clone() }
    }

    /// A preview sees more once the revision's commands may run.
    pub(crate) fn forget_outdated(&self, memory: &mut Memory) {
        let outdated =
            memory.clearances.extract_if(.., |revision, cleared| *cleared != self.is_cleared(revision));
        outdated.for_each(|(revision, _)| drop(memory.sights.surveys.remove(&revision)));
    }

    pub(crate) async fn project(
        self: &Arc<Self>,
        memory: &mut Memory,
        revision: &Revision,
        cleared: bool,
    ) -> Result<Arc<Loaded>, String> {
        if let Some(loaded) = memory.projects.get(revision).filter(|loaded| loaded.cleared == cleared) {
            return Ok(loaded.clone());
        }
        memory.looks.remove(revision);
        let loaded = self.load(revision, cleared).await?;
        memory.projects.insert(revision.clone(), loaded.clone());
        Ok(loaded)
    }

    /// Previews the whole fleet. With `is_target`, hosts then report changes to what was looked at.
    pub(crate) async fn survey(
        self: &Arc<Self>,
        memory: &mut Memory,
        revision: &Revision,
        cleared: bool,
        is_target: bool,
    ) -> Result<Arc<Look>, String> {
        memory.clearances.insert(revision.clone(), cleared);
        let loaded = self.project(memory, revision, cleared).await?;
        let inventory = &loaded.project.inventory;
        let hosts = inventory.hosts().cloned().chain(inventory.resolve("localhost"));
        let pool = if is_target {
            self.pool_for(revision, cleared).watching(&self.watcher, hosts)
        } else {
            self.parts.pool.watching(&self.watcher, memory.unreached())
        };
        let started = Instant::now();
        let look = match memory.looks.remove(revision) {
            Some(look) if !self.facts.have_lapsed() && still_holds(&look, &loaded, &pool).await => {
                self.facts.confirm(look.gathered.iter());
                debug!("every host answers as it did in the last preview of {revision}");
                look
            }
            outdated => {
                drop(outdated);
                Arc::new(self.look(&loaded, &pool, Ask { keeps_desired: true, ..Ask::default() }).await?)
            }
        };
        memory.looks.insert(revision.clone(), look.clone());
        (self.parts.on_timed)(Work::Preview, started.elapsed());
        memory.sights.surveys.insert(revision.clone(), Ok(look.survey(&self.parts.settings.side_plays)));
        memory.rehearsals.insert(revision.clone(), look.rehearsal.clone());
        Ok(look)
    }

    /// Previews only the hosts that reported a change. If that is not enough, the next round previews all.
    pub(crate) async fn recheck(self: &Arc<Self>, memory: &mut Memory, reported: BTreeSet<String>) {
        if self.recheck_at_target(memory, reported).await.is_none() {
            memory.forget_hosts();
        }
    }

    async fn recheck_at_target(
        self: &Arc<Self>,
        memory: &mut Memory,
        reported: BTreeSet<String>,
    ) -> Option<()> {
        let target = self.with_fleet(|fleet| fleet.target().cloned())?;
        memory.sights.surveys.retain(|revision, _| *revision == target);
        let survey = memory.sights.surveys.get_mut(&target)?.as_mut().ok()?;
        // A host outside the fleet is one that tasks are delegated to, on behalf of who knows which.
        let hosts: BTreeSet<Host> = reported
            .iter()
            .map(|host| Some(survey.hosts.get_key_value(host.as_str())?.0.clone()))
            .collect::<Option<_>>()?;
        let pool = self.parts.pool.watching(&self.watcher, &hosts);
        let ask = Ask { only: Some((hosts, memory.rehearsals.get(&target)?.clone())), ..Ask::default() };
        let look = self.look(memory.projects.get(&target)?, &pool, ask).await.ok()?;
        for (host, look) in &look.hosts {
            let (now, before) = (look.sight(), survey.hosts.insert(host.clone(), look.sight())?);
            // The rehearsal knows who is down, so it no longer holds if that has changed.
            (std::mem::discriminant(&now) == std::mem::discriminant(&before)).then_some(())?;
        }
        self.publish(&target, &look);
        Some(())
    }

    pub(crate) fn publish(&self, revision: &Revision, look: &Look) {
        let now = Timestamp::now();
        self.view.send_modify(|view| {
            view.load_error = None;
            for (host, look) in &look.hosts {
                view.verified_at.extend(look.unreachable.is_none().then(|| (host.clone(), now)));
                view.looks.insert(host.clone(), (revision.clone(), look.clone()));
            }
        });
    }
}

/// The files come last, as a probe may write one.
async fn still_holds(look: &Look, loaded: &Loaded, pool: &Arc<Pool>) -> bool {
    let Some(desired) = &look.desired else { return false };
    desired.holds(pool).await && !loaded.project.files.consulted.has_changed()
}
