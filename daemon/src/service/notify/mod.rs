//! Tells receivers and the forge what has changed.
//!
//! Nothing is queued. Each has a task of its own, which compares the present state with what it last got
//! through. So no rollout waits for one, and one that was down hears how things stand, not how they went.

mod board;
mod commits;
mod delivery;
mod message;
mod news;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::future::{join, join_all};
use sha2::{Digest, Sha256};
use tokio::time::{Interval, MissedTickBehavior};
use tracing::warn;

use super::Environment;
use crate::config::notify::{Forge, Receiver, Topic};
use board::Board;
use commits::Posted;
use news::{Conditions, Told};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Term {
    /// One attempt, with no wait for more to come.
    Once,
    ForEver,
}

/// When to look again.
struct Pace {
    whom: String,
    term: Term,
    /// All receivers look at the same moments, so that one look at a changing fleet serves them all.
    beat: Interval,
    back_off: Duration,
    last_fault: Option<String>,
}

impl Pace {
    fn new(whom: String, term: Term) -> Self {
        let mut beat = tokio::time::interval_at(tokio::time::Instant::now() + LOOK_EVERY, LOOK_EVERY);
        beat.set_missed_tick_behavior(MissedTickBehavior::Skip);
        Self { whom, term, beat, back_off: LOOK_EVERY, last_fault: None }
    }

    /// Returns whether to go on.
    async fn wait(&mut self, outcome: Result<()>) -> bool {
        let fault = outcome.err().map(|fault| format!("{fault:#}"));
        if let Some(fault) = fault.as_ref().filter(|_| fault != self.last_fault) {
            warn!("{} was not told: {fault}", self.whom);
        }
        self.back_off = if fault.is_some() { LONGEST_BACK_OFF.min(self.back_off * 2) } else { LOOK_EVERY };
        self.last_fault = fault;
        match (self.term, &self.last_fault) {
            (Term::Once, _) => return false,
            (Term::ForEver, Some(_)) => tokio::time::sleep(self.back_off).await,
            (Term::ForEver, None) => _ = self.beat.tick().await,
        }
        true
    }
}

impl Environment {
    /// Comes before the loop starts, so that a new receiver hears of all that the loop does and of no more.
    pub(super) fn note_old_news(&self) {
        let audience = &self.config.audience;
        for memo in audience.receivers.iter().map(receiver_memo) {
            if self.read_memo::<Told>(&memo).is_none() {
                self.write_memo(&memo, &self.conditions(self.faults()).old_news());
            }
        }
        if let Some(memo) = audience.forge.as_ref().map(forge_memo)
            && self.read_memo::<Posted>(&memo).is_none()
        {
            self.write_memo(&memo, &self.controller.ledger().with_fleet(commits::old_news));
        }
    }

    pub(super) async fn inform(&self, term: Term) {
        let (audience, board) = (&self.config.audience, Board::new(self));
        let receivers = audience.receivers.iter().enumerate();
        let receivers =
            receivers.map(|(index, receiver)| self.inform_receiver(index, receiver, &board, term));
        join(join_all(receivers), join_all(audience.forge.iter().map(|it| self.inform_forge(it, term))))
            .await;
    }

    async fn inform_receiver(&self, index: usize, receiver: &Receiver, board: &Board<'_>, term: Term) {
        let (memo, mut pace) = (receiver_memo(receiver), Pace::new(format!("notify[{index}]"), term));
        let mut told: Told = self.read_memo(&memo).unwrap_or_default();
        let (mut due, mut seen) = (BTreeMap::new(), None);
        let after = if term == Term::Once { Duration::ZERO } else { receiver.after };
        loop {
            let mut outcome = Ok(());
            if let Some(now) = board.conditions()
                && (seen.replace(now.clone()).is_none_or(|seen| !Arc::ptr_eq(&seen, &now)) || !due.is_empty())
            {
                let before = told.clone();
                outcome = self.tell(receiver, &now, &mut told, &mut due, after).await;
                if told != before {
                    self.write_memo(&memo, &told);
                }
            }
            if !pace.wait(outcome).await {
                return;
            }
        }
    }

    /// `due` has the time at which each piece of news that is not yet told may go out.
    async fn tell(
        &self,
        receiver: &Receiver,
        conditions: &Conditions,
        told: &mut Told,
        due: &mut BTreeMap<Topic, Instant>,
        after: Duration,
    ) -> Result<()> {
        let mut news = conditions.news(told);
        news.retain(|news| receiver.only.is_empty() || receiver.only.contains(&news.topic));
        due.retain(|topic, _| news.iter().any(|news| news.topic == *topic));
        for news in news {
            if *due.entry(news.topic).or_insert_with(|| Instant::now() + after) <= Instant::now() {
                let (name, link) = (&self.config.settings.name, self.config.audience.link.as_deref());
                self.deliver(message::letter(receiver, &news, name, link)).await?;
                due.remove(&news.topic);
                told.insert(news.topic, news.marks);
            }
        }
        Ok(())
    }

    async fn inform_forge(&self, forge: &Forge, term: Term) {
        let (memo, mut pace) = (forge_memo(forge), Pace::new("the forge".to_owned(), term));
        let mut posted: Posted = self.read_memo(&memo).unwrap_or_default();
        let (mut has_changed, mut is_behind) = (self.controller.changes(), true);
        loop {
            let outcome = if has_changed() || is_behind {
                self.post_statuses(forge, &mut posted).await
            } else {
                Ok(())
            };
            is_behind = outcome.is_err();
            if !pace.wait(outcome).await {
                return;
            }
        }
    }

    /// A commit that the forge takes no status for does not hold up the others.
    async fn post_statuses(&self, forge: &Forge, posted: &mut Posted) -> Result<()> {
        let (policy, link) = (&self.config.settings.policy, self.config.audience.link.as_deref());
        let mut outcome = Ok(());
        for (revision, status) in self.controller.ledger().with_fleet(|it| commits::news(it, policy, posted))
        {
            match self.deliver(commits::letter(forge, &revision, &status, link)).await {
                Ok(()) => {
                    posted.insert(revision, status);
                    self.write_memo(&forge_memo(forge), posted);
                }
                fault => outcome = fault,
            }
        }
        outcome
    }
}

fn receiver_memo(receiver: &Receiver) -> String {
    memo_name("notified", &(&receiver.destination, receiver.format))
}

fn forge_memo(forge: &Forge) -> String {
    memo_name("statuses", &(&forge.endpoint, &forge.name))
}

/// By where its messages go, so that it does not depend on a receiver's place in the list.
fn memo_name(kind: &str, identity: &impl serde::Serialize) -> String {
    let digest = Sha256::digest(serde_json::to_vec(identity).unwrap_or_default());
    format!("{kind}-{}", hex::encode(&digest[..8]))
}
