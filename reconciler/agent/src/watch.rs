//! Notices a change to anything that a preview's calls name.
//!
//! It watches directories and picks out names, because a file is mostly replaced, not rewritten.
//! A watch that can't be set is passed over: the controller's sweep finds what is missed.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use moorline_protocol::{Alarm, Call};
use notify::event::ModifyKind;
use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use crate::{Host, registry};

/// How much of a path matters. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// Whether it is there, its owner and its mode. A log file's content must prompt nothing.
    Attributes,
    Content,
    /// Everything directly in a directory.
    Entries,
}

pub type Watched = Vec<(PathBuf, Depth)>;

impl Depth {
    pub fn of(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Watched {
        paths.into_iter().map(|path| (path.as_ref().to_owned(), self)).collect()
    }
}

pub struct Watch {
    watcher: Option<RecommendedWatcher>,
    directories: HashSet<PathBuf>,
    filter: Arc<Mutex<Filter>>,
}

struct Filter {
    paths: BTreeMap<PathBuf, Depth>,
    /// `None` once it has gone off.
    alarm: Option<Alarm>,
}

impl moorline_protocol::Watch for Watch {
    fn new(alarm: Alarm) -> Self {
        let filter = Arc::new(Mutex::new(Filter { paths: BTreeMap::new(), alarm: Some(alarm) }));
        let shared = filter.clone();
        let on_event = move |event: notify::Result<Event>| {
            let alarm = lock(&shared).alarm_for(event);
            alarm.into_iter().for_each(|alarm| alarm());
        };
        // Reads are left out, or a preview would prompt the next.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        Self { watcher: RecommendedWatcher::new(on_event, config).ok(), directories: HashSet::new(), filter }
    }

    fn add(&mut self, call: &Call) {
        for (path, depth) in registry::watched(call, &Host::new(call)) {
            let Ok(path) = std::path::absolute(path) else { continue };
            if let Some(target) = path.is_symlink().then(|| path.canonicalize().ok()).flatten() {
                self.add_path(target, depth);
            }
            self.add_path(path, depth);
        }
    }
}

impl Watch {
    fn add_path(&mut self, path: PathBuf, depth: Depth) {
        let mut places = path.ancestors().skip(usize::from(depth != Depth::Entries));
        let directory = places.find(|place| self.directories.contains(*place) || place.is_dir());
        let directory = directory.map(Path::to_owned);
        lock(&self.filter).paths.entry(path).and_modify(|known| *known = depth.max(*known)).or_insert(depth);
        if let (Some(watcher), Some(directory)) = (&mut self.watcher, directory)
            && self.directories.insert(directory.clone())
        {
            let _ = watcher.watch(&directory, RecursiveMode::NonRecursive);
        }
    }
}

impl Filter {
    fn alarm_for(&mut self, event: notify::Result<Event>) -> Option<Alarm> {
        self.alarm.as_ref()?;
        let matters = |event: Event| {
            event.need_rescan() || event.paths.iter().any(|path| self.matters(path, event.kind))
        };
        if event.map_or(true, matters) { self.alarm.take() } else { None }
    }

    fn matters(&self, path: &Path, kind: EventKind) -> bool {
        let least = match kind {
            EventKind::Modify(ModifyKind::Data(_)) => Depth::Content,
            _ => Depth::Attributes,
        };
        // A directory that comes or goes takes with it all that is below, which sorts just after it.
        let first = self.paths.range(path.to_owned()..).next();
        first.is_some_and(|(watched, &depth)| watched.starts_with(path) && depth >= least)
            || path.parent().and_then(|parent| self.paths.get(parent)) == Some(&Depth::Entries)
    }
}

fn lock(filter: &Mutex<Filter>) -> MutexGuard<'_, Filter> {
    filter.lock().unwrap_or_else(PoisonError::into_inner)
}
