//! What every run of `apt-get` shares: no questions, waiting for locks, and refreshing the lists.

use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::{Host, Output, Program, Result};

/// In seconds.
pub(super) const LOCK_TIMEOUT: u64 = 60;

pub(super) fn unattended(program: Program) -> Program {
    let settings =
        [("DEBIAN_FRONTEND", "noninteractive"), ("DEBIAN_PRIORITY", "critical"), ("LC_ALL", "C.UTF-8")];
    settings.into_iter().fold(program, |program, (name, value)| program.env(name, value)).env("LANGUAGE", "C")
}

pub(super) fn apt_get() -> Program {
    unattended(Program::new("apt-get"))
}

/// Tries again each second while another program holds one of the locks of apt or dpkg.
pub(super) fn while_locked(seconds: u64) -> impl FnMut(&Output) -> Option<Duration> {
    let start = Instant::now();
    move |output| {
        let held =
            ["Could not get lock", "locked by another process"].iter().any(|it| output.stderr.contains(it));
        (held && start.elapsed().as_secs() < seconds).then_some(Duration::from_secs(1))
    }
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct RefreshOptions {
    update_cache_retries: Option<u32>,
    update_cache_retry_max_delay: Option<u64>,
}

impl RefreshOptions {
    pub fn program() -> Program {
        // By default a server that can't be reached is only a warning, and the old lists pass for fresh.
        apt_get().args(["update", "-q", "-o", "APT::Update::Error-Mode=any"])
    }

    /// Waits for locks, and backs off after any other failure.
    pub fn pauses(self, lock_timeout: u64) -> impl FnMut(&Output) -> Option<Duration> {
        let mut locked = while_locked(lock_timeout);
        let longest = self.update_cache_retry_max_delay.unwrap_or(12);
        let mut delays = (1..self.update_cache_retries.unwrap_or(5))
            .map(move |retry| Duration::from_secs(2u64.saturating_pow(retry - 1).min(longest)));
        move |output| locked(output).or_else(|| delays.next())
    }
}

/// When the lists were last refreshed, in seconds since the epoch.
pub(super) fn refreshed_at(host: &Host) -> Result<i64> {
    let stamp = host.stat("/var/lib/apt/periodic/update-success-stamp")?;
    Ok(stamp.or(host.stat("/var/lib/apt/lists")?).map_or(0, |found| found.mtime()))
}

/// What `apt-get --simulate` would do.
pub(super) struct Simulation(pub Output);

impl Simulation {
    pub fn changes_anything(&self) -> bool {
        let steps = ["Inst ", "Conf ", "Remv ", "Purg ", "Del "];
        self.0.stdout.lines().any(|line| steps.iter().any(|step| line.starts_with(step)))
    }

    /// The version of a package that it would install.
    pub fn version_of(&self, name: &str) -> Option<&str> {
        let step = self.0.stdout.lines().find_map(|line| line.strip_prefix(&format!("Inst {name} ")))?;
        step.split_once('(')?.1.split(' ').next()
    }

    /// The lists of packages and their counts, without the progress before or the steps after.
    pub fn summary(&self) -> String {
        let lines: Vec<_> = self.0.stdout.lines().collect();
        let start = lines.iter().rposition(|line| line.ends_with("...")).map_or(0, |at| at + 1);
        let end = lines
            .iter()
            .position(|line| line.contains(" newly installed, "))
            .map_or(lines.len(), |at| at + 1);
        lines.get(start..end).unwrap_or_default().join("\n")
    }
}
