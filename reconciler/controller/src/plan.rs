//! What a revision would do, as one value that text, JSON and Markdown all render.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::BoxFuture;
use moorline_protocol::Diff;
use moorline_rollout::{Cause, Event, Extent, Host, HostRecord, OnCommit, Revision, Tally, Verdict};
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use crate::look::{Ask, HostLook, Look};
use crate::{Controller, TaskView};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub environment: String,
    pub revision: Revision,
    pub offline: bool,
    pub hosts: BTreeMap<Host, HostPlan>,
    /// Hosts that the revision no longer names.
    pub leaving: Vec<Host>,
    /// The plays that would run.
    pub plays: Vec<PlayPlan>,
    /// What would hold the rollout up.
    pub obstacles: Vec<String>,
    /// How far an approval may go that rests on it. An offline plan has no say in that.
    #[serde(skip)]
    extent: Option<Extent>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HostPlan {
    /// Why it would be run.
    pub cause: Option<Cause>,
    /// Why it could not be previewed.
    pub error: Option<String>,
    /// All but those that are simply in sync.
    pub tasks: Vec<TaskPlan>,
    pub handlers: Vec<String>,
    pub tally: Tally,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TaskPlan {
    pub name: String,
    pub verdict: Verdict,
    /// Set if it starts a run.
    pub cause: Option<Cause>,
    /// It rests on a remembered result.
    pub assumed: bool,
    #[serde(flatten)]
    pub view: TaskView,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlayPlan {
    pub name: String,
    pub batches: Vec<Vec<Host>>,
    /// Hosts that run only this play, each with the reason.
    pub joiners: BTreeMap<Host, String>,
    pub one_batch_because: Option<String>,
}

impl Controller {
    /// Changes nothing, on the hosts or in the ledger. `is_next` says that the daemon would take this commit.
    pub fn plan<'a>(
        self: &'a Arc<Self>,
        revision: &'a Revision,
        is_next: bool,
        offline: bool,
        write_diff: fn(&Diff) -> String,
    ) -> BoxFuture<'a, Result<Plan, String>> {
        Box::pin(self.draw_up(revision, is_next, offline, write_diff))
    }

    async fn draw_up(
        self: &Arc<Self>,
        revision: &Revision,
        is_next: bool,
        offline: bool,
        write_diff: fn(&Diff) -> String,
    ) -> Result<Plan, String> {
        self.parts.ledger.check().map_err(|error| error.to_string())?;
        let _checkouts = self.checkouts.read().await;
        let (accepted, waiting, mut records) =
            self.with_fleet(|fleet| (fleet.accepted.clone(), fleet.waiting.clone(), fleet.hosts.clone()));
        if is_next && self.inbox.borrow().tip.is_none() {
            self.offer(Ok(Some(revision.clone())));
        }
        let would_apply = is_next
            && self.parts.settings.policy.on_commit == OnCommit::Apply
            && block_in_place(|| self.parts.source.inspect(revision, accepted.as_ref()))
                .is_ok_and(|commit| commit.descends);
        let cleared = would_apply || self.is_cleared(revision);
        let ask = Ask { offline, diffs: Some(write_diff), ..Ask::default() };
        let pool = self.pool_for(revision, cleared);
        let look = self.look(&self.load(revision, cleared).await?, &pool, ask).await?;
        if offline {
            self.rebase_offline(&mut records, cleared).await?;
        }
        let unknown = HostRecord::default();
        let plan_of = |(host, look): (&Host, &Arc<HostLook>)| {
            (host.clone(), HostPlan::of(records.get(host).unwrap_or(&unknown), revision, look))
        };
        let hosts: BTreeMap<Host, HostPlan> = look.hosts.iter().map(plan_of).collect();
        let (plays, obstacles) = self.lay_out(&look, &hosts);
        let leaving: Vec<_> = records.keys().filter(|host| !hosts.contains_key(*host)).cloned().collect();
        let to_run = look.hosts.iter().filter(|(host, _)| hosts[*host].cause.is_some());
        let causes = to_run
            .clone()
            .flat_map(|(host, look)| records.get(host).unwrap_or(&unknown).causes(revision, &look.findings));
        let mut extent = Extent {
            revision: revision.clone(),
            hosts: to_run.map(|(host, _)| host.clone()).collect(),
            tasks: causes.map(|(finding, _)| finding.task).collect(),
            removals: leaving.iter().cloned().collect(),
        };
        // What waited before this preview began is no growth, though the two may differ in what they see.
        waiting.iter().filter(|it| it.revision == *revision).for_each(|it| extent.widen(it.extent()));
        let is_due = is_next && self.parts.settings.policy.on_commit == OnCommit::Approve;
        let counts = !offline && (is_due || waiting.is_some_and(|plan| plan.revision == *revision));
        let extent = Some(extent).filter(|extent| counts && !extent.is_empty());
        let environment = self.parts.settings.name.clone();
        Ok(Plan {
            environment,
            revision: revision.clone(),
            offline,
            hosts,
            leaving,
            plays,
            obstacles,
            extent,
        })
    }

    /// Ties that operator's next approval of the revision to `plan`.
    pub fn note_shown(&self, plan: &Plan, to: &str) -> Result<(), String> {
        let noted = self.decide(|fleet| {
            let news = plan.extent.clone().filter(|extent| fleet.shown.get(to) != Some(extent));
            (Vec::from_iter(news.map(|extent| Event::PlanShown { extent, to: to.to_owned() })), ())
        });
        noted.map_err(|error| error.to_string())
    }

    /// What the loop last saw of a host.
    pub fn last_seen(&self, host: &str) -> Option<HostPlan> {
        let (revision, look) = self.view.borrow().looks.get(host)?.clone();
        self.with_fleet(|fleet| Some(HostPlan::of(fleet.hosts.get(host)?, &revision, &look)))
    }

    /// An offline preview knows less than a live one, so it is compared with an offline preview of
    /// what each host has.
    async fn rebase_offline(
        self: &Arc<Self>,
        records: &mut BTreeMap<Host, HostRecord>,
        cleared: bool,
    ) -> Result<(), String> {
        for base in records.values().filter_map(|record| record.completed.clone()).collect::<BTreeSet<_>>() {
            let loaded = self.load(&base, cleared && self.is_cleared(&base)).await?;
            let look = self.look(&loaded, &self.parts.pool, Ask { offline: true, ..Ask::default() }).await?;
            for (host, record) in
                records.iter_mut().filter(|(_, record)| record.completed.as_ref() == Some(&base))
            {
                let findings = look.hosts.get(host).into_iter().flat_map(|look| &look.findings);
                record.desired = findings.map(|finding| (finding.task, finding.fingerprint)).collect();
            }
        }
        Ok(())
    }

    fn lay_out(&self, look: &Look, hosts: &BTreeMap<Host, HostPlan>) -> (Vec<PlayPlan>, Vec<String>) {
        let targets: BTreeSet<Host> =
            hosts.iter().filter(|(_, plan)| plan.cause.is_some()).map(|(host, _)| host.clone()).collect();
        if targets.is_empty() {
            return Default::default();
        }
        let first: Vec<Host> =
            targets.iter().filter(|host| hosts[*host].cause == Some(Cause::Retry)).cloned().collect();
        let survey = look.survey(&self.parts.settings.side_plays);
        let side_plays: Vec<_> = survey.side_plays_beside(&targets).collect();
        let names: Vec<_> = side_plays.iter().map(|play| play.name.clone()).collect();
        let layout = self.layout(&look.rehearsal, &targets, &first, &names);
        let undecided = side_plays
            .iter()
            .filter(|play| !play.always)
            .map(|play| moorline_rollout::Wait::SidePlay(play.name.clone()).to_string());
        let obstacles = self.obstacle(&layout).into_iter().chain(undecided).collect();
        let plays = layout.plays.into_iter().filter(|play| !play.batches.is_empty()).map(|play| PlayPlan {
            name: play.play.name.to_string(),
            batches: play.batches,
            joiners: play.joiners,
            one_batch_because: play.one_batch_because,
        });
        (plays.collect(), obstacles)
    }
}

