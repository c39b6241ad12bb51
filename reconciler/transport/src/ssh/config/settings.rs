//! All that there is to know about logging in to one server.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use crate::{HostKeyPolicy, Password};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Settings {
    pub server: Server,
    pub via: Via,
    /// The name and port under which known_hosts lists the server.
    pub known_as: (String, u16),
    pub host_keys: HostKeyPolicy,
    pub credentials: Credentials,
    pub algorithms: AlgorithmLists,
    pub session: SessionSettings,
    pub timeout: Duration,
    pub retries: u32,
    /// The interval, and how many may go unanswered.
    pub keepalive: Option<(Duration, u32)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Server {
    pub host: String,
    pub port: u16,
    pub user: String,
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} port {}", self.host.escape_debug(), self.port)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Via {
    Tcp { family: Family, from: Option<IpAddr> },
    Bastion(Box<Settings>),
    Command(ProxyLine),
}

#[derive(Clone, Debug, Eq)]
pub(crate) struct ProxyLine {
    pub line: String,
    /// Or why it may not be started.
    pub work_dir: Result<PathBuf, String>,
}

impl PartialEq for ProxyLine {
    /// The folder matters only to a line that names something in it.
    fn eq(&self, other: &Self) -> bool {
        let words = || {
            self.line.split([' ', '=', '"', '\'']).filter(|word| !word.is_empty() && !word.starts_with('/'))
        };
        let mut folders = self.work_dir.iter().chain(&other.work_dir);
        self.line == other.line
            && (self.work_dir == other.work_dir
                || !folders.any(|folder| words().any(|word| folder.join(word).exists())))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Any,
    V4,
    V6,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Credentials {
    /// In order of preference.
    pub methods: Vec<Method>,
    /// Those that the user named. The agent's keys are offered after them.
    pub key_files: Vec<PathBuf>,
    /// Offered last, and not missed if they are absent.
    pub fallback_key_files: Vec<PathBuf>,
    pub certificate_files: Vec<PathBuf>,
    pub agent: Option<PathBuf>,
    /// Whether to leave out those of the agent's keys that no file names.
    pub identities_only: bool,
    pub password: Option<Password>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    PublicKey,
    Password,
    KeyboardInteractive,
}

/// Each as OpenSSH writes it: a list that replaces the default, or edits it after `+`, `-` or `^`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct AlgorithmLists {
    pub kex: Option<String>,
    pub ciphers: Option<String>,
    pub macs: Option<String>,
    pub host_keys: Option<String>,
    pub user_keys: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SessionSettings {
    pub environment: Vec<(String, String)>,
    /// The socket of the agent that the host may use.
    pub forwarded_agent: Option<PathBuf>,
    pub allows_terminal: bool,
}
