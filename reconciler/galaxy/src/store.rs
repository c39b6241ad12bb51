//! The cache: packages by digest, and which of them met which requirements.
//!
//! `packages/DIGEST` is an unpacked package. `pins/KEY.json` lists the packages that met one set of
//! requirements.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use moorline_project::Result;
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempDir};

use crate::{Doing, Package, tree::sha256};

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
        self.dir.join("pins").join(sha256(format!("{}\0{key}", self.scope)) + ".json")
    }

    pub fn pins(&self, key: &str) -> Result<Option<Vec<Pin>>> {
        let file = self.pins_file(key);
        let read = || Ok::<_, io::Error>(serde_json::from_slice(&fs::read(&file)?)?);
        file.exists().then(read).transpose().doing(format!("read {}", file.display()))
    }

    pub fn save_pins(&self, key: &str, pins: &[Pin]) -> Result<()> {
        if self.pins(key)?.as_deref() == Some(pins) {
            return Ok(());
        }
        let (path, scratch) = (self.pins_file(key), self.scratch()?);
        let write = || -> io::Result<()> {
            let mut file = NamedTempFile::new_in(&scratch)?;
            file.write_all(&serde_json::to_vec_pretty(pins)?)?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            File::open(self.dir.join("pins"))?.sync_all()
        };
        write().doing(format!("write {}", path.display()))
    }
}
