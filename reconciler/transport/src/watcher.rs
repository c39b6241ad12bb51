//! Which hosts have said that something changed since their last preview.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use moorline_protocol::Round;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

/// An editor saves in several steps, and one mistake often reaches many hosts together.
const SETTLE: Duration = Duration::from_millis(30);
/// A host that keeps changing is named `BURST` times at once, and then once in each `SPACING`.
const BURST: u32 = 30;
const SPACING: Duration = Duration::from_secs(10);

static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);

/// Collects what the agents report for [`Pool::watching`](crate::Pool::watching). A report only says
/// that a host is worth a look, and a host that can't set a watch reports nothing.
#[derive(Clone)]
pub struct Watcher(Arc<Reports>);

struct Reports {
    id: u64,
    hosts: Mutex<HashMap<String, Watched>>,
    news: Notify,
}

struct Watched {
    round: u64,
    changed_at: Option<Instant>,
    /// When it will have its whole burst again.
    rested_at: Instant,
}

impl Watched {
    fn is_allowed_at(&self) -> Option<Instant> {
        Some(self.changed_at?.max(self.rested_at.checked_sub(SPACING * (BURST - 1)).or(self.changed_at)?))
    }
}

impl Default for Watcher {
    fn default() -> Self {
        Self::new()
    }
}

impl Watcher {
    pub fn new() -> Self {
        let id = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
        Self(Arc::new(Reports { id, hosts: Mutex::default(), news: Notify::new() }))
    }

    /// Waits for hosts on which something has changed, or whose connection was lost. Cancel-safe.
    pub async fn changed(&self) -> BTreeSet<String> {
        loop {
            let news = self.0.news.notified();
            let first = self.0.hosts.lock().values().filter_map(Watched::is_allowed_at).min();
            match first.map(|first| first + SETTLE) {
                Some(due) if due <= Instant::now() => return self.take_allowed(),
                Some(due) => drop(timeout_at(due, news).await),
                None => news.await,
            }
        }
    }

    /// Drops what is known of a host that is no longer managed.
    pub fn forget(&self, host: &str) {
        self.0.hosts.lock().remove(host);
    }

    fn take_allowed(&self) -> BTreeSet<String> {
        let (now, mut names) = (Instant::now(), BTreeSet::new());
        for (name, host) in self.0.hosts.lock().iter_mut() {
            if host.is_allowed_at().is_some_and(|allowed| allowed <= now) {
                (host.changed_at, host.rested_at) = (None, host.rested_at.max(now) + SPACING);
                names.insert(name.clone());
            }
        }
        names
    }

    /// From now on, only the watch that this returns speaks for the host.
    pub(crate) fn restart(&self, host: &str) -> Watch {
        let number = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
        let mut hosts = self.0.hosts.lock();
        let rested_at = hosts.get(host).map_or_else(Instant::now, |host| host.rested_at);
        hosts.insert(host.to_owned(), Watched { round: number, changed_at: None, rested_at });
        let round = Round { watcher: self.0.id, number };
        Watch { round, host: host.to_owned(), reports: Arc::downgrade(&self.0) }
    }
}

/// One round of watching one host.
#[derive(Clone)]
pub(crate) struct Watch {
    pub round: Round,
    host: String,
    reports: Weak<Reports>,
}

impl Watch {
    pub fn report(&self) {
        let Some(reports) = self.reports.upgrade() else { return };
        if let Some(host) = reports.hosts.lock().get_mut(&self.host)
            && host.round == self.round.number
        {
            host.changed_at.get_or_insert_with(Instant::now);
            reports.news.notify_waiters();
        }
    }
}

/// The watches that one agent keeps. Losing them counts as a change, since one may now be missed.
#[derive(Default)]
pub(crate) struct Watches {
    by_watcher: HashMap<u64, Watch>,
    /// A round gets one notice at most, so a host can't keep the controller busy with them.
    notices_left: u64,
}

impl Watches {
    pub fn is_empty(&self) -> bool {
        self.by_watcher.is_empty()
    }

    pub fn add(&mut self, watch: &Watch) {
        let replaced = self.by_watcher.insert(watch.round.watcher, watch.clone());
        self.notices_left += u64::from(replaced.is_none_or(|old| old.round != watch.round));
    }

    /// `None` if it is one too many.
    pub fn notice(&mut self, round: Round) -> Option<()> {
        self.notices_left = self.notices_left.checked_sub(1)?;
        self.by_watcher.values().filter(|watch| watch.round == round).for_each(Watch::report);
        Some(())
    }

    /// For an agent that is ended on purpose. If a preview does that, a report would start the next.
    pub fn dismiss(&mut self) {
        self.by_watcher.clear();
    }
}

impl Drop for Watches {
    fn drop(&mut self) {
        self.by_watcher.values().for_each(Watch::report);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn only_the_latest_round_speaks_for_a_host() {
        let watcher = Watcher::new();
        let (old, other) = (watcher.restart("web1"), watcher.restart("web2"));
        old.report();
        watcher.restart("web1");
        old.report();
        other.report();
        assert_eq!(watcher.changed().await, ["web2".to_owned()].into());
    }

    #[tokio::test]
    async fn a_host_that_keeps_changing_has_to_wait() {
        let watcher = Watcher::new();
        for _ in 0..BURST {
            watcher.restart("busy").report();
            assert_eq!(watcher.take_allowed().len(), 1);
        }
        watcher.restart("busy").report();
        watcher.restart("calm").report();
        assert_eq!(watcher.changed().await, ["calm".to_owned()].into());
        assert_eq!(watcher.changed().now_or_never(), None);
    }
}
