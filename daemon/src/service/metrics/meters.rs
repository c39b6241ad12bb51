//! What the daemon measures of its own work. Unlike what the ledger gives, it starts afresh with the process.

use std::time::Duration;

use jiff::Timestamp;
use moorline_controller::Work;
use parking_lot::Mutex;
use prometheus_client::metrics::{counter::Counter, histogram::Histogram};

/// In seconds, from a sweep of a small fleet to a rollout that soaks.
const BUCKETS: [f64; 12] = [0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 60.0, 300.0, 900.0, 3600.0, 14400.0];

pub struct Meters {
    pub(super) previews: Histogram,
    pub(super) runs: Histogram,
    pub(super) fetches: Histogram,
    pub(super) failed_fetches: Counter,
    pub(super) fetched_at: Mutex<Option<Timestamp>>,
    /// Why the last fetch failed, if it did.
    pub fetch_error: Mutex<Option<String>>,
    /// Notifications and commit statuses.
    pub deliveries: Counter,
    pub failed_deliveries: Counter,
}

impl Default for Meters {
    fn default() -> Self {
        Self {
            previews: Histogram::new(BUCKETS),
            runs: Histogram::new(BUCKETS),
            fetches: Histogram::new(BUCKETS),
            failed_fetches: Counter::default(),
            fetched_at: Mutex::default(),
            fetch_error: Mutex::default(),
            deliveries: Counter::default(),
            failed_deliveries: Counter::default(),
        }
    }
}

impl Meters {
    pub fn note_work(&self, work: Work, took: Duration) {
        match work {
            Work::Preview => self.previews.observe(took.as_secs_f64()),
            Work::Run => self.runs.observe(took.as_secs_f64()),
        }
    }

    pub fn note_fetch(&self, error: Option<&String>, took: Duration) {
        self.fetches.observe(took.as_secs_f64());
        *self.fetch_error.lock() = error.cloned();
        match error {
            Some(_) => _ = self.failed_fetches.inc(),
            None => *self.fetched_at.lock() = Some(Timestamp::now()),
        }
    }
}
