//! The state directory and its lock.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::index::Index;
use crate::{Error, FactCache, Key, Ledger, Opaque, Result, at, opaque};

const CACHE_BYTES: u64 = 16 << 20;

/// Only one process at a time can have one for a directory.
pub struct Store {
    dir: PathBuf,
    key: Arc<Key>,
    database: Opaque<sled::Db>,
    ledgers: Mutex<HashMap<String, Arc<Ledger>>>,
    /// Last, so that it outlasts sled's own lock.
    _lock: File,
}

impl Store {
    pub fn open(dir: &Path) -> Result<Self> {
        private_dir(dir).map_err(at(dir))?;
        let path = dir.join("lock");
        let lock = File::options().create(true).append(true).mode(0o600).open(&path).map_err(at(&path))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::Busy(dir.to_owned()),
            TryLockError::Error(error) => at(&path)(error),
        })?;
        let key = Arc::new(Key::load(&dir.join("key"))?);
        let database = opaque(open_database(&dir.join("sled"))?);
        Ok(Self { dir: dir.to_owned(), key, database, ledgers: Mutex::default(), _lock: lock })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn key(&self) -> &Arc<Key> {
        &self.key
    }

    /// The private folder of an environment, whose name must be a plain file name.
    pub fn environment_dir(&self, environment: &str) -> Result<PathBuf> {
        let dir = self.dir.join("environments").join(environment);
        private_dir(&dir).map_err(at(&dir))?;
        Ok(dir)
    }

    pub fn ledger(&self, environment: &str) -> Result<Arc<Ledger>> {
        let mut ledgers = self.ledgers.lock();
        if let Some(ledger) = ledgers.get(environment) {
            return Ok(ledger.clone());
        }
        let path = self.environment_dir(environment)?.join("journal.jsonl");
        let index = Index::new(self.database.open_tree(format!("ledger/{environment}"))?);
        let ledger = Arc::new(Ledger::open(&path, &self.key, index)?);
        ledgers.insert(environment.to_owned(), ledger.clone());
        Ok(ledger)
    }

    pub fn facts(&self, environment: &str) -> Result<FactCache> {
        Ok(FactCache::new(self.database.open_tree(format!("facts/{environment}"))?, self.key.clone()))
    }
}

/// It holds nothing that can't be made again, so one that does not open is thrown away.
fn open_database(path: &Path) -> Result<sled::Db> {
    let open = || {
        private_dir(path)?;
        sled::Config::new().path(path).cache_capacity(CACHE_BYTES).open()
    };
    open().or_else(|_| {
        fs::remove_dir_all(path).map_err(at(path))?;
        Ok(open()?)
    })
}

/// Makes a folder that only this user can enter. One that is in use keeps its mode, as it may be shared.
pub fn private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    if fs::read_dir(dir)?.next().is_none() {
        fs::set_permissions(dir, Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// After a crash or a power cut, the file is as it was or as it should be.
pub(crate) fn replace_durably(path: &Path, mut content: impl Read) -> io::Result<()> {
    let draft = path.with_extension("new");
    let mut file = File::options().create(true).write(true).truncate(true).mode(0o600).open(&draft)?;
    io::copy(&mut content, &mut file)?;
    file.sync_all()?;
    fs::rename(&draft, path)?;
    // The folders above may be as new as the file.
    path.ancestors().skip(1).take(3).try_for_each(|dir| File::open(dir).map_or(Ok(()), |dir| dir.sync_all()))
}
