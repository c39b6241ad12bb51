//! What a revision did to the fleet, from its entries in the ledger.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use moorline_rollout::{Cause, Event, Host, Revision, some_of};
use moorline_state::Entry;
use serde::Serialize;

use super::entry_line;
use crate::output::paint;

#[derive(Serialize)]
pub struct Story {
    revision: Revision,
    /// Its acceptance or refusal, approvals, rollbacks to it, the hosts that it left alone, and its completion.
    milestones: Vec<Entry>,
    inventory: BTreeSet<String>,
    requirements: BTreeSet<String>,
    first_failure: Option<Entry>,
    last_completed_batch: Option<Entry>,
    runs: BTreeMap<Host, Vec<HostRun>>,
    /// Those that matched it with no run, though their tasks were new or changed.
    in_sync: BTreeSet<Host>,
}

#[derive(Serialize)]
struct HostRun {
    at: Timestamp,
    cause: Cause,
    changed: Vec<String>,
}

impl Story {
    pub fn of(revision: Revision, entries: Vec<Entry>) -> Self {
        let (milestones, inventory, requirements, runs, in_sync) = Default::default();
        let mut story = Self {
            revision,
            milestones,
            inventory,
            requirements,
            first_failure: None,
            last_completed_batch: None,
            runs,
            in_sync,
        };
        let mut open_batch = None;
        for entry in entries {
            match entry.event.clone() {
                Event::RevisionAccepted { requirements, .. } => {
                    story.requirements.extend(requirements);
                    story.milestones.push(entry);
                }
                Event::RevisionRefused(_)
                | Event::RefusalOverruled { .. }
                | Event::Approved { .. }
                | Event::RolledBack { .. }
                | Event::HostsUntouched { .. }
                | Event::RevisionCompleted { .. } => story.milestones.push(entry),
                Event::RolloutStarted { inventory, .. } => story.inventory.extend(inventory),
                Event::BatchStarted { .. } => open_batch = Some(entry),
                Event::BatchFinished { .. } => {
                    story.last_completed_batch = open_batch.take().or(story.last_completed_batch)
                }
                Event::HostFailed { .. } => {
                    open_batch = None;
                    story.first_failure.get_or_insert(entry);
                }
                Event::HostApplied { host, cause, changed, .. } => {
                    story.runs.entry(host).or_default().push(HostRun { at: entry.at, cause, changed })
                }
                Event::HostInSync { host, .. } if !story.runs.contains_key(&host) => {
                    _ = story.in_sync.insert(host)
                }
                _ => {}
            }
        }
        story
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("Revision {}", self.revision.as_str())];
        lines.extend(self.milestones.iter().map(|entry| entry_line(entry, None)));
        let mut section = |title: &str, body: Vec<String>| {
            if !body.is_empty() {
                lines.push(format!("\n{title}:"));
                lines.extend(body.iter().map(|line| paint(None, format!("  {line}"))));
            }
        };
        let entry = |entry: &Option<Entry>| entry.iter().map(|entry| entry_line(entry, None)).collect();
        section("Inventory", self.inventory.iter().cloned().collect());
        section("Requirements", self.requirements.iter().cloned().collect());
        section("First failure", entry(&self.first_failure));
        section("Last completed batch", entry(&self.last_completed_batch));
        let runs = self.runs.iter().flat_map(|(host, runs)| runs.iter().map(move |run| (host, run)));
        let run_line = |(host, run): (&Host, &HostRun)| {
            let changed = if run.changed.is_empty() { "nothing".to_owned() } else { some_of(&run.changed) };
            format!("{host}  {:.0}  {}; changed: {changed}", run.at, run.cause)
        };
        section("Runs", runs.map(run_line).collect());
        section(
            "In sync with no run",
            (!self.in_sync.is_empty()).then(|| some_of(&self.in_sync)).into_iter().collect(),
        );
        lines
    }
}
