//! One run's hold on the hosts that it changes.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant, SystemTime};

use moorline_protocol::{Claim, Rival};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::process::printable;
use crate::{Error, backoff, local};

/// Two runs that try at the same moment may both be refused. That is not worth a message.
const QUIET: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const MAX_PURPOSE: usize = 100;

pub struct LockOptions {
    /// What the run is, for those who have to wait for it.
    pub purpose: String,
    /// How long to wait for a host, before the call to it fails.
    pub patience: Duration,
    /// Called once for each wait.
    pub on_wait: Box<dyn Fn(&Held) + Send + Sync>,
}

/// A host that another run is changing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Held {
    pub host: String,
    pub holder: String,
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is locked by {}", self.host, self.holder)
    }
}

pub(crate) struct RunLock {
    options: LockOptions,
    run: String,
    holder: String,
    /// Never sent on: the locks last until it is dropped.
    term: Mutex<watch::Sender<()>>,
    /// Holders by host.
    waiting: Mutex<BTreeMap<String, String>>,
}

/// A claim, and how long an agent is to keep it up.
pub(crate) struct Tenure {
    run: String,
    holder: String,
    term: watch::Receiver<()>,
}

impl Tenure {
    pub fn claim(&self, lease: Duration) -> Claim {
        Claim { run: self.run.clone(), holder: self.holder.clone(), lease }
    }

    pub fn has_ended(&self) -> bool {
        self.term.has_changed().is_err()
    }

    pub async fn end(&mut self) {
        let _ = self.term.changed().await;
    }
}

impl RunLock {
    pub fn new(options: LockOptions) -> Self {
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        let run = format!("{started:016x}{:016x}", RandomState::new().hash_one(()));
        let purpose: String = options.purpose.chars().take(MAX_PURPOSE).collect();
        let (user, machine) = (local::user_name(), local::machine_name());
        let holder = format!("{purpose} ({user}@{machine}, process {})", std::process::id());
        Self { options, run, holder, term: Mutex::default(), waiting: Mutex::default() }
    }

    pub fn tenure(&self) -> Tenure {
        Tenure { run: self.run.clone(), holder: self.holder.clone(), term: self.term.lock().subscribe() }
    }

    pub fn waiting_for(&self) -> Vec<Held> {
        let held = |(host, holder): (&String, &String)| Held { host: host.clone(), holder: holder.clone() };
        self.waiting.lock().iter().map(held).collect()
    }

    pub fn wait_for<'a>(&'a self, host: &'a str) -> Wait<'a> {
        Wait { lock: self, host, since: Instant::now(), pause: Duration::from_millis(10), is_listed: false }
    }
}

/// The attempts of one call to get one host.
pub(crate) struct Wait<'a> {
    lock: &'a RunLock,
    host: &'a str,
    since: Instant,
    pause: Duration,
    is_listed: bool,
}

impl Wait<'_> {
    /// Returns when it is time to try again.
    pub async fn after(&mut self, rival: &Rival) -> Result<(), Error> {
        let LockOptions { patience, on_wait, .. } = &self.lock.options;
        let held = Held { host: self.host.to_owned(), holder: printable(rival.holder.as_bytes()) };
        if self.since.elapsed() >= *patience {
            return Err(Error::Failed(format!("{held}; gave up after {patience:?}")));
        }
        // The older run may be waiting for a host of ours, so it gets them all. Else neither would go on.
        if rival.run < self.lock.run {
            *self.lock.term.lock() = watch::Sender::default();
        }
        if self.since.elapsed() > QUIET {
            self.is_listed = true;
            let listed = self.lock.waiting.lock().insert(held.host.clone(), held.holder.clone());
            if listed.is_none() {
                on_wait(&held);
            }
        }
        backoff::sleep(&mut self.pause, LONGEST_PAUSE).await;
        Ok(())
    }
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        if self.is_listed {
            self.lock.waiting.lock().remove(self.host);
        }
    }
}
