//! What an environment runs, and how.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use jiff::SignedDuration;
use moorline_engine::Serial;
use moorline_rollout::Policy;
use moorline_template::Map;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub name: String,
    pub policy: Policy,
    pub playbooks: Vec<String>,
    /// Empty for that of ansible.cfg.
    pub inventory: Vec<String>,
    pub vault_password_files: Vec<PathBuf>,
    /// For plays with none of their own.
    pub serial: Serial,
    pub limit: Option<String>,
    pub tags: Vec<String>,
    pub skip_tags: Vec<String>,
    pub extra_vars: Map,
    pub extra_vars_files: Vec<String>,
    /// Whether previews run commands that have only `changed_when: false`.
    pub run_probes: bool,
    /// By name, whether a play of nothing but actions belongs to other hosts' rollouts.
    pub side_plays: BTreeMap<String, bool>,
    /// For tasks with no `timeout` of their own.
    pub task_timeout: Duration,
    /// How long a host's facts stand in for it once it stops answering.
    pub fact_lifetime: Duration,
    pub checks: Vec<Check>,
    pub retention: Option<SignedDuration>,
}

/// A health check. Its texts are templates, rendered for each host.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub name: String,
    pub kind: CheckKind,
    pub timeout: Duration,
    /// How often it is tried before the host has failed it.
    pub attempts: u32,
    pub interval: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CheckKind {
    /// From the controller. Any 2xx status passes.
    Http { url: String },
    /// A shell command on the host.
    Command { line: String, as_root: bool },
    /// Every sample must be within the bounds.
    Prometheus { url: String, query: String, min: Option<f64>, max: Option<f64> },
}
