//! The read-only view of the host that a module gets.

mod accounts;
mod expand;
mod folder;
pub(crate) mod process;

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

pub use accounts::{Group, User};
use folder::Scratch;
pub use folder::own_folder;
use moorline_protocol::{Call, Offer};

use crate::{Context, Output, Program, Result, fail};

/// Often missing from the `PATH` of a session that is not a login.
const SYSTEM_PROGRAMS: [&str; 3] = ["/sbin", "/usr/sbin", "/usr/local/sbin"];

/// Lives for one call.
pub struct Host {
    environment: BTreeMap<String, String>,
    work_dir: Option<PathBuf>,
    deadline: Option<Instant>,
    offers: Vec<Offer>,
    pub spares_hardware: bool,
    accounts: accounts::Cache,
    scratch: OnceLock<Scratch>,
}

impl Host {
    pub fn new(call: &Call) -> Self {
        Self {
            environment: call.environment.clone(),
            work_dir: call.work_dir.as_ref().map(PathBuf::from),
            deadline: call
                .time_limit
                .and_then(|limit| Instant::now().checked_add(Duration::from_secs(limit))),
            offers: call.offers.clone(),
            spares_hardware: call.spares_hardware,
            accounts: accounts::Cache::default(),
            scratch: OnceLock::new(),
        }
    }

    /// A variable of the task's `environment`, or else of the agent's.
    pub fn env(&self, name: &str) -> Option<String> {
        self.environment.get(name).cloned().or_else(|| std::env::var(name).ok())
    }

    /// What the task's `environment` adds to the agent's.
    pub fn added_environment(&self) -> &BTreeMap<String, String> {
        &self.environment
    }

    /// When the call's time is up.
    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Waits, and fails if the call's time is up first.
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        let left = self.deadline.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()));
        std::thread::sleep(duration.min(left));
        self.check_time()
    }

    /// Fails if the call's time is up.
    pub fn check_time(&self) -> Result<()> {
        if self.deadline.is_some_and(|end| end <= Instant::now()) {
            fail!("the task ran out of time");
        }
        Ok(())
    }

    pub fn offers(&self) -> &[Offer] {
        &self.offers
    }

    /// Where the content of an offer is, within [`Plan::reading_offers`](crate::Plan::reading_offers).
    pub fn staged(&self, offer: &Offer) -> Result<PathBuf> {
        Ok(self.scratch()?.join(Path::new(&offer.path).file_name().unwrap_or("source".as_ref())))
    }

    /// A private directory that is removed when the call ends.
    pub fn scratch(&self) -> Result<&Path> {
        if let Some(made) = self.scratch.get() {
            return Ok(made.path());
        }
        let made = Scratch::new().context(|| "can't make a temporary directory".to_owned())?;
        Ok(self.scratch.get_or_init(|| made).path())
    }

    /// What is at `path`, following symbolic links; `None` if there is nothing.
    pub fn stat(&self, path: impl AsRef<Path>) -> Result<Option<Metadata>> {
        unless_absent(fs::metadata(&path)).cannot("look at", path.as_ref())
    }

    /// What is at `path` itself; `None` if there is nothing.
    pub fn lstat(&self, path: impl AsRef<Path>) -> Result<Option<Metadata>> {
        unless_absent(fs::symlink_metadata(&path)).cannot("look at", path.as_ref())
    }

    /// A file's content; `None` if there is no such file.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Option<Vec<u8>>> {
        unless_absent(fs::read(&path)).cannot("read", path.as_ref())
    }

    /// For parsing only: bytes that are not UTF-8 are replaced, so don't write the text back.
    pub fn read_text(&self, path: impl AsRef<Path>) -> Result<Option<String>> {
        Ok(self.read(path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// The paths in a directory, sorted; none if there is no such directory.
    pub fn list(&self, directory: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let entries = fs::read_dir(&directory).and_then(|entries| entries.map(|e| Ok(e?.path())).collect());
        let mut paths: Vec<_> =
            unless_absent(entries).cannot("list", directory.as_ref())?.unwrap_or_default();
        paths.sort_unstable();
        Ok(paths)
    }

    /// Looks on `PATH`, and then in the `sbin` directories.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        let search = self.env("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".to_owned());
        let executable = |file: Metadata| file.is_file() && file.permissions().mode() & 0o111 != 0;
        let directories = search.split(':').filter(|directory| !directory.is_empty()).chain(SYSTEM_PROGRAMS);
        directories
            .map(|directory| Path::new(directory).join(name))
            .find(|path| fs::metadata(path).is_ok_and(executable))
    }

    /// Runs a program that changes nothing.
    pub fn query(&self, program: Program) -> Result<Output> {
        process::run(self, &program)
    }
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}
