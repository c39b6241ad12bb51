//! The files and folders that a revision's results rest on, to tell when those may no longer hold.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use parking_lot::RwLock;

use crate::Stamp;

#[derive(Debug, Default)]
pub struct Consulted(RwLock<HashMap<PathBuf, Seen>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Seen {
    Absent,
    Unsettled,
    At(Stamp),
}

impl Consulted {
    /// Comes before `path` is read, listed or looked for.
    pub fn note(&self, path: &Path) {
        if !self.0.read().contains_key(path) {
            self.0.write().entry(path.to_owned()).or_insert_with(|| look(path));
        }
    }

    /// Whether any has changed, come or gone since it was first noted.
    pub fn has_changed(&self) -> bool {
        self.0.read().iter().any(|(path, noted)| *noted == Seen::Unsettled || *noted != look(path))
    }
}

fn look(path: &Path) -> Seen {
    fs::metadata(path).map_or(Seen::Absent, |found| Stamp::of(&found).map_or(Seen::Unsettled, Seen::At))
}
