//! A controller as its callers see it: they leave word in its inbox, and read what it publishes.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::Timestamp;
use moorline_protocol::ModuleInfo;
use moorline_rollout::{EnvironmentStatus, Event, Fleet, Host, Order, Revision, Wait, Waits};
use moorline_state::{Entry, FactCache, Key, Ledger};
use moorline_transport::{Pool, Watcher};
use tokio::sync::{RwLock, watch};
use tokio::task::block_in_place;
use tracing::{debug, info, warn};

use crate::facts::Facts;
use crate::look::HostLook;
use crate::{Settings, Source};

pub struct Parts {
    pub settings: Settings,
    pub source: Arc<dyn Source>,
    pub ledger: Arc<Ledger>,
    pub key: Arc<Key>,
    pub pool: Arc<Pool>,
    pub modules: Vec<ModuleInfo>,
    /// The process's environment variables.
    pub environment: BTreeMap<String, String>,
    /// The environment's own folder. Files that a run writes beside the playbook really go to `kept` there.
    pub dir: PathBuf,
    /// The daemon's keys and tokens, which only a revision that is cleared may read.
    pub credentials: Arc<parking_lot::RwLock<Vec<PathBuf>>>,
    /// Is told how long each piece of work took.
    pub on_timed: Box<dyn Fn(Work, Duration) + Send + Sync>,
}

#[derive(Clone, Copy, Debug)]
pub enum Work {
    /// Of the whole fleet.
    Preview,
    /// A real run, with all its batches.
    Run,
}

pub struct Controller {
    pub(crate) parts: Parts,
    pub(crate) facts: Facts,
    pub(crate) watcher: Watcher,
    pub(crate) inbox: watch::Sender<Inbox>,
    pub(crate) view: watch::Sender<View>,
    /// Is sent whenever the loop has recorded something.
    recorded: watch::Sender<()>,
    /// Read by a plan, whose checkouts must stay while it runs.
    pub(crate) checkouts: RwLock<()>,
}

/// Requests merge here, so that however many come, one round answers them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inbox {
    /// The commit that the source last offered.
    pub tip: Option<Revision>,
    pub sweeps: u64,
    pub orders: u64,
    pub stop: bool,
}

#[derive(Default)]
pub(crate) struct View {
    /// `None` unless the loop runs.
    pub waits: Option<Waits>,
    /// How many of the inbox's sweeps are done. `None` until the first round has looked at the hosts.
    pub swept: Option<u64>,
    pub fetch: Option<Result<(), String>>,
    /// Why the ledger takes no events.
    pub fault: Option<String>,
    /// Why the target, which once loaded, can't be previewed.
    pub load_error: Option<String>,
    /// Each host's last preview at the target.
    pub looks: BTreeMap<Host, (Revision, Arc<HostLook>)>,
    pub verified_at: BTreeMap<Host, Timestamp>,
    /// The pool of the run in progress.
    pub run: Weak<Pool>,
}

#[derive(Debug, thiserror::Error)]
enum Refused {
    #[error(transparent)]
    Ledger(#[from] moorline_state::Error),
    #[error("{0}")]
    Order(String),
}

impl Controller {
    pub fn new(parts: Parts, facts: FactCache) -> Arc<Self> {
        Arc::new(Self {
            facts: Facts::new(facts, parts.settings.fact_lifetime),
            parts,
            watcher: Watcher::new(),
            inbox: watch::Sender::default(),
            view: watch::Sender::default(),
            recorded: watch::Sender::default(),
            checkouts: RwLock::default(),
        })
    }

    pub fn ledger(&self) -> &Arc<Ledger> {
        &self.parts.ledger
    }

    /// Reports a fetch: the commit that the environment should take, if there is one, or why it failed.
    pub fn offer(&self, fetched: Result<Option<Revision>, String>) {
        let outcome = Some(fetched.clone().map(drop));
        if let Err(error) = &fetched
            && self.view.borrow().fetch != outcome
        {
            warn!("{error}");
        }
        self.view.send_if_modified(|view| std::mem::replace(&mut view.fetch, outcome) != view.fetch);
        if let Ok(Some(tip)) = fetched
            && self.inbox.send_if_modified(|inbox| inbox.tip.replace(tip.clone()).as_ref() != Some(&tip))
        {
            debug!("fetched {tip}");
        }
    }

    /// Has every host checked. The future, which may be dropped, ends when all have answered.
    pub fn sweep(&self) -> impl Future<Output = Result<(), String>> {
        let mut ticket = 0;
        self.inbox.send_modify(|inbox| (inbox.sweeps, ticket) = (inbox.sweeps + 1, inbox.sweeps + 1));
        async move {
            let mut view = self.view.subscribe();
            let swept = async {
                view.wait_for(|view| view.swept >= Some(ticket)).await.map(|view| view.fault.clone())
            };
            tokio::select! {
                Ok(fault) = swept => fault.map_or(Ok(()), Err),
                () = self.stopping() => Err("the environment is stopping".to_owned()),
            }
        }
    }

