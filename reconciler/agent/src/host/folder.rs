//! The agent's own folder, and the scratch directories of calls in it.

use std::env;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use rustix::fs::{StatVfsMountFlags, statvfs};
use tempfile::TempDir;

const SCRATCH_PREFIX: &str = "moorline-";
/// A scratch directory is locked just after it is made, so a new one may not be yet.
const LEAST_AGE: Duration = Duration::from_secs(60);

/// The folder that the agent was started from. On the controller it runs from memory, and makes one.
/// It may be deleted at any time, so it is checked at each use.
pub fn own_folder() -> io::Result<PathBuf> {
    let uid = rustix::process::geteuid().as_raw();
    let name = format!(".moorline-{uid}");
    let installed = env::current_exe().ok().and_then(|agent| Some(agent.parent()?.to_owned()));
    let is_private = |folder: &PathBuf| {
        DirBuilder::new().mode(0o700).create(folder).ok();
        folder.symlink_metadata().is_ok_and(|it| it.is_dir() && it.uid() == uid && it.mode() & 0o077 == 0)
    };
    if let Some(folder) = installed.filter(|folder| folder.ends_with(&name)).filter(is_private) {
        return Ok(folder);
    }
    // /tmp is often in memory, and any of them may be mounted so that no script can run there.
    let mut parents = vec![PathBuf::from("/var/tmp")];
    parents.extend(env::var_os("HOME").map(PathBuf::from).filter(|home| home.is_absolute()));
    parents.push(env::temp_dir());
    parents.sort_by_cached_key(|parent| {
        statvfs(parent).is_ok_and(|it| it.f_flag.contains(StatVfsMountFlags::NOEXEC))
    });
    let found = parents.iter().map(|parent| parent.join(&name)).find(is_private);
    found.ok_or_else(|| io::Error::other(format!("there is no safe place for {name}")))
}

/// A private directory that is removed when it is dropped.
pub(super) struct Scratch {
    directory: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        static TIDIED: Once = Once::new();
        let mut builder = tempfile::Builder::new();
        builder.prefix(SCRATCH_PREFIX).permissions(Permissions::from_mode(0o700));
        let in_own = own_folder().and_then(|folder| {
            TIDIED.call_once(|| remove_abandoned(&folder));
            builder.tempdir_in(folder)
        });
        let directory = in_own.or_else(|_| builder.tempdir())?;
        let lock = File::open(directory.path())?;
        // Where a directory can't be locked, as on NFS, none is ever taken for abandoned.
        lock.try_lock().ok();
        Ok(Self { directory, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }
}

/// An agent that is killed leaves its scratch directory, which may hold a secret or a large download.
fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
        if entry.file_name().to_string_lossy().starts_with(SCRATCH_PREFIX)
            && age > Some(LEAST_AGE)
            && File::open(entry.path()).is_ok_and(|directory| directory.try_lock().is_ok())
        {
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}
