//! Parses a file once, not once for each host, and again when it changes.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

/// The inode, size and time of last change.
type Stamp = (u64, u64, i64, i64);

pub(crate) struct FileCache<T>(Mutex<BTreeMap<PathBuf, (Stamp, Arc<T>)>>);

impl<T> FileCache<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn get(&self, path: &Path, parse: impl FnOnce(&str) -> T) -> io::Result<Arc<T>> {
        let metadata = path.metadata()?;
        let stamp = (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec());
        let mut files = self.0.lock();
        if let Some((_, parsed)) = files.get(path).filter(|(cached, _)| *cached == stamp) {
            return Ok(parsed.clone());
        }
        let parsed =
            Arc::new(parse(String::from_utf8_lossy(&std::fs::read(path)?).trim_start_matches('\u{feff}')));
        // Files in the checkouts of past revisions are gone for good.
        files.retain(|path, _| path.exists());
        files.insert(path.to_owned(), (stamp, parsed.clone()));
        Ok(parsed)
    }
}
