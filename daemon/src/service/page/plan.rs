//! A plan as the page shows it: hosts that need the same are one group, however many they are.

use std::collections::BTreeMap;

use anyhow::Result;
use moorline_controller::{HostPlan, Plan, TaskPlan};
use moorline_rollout::{Cause, Host, Verdict};
use serde::Serialize;
use serde_json::{Value, json};

use crate::service::{Request, Service};

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Work {
    cause: Option<Cause>,
    error: Option<String>,
    tasks: Vec<TaskPlan>,
    handlers: Vec<String>,
}

#[derive(Serialize)]
struct Group {
    hosts: Vec<Host>,
    #[serde(flatten)]
    work: Work,
}

/// Of the revision that waits for approval, or else of the branch.
pub(super) async fn draw_up(service: &Service, environment: String, only: Option<String>) -> Result<Value> {
    let ledger = service.environment(&environment)?.controller.ledger().clone();
    let (waiting, pinned) = ledger.with_fleet(|fleet| (fleet.waiting.clone(), fleet.pinned.clone()));
    let revision = waiting.as_ref().map(|plan| &plan.revision).or(pinned.as_ref());
    let revision = revision.map(|revision| revision.as_str().to_owned());
    let request = Request::Plan { environment, revision, offline: false, by: None };
    let mut plan: Plan = serde_json::from_value(service.answer(request).await?)?;
    plan.hosts.retain(|host, _| only.as_ref().is_none_or(|only| **only == **host));
    // It is the plan that waited before the preview began, so one that took its place since is not approved.
    let approval = waiting.map(|waiting| json!({"revision": waiting.revision, "plan": waiting.number}));
    let plays = plan
        .plays
        .iter()
        .map(|play| json!({"name": play.name, "batches": Vec::from_iter(play.batches.iter().map(Vec::len))}));
    Ok(json!({
        "revision": plan.revision,
        "hosts": plan.hosts.len(),
        "leaving": plan.leaving,
        "plays": Vec::from_iter(plays),
        "obstacles": plan.obstacles,
        "approval": approval,
        "groups": groups(plan.hosts),
    }))
}

/// The largest first.
fn groups(hosts: BTreeMap<Host, HostPlan>) -> Vec<Group> {
    let mut groups: BTreeMap<Work, Vec<Host>> = BTreeMap::new();
    for (host, HostPlan { cause, error, mut tasks, handlers, .. }) in hosts {
        if cause.is_some() || error.is_some() {
            tasks.retain(|task| task.verdict != Verdict::InSync);
            groups.entry(Work { cause, error, tasks, handlers }).or_default().push(host);
        }
    }
    let mut groups: Vec<_> = groups.into_iter().map(|(work, hosts)| Group { hosts, work }).collect();
    groups.sort_by(|a, b| b.hosts.len().cmp(&a.hosts.len()).then_with(|| a.hosts.cmp(&b.hosts)));
    groups
}
