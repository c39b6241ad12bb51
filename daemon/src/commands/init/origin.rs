//! Which repository and branch the daemon should follow, and a copy of its files to look at.

use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, ensure};
use git2::Repository;
use moorline_controller::Source;
use tempfile::TempDir;

use crate::git::{Mirror, Remote, Signers};

pub(super) struct Origin {
    /// With no password in it.
    pub url: String,
    pub branch: String,
    files: PathBuf,
    copy: Copy,
}

enum Copy {
    Clone(Repository),
    Fetched { _dir: TempDir },
}

impl Origin {
    pub fn find(named: &str, branch: Option<String>) -> Result<Self> {
        if !Remote::is_path(named) {
            return Self::fetch(named, branch);
        }
        let clone = Repository::discover(named).map_err(|error| Error::msg(error.message().to_owned()));
        let clone =
            clone.with_context(|| format!("`{named}` is not in a Git repository that can be read"))?;
        let Some(files) = clone.workdir().map(|dir| dir.components().collect::<PathBuf>()) else {
            return Self::fetch(&clone.path().to_string_lossy(), branch.or_else(|| default_branch(&clone)));
        };
        let url = match clone.config()?.get_string("remote.origin.url") {
            Ok(url) if Remote::is_path(&url) => files.join(url).to_string_lossy().into_owned(),
            Ok(url) => Remote { url, ..Remote::default() }.to_string(),
            Err(_) => files.to_string_lossy().into_owned(),
        };
        let branch = branch.or_else(|| default_branch(&clone)).context("name the branch with --branch")?;
        Ok(Self { url, branch, files, copy: Copy::Clone(clone) })
    }

    fn fetch(url: &str, branch: Option<String>) -> Result<Self> {
        let (dir, remote) = (tempfile::tempdir()?, Remote { url: url.to_owned(), ..Remote::default() });
        let (url, branch) = (remote.to_string(), branch.unwrap_or("main".to_owned()));
        let mirror = Mirror::new(dir.path(), remote, Signers::default());
        let files = mirror.fetch_branch(&branch).and_then(|tip| mirror.checkout(&tip)).map_err(Error::msg)?;
        Ok(Self { url, branch, files, copy: Copy::Fetched { _dir: dir } })
    }

    pub fn files(&self) -> &Path {
        &self.files
    }

    /// The daemon sees only what is in Git, and inventories often are not.
    pub fn ensure_committed(&self, path: &str) -> Result<()> {
        ensure!(self.files.join(path).exists(), "the repository has no {path}");
        if let Copy::Clone(clone) = &self.copy
            && Path::new(path).is_relative()
        {
            let tree = clone.head().and_then(|head| head.peel_to_tree());
            let found = tree.and_then(|tree| tree.get_path(Path::new(path.trim_start_matches("./"))));
            ensure!(found.is_ok(), "{path} is not committed, and the daemon sees only what is in Git");
        }
        Ok(())
    }
}

/// The server's default if the clone knows it, as the branch in hand may be work in progress.
fn default_branch(clone: &Repository) -> Option<String> {
    let pointed_at = |name: &str, prefix: &str| {
        let target = clone.find_reference(name).ok()?.symbolic_target_bytes()?.to_vec();
        Some(String::from_utf8(target).ok()?.strip_prefix(prefix)?.to_owned())
    };
    let usual = ["main", "master"]
        .into_iter()
        .find(|name| clone.refname_to_id(&format!("refs/heads/{name}")).is_ok());
    pointed_at("refs/remotes/origin/HEAD", "refs/remotes/origin/")
        .or(usual.map(str::to_owned))
        .or_else(|| pointed_at("HEAD", "refs/heads/"))
}
