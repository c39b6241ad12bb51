//! The latest facts of each host, for hosts that are down or outside a run.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use moorline_engine::marks_of_fact;
use moorline_rollout::Host;
use moorline_state::{FactCache, StoredFacts};
use moorline_template::{Map, Marks, Unknown, Value};
use parking_lot::Mutex;
use tracing::warn;

/// Facts hold the time, so they differ at every sweep. Saving them each time would wear the disk.
const SAVE_EVERY: Duration = Duration::from_secs(600);
/// Facts with these marks reach the disk only once a task has read one of their kind.
const PRIVATE: Marks = Marks::HOST_ENVIRONMENT.union(Marks::HOST_SERIALS);

pub(crate) struct Facts {
    cache: FactCache,
    lifetime: Duration,
    unread: Mutex<Marks>,
    known: OnceLock<Mutex<HashMap<Host, Known>>>,
}

struct Known {
    facts: Arc<Map>,
    gathered_at: Timestamp,
    saved: Option<Instant>,
    is_dirty: bool,
}

/// What one run gathered.
pub(crate) type Gathered = HashMap<Host, Arc<Map>>;

impl Facts {
    pub fn new(cache: FactCache, lifetime: Duration) -> Self {
        Self { cache, lifetime, unread: PRIVATE.into(), known: OnceLock::new() }
    }

    pub fn cached(&self) -> HashMap<Host, Arc<Map>> {
        let mut all = self.known().lock();
        for (host, _) in all.extract_if(|_, known| self.has_expired(known)) {
            complain(self.cache.remove(&host));
        }
        all.iter().map(|(host, known)| (host.clone(), known.facts.clone())).collect()
    }

    pub fn gathered_at(&self, host: &str) -> Option<Timestamp> {
        self.known().lock().get(host).filter(|known| !self.has_expired(known)).map(|known| known.gathered_at)
    }

    /// Takes the marks of all that a task read.
    pub fn note_reading(&self, marks: Marks) {
        if marks.intersects(PRIVATE) {
            self.unread.lock().remove(marks);
        }
    }

    fn has_expired(&self, known: &Known) -> bool {
        Timestamp::now().duration_since(known.gathered_at).unsigned_abs() > self.lifetime
    }

    pub fn update(&self, gathered: &Gathered) {
        let mut all = self.known().lock();
        for (host, facts) in gathered {
            let saved = all.get(host).and_then(|known| known.saved);
            let mut known =
                Known { facts: facts.clone(), gathered_at: Timestamp::now(), saved, is_dirty: true };
            if saved.is_none_or(|saved| saved.elapsed() > SAVE_EVERY) {
                self.save(host, &mut known);
            }
            all.insert(host.clone(), known);
        }
    }

    /// Those hosts have given the same facts again. Only `flush` saves that.
    pub fn confirm<'a>(&self, hosts: impl Iterator<Item = &'a Host>) {
        let (mut all, now) = (self.known().lock(), Timestamp::now());
        for host in hosts {
            all.get_mut(host).into_iter().for_each(|known| (known.gathered_at, known.is_dirty) = (now, true));
        }
    }

    /// Whether `cached` would give less than it last did.
    pub fn have_lapsed(&self) -> bool {
        self.known().lock().values().any(|known| self.has_expired(known))
    }

    pub fn forget(&self, host: &str) {
        self.known().lock().remove(host);
        complain(self.cache.remove(host));
    }

    pub fn flush(&self) {
        if let Some(all) = self.known.get() {
            all.lock()
                .iter_mut()
                .filter(|(_, known)| known.is_dirty)
                .for_each(|(host, known)| self.save(host, known));
            complain(self.cache.flush());
        }
    }

    fn save(&self, host: &str, known: &mut Known) {
        let unread = *self.unread.lock();
        let (mut facts, mut left_out) = (Map::new(), Vec::new());
        for (name, value) in known.facts.iter() {
            match marks_of_fact(name.to_string().trim_start_matches("ansible_")).intersects(unread) {
                true => left_out.push(name.to_string()),
                false => _ = facts.insert(name.clone(), value.clone()),
            }
        }
        let stored =
            StoredFacts { gathered_at: known.gathered_at, facts: Value::from(facts).to_json(), left_out };
        complain(self.cache.put(host, &stored));
        (known.saved, known.is_dirty) = (Some(Instant::now()), false);
    }

    fn known(&self) -> &Mutex<HashMap<Host, Known>> {
        self.known.get_or_init(|| {
            let read =
                self.cache.all().filter_map(|(host, stored)| Some((host.clone(), restore(host, stored)?)));
            Mutex::new(read.collect())
        })
    }
}

/// A fact that was left out is unknown, so that a `default` can't quietly take its place.
fn restore(host: Host, stored: StoredFacts) -> Option<Known> {
    let Value::Map(mut facts) = Value::from_json(stored.facts) else { return None };
    let unknown = Value::Unknown(Arc::new(Unknown { host, task: "Gathering Facts".into() }));
    Arc::make_mut(&mut facts).extend(stored.left_out.into_iter().map(|name| (name.into(), unknown.clone())));
    Some(Known { facts, gathered_at: stored.gathered_at, saved: None, is_dirty: false })
}

fn complain(result: moorline_state::Result<()>) {
    if let Err(error) = result {
        warn!("facts were not saved: {error}");
    }
}
