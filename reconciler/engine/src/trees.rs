//! Hashes of files and folders on the controller, each made once for a revision.

use std::{
    collections::HashMap,
    fs::File,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use parking_lot::Mutex;
use walkdir::WalkDir;

#[derive(Default)]
pub(crate) struct Trees(Mutex<HashMap<PathBuf, blake3::Hash>>);

impl Trees {
    /// Of the names below `root` and the content of its files. What can't be read counts by its name.
    pub fn hash(&self, root: &Path) -> blake3::Hash {
        *self.0.lock().entry(root.to_owned()).or_insert_with(|| {
            let mut hasher = blake3::Hasher::new();
            let entries = WalkDir::new(root).sort_by_file_name().into_iter();
            for entry in entries.filter_entry(|entry| entry.file_name() != ".git").flatten() {
                hasher.update(entry.path().strip_prefix(root).unwrap_or(root).as_os_str().as_bytes());
                let mut content = blake3::Hasher::new();
                if entry.path().is_file() {
                    _ = File::open(entry.path()).and_then(|file| content.update_reader(file).map(drop));
                }
                hasher.update(content.finalize().as_bytes());
            }
            hasher.finalize()
        })
    }
}
