//! Each metric: its name, its help, and where its value comes from.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use jiff::Timestamp;
use moorline_rollout::{Cause, Chronicle, EnvironmentStatus, HostState, HostStatus, RolloutState};
use prometheus_client::metrics::histogram::Histogram;

use crate::service::Environment;

/// One environment, at the time of a scrape.
pub(super) struct Reading {
    environment: Arc<Environment>,
    pub status: EnvironmentStatus,
    chronicle: Chronicle,
    is_refused: bool,
    is_halted: bool,
    awaits_approval: bool,
}

impl Reading {
    pub fn of(environment: Arc<Environment>) -> Self {
        let (status, ledger) = (environment.controller.status(), environment.controller.ledger().clone());
        ledger.with_fleet(|fleet| Self {
            environment,
            status,
            chronicle: fleet.chronicle.clone(),
            is_refused: fleet.refusal.is_some(),
            is_halted: fleet.halted_by().next().is_some(),
            awaits_approval: fleet.waiting.is_some(),
        })
    }

    pub fn name(&self) -> &str {
        &self.environment.config.settings.name
    }
}

/// Values, each with the label that it has beside `environment`.
type Samples = Vec<(Option<(&'static str, String)>, f64)>;
type Metric<Read> = (&'static str, &'static str, Read);
type OfEnvironment = Metric<fn(&Reading) -> Samples>;
type OfWork = Metric<fn(&Reading) -> &Histogram>;
type OfHost = Metric<fn(&HostStatus) -> Option<i64>>;

pub(super) const ENVIRONMENT_GAUGES: &[OfEnvironment] = &[
    ("hosts", "Hosts in each state", |it| {
        let count = |state: &HostState| it.status.hosts.values().filter(|host| host.state == *state).count();
        by("state", HostState::ALL.iter().map(|state| (state, count(state) as f64)))
    }),
    ("rollout", "1 for the state that the rollout is in", |it| {
        by("state", RolloutState::ALL.iter().map(|state| (state, (it.status.rollout == *state).into())))
    }),
    ("rollout_batch", "The batch in progress, or 0", |it| one(it.status.batch.unwrap_or(0))),
    ("rollout_hosts", "Hosts of the rollout in progress, or else of the last one", |it| {
        let (done, failed, total) = it
            .chronicle
            .rollout
            .as_ref()
            .map_or((0, 0, 0), |trace| (trace.done, trace.failed, trace.total()));
        let phases = [("done", done), ("failed", failed), ("remaining", total.saturating_sub(done + failed))];
        by("phase", phases.map(|(phase, count)| (phase, count as f64)))
    }),
    ("rollout_progress_timestamp_seconds", "When a batch last began or ended, or when its soak ends", |it| {
        time(it.chronicle.rollout.as_ref().map(|trace| trace.moved_at))
    }),
    ("rollout_halted", "1 while a failed host holds others back, also during its retries", |it| {
        one(it.is_halted)
    }),
    ("approval_waiting", "1 if a plan waits for approval", |it| one(it.awaits_approval)),
    ("revision_info", "The newest commit accepted", |it| {
        by("revision", it.status.revision.iter().map(|revision| (revision.as_str(), 1.0)))
    }),
    ("rollback_info", "The commit that a rollback keeps the hosts at", |it| {
        by("revision", it.status.pinned.iter().map(|revision| (revision.as_str(), 1.0)))
    }),
    ("revision_accepted_timestamp_seconds", "When the newest commit was accepted", |it| {
        time(it.chronicle.commit.as_ref().map(|commit| commit.accepted_at))
    }),
    (
        "commit_to_converged_seconds",
        "From acceptance to convergence, for the last commit that got there",
        |it| it.chronicle.time_to_converge.map_or(Vec::new(), |took| one(took.as_secs_f64())),
    ),
    ("commit_refused", "1 if the branch's newest commit is refused", |it| one(it.is_refused)),
    ("fault", "1 if the ledger can't be used, or the revision no longer loads", |it| {
        one(it.environment.controller.fault().is_some())
    }),
    ("fetch_ok", "Whether the last fetch worked", |it| it.status.fetched.map_or(Vec::new(), one)),
    ("fetch_success_timestamp_seconds", "When a fetch last worked", |it| {
        time(*it.environment.meters.fetched_at.lock())
    }),
    ("sweep_interval_seconds", "The longest time that the schedule leaves between sweeps", |it| {
        one(it.environment.sweep_interval.as_secs_f64())
    }),
];

pub(super) const ENVIRONMENT_COUNTERS: &[OfEnvironment] = &[
    ("host_runs", "Real runs that succeeded on a host", |it| by_cause(&it.status.runs, |_| true)),
    ("host_failures", "Runs and health checks that failed on a host", |it| one(it.status.failed_runs as f64)),
    ("changes", "Tasks that changed a host", |it| by_cause(&it.chronicle.changes, |_| true)),
    ("drifts", "Times that a host was found to differ from a revision that it had completed", |it| {
        by_cause(&it.chronicle.drifts, Cause::is_drift)
    }),
    ("fetch_failures", "Fetches that failed", |it| one(it.environment.meters.failed_fetches.get() as f64)),
    ("notifications", "Attempts to deliver a notification or a commit status", |it| {
        let meters = &it.environment.meters;
        let results = [("delivered", &meters.deliveries), ("failed", &meters.failed_deliveries)];
        by("result", results.map(|(result, count)| (result, count.get() as f64)))
    }),
];

pub(super) const HISTOGRAMS: &[OfWork] = &[
    ("preview_duration_seconds", "Previews of the whole fleet", |it| &it.environment.meters.previews),
    ("run_duration_seconds", "Real runs, from the first batch to the last", |it| &it.environment.meters.runs),
    ("fetch_duration_seconds", "Fetches from Git", |it| &it.environment.meters.fetches),
];

pub(super) const HOST_GAUGES: &[OfHost] = &[
    ("host_converged", "1 if the host is converged", |host| {
        Some((host.state == HostState::Converged).into())
    }),
    ("host_needs_attention", "1 if it is not, and no hold or routine rollout accounts for that", |host| {
        Some(host.needs_attention.into())
    }),
    ("host_unverified_tasks", "Tasks that a preview can't compare", |host| {
        Some(host.unverified_tasks as i64)
    }),
    ("host_restless_tasks", "Tasks that differ after every run", |host| {
        Some(host.restless_tasks.len() as i64)
    }),
    ("host_owed_handlers", "Handlers that were notified and have not run", |host| {
        Some(host.owed_handlers.len() as i64)
    }),
    ("host_verified_timestamp_seconds", "When the host last answered a preview", |host| {
        Some(host.verified_at?.as_second())
    }),
    ("host_unconverged_timestamp_seconds", "Since when the host is not converged", |host| {
        Some(host.unconverged_since?.as_second())
    }),
];

fn one(value: impl Into<f64>) -> Samples {
    vec![(None, value.into())]
}

fn time(time: Option<Timestamp>) -> Samples {
    time.map_or(Vec::new(), |time| one(time.as_second() as f64))
}

fn by(label: &'static str, values: impl IntoIterator<Item = (impl Display, f64)>) -> Samples {
    values.into_iter().map(|(name, value)| (Some((label, name.to_string())), value)).collect()
}

/// With a 0 for a cause that has not come up, so that `increase` sees the first time that it does.
fn by_cause(counts: &BTreeMap<Cause, u64>, is_possible: fn(Cause) -> bool) -> Samples {
    let causes = Cause::ALL.into_iter().filter(|cause| is_possible(*cause));
    by("cause", causes.map(|cause| (cause, counts.get(&cause).copied().unwrap_or(0) as f64)))
}