    /// Ends the loop, once the batch in progress is done.
    pub fn stop(&self) {
        self.inbox.send_modify(|inbox| inbox.stop = true);
    }

    /// Ends once [`Controller::stop`] has been called.
    pub async fn stopping(&self) {
        let _ = self.inbox.subscribe().wait_for(|inbox| inbox.stop).await;
    }

    /// Closes connections, and saves what is only cached.
    pub async fn close(&self) {
        self.parts.pool.close().await;
        block_in_place(|| self.facts.flush());
    }

    /// Whether it has looked at its hosts since it started.
    pub fn is_ready(&self) -> bool {
        let view = self.view.borrow();
        view.swept.is_some() && view.fault.is_none()
    }

    /// Records an operator's order, and says what was recorded.
    pub fn obey(&self, order: Order, by: &str) -> Result<String, String> {
        let obey = |fleet: &Fleet| Ok(vec![fleet.obey(order, by, Timestamp::now()).map_err(Refused::Order)?]);
        let entries =
            block_in_place(|| self.parts.ledger.decide(obey)).map_err(|error: Refused| error.to_string())?;
        entries.iter().for_each(log);
        self.forget_waits();
        self.inbox.send_modify(|inbox| inbox.orders += 1);
        Ok(entries.iter().map(|entry| entry.event.to_string()).collect())
    }

    /// Why it can do nothing, whatever Git and the hosts say.
    pub fn fault(&self) -> Option<String> {
        let view = self.view.borrow();
        let damage = self.parts.ledger.check().err().map(|error| error.to_string());
        damage.or(view.fault.clone()).or(view.load_error.clone())
    }

    /// Takes the times at which hosts last answered an earlier process.
    pub fn recall_verified(&self, times: BTreeMap<Host, Timestamp>) {
        self.view.send_modify(|view| view.verified_at = times);
    }

    /// Each call of the result says if more than time may have changed the fleet or its state since the last.
    pub fn changes(&self) -> impl FnMut() -> bool + Send + use<> {
        let (mut view, mut recorded) = (self.view.subscribe(), self.recorded.subscribe());
        move || view.borrow_and_update().has_changed() | recorded.borrow_and_update().has_changed()
    }

    pub fn status(&self) -> EnvironmentStatus {
        let view = self.view.borrow();
        let policy = &self.parts.settings.policy;
        let mut status = self
            .with_fleet(|fleet| EnvironmentStatus::of(fleet, policy, view.waits.as_ref(), Timestamp::now()));
        let damage = self.parts.ledger.check().err().map(|error| error.to_string());
        let fetch = view.fetch.clone().and_then(Result::err);
        let errors: Vec<_> = [damage.or(view.fault.clone()), fetch, view.load_error.clone(), status.error]
            .into_iter()
            .flatten()
            .collect();
        status.error = (!errors.is_empty()).then(|| errors.join("\n"));
        status.fetched = view.fetch.as_ref().map(Result::is_ok);
        for (host, status) in &mut status.hosts {
            status.verified_at = view.verified_at.get(host).copied();
            status.facts_gathered_at = self.facts.gathered_at(host);
        }
        for held in view.run.upgrade().iter().flat_map(|pool| pool.waiting_for()) {
            status.detail = Some(format!("waiting for {}, which is locked by {}", held.host, held.holder));
        }
        status
    }

    pub(crate) fn with_fleet<T>(&self, read: impl FnOnce(&Fleet) -> T) -> T {
        self.parts.ledger.with_fleet(read)
    }

    /// Records the events that `decide` returns, with no order coming in between.
    pub(crate) fn decide<T>(
        &self,
        decide: impl FnOnce(&Fleet) -> (Vec<Event>, T),
    ) -> moorline_state::Result<T> {
        let mut outcome = None;
        let entries = block_in_place(|| {
            self.parts.ledger.decide(|fleet| {
                let (events, value) = decide(fleet);
                outcome = Some(value);
                moorline_state::Result::Ok(events)
            })
        })?;
        entries.iter().for_each(log);
        self.recorded.send_if_modified(|()| !entries.is_empty());
        Ok(outcome.expect("the ledger calls back before it succeeds"))
    }

    pub(crate) fn record(&self, events: Vec<Event>) -> moorline_state::Result<()> {
        self.decide(|_| (events, ()))
    }

    /// After an order or a commit, the planner's last word no longer holds.
    pub(crate) fn forget_waits(&self) {
        self.view.send_modify(|view| {
            view.waits.iter_mut().for_each(|waits| waits.retain(|_, wait| matches!(wait, Wait::Blocked(_))));
        });
    }
}

fn log(Entry { seq, event, .. }: &Entry) {
    match event {
        Event::RevisionRefused(_) | Event::HostFailed { .. } | Event::HostUnreachable { .. } => {
            warn!(seq, "{event}")
        }
        _ if event.is_bookkeeping() => debug!(seq, "{event}"),
        _ => info!(seq, "{event}"),
    }
}
