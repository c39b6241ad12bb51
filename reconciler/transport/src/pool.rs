//! The open connections and agents of a whole fleet.

use std::collections::HashMap;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use moorline_protocol::{Mode, Reply, Rival};

use crate::host::Host;
use crate::hosts::Hosts;
use crate::lock::RunLock;
use crate::watcher::Watch;
use crate::{
    Agents, Become, Clearance, Endpoint, Error, Held, Job, LockOptions, RawCommand, RawOutput, Watcher, raw,
};

/// A login goes on speaking for the machine that a name once led to, with the groups that its user then had.
const LONGEST_LOGIN: Duration = Duration::from_secs(3600);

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
    /// Its type is hidden, as proving russh's types `Send` is slow, and every caller's futures would repeat it.
    hosts: Arc<dyn Deref<Target = Hosts> + Send + Sync>,
    clearance: Clearance,
    lock: Option<Arc<RunLock>>,
    /// By host.
    watches: Arc<HashMap<String, Watch>>,
}

impl Pool {
    pub fn new(options: PoolOptions) -> Arc<Self> {
        let hosts = Arc::new(Box::new(Hosts::new(options)));
        Arc::new(Self { hosts, clearance: Clearance::Given, lock: None, watches: Arc::default() })
    }

    /// A view of the same connections, for a revision that is not cleared to apply. It uses those that
    /// are open, but starts no program that the revision names in its SSH options or for `become`.
    /// With `pinned_keys`, it logs in only to servers that something else vouches for.
    pub fn uncleared(&self) -> Arc<Self> {
        let clearance = if self.clearance == Clearance::Given { Clearance::Withheld } else { self.clearance };
        Arc::new(Self { clearance, ..self.view() })
    }

    /// As [`Pool::uncleared`], but it may name any server, and vouches for those from then on.
    pub fn introducing(&self) -> Arc<Self> {
        Arc::new(Self { clearance: Clearance::ForServers, ..self.view() })
    }

    /// A view of the same connections, for one real run. A host is locked by its first call in apply
    /// mode, until the view is dropped or the connection ends. Many runs may have work for the
    /// controller itself, so a local host is locked only by a call with `become`.
    pub fn locking(&self, options: LockOptions) -> Arc<Self> {
        Arc::new(Self { lock: Some(Arc::new(RunLock::new(options))), ..self.view() })
    }

    /// The hosts whose locks this view is waiting for.
    pub fn waiting_for(&self) -> Vec<Held> {
        self.lock.as_deref().map(RunLock::waiting_for).unwrap_or_default()
    }

    /// A view of the same connections, for a full look at `hosts`. What they have reported so far is
    /// forgotten, and from now on they watch what the view's calls name, also after it is dropped.
    pub fn watching(&self, watcher: &Watcher, hosts: impl IntoIterator<Item = impl AsRef<str>>) -> Arc<Self> {
        let watches = hosts.into_iter().map(|host| {
            let (name, watch) = (host.as_ref(), watcher.restart(host.as_ref()));
            self.expire(name, LONGEST_LOGIN);
            (name.to_owned(), watch)
        });
        Arc::new(Self { watches: Arc::new(watches.collect()), ..self.view() })
    }

    /// Ends the host's connections that have reached `age`, unless a call or a real run is using them.
    pub fn expire(&self, name: &str, age: Duration) {
        self.hosts.expire(name, age, self.clearance);
    }

    fn view(&self) -> Self {
        let Self { hosts, clearance, lock, watches } = self;
        Self { hosts: hosts.clone(), clearance: *clearance, lock: lock.clone(), watches: watches.clone() }
    }

    /// Runs every job, in order, even after one fails. There is one reply for each.
    pub async fn run(
        &self,
        at: &Endpoint,
        become_as: Option<&Become>,
        jobs: Vec<Job>,
    ) -> Result<Vec<Reply>, Error> {
        let host = self.hosts.get(at, self.clearance).await;
        let applies = jobs.iter().any(|job| job.call.mode == Mode::Apply);
        let needs_lock = applies && (become_as.is_some() || !host.machine.is_local());
        let lock =
            self.lock.as_ref().filter(|_| needs_lock).inspect(|lock| host.note_run(lock)).map(Arc::as_ref);
        let watch = self.watches.get(&at.name);
        if applies {
            host.retire_other_users(become_as).await;
        }
        let mut replies = loop {
            match host.run(become_as, self.clearance, &jobs, lock, watch).await? {
                Ok(replies) => break replies,
                Err(rival) => {
                    if let Some(lock) = lock {
                        Box::pin(self.wait(&host, at, become_as, lock, rival)).await?;
                    }
                }
            }
        };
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
        let host = self.hosts.get(at, self.clearance).await;
        let mut lease = host.lease(become_as, self.clearance).await?;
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
        let host = self.hosts.get(at, self.clearance).await;
        host.retire_other_users(become_as).await;
        let _slot = host.slot().await;
        raw::run(&host.machine, host.machine.needed(become_as), self.clearance, &command).await
    }

    /// The next call to this host logs in afresh. Calls in progress go on to their end.
    pub fn reset<'a>(&'a self, name: &'a str) -> BoxFuture<'a, ()> {
        Box::pin(self.hosts.close(name))
    }

    /// Resets every host.
    pub fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.hosts.close_all())
    }

    /// Returns once the host is ours.
    async fn wait(
        &self,
        host: &Host,
        at: &Endpoint,
        become_as: Option<&Become>,
        lock: &RunLock,
        mut rival: Rival,
    ) -> Result<(), Error> {
        let mut wait = lock.wait_for(&at.name);
        loop {
            wait.after(&rival).await?;
            match host.run(become_as, self.clearance, &[], Some(lock), None).await? {
                Ok(_) => return Ok(()),
                Err(next) => rival = next,
            }
        }
    }
}
