//! A notification is a debt, from before its task runs until its handlers have.

use std::collections::BTreeSet;

use moorline_project::Diagnostic;
use moorline_template::Text;

use super::{Stage, handlers::Handlers};
use crate::{Debt, Settlement, Status, roster::Member, task::Performed};

/// One host's notifications in one play.
#[derive(Default)]
pub(super) struct Account {
    /// Not yet matched to handlers: that waits for the flush, as a role may bring more before it.
    notified: Vec<Debt>,
    /// The indexes of the handlers that are to run.
    pub pending: BTreeSet<usize>,
    /// Each with the handlers that have yet to succeed.
    waiting: Vec<(Debt, BTreeSet<usize>)>,
}

impl Account {
    pub fn resolve(&mut self, handlers: &Handlers) {
        for debt in self.notified.drain(..) {
            let answering = handlers.answering(&debt.notification);
            self.pending.extend(&answering);
            self.waiting.push((debt, answering));
        }
    }
}

/// Takes the debts that no handler of any play answered to.
pub(crate) fn unpayable(member: &mut Member) -> Vec<Debt> {
    if member.ending(true) == crate::Ending::Finished {
        std::mem::take(&mut member.old_debts)
    } else {
        Vec::new()
    }
}

impl Stage {
    /// Enters a task's notifications. The error is a name that nothing answers to.
    pub(super) fn book(&self, result: &Performed) -> Result<(), Text> {
        let has_succeeded = matches!(result.status, Status::Ok | Status::Skipped);
        let mut old = Vec::new();
        if has_succeeded {
            old.extend(
                self.run
                    .roster
                    .lock()
                    .member(&result.host)
                    .old_debts
                    .extract_if(.., |debt| debt.task == result.id),
            );
        }
        let (answered, unanswered): (Vec<_>, Vec<_>) =
            old.into_iter().partition(|debt| self.is_answered(debt));
        self.run.roster.lock().member(&result.host).old_debts.extend(unanswered);
        let mut notified = answered;
        for debt in &result.debts {
            let was_owed = notified.contains(debt)
                || self.run.roster.lock().member(&result.host).old_debts.contains(debt);
            let notifies = result.status == Status::Ok && result.changed;
            if notifies && !self.is_answered(debt) {
                self.run.settle(debt.clone(), Settlement::Dropped);
                if self.run.project.config.error_on_missing_handler && !result.hindsight.is_blind {
                    return Err(debt.shown());
                }
                self.run.warn(Diagnostic::new(format!(
                    "no handler is named `{}`, or listens to it",
                    debt.shown()
                )));
            } else if notifies && !was_owed {
                notified.push(debt.clone());
            } else if !was_owed && (has_succeeded || result.forgiven.is_some()) {
                self.run.settle(debt.clone(), Settlement::Cancelled);
            }
        }
        if !notified.is_empty() {
            self.with_seat(&result.host, |seat| seat.account.notified.extend(notified));
        }
        Ok(())
    }

    fn is_answered(&self, debt: &Debt) -> bool {
        !self.state.lock().handlers.answering(&debt.notification).is_empty()
    }

    /// A handler has succeeded on `host`, or its condition has excused it.
    pub(super) fn answered(&self, host: &Text, handler: usize) {
        let paid: Vec<_> = self.with_seat(host, |seat| {
            let is_paid = |(_, left): &mut (Debt, BTreeSet<usize>)| left.remove(&handler) && left.is_empty();
            seat.account.waiting.extract_if(.., is_paid).collect()
        });
        paid.into_iter().for_each(|(debt, _)| self.run.settle(debt, Settlement::Paid));
    }

    /// At the play's end, notifies the old debts whose tasks it did not come to and no later play can.
    /// Returns whether there were any.
    pub(super) fn claim_old_debts(&self, hosts: &[Text]) -> bool {
        let later = &self.run.project.plays[self.script.index + 1..];
        let mut has_claimed = false;
        for host in self.active(hosts) {
            let old = std::mem::take(&mut self.run.roster.lock().member(&host).old_debts);
            let is_due =
                |debt: &Debt| later.iter().all(|(id, _)| *id != debt.task.play) && self.is_answered(debt);
            let (due, left): (Vec<_>, Vec<_>) = old.into_iter().partition(is_due);
            self.run.roster.lock().member(&host).old_debts = left;
            has_claimed |= !due.is_empty();
            self.with_seat(&host, |seat| seat.account.notified.extend(due));
        }
        has_claimed
    }
}