impl HostPlan {
    fn of(record: &HostRecord, revision: &Revision, look: &HostLook) -> Self {
        if let Some(error) = look.unreachable.as_ref().or(look.blocked.as_ref()) {
            return Self { error: Some(error.clone()), ..Self::default() };
        }
        let causes: BTreeMap<_, _> = record
            .causes(revision, &look.findings)
            .into_iter()
            .map(|(found, cause)| (found.task, cause))
            .collect();
        let tasks = look.findings.iter().map(|finding| TaskPlan {
            name: finding.name.to_string(),
            verdict: record.judge(revision, finding).verdict,
            cause: causes.get(&finding.task).copied(),
            assumed: finding.assumed,
            view: look.views.get(&finding.task).cloned().unwrap_or_default(),
        });
        let cause = record.owed_run().or(causes.values().min().copied());
        let mut handlers = if cause.is_some() { look.handlers.clone() } else { Vec::new() };
        for debt in &record.debts {
            handlers.extend(
                (!handlers.iter().any(|name| name.ends_with(&debt.handler))).then(|| debt.handler.clone()),
            );
        }
        Self {
            cause,
            error: None,
            tasks: tasks
                .filter(|task| task.verdict != Verdict::InSync || task.assumed || task.view.probed)
                .collect(),
            handlers,
            tally: Tally::of(&look.findings),
        }
    }
}
