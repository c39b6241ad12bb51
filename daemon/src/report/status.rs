//! `status`, and `show` for a host.

use anstyle::AnsiColor;
use moorline_rollout::{EnvironmentStatus, HostState, HostStatus, some_of};

use super::{entry_line, indent_rest, plan};
use crate::output::paint;
use crate::service::{HostReport, Status};

pub fn all(status: &Status) -> Vec<String> {
    let mut lines: Vec<_> = status.error.iter().map(|error| error_line(error, 0)).collect();
    if !status.running {
        lines.push(paint(
            Some(AnsiColor::Yellow),
            "The daemon is not running. This is what its ledger last said.",
        ));
    }
    for (name, status) in &status.environments {
        lines.extend((!lines.is_empty()).then(String::new));
        lines.extend(summary(name, status));
        let width = status.hosts.keys().map(|host| host.chars().count()).max().unwrap_or(0);
        lines.extend(status.hosts.iter().map(|(name, host)| format!("  {}", host_line(name, host, width))));
    }
    lines
}

pub fn summary(name: &str, status: &EnvironmentStatus) -> Vec<String> {
    let revision = status.revision.as_ref().map_or("no revision".to_owned(), ToString::to_string);
    let pinned = status.pinned.as_ref().map(|pinned| format!(" (pinned to {pinned})")).unwrap_or_default();
    let detail = status.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
    let counts = HostState::ALL
        .iter()
        .map(|state| (status.hosts.values().filter(|host| host.state == *state).count(), state));
    let counts: Vec<_> =
        counts.filter(|(count, _)| *count > 0).map(|(count, state)| format!("{count} {state}")).collect();
    let counts = if counts.is_empty() { "no hosts".to_owned() } else { counts.join(", ") };
    let head =
        paint(None, format!("{name}  {revision}{pinned}  {counts}  rollout {}{detail}", status.rollout));
    let approval = status.plan.zip(status.pinned.as_ref().or(status.revision.as_ref()));
    let approval = approval.map(|(plan, revision)| {
        paint(None, format!("  to let it go ahead: moorline approve {name} {revision} --plan {plan}"))
    });
    std::iter::once(head)
        .chain(approval)
        .chain(status.error.iter().map(|error| error_line(error, 2)))
        .collect()
}

pub fn host(name: &str, report: &HostReport) -> Vec<String> {
    let HostStatus { verified_tasks, assumed_tasks, unverified_tasks, verified_at, .. } = &report.status;
    let when = verified_at.map(|time| format!(", at {time:.0}")).unwrap_or_default();
    let mut lines = vec![
        host_line(name, &report.status, 0),
        format!(
            "Tasks: {verified_tasks} verified, {assumed_tasks} assumed, {unverified_tasks} unverified{when}"
        ),
    ];
    lines.extend(report.status.facts_gathered_at.map(|time| {
        let age = jiff::SignedDuration::from_secs(jiff::Timestamp::now().as_second() - time.as_second());
        format!("Facts: gathered {age:#} ago")
    }));
    lines.extend(
        report
            .preview
            .iter()
            .flat_map(|preview| &preview.tasks)
            .map(|task| paint(None, format!("  {}", plan::task_line(task)))),
    );
    lines.push("\nLately:".to_owned());
    lines.extend(report.history.iter().map(|entry| entry_line(entry, None)));
    lines
}

fn host_line(name: &str, host: &HostStatus, width: usize) -> String {
    let colour = match host.state {
        HostState::Converged => AnsiColor::Green,
        HostState::Failed | HostState::Unreachable | HostState::Flapping => AnsiColor::Red,
        HostState::Pending | HostState::Drifted | HostState::Applying | HostState::Held => AnsiColor::Yellow,
    };
    let mut notes: Vec<_> = host.detail.iter().cloned().collect();
    notes.extend((!host.owed_handlers.is_empty()).then(|| format!("owes {}", some_of(&host.owed_handlers))));
    notes.extend(
        (!host.restless_tasks.is_empty()).then(|| format!("restless: {}", some_of(&host.restless_tasks))),
    );
    notes.extend((host.unverified_tasks > 0).then(|| format!("{} unverified", host.unverified_tasks)));
    let revision = host.revision.as_ref().map_or("-".to_owned(), ToString::to_string);
    let rest =
        paint(None, format!("{revision:8}  {}", indent_rest(&notes.join("; "), width + 27)).trim_end());
    format!(
        "{}  {}  {rest}",
        paint(None, format!("{name:width$}")),
        paint(Some(colour), format!("{:11}", host.state))
    )
}

fn error_line(error: &str, indent: usize) -> String {
    paint(Some(AnsiColor::Red), format!("{:indent$}error: {}", "", indent_rest(error, indent + 2)))
}
