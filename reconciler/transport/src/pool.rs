//! The open connections and agents of a whole fleet.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures::future::join_all;
use moorline_protocol::{Mode, Reply};
use parking_lot::Mutex;

use crate::host::Host;
use crate::machine::{Machine, Shared};
use crate::{Agents, Become, Endpoint, Error, Job, RawCommand, RawOutput, Route, raw};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PoolOptions {
    pub agents: Agents,
    /// Where host-key checking is off, the first key seen is kept in this file, and any other is
    /// refused. Without it, any key that is not revoked is accepted there.
    pub pinned_keys: Option<PathBuf>,
}

/// Connections and agents are opened on first use, kept, and reopened when found dead. A call that
/// may have run is never sent again.
///
/// Dropping a future stops the work that it started, and leaves the pool usable.
pub struct Pool {
    shared: Arc<Shared>,
    hosts: Mutex<HashMap<String, HashMap<Route, Arc<Host>>>>,
}

impl Pool {
    pub fn new(options: PoolOptions) -> Arc<Self> {
        Arc::new(Self { shared: Arc::new(Shared::new(options)), hosts: Mutex::default() })
    }

    /// Runs every job, in order, even after one fails. There is one reply for each.
    pub async fn run(
        &self,
        at: &Endpoint,
        become_as: Option<&Become>,
        jobs: Vec<Job>,
    ) -> Result<Vec<Reply>, Error> {
        let host = self.host(at);
        if jobs.iter().any(|job| job.call.mode == Mode::Apply) {
            host.retire_other_users(become_as).await;
        }
        let mut lease = host.lease(become_as).await?;
        let mut replies = lease.agent.run(&jobs).await?;
        lease.give_back();
        if let Some(first) = replies.first_mut() {
            first.warnings.extend(host.machine.take_warnings());
        }
        Ok(replies)
    }

    /// Writes the content of the host's file `remote` to `local`.
    pub async fn download(
        &self,
        at: &Endpoint,
        become_as: Option<&Become>,
        remote: &str,
        local: &mut tokio::fs::File,
    ) -> Result<(), Error> {
        let host = self.host(at);
        let mut lease = host.lease(become_as).await?;
        lease.agent.download(remote, local).await?;
        lease.give_back();
        Ok(())
    }

    /// Runs a command line without the agent.
    pub async fn raw(
        &self,
        at: &Endpoint,
        become_as: Option<&Become>,
        command: RawCommand,
    ) -> Result<RawOutput, Error> {
        let host = self.host(at);
        host.retire_other_users(become_as).await;
        let _slot = host.slot().await;
        raw::run(&host.machine, host.machine.needed(become_as), &command).await
    }

    /// The next call to this host logs in afresh. Calls in progress go on to their end.
    pub async fn reset(&self, name: &str) {
        let routes = self.hosts.lock().remove(name).unwrap_or_default();
        close_all(routes.into_values()).await;
    }

    /// Resets every host.
    pub async fn close(&self) {
        let hosts = std::mem::take(&mut *self.hosts.lock());
        close_all(hosts.into_values().flat_map(HashMap::into_values)).await;
    }

    fn host(&self, at: &Endpoint) -> Arc<Host> {
        let mut hosts = self.hosts.lock();
        if let Some(host) = hosts.get(&at.name).and_then(|routes| routes.get(&at.route)) {
            return host.clone();
        }
        let host = Arc::new(Host::new(Machine::new(&at.route, self.shared.clone())));
        hosts.entry(at.name.clone()).or_default().insert(at.route.clone(), host.clone());
        host
    }
}

async fn close_all(hosts: impl Iterator<Item = Arc<Host>>) {
    let unused: Vec<_> = hosts.filter_map(Arc::into_inner).collect();
    join_all(unused.into_iter().map(Host::close)).await;
}
