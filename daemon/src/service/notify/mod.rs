//! Tells receivers and the forge what has changed.
//!
//! Nothing is queued. Each has a task of its own, which compares the present state with what it last got
//! through. So no rollout waits for one, and one that was down hears how things stand, not how they went.

mod commits;
mod delivery;
mod message;
mod news;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::future::{join, join_all};
use sha2::{Digest, Sha256};
use tracing::warn;

use super::Environment;
use crate::config::notify::{Forge, Receiver, Topic};
use news::{Conditions, Faults, Told};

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
    pause: Duration,
    last_fault: Option<String>,
}

impl Pace {
    fn new(whom: String, term: Term) -> Self {
        Self { whom, term, pause: LOOK_EVERY, last_fault: None }
    }

    /// Returns whether to go on.
    async fn wait(&mut self, outcome: Result<()>) -> bool {
        let fault = outcome.err().map(|fault| format!("{fault:#}"));
        if let Some(fault) = fault.as_ref().filter(|_| fault != self.last_fault) {
            warn!("{} was not told: {fault}", self.whom);
        }
        self.pause = if fault.is_some() { LONGEST_BACK_OFF.min(self.pause * 2) } else { LOOK_EVERY };
        self.last_fault = fault;
        if self.term == Term::ForEver {
            tokio::time::sleep(self.pause).await;
        }
        self.term == Term::ForEver
    }
}

impl Environment {
    pub(super) async fn inform(&self, term: Term) {
        let audience = &self.config.audience;
        let receivers = audience.receivers.iter().enumerate();
        let receivers = receivers.map(|(index, receiver)| self.inform_receiver(index, receiver, term));
        join(join_all(receivers), join_all(audience.forge.iter().map(|it| self.inform_forge(it, term))))
            .await;
    }

    async fn inform_receiver(&self, index: usize, receiver: &Receiver, term: Term) {
        let memo = memo_name("notified", &(&receiver.destination, receiver.format));
        let mut pace = Pace::new(format!("notify[{index}]"), term);
        let mut told: Told = self.read_memo(&memo).unwrap_or_else(|| self.conditions().old_news());
        let mut due: BTreeMap<Topic, Instant> = BTreeMap::new();
        let after = if term == Term::Once { Duration::ZERO } else { receiver.after };
        self.write_memo(&memo, &told);
        loop {
            let before = told.clone();
            let outcome = self.tell(receiver, &mut told, &mut due, after).await;
            if told != before {
                self.write_memo(&memo, &told);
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
        told: &mut Told,
        due: &mut BTreeMap<Topic, Instant>,
        after: Duration,
    ) -> Result<()> {
        // Until the first look, a fault that is not known yet would seem to have cleared.
        if !self.controller.is_ready() && self.controller.fault().is_none() {
            return Ok(());
        }
        let mut news = self.conditions().news(told);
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

    fn conditions(&self) -> Conditions {
        let faults = Faults {
            environment: self.controller.fault(),
            config: self.config_error.lock().clone(),
            git: self.meters.fetch_error.lock().clone(),
        };
        let status = self.controller.status();
        self.controller.ledger().with_fleet(|fleet| Conditions::of(fleet, status, faults))
    }

    async fn inform_forge(&self, forge: &Forge, term: Term) {
        let (memo, ledger) =
            (memo_name("statuses", &(&forge.endpoint, &forge.name)), self.controller.ledger());
        let mut pace = Pace::new("the forge".to_owned(), term);
        let mut posted = self.read_memo(&memo).unwrap_or_else(|| ledger.with_fleet(commits::old_news));
        loop {
            let mut outcome = Ok(());
            let policy = &self.config.settings.policy;
            for (revision, status) in ledger.with_fleet(|fleet| commits::news(fleet, policy, &mut posted)) {
                let link = self.config.audience.link.as_deref();
                outcome = self.deliver(commits::letter(forge, &revision, &status, link)).await;
                if outcome.is_err() {
                    break;
                }
                posted.insert(revision, status);
                self.write_memo(&memo, &posted);
            }
            if !pace.wait(outcome).await {
                return;
            }
        }
    }
}

/// By where its messages go, so that it does not depend on a receiver's place in the list.
fn memo_name(kind: &str, identity: &impl serde::Serialize) -> String {
    let digest = Sha256::digest(serde_json::to_vec(identity).unwrap_or_default());
    format!("{kind}-{}", hex::encode(&digest[..8]))
}
