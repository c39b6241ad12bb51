//! Where to run, as whom, and what.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use moorline_protocol::Call;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint {
    /// The inventory name. Each local host gets an agent of its own.
    pub name: String,
    pub route: Route,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Route {
    Local,
    Ssh(SshTarget),
}

/// What the repository says about reaching a host. OpenSSH's configuration files fill in the rest.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SshTarget {
    pub host: String,
    /// It came from a vault, so its key is pinned under a hash.
    pub is_host_secret: bool,
    pub port: Option<u16>,
    pub user: Option<String>,
    pub key_file: Option<PathBuf>,
    /// The login password, or the passphrase of an encrypted key.
    pub password: Option<Password>,
    /// `ssh_args`, `ssh_common_args` and `ssh_extra_args`, each as the user wrote it.
    pub args: Vec<String>,
    pub host_key_checking: bool,
    pub timeout: Duration,
    /// Further attempts to make when the host does not answer.
    pub retries: u32,
    /// Where relative paths start.
    pub base_dir: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Become {
    pub method: String,
    pub user: String,
    pub password: Option<Password>,
    pub exe: Option<String>,
    pub flags: Option<String>,
}

/// Whether the repository that an [`SshTarget`] or [`Become`] comes from may have its programs run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clearance {
    Given,
    /// It may name any server, but no program.
    ForServers,
    Withheld,
}

impl Clearance {
    pub fn refusal(what: impl fmt::Display) -> String {
        format!("{what} would run a program from a revision that is not cleared to apply")
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Password(pub String);

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Password(..)")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub call: Call,
    /// What the call offers, by SHA-1.
    pub contents: HashMap<String, Content>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Content {
    Bytes(Arc<[u8]>),
    File(PathBuf),
}

impl fmt::Debug for Content {
    /// The bytes may be a decrypted secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bytes(bytes) => write!(f, "Bytes({} bytes)", bytes.len()),
            Self::File(path) => write!(f, "File({path:?})"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Error {
    /// The host could not be reached or logged in to, or the connection was lost.
    #[error("{0}")]
    Unreachable(String),
    /// The host answers, but the work could not be done there.
    #[error("{0}")]
    Failed(String),
}
