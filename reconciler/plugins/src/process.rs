//! One running helper.

use std::{
    io::{self, BufRead, BufReader, ErrorKind, Read, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
    process::{Child, Command, Stdio},
    time::Duration,
};

use moorline_project::{Config, Vault};
use serde::Serialize;

use crate::{
    interpreter,
    places::Places,
    wire::{self, MAX_MESSAGE_BYTES, Message},
};

const START: &str = include_str!("../python/start.py");
/// Each comes after those that it imports.
const MODULES: [(&str, &str); 4] = [
    ("moorline_wire", include_str!("../python/moorline_wire.py")),
    ("moorline_variables", include_str!("../python/moorline_variables.py")),
    ("moorline_action", include_str!("../python/moorline_action.py")),
    ("moorline_server", include_str!("../python/moorline_server.py")),
];
const DEFAULT_TIMEOUT_SECONDS: u64 = 60;

pub struct Process {
    child: Child,
    socket: BufReader<UnixStream>,
    timeout: Duration,
    /// What it was told to search.
    pub places: Places,
}

impl Process {
    /// Returns once Ansible is loaded.
    pub fn start(config: &Config, vault: &Vault, places: Places) -> Result<Self, String> {
        let seconds =
            config.env.get("MOORLINE_PLUGIN_TIMEOUT").map_or(Ok(DEFAULT_TIMEOUT_SECONDS), |given| {
                given
                    .parse()
                    .ok()
                    .filter(|seconds| *seconds > 0)
                    .ok_or("MOORLINE_PLUGIN_TIMEOUT is not a number of seconds")
            })?;
        let python = interpreter(config);
        let failed = |reason: &dyn ToString| format!("{}: {}", python.display(), reason.to_string());
        let mut settings = serde_json::json!(places);
        settings["modules"] = serde_json::json!(MODULES);
        settings["passwords"] =
            vault.secrets().iter().map(|secret| serde_json::json!([secret.id, secret.password])).collect();
        let mut process =
            Self::spawn(Command::new(&python), config, places).map_err(|error| failed(&error))?;
        match process.exchange(&settings).map_err(|reason| failed(&reason))? {
            Message::Failed(reason) => Err(failed(&reason)),
            _ => {
                process.timeout = Duration::from_secs(seconds);
                Ok(process)
            }
        }
    }

    fn spawn(mut python: Command, config: &Config, places: Places) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        // It writes no bytecode into the repository, and imports nothing from the folder that it runs in.
        python.args(["-B", "-P", "-c", START]);
        python.current_dir(&config.base_dir).env_clear().envs(config.env.iter());
        python.envs(config.file.iter().map(|file| ("ANSIBLE_CONFIG", file))).env("LC_ALL", "C.UTF-8");
        // What a plugin prints may be secret.
        let child =
            python.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self {
            child,
            socket: BufReader::new(ours),
            timeout: Duration::from_secs(DEFAULT_TIMEOUT_SECONDS),
            places,
        })
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Sends a request or an answer, and waits for what the helper says next.
    pub fn exchange(&mut self, message: &impl Serialize) -> Result<Message, String> {
        let line = serde_json::to_string(message).map_err(|error| error.to_string())? + "\n";
        let mut socket = self.socket.get_ref();
        let sent =
            socket.set_write_timeout(Some(self.timeout)).and_then(|()| socket.write_all(line.as_bytes()));
        sent.map_err(|error| self.explain(&error))?;
        self.receive()
    }

    fn receive(&mut self) -> Result<Message, String> {
        let mut line = String::new();
        let read = (self.socket.get_ref().set_read_timeout(Some(self.timeout)))
            .and_then(|()| self.socket.by_ref().take(MAX_MESSAGE_BYTES).read_line(&mut line));
        read.map_err(|error| self.explain(&error))?;
        wire::parse(&line)
    }

    fn explain(&self, error: &io::Error) -> String {
        match error.kind() {
            ErrorKind::WouldBlock => {
                format!(
                    "it gave no answer in {} s; MOORLINE_PLUGIN_TIMEOUT sets that limit",
                    self.timeout.as_secs()
                )
            }
            _ => "Python ended without an answer".to_owned(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
