//! What the engine asks of a host.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Fields;

/// One run of one module, with its arguments already rendered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// A [`ModuleInfo::name`].
    pub module: String,
    /// A free-form command arrives as `cmd`.
    pub args: Fields,
    pub mode: Mode,
    /// It is skipped if the module has anything to change.
    pub tentative: bool,
    /// `setup` leaves out the subset `hardware`, which nobody will read.
    pub spares_hardware: bool,
    /// Whether to return [`Diff`](crate::Diff)s.
    pub diff: bool,
    /// Added to the environment of the module and of the programs that it starts.
    pub environment: BTreeMap<String, String>,
    /// Where relative paths start, if not where the agent did.
    pub work_dir: Option<String>,
    /// Seconds after which the programs that the module started are stopped and the call fails.
    pub time_limit: Option<u64>,
    /// Runs as a job that outlives the connection. The reply names the job, for `async_status`.
    pub background: bool,
    /// Controller files that the module may read.
    pub offers: Vec<Offer>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// Lists the changes and makes none.
    #[default]
    Check,
    Apply,
}

/// Describes a controller file, so that its content need travel only if the host's differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    /// The file's name, or its path below the root of the tree being copied.
    pub path: String,
    pub kind: OfferKind,
    /// Permission bits on the controller.
    pub mode: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OfferKind {
    File { sha1: String, size: u64 },
    Directory,
    Link { target: String },
}

/// What a controller can know of a native module without a connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModuleInfo {
    /// The full name that Ansible routes to, such as `ansible.builtin.file` or `ansible.posix.sysctl`.
    pub name: &'static str,
    /// Other full names for it, such as `ansible.builtin.yum`, or `ansible.builtin.sysctl` for a
    /// module that moved to a collection and kept its short name.
    pub aliases: &'static [&'static str],
    /// Every parameter that it accepts, aliases included.
    pub parameters: Vec<&'static str>,
    pub reach: Reach,
}

/// Whether a module contacts other machines even in check mode, and so could carry a secret to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Never,
    /// It fetches an address in its arguments, or goes through a proxy that its environment names.
    IfTold,
    /// It makes requests, or starts a program that an argument names.
    Always,
}
