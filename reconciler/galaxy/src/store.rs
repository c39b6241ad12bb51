//! The cache: packages by digest, and which of them met which requirements.
//!
//! `packages/DIGEST` is an unpacked package. `pins/KEY.json` lists the packages that met one set of
//! requirements.

use std::{
    cmp::Reverse,
    collections::HashSet,
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use moorline_project::Result;
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempDir};

use crate::{Doing, Package, tree::sha256};

/// Starts the key, and the file's name, of pins that only a revision which was not cleared has used.
pub const DRAFT: &str = "draft-";
/// Pins go when they are this old, and that many others of their kind have been used since.
const KEPT_FOR: Duration = Duration::from_secs(90 * 24 * 3600);
const KEPT_SETS: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    /// A hash of what was asked for, as a URL may hold a password.
    pub request: String,
    #[serde(flatten)]
    pub package: Package,
}

/// Locked for as long as it is open.
pub struct Store {
    dir: PathBuf,
    /// Keeps apart the pins of repositories that share the cache.
    scope: String,
    lock: File,
}

impl Store {
    pub fn open(dir: &Path, scope: &str) -> Result<Self> {
        let open = || -> io::Result<Self> {
            for name in ["packages", "pins", "scratch"] {
                DirBuilder::new().recursive(true).mode(0o700).create(dir.join(name))?;
            }
            let lock = File::open(dir)?;
            lock.lock()?;
            // What an interrupted install left.
            fs::read_dir(dir.join("scratch"))?.try_for_each(|entry| fs::remove_dir_all(entry?.path()))?;
            Ok(Self { dir: std::path::absolute(dir)?, scope: scope.to_owned(), lock })
        };
        open().doing(format!("open the cache {}", dir.display()))
    }

    pub fn scratch(&self) -> Result<TempDir> {
        tempfile::tempdir_in(self.dir.join("scratch")).doing(format!("write in {}", self.dir.display()))
    }

    pub fn package(&self, digest: &str) -> PathBuf {
        self.dir.join("packages").join(digest)
    }

    /// Takes a folder from `scratch`. Its content reaches the disk before its name does, so a power cut
    /// leaves no half package.
    pub fn add(&self, dir: &Path, digest: &str) -> Result<PathBuf> {
        let path = self.package(digest);
        if !path.exists() {
            let synced = rustix::fs::syncfs(&self.lock).map_err(io::Error::from);
            synced.and_then(|()| fs::rename(dir, &path)).doing(format!("write {}", path.display()))?;
        }
        Ok(path)
    }

    fn pins_file(&self, key: &str) -> PathBuf {
        let kind = if key.starts_with(DRAFT) { DRAFT } else { "" };
        self.dir.join("pins").join(format!("{kind}{}.json", sha256(format!("{}\0{key}", self.scope))))
    }

    pub fn pins(&self, key: &str) -> Result<Option<Vec<Pin>>> {
        let file = self.pins_file(key);
        let read = || Ok::<_, io::Error>(serde_json::from_slice(&fs::read(&file)?)?);
        file.exists().then(read).transpose().doing(format!("read {}", file.display()))
    }

    pub fn save_pins(&self, key: &str, pins: &[Pin]) -> Result<()> {
        let path = self.pins_file(key);
        if self.pins(key)?.as_deref() == Some(pins) {
            let used = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
            return used.doing(format!("write {}", path.display()));
        }
        let scratch = self.scratch()?;
        let write = || -> io::Result<()> {
            let mut file = NamedTempFile::new_in(&scratch)?;
            file.write_all(&serde_json::to_vec_pretty(pins)?)?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            File::open(self.dir.join("pins"))?.sync_all()
        };
        write().doing(format!("write {}", path.display()))
    }

    /// Removes pins that have long been out of use, and the packages that no pins name.
    pub fn prune(&self) -> Result<()> {
        let prune = || -> io::Result<()> {
            let mut sets = Vec::new();
            for entry in fs::read_dir(self.dir.join("pins"))? {
                let entry = entry?;
                let is_draft = entry.file_name().to_string_lossy().starts_with(DRAFT);
                sets.push((is_draft, Reverse(entry.metadata()?.modified()?), entry.path()));
            }
            sets.sort();
            let mut named = HashSet::new();
            let ranked =
                sets.chunk_by(|one, other| one.0 == other.0).flat_map(|kind| kind.iter().enumerate());
            for (rank, (_, Reverse(used), file)) in ranked {
                if rank >= KEPT_SETS && used.elapsed().is_ok_and(|age| age > KEPT_FOR) {
                    fs::remove_file(file)?;
                } else {
                    let pins: Vec<Pin> = serde_json::from_slice(&fs::read(file)?)?;
                    named.extend(pins.iter().map(|pin| self.package(&pin.package.digest)));
                }
            }
            // A package leaves its place whole, or a crash would leave half of it to be used.
            let bin = tempfile::tempdir_in(self.dir.join("scratch"))?;
            for entry in fs::read_dir(self.dir.join("packages"))? {
                let entry = entry?;
                if !named.contains(&entry.path()) {
                    fs::rename(entry.path(), bin.path().join(entry.file_name()))?;
                }
            }
            Ok(())
        };
        prune().doing(format!("tidy the cache {}", self.dir.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kind;

    #[test]
    fn only_what_is_both_old_and_superseded_is_pruned() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path(), "").unwrap();
        let use_once = |key: &str, days_ago: u32| {
            let (name, version, source) = Default::default();
            let package = Package { kind: Kind::Role, name, version, digest: key.into(), source };
            fs::create_dir(store.package(key)).unwrap();
            store.save_pins(key, &[Pin { request: String::new(), package }]).unwrap();
            let used = SystemTime::now() - Duration::from_secs(24 * 3600) * days_ago;
            File::open(store.pins_file(key)).unwrap().set_modified(used).unwrap();
        };
        use_once("in-service", 400);
        use_once("draft-old", 91);
        use_once("draft-recent", 89);
        (0..KEPT_SETS).for_each(|number| use_once(&format!("draft-{number}"), 1));
        fs::create_dir(store.package("stray")).unwrap();
        store.prune().unwrap();
        let kept =
            ["in-service", "draft-old", "draft-recent", "stray"].map(|key| store.package(key).exists());
        assert_eq!(kept, [true, false, true, false]);
    }
}
