//! The files and folders that a revision's results rest on, to tell when those may no longer hold.

use std::{
    collections::HashMap,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use parking_lot::RwLock;

/// A file's times move in steps, so one that is younger than this could change and keep them.
const SETTLED: Duration = Duration::from_millis(20);

#[derive(Debug, Default)]
pub struct Consulted(RwLock<HashMap<PathBuf, Stamp>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stamp {
    Absent,
    Unsettled,
    /// The inode, the size and the time of the last change.
    At(u64, u64, i64, i64),
}

impl Consulted {
    /// Comes before `path` is read, listed or looked for.
    pub fn note(&self, path: &Path) {
        if !self.0.read().contains_key(path) {
            self.0.write().entry(path.to_owned()).or_insert_with(|| stamp(path));
        }
    }

    /// Whether any has changed, come or gone since it was first noted.
    pub fn has_changed(&self) -> bool {
        self.0.read().iter().any(|(path, noted)| *noted == Stamp::Unsettled || *noted != stamp(path))
    }
}

fn stamp(path: &Path) -> Stamp {
    let Ok(found) = fs::metadata(path) else { return Stamp::Absent };
    let is_young = found.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age < SETTLED));
    if is_young {
        Stamp::Unsettled
    } else {
        Stamp::At(found.ino(), found.len(), found.ctime(), found.ctime_nsec())
    }
}
