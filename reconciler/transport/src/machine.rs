//! Starts processes on a host, whichever way it is reached.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::local::{self, MemoryFile};
use crate::process::{Process, Terminal};
use crate::ssh::{Dialer, Remote};
use crate::{Agents, Become, Clearance, Error, PoolOptions, Route};

/// The least time that a login shell and `sudo` get to say something. Both may wait on a directory
/// service, which a connection timeout is not meant to cover.
const START_TIMEOUT: Duration = Duration::from_secs(30);

/// What all the hosts of a pool have in common.
pub(crate) struct Shared {
    agents: Agents,
    dialer: Dialer,
    agent_in_memory: OnceLock<Option<MemoryFile>>,
}

impl Shared {
    pub fn new(options: PoolOptions) -> Self {
        Self {
            agents: options.agents,
            dialer: Dialer::new(options.pinned_keys),
            agent_in_memory: OnceLock::new(),
        }
    }
}

pub(crate) struct Machine {
    shared: Arc<Shared>,
    /// `None` for the controller itself.
    remote: Option<Remote>,
}

impl Machine {
    pub fn new(route: &Route, shared: Arc<Shared>) -> Self {
        let remote = match route {
            Route::Local => None,
            Route::Ssh(target) => Some(Remote::new(target.clone())),
        };
        Self { shared, remote }
    }

    pub fn agents(&self) -> &Agents {
        &self.shared.agents
    }

    pub fn is_reached_by(&self, route: &Route) -> bool {
        match (&self.remote, route) {
            (Some(remote), Route::Ssh(target)) => *remote.target() == *target,
            (remote, route) => remote.is_none() && *route == Route::Local,
        }
    }

    /// Takes `route` for its own, if that is the same way to the host described from another folder.
    pub async fn move_to(&self, route: &Route, clearance: Clearance) -> bool {
        let (Some(remote), Route::Ssh(target)) = (&self.remote, route) else { return false };
        remote.move_to(&self.shared.dialer, target, clearance).await
    }

    pub fn is_local(&self) -> bool {
        self.remote.is_none()
    }

    /// As in Ansible, nothing is done to become the user who logs in. A host with only root may have no `sudo`.
    pub fn needed<'a>(&self, become_as: Option<&'a Become>) -> Option<&'a Become> {
        let is_login = |user: &str| match &self.remote {
            Some(remote) => remote.target().user.as_deref() == Some(user),
            None => user == local::user_name(),
        };
        become_as.filter(|user| !is_login(&user.user))
    }

    pub fn start_timeout(&self) -> Duration {
        self.remote.as_ref().map_or(START_TIMEOUT, |remote| remote.target().timeout.max(START_TIMEOUT))
    }

    /// Hands `line` to a shell. Only SSH has a terminal, and only the controller a `work_dir`.
    pub async fn spawn(
        &self,
        line: &str,
        clearance: Clearance,
        terminal: Terminal,
        work_dir: Option<&Path>,
    ) -> Result<Process, Error> {
        match &self.remote {
            Some(remote) => {
                remote.spawn(&self.shared.dialer, line, clearance, terminal, self.start_timeout()).await
            }
            None => local::shell(line, work_dir)
                .map_err(|error| Error::Failed(format!("can't start /bin/sh: {error}"))),
        }
    }

    /// Starts the agent without a file on disk, if this is the controller and its kernel allows that.
    pub fn spawn_agent_from_memory(&self) -> Option<Process> {
        if !self.is_local() {
            return None;
        }
        let load = || MemoryFile::new(self.agents().for_arch(std::env::consts::ARCH).ok()?.bytes).ok();
        self.shared.agent_in_memory.get_or_init(load).as_ref()?.spawn().ok()
    }

    /// SSH options that were left without effect. Each is returned once for a login.
    pub fn take_warnings(&self) -> Vec<String> {
        self.remote.as_ref().map(Remote::take_warnings).unwrap_or_default()
    }

    pub async fn close(self) {
        if let Some(remote) = self.remote {
            remote.close().await;
        }
    }
}
