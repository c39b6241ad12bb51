//! What lookups may do on the controller.

use std::path::{Path, PathBuf};

use crate::search::normalize;

/// The default allows everything, as `ansible-playbook` does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LookupPolicy {
    /// If false, `pipe`, `lines` and `url` give an unknown value.
    pub run_commands: bool,
    /// If false, `password` gives an unknown value where it would have to write.
    pub write_files: bool,
    pub kept: Option<KeptFiles>,
}

/// Makes the files that a run writes into a revision's checkout outlast that checkout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptFiles {
    /// The root of the checkout.
    pub checkout: PathBuf,
    /// Where such files really are, under the same relative names.
    pub store: PathBuf,
}

impl Default for LookupPolicy {
    fn default() -> Self {
        Self { run_commands: true, write_files: true, kept: None }
    }
}

impl LookupPolicy {
    /// Where a run really writes `path`.
    pub fn path_to_write(&self, path: &Path) -> PathBuf {
        let path = normalize(path);
        let stored = self
            .kept
            .as_ref()
            .and_then(|kept| Some(kept.store.join(path.strip_prefix(&kept.checkout).ok()?)));
        stored.unwrap_or(path)
    }

    /// Where a run really reads `path`. What is committed wins, or a commit could go unnoticed.
    pub fn path_to_read(&self, path: &Path) -> PathBuf {
        let stored = (self.kept.is_some() && !path.exists()).then(|| self.path_to_write(path));
        stored.filter(|stored| stored.exists()).unwrap_or_else(|| path.to_owned())
    }
}
