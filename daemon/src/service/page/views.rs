//! What the page shows of a fleet and of a host. daemon/page/types.d.ts has the same shapes.

use anyhow::{Context, Result};
use jiff::Timestamp;
use moorline_controller::TaskPlan;
use moorline_rollout::{
    AcceptedCommit, EnvironmentStatus, Fleet, Host, HostState, HostStatus, Note, Revision, RolloutState,
    RolloutTrace, some_of,
};
use moorline_state::Query;
use serde::Serialize;
use serde_json::{Value, json};

use crate::service::{Environment, Service};

const BATCHES_SHOWN: usize = 8;
const HOST_LINES: usize = 30;
const DETAIL_CHARS: usize = 200;

#[derive(Serialize)]
pub(super) struct Overview {
    error: Option<String>,
    environments: Vec<Value>,
    environment: FleetView,
}

#[derive(Serialize)]
struct FleetView {
    name: String,
    rollout: RolloutState,
    detail: Option<String>,
    error: Option<String>,
    is_paused: bool,
    commit: Option<AcceptedCommit>,
    pinned: Option<Revision>,
    waiting: Option<Value>,
    approvable: Option<Revision>,
    trace: Option<Value>,
    hosts: Vec<HostRow>,
    history: Vec<Note>,
}

#[derive(Serialize)]
struct HostRow {
    name: Host,
    state: HostState,
    revision: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<Timestamp>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    needs_attention: bool,
}

#[derive(Serialize)]
pub(super) struct HostView {
    #[serde(flatten)]
    status: HostStatus,
    tasks: Option<Vec<TaskPlan>>,
    history: Vec<Note>,
}

pub(super) fn overview(service: &Service, name: Option<&str>) -> Result<Overview> {
    let mut status = service.status();
    let tabs = status.environments.iter().map(|(name, it)| json!({"name": name, "health": health(it)}));
    let environments = tabs.collect();
    let name = name.or(status.environments.keys().next().map(String::as_str)).unwrap_or_default().to_owned();
    let environment = service.environment(&name)?;
    let own = status.environments.remove(&name).context("the environment is being replaced")?;
    let view = environment.controller.ledger().with_fleet(|fleet| fleet_view(name, own, fleet));
    Ok(Overview { error: status.error, environments, environment: view })
}

pub(super) fn host(environment: &Environment, host: &str) -> Result<HostView> {
    let controller = &environment.controller;
    let status = controller.status().hosts.remove(host);
    let status = status.with_context(|| format!("the fleet has no host `{host}`"))?;
    let query = Query { host: Some(host.into()), limit: Some(HOST_LINES), ..Query::default() };
    let entries = controller.ledger().history(&query)?;
    let mut history: Vec<_> = entries.iter().rev().map(|entry| Note::of(entry.at, &entry.event)).collect();
    // A handler that ran once has an entry for each task that notified it.
    history.dedup();
    let preview = controller.last_seen(host).filter(|preview| preview.error.is_none());
    // Reading may need no token, and a diff does.
    let without_diffs = |mut task: TaskPlan| {
        task.view.diffs.clear();
        task
    };
    let tasks = preview.map(|preview| preview.tasks.into_iter().map(without_diffs).collect());
    Ok(HostView { status, tasks, history })
}

/// The state whose colour sums an environment up.
fn health(status: &EnvironmentStatus) -> HostState {
    let is_broken = |host: &HostStatus| matches!(host.state, HostState::Failed | HostState::Unreachable);
    match status.rollout {
        _ if status.error.is_some() || status.hosts.values().any(is_broken) => HostState::Failed,
        _ if status.hosts.values().any(|host| host.needs_attention) => HostState::Drifted,
        RolloutState::Waiting | RolloutState::Halted => HostState::Drifted,
        RolloutState::Running => HostState::Applying,
        RolloutState::Idle if status.is_converged() => HostState::Converged,
        RolloutState::Idle | RolloutState::Paused => HostState::Held,
    }
}

fn fleet_view(name: String, status: EnvironmentStatus, fleet: &Fleet) -> FleetView {
    let hosts = status.hosts.into_iter().map(|(name, host)| HostRow {
        name,
        state: host.state,
        revision: host.revision.map(|revision| revision.to_string()),
        detail: host.detail.map(|detail| detail.chars().take(DETAIL_CHARS).collect()),
        since: host.unconverged_since,
        needs_attention: host.needs_attention,
    });
    let waiting = fleet.waiting.as_ref().map(|plan| {
        let hosts = plan.hosts.len() + plan.removals.len();
        json!({"revision": plan.revision, "reason": plan.reason, "hosts": hosts})
    });
    FleetView {
        name,
        rollout: status.rollout,
        detail: status.detail,
        error: status.error,
        is_paused: fleet.paused.is_some(),
        commit: fleet.chronicle.commit.clone(),
        pinned: status.pinned,
        waiting,
        approvable: fleet.refusal.as_ref().filter(|it| it.approvable).map(|it| it.revision.clone()),
        trace: fleet.chronicle.rollout.as_ref().map(trace),
        hosts: hosts.collect(),
        history: fleet.chronicle.notes.iter().cloned().collect(),
    }
}

fn trace(trace: &RolloutTrace) -> Value {
    let earlier = trace.batches.len().saturating_sub(BATCHES_SHOWN);
    let batches = trace.batches[earlier..].iter().map(|batch| {
        json!({
            "number": batch.number,
            "play": batch.play,
            "hosts": some_of(&batch.hosts),
            "size": batch.hosts.len(),
            "failed": some_of(&batch.failed),
            "started_at": batch.started_at,
            "ended_at": batch.ended_at,
        })
    });
    json!({
        "revision": trace.revision,
        "started_at": trace.started_at,
        "ended_at": trace.ended_at,
        "causes": Vec::from_iter(trace.causes.keys()),
        "total": trace.total(),
        "done": trace.done,
        "failed": trace.failed,
        "earlier_batches": earlier,
        "batches": Vec::from_iter(batches),
    })
}
