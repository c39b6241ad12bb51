//! The roles and collections that a repository's requirements.yml names.
//!
//! Each requirement is met by the first of: what the repository holds itself, what met it last time,
//! what is installed on this machine, and its source. So a requirement that does not change keeps its
//! version, and needs no network. All calls block.

mod archive;
mod collection;
mod collections;
mod fetch;
mod place;
mod range;
mod requirements;
mod roles;
mod server;
mod store;
mod tree;

use std::{
    fmt,
    path::{Path, PathBuf},
};

use fetch::{Fetcher, Folders, Found};
use moorline_project::{Config, Diagnostic, Result};
pub use place::Placed;
use requirements::Requirements;
pub use requirements::find as find_requirements;
use serde::{Deserialize, Serialize};
use store::Store;

/// Where a checkout links to its requirements. So a role's files have the same relative names in every
/// revision, and its tasks keep their identity.
const LINKS: &str = ".moorline-requirements";

/// The way to Git repositories, with the caller's credentials and host keys.
pub trait Git {
    /// Writes the files of a branch, tag or commit (by default, of the remote's HEAD) into an empty folder,
    /// with submodules. Returns the commit's id.
    fn export(&self, url: &str, reference: Option<&str>, into: &Path) -> std::result::Result<String, String>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Role,
    Collection,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Package {
    pub kind: Kind,
    pub name: String,
    /// Empty for a role whose source has no versions.
    pub version: String,
    /// The SHA-256 of its archive or, if it came as a folder, of the names and contents in that.
    pub digest: String,
    /// Without credentials. That of a Git repository ends in `@` and the commit.
    pub source: String,
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.kind == Kind::Role { "role" } else { "collection" };
        f.write_str(format!("{kind} {} {}", self.name, self.version).trim_end())
    }
}

impl Package {
    /// Its folder, below one of `roles_path` or `collections_path`.
    fn relative_path(&self) -> PathBuf {
        match self.kind {
            Kind::Role => self.name.clone().into(),
            Kind::Collection => collection::relative_path(&self.name),
        }
    }
}

/// Meets the requirements of the checkout in `config.base_dir` from `cache`, a folder that lasts, and puts
/// the result in front of the search paths of `config`. Warnings go to `config.warnings`.
///
/// A revision that is not cleared to apply gets no say in where a login goes, or in what others are given.
pub fn provide(
    config: &mut Config,
    playbook_dirs: &[PathBuf],
    cache: &Path,
    git: &dyn Git,
    is_cleared: bool,
) -> Result<Vec<Package>> {
    let dirs: Vec<_> = std::iter::once(&config.base_dir).chain(playbook_dirs).cloned().collect();
    let requirements = Requirements::read(&find_requirements(&dirs), config)?;
    if requirements.is_empty() {
        return Ok(Vec::new());
    }
    let folders = |name: &str, configured: &[PathBuf]| {
        let all = playbook_dirs.iter().map(|dir| dir.join(name)).chain(configured.iter().cloned());
        let (own, shared) = all.partition(|dir| dir.starts_with(&config.base_dir));
        Folders { own, shared, managed: None }
    };
    let store = Store::open(cache, "")?;
    let mut fetcher = Fetcher::new(config, &store, git);
    fetcher.roles = folders("roles", &config.roles_path);
    fetcher.collections = folders("collections", &config.collections_path);
    fetcher.is_cleared = is_cleared;
    let found = fetcher.meet(&requirements, false)?;
    store.prune()?;
    let linked = config.base_dir.join(LINKS);
    place::link(&found, &linked)?;
    let warnings = fetcher.warnings.take();
    config.warnings.extend(warnings);
    config.roles_path.insert(0, linked.join("roles"));
    config.collections_path.insert(0, linked.join("collections"));
    Ok(found.into_iter().map(|found| found.package).collect())
}

/// What `moorline install` is to do.
#[derive(Debug)]
pub struct Install {
    pub files: Vec<PathBuf>,
    /// The name or URL of the one server to ask.
    pub server: Option<String>,
    pub cache: PathBuf,
    /// Whether to ask each source again, for the newest version that is allowed.
    pub upgrade: bool,
    /// Whether to replace even a folder that no installer made.
    pub force: bool,
    pub offline: bool,
}

impl Install {
    /// Copies what is missing into the first folders of `roles_path` and `collections_path`, once all of it
    /// is fetched. Warnings go to `config.warnings`.
    pub fn run(&self, config: &mut Config, git: &dyn Git) -> Result<Vec<(Package, Placed)>> {
        let requirements = Requirements::read(&self.files, config)?;
        let (Some(roles), Some(collections)) = (config.roles_path.first(), config.collections_path.first())
        else {
            return Err(Diagnostic::new("`roles_path` and `collections_path` must each name a folder"));
        };
        let folders = |dirs: &[PathBuf]| Folders {
            own: Vec::new(),
            shared: dirs.to_vec(),
            managed: dirs.first().cloned(),
        };
        let store = Store::open(&self.cache, &config.base_dir.to_string_lossy())?;
        let mut fetcher = Fetcher::new(config, &store, git);
        (fetcher.server, fetcher.is_offline) = (self.server.clone(), self.offline);
        if !self.upgrade && !self.force {
            (fetcher.roles, fetcher.collections) =
                (folders(&config.roles_path), folders(&config.collections_path));
        }
        let found = fetcher.meet(&requirements, self.upgrade)?;
        let target = |found: &Found| {
            let dir = if found.package.kind == Kind::Role { roles } else { collections };
            // Ansible takes a path that ends in `ansible_collections` for the folder above it.
            let dir = dir.parent().filter(|_| dir.ends_with("ansible_collections")).unwrap_or(dir);
            dir.join(found.package.relative_path())
        };
        let plan = found
            .iter()
            .map(|found| place::decide(found, target(found), self.force))
            .collect::<Result<Vec<_>>>()?;
        for (found, placed) in found.iter().zip(&plan) {
            if let Placed::Installed(target) = placed {
                place::copy(found, target)?;
            }
        }
        let warnings = fetcher.warnings.take();
        config.warnings.extend(warnings);
        Ok(found.into_iter().map(|found| found.package).zip(plan).collect())
    }
}

/// Gives another library's error the words for what was being done.
trait Doing<T> {
    fn doing(self, what: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> Doing<T> for std::result::Result<T, E> {
    fn doing(self, what: impl fmt::Display) -> Result<T> {
        self.map_err(|error| Diagnostic::new(format!("cannot {what}: {error}")))
    }
}
