//! The latest facts of each host, for hosts that are down or outside a run.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use moorline_engine::CachedFacts;
use moorline_rollout::Host;
use moorline_state::FactCache;
use moorline_template::{Map, Value};
use parking_lot::Mutex;
use tracing::warn;

/// Facts hold the time, so they differ at every sweep. Saving them each time would wear the disk.
const SAVE_EVERY: Duration = Duration::from_secs(600);

pub(crate) struct Facts {
    cache: FactCache,
    known: OnceLock<Mutex<HashMap<Host, Known>>>,
}

struct Known {
    facts: Arc<Map>,
    saved: Option<Instant>,
    is_dirty: bool,
}

/// What one run gathered. A later `setup` adds to an earlier one.
#[derive(Default)]
pub(crate) struct Gathered(HashMap<Host, Arc<Map>>);

impl Gathered {
    pub fn add(&mut self, host: Host, facts: Arc<Map>) {
        let merge = |earlier: &mut Arc<Map>| Arc::make_mut(earlier).extend(Map::clone(&facts));
        self.0.entry(host).and_modify(merge).or_insert(facts);
    }
}

impl Facts {
    pub fn new(cache: FactCache) -> Self {
        Self { cache, known: OnceLock::new() }
    }

    /// None is fresh: a host that is asked anything is asked for its facts too, as that costs little.
    pub fn cached(&self) -> HashMap<Host, CachedFacts> {
        let cached = |known: &Known| CachedFacts { facts: known.facts.clone(), fresh: false };
        self.known().lock().iter().map(|(host, known)| (host.clone(), cached(known))).collect()
    }

    pub fn update(&self, gathered: &Gathered) {
        let mut all = self.known().lock();
        for (host, facts) in &gathered.0 {
            let saved = all.get(host).and_then(|known| known.saved);
            let mut known = Known { facts: facts.clone(), saved, is_dirty: true };
            if saved.is_none_or(|saved| saved.elapsed() > SAVE_EVERY) {
                self.save(host, &mut known);
            }
            all.insert(host.clone(), known);
        }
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
        complain(self.cache.put(host, &Value::Map(known.facts.clone()).to_json()));
        (known.saved, known.is_dirty) = (Some(Instant::now()), false);
    }

    fn known(&self) -> &Mutex<HashMap<Host, Known>> {
        self.known.get_or_init(|| {
            let read = self.cache.all().filter_map(|(host, json)| match Value::from_json(json) {
                Value::Map(facts) => Some((host, Known { facts, saved: None, is_dirty: false })),
                _ => None,
            });
            Mutex::new(read.collect())
        })
    }
}

fn complain(result: moorline_state::Result<()>) {
    if let Err(error) = result {
        warn!("facts were not saved: {error}");
    }
}
