//! Where revisions come from.

use std::collections::BTreeSet;
use std::path::PathBuf;

use moorline_project::Config;
use moorline_rollout::Revision;

/// Every method may block. Errors are messages for the operator.
pub trait Source: Send + Sync {
    /// An error if the commit is not to be trusted.
    fn inspect(&self, revision: &Revision, accepted: Option<&Revision>) -> Result<Commit, String>;

    /// A folder with the revision's files, which never change.
    fn checkout(&self, revision: &Revision) -> Result<PathBuf, String>;

    /// Installs the roles and collections that a checkout requires, adds them to `config`, and lists them.
    /// Only a trusted one may say where a login goes.
    fn provide(
        &self,
        config: &mut Config,
        playbook_dirs: &[PathBuf],
        is_trusted: bool,
    ) -> moorline_project::Result<Vec<String>>;

    /// Removes every other checkout.
    fn retain(&self, revisions: &BTreeSet<Revision>);
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub subject: String,
    pub author: String,
    /// From the accepted revision, if there is one.
    pub descends: bool,
}
