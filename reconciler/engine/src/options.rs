//! How a run goes, and how it ended.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use moorline_template::{Map, Text};

use crate::{Debt, Desired, Layout, Rehearsal};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub mode: Mode,
    pub diff: bool,
    /// Ansible's `--limit`: other hosts are in no play.
    pub limit: Option<String>,
    /// Empty for the configuration's own.
    pub tags: Vec<String>,
    pub skip_tags: Vec<String>,
    pub start_at_task: Option<String>,
    pub verbosity: u8,
    /// How long a host may work on a task, or an item of one, that has no `timeout` or `async`.
    pub task_limit: Option<Duration>,
    /// Asks before each task.
    pub step: bool,
    /// Empties Ansible's own fact cache for every host, first.
    pub flush_cache: bool,
    pub login_password: Option<moorline_transport::Password>,
    pub become_password: Option<moorline_transport::Password>,
    pub reveal: Reveal,
    /// Facts from earlier runs. Giving these turns Ansible's own fact cache off. They stand in for a host
    /// that is not asked; others start with them only if the repository configures a fact cache.
    pub facts: Option<HashMap<Text, Arc<Map>>>,
    /// Set to run some hosts as part of the whole fleet.
    pub part: Option<Part>,
    /// Has a preview of the whole fleet leave its [`Report::desired`].
    pub keeps_desired: bool,
    /// Notifications owed from earlier runs.
    pub debts: Vec<Debt>,
    /// Keys every [`Fingerprint`](crate::Fingerprint).
    pub fingerprint_key: [u8; 32],
}

/// Which results are reported though they derive from a secret. Those of a `no_log` task never are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reveal {
    #[default]
    Nothing,
    /// What a task exists to print, as `debug` and `fail` do.
    Messages,
    Everything,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Apply,
    /// Ansible's `--check`, faults and all.
    Check,
    /// Finds what a real run would do, on all hosts at once, and changes nothing. A host that can't
    /// be reached is reported once, and then goes on offline.
    Preview(Preview),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Preview {
    pub commands: Commands,
    /// Connects to no host. Every task that would ask one is unverified, and has its fingerprint.
    pub offline: bool,
}

/// Which commands and requests a preview runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Commands {
    /// For a revision that is not cleared to apply.
    #[default]
    None,
    /// Those with both `check_mode: false` and a `changed_when`.
    Declared,
    /// Also those with only `changed_when: false`.
    Probes,
}

/// Unlike a limit, it leaves the other hosts in `groups`, `hostvars` and `ansible_play_hosts`.
#[derive(Clone, Debug)]
pub struct Part {
    /// Who runs, and in which batches: from [`Rehearsal::layout`]. A preview ignores the batches.
    pub layout: Layout,
    /// A preview of the whole fleet at the same revision. It supplies the variables and groups
    /// that the other hosts would have set.
    pub rehearsal: Arc<Rehearsal>,
}

#[derive(Debug, Default)]
pub struct Report {
    /// Every host that a task was tried on.
    pub recap: BTreeMap<Text, Recap>,
    /// Every host that the run was for, those in no play included.
    pub endings: BTreeMap<Text, Ending>,
    /// Whether Ansible's rules on failures ended the run before its last play.
    pub aborted: bool,
    /// Set by a preview that had no [`Part`].
    pub rehearsal: Option<Arc<Rehearsal>>,
    /// Set on request, unless the preview read something besides its revision and the hosts' answers.
    /// It holds only while the files that the project has consulted do not change.
    pub desired: Option<Desired>,
    /// What `set_stats` gathered, by host; `None` is the run as a whole.
    pub statistics: BTreeMap<Option<Text>, Map>,
}

impl Report {
    pub fn hosts(&self, ending: Ending) -> BTreeSet<Text> {
        self.endings.iter().filter(|(_, ended)| **ended == ending).map(|(host, _)| host.clone()).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Every play that names the host has run on it.
    Finished,
    /// The run stopped first.
    Unfinished,
    Failed,
    Unreachable,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Recap {
    pub ok: u32,
    pub changed: u32,
    pub unreachable: u32,
    pub failed: u32,
    pub skipped: u32,
    pub rescued: u32,
    pub ignored: u32,
}
