//! What a run has done so far, from the engine's events.

use std::collections::{BTreeMap, BTreeSet};

use moorline_engine::{self as engine, Settlement, Status, TaskReport};
use moorline_rollout::{Debt, Event, Fleet, Host, RunReport, Settled, Sights};
use moorline_state::Key;

use crate::facts::Gathered;
use crate::look::{failure_message, task_digest, to_json};

#[derive(Default)]
pub(super) struct Progress {
    pub batch: u32,
    pub reports: BTreeMap<Host, RunReport>,
    /// The task and message of each host's first failure that nothing forgave.
    pub failures: BTreeMap<Host, (String, String)>,
    pub changed_in_batch: BTreeSet<Host>,
    pub gathered: Gathered,
    /// Holds only what the health checks said.
    pub sights: Sights,
    pub has_stopped: bool,
    pub fault: Option<moorline_state::Error>,
    /// Not in the ledger yet. If a crash loses them, a handler runs once more, which is the safe side.
    settled: BTreeMap<(Debt, Settled), Vec<Host>>,
}

impl Progress {
    pub fn note(&mut self, key: &Key, report: &TaskReport) {
        let (host, title) = (&report.host, &report.task.title);
        let run = self.reports.entry(host.clone()).or_default();
        if report.outcome.status != Status::Skipped {
            run.ran.insert(task_digest(key, &report.id));
        }
        if report.outcome.changed {
            run.changed.push(title.clone());
            self.changed_in_batch.insert(host.clone());
        }
        if matches!(report.outcome.status, Status::Failed | Status::Unreachable) && report.forgiven.is_none()
        {
            self.failures.entry(host.clone()).or_insert_with(|| (title.clone(), failure_message(report)));
        }
    }

    pub fn settle(&mut self, key: &Key, debt: &engine::Debt, how: Settlement) {
        let how = match how {
            Settlement::Cancelled => Settled::Cancelled,
            Settlement::Paid => Settled::Paid,
            Settlement::Dropped => Settled::Dropped,
        };
        self.settled.entry((stored(key, debt), how)).or_default().push(debt.host.clone());
    }

    pub fn take_settlements(&mut self) -> Vec<Event> {
        let settled = std::mem::take(&mut self.settled).into_iter();
        settled.map(|((debt, how), hosts)| Event::HandlersSettled { hosts, debt, how }).collect()
    }
}

pub(super) fn owed(key: &Key, debts: &[engine::Debt]) -> impl Iterator<Item = Event> {
    let mut by_debt: BTreeMap<Debt, Vec<Host>> = BTreeMap::new();
    debts.iter().for_each(|debt| by_debt.entry(stored(key, debt)).or_default().push(debt.host.clone()));
    by_debt.into_iter().map(|(debt, hosts)| Event::HandlersOwed { hosts, debt })
}

fn stored(key: &Key, debt: &engine::Debt) -> Debt {
    let sealed = debt.is_secret.then(|| key.seal(debt.notification.as_bytes()));
    Debt { task: to_json(&debt.task), handler: debt.shown().to_string(), sealed }
}

/// All that the hosts owe, as the engine takes it.
pub(super) fn debts(key: &Key, fleet: &Fleet) -> Vec<engine::Debt> {
    let owed =
        fleet.hosts.iter().flat_map(|(host, record)| record.debts.iter().map(move |debt| (host, debt)));
    let debts = owed.filter_map(|(host, debt)| {
        let name = match &debt.sealed {
            Some(sealed) => String::from_utf8(key.unseal(sealed)?).ok()?,
            None => debt.handler.clone(),
        };
        let (task, is_secret) = (serde_json::from_str(&debt.task).ok()?, debt.sealed.is_some());
        Some(engine::Debt { host: host.clone(), task, notification: name.into(), is_secret })
    });
    debts.collect()
}
