//! Finds the open host for an endpoint.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;

use crate::host::Host;
use crate::machine::{Machine, Shared};
use crate::{Clearance, Endpoint, PoolOptions};

/// Connections kept for one inventory name. Plays may log in as different users, and each revision
/// that keeps a key or known_hosts file in the repository names it by a new path.
const MAX_ROUTES: usize = 4;

pub(crate) struct Hosts {
    shared: Arc<Shared>,
    /// The one that was last used comes first.
    by_name: Mutex<HashMap<String, Vec<Arc<Host>>>>,
}

impl Hosts {
    pub fn new(options: PoolOptions) -> Self {
        Self { shared: Arc::new(Shared::new(options)), by_name: Mutex::default() }
    }

    pub async fn get(&self, at: &Endpoint, clearance: Clearance) -> Arc<Host> {
        let known = self.by_name.lock().get_mut(&at.name).and_then(|hosts| pick(hosts, at));
        match known {
            Some(host) => host,
            None => Box::pin(self.add(at, clearance)).await,
        }
    }

    async fn add(&self, at: &Endpoint, clearance: Clearance) -> Arc<Host> {
        let others = self.by_name.lock().get(&at.name).cloned().unwrap_or_default();
        for host in others {
            if host.machine.move_to(&at.route, clearance).await {
                return host;
            }
        }
        let (host, oldest) = {
            let mut by_name = self.by_name.lock();
            let hosts = by_name.entry(at.name.clone()).or_default();
            let host = pick(hosts, at).unwrap_or_else(|| {
                hosts.insert(0, Arc::new(Host::new(Machine::new(&at.route, self.shared.clone()), clearance)));
                hosts[0].clone()
            });
            (host, hosts.split_off(hosts.len().min(MAX_ROUTES)))
        };
        close(oldest).await;
        host
    }

    /// They are dropped, not closed, so that whoever has watches there is told to look again.
    pub fn expire(&self, name: &str, age: Duration, clearance: Clearance) {
        if let Some(hosts) = self.by_name.lock().get_mut(name) {
            hosts.retain(|host| Arc::strong_count(host) > 1 || !host.is_due(age, clearance));
        }
    }

    pub async fn close(&self, name: &str) {
        let hosts = self.by_name.lock().remove(name);
        close(hosts.unwrap_or_default()).await;
    }

    pub async fn close_all(&self) {
        let by_name = std::mem::take(&mut *self.by_name.lock());
        close(by_name.into_values().flatten().collect()).await;
    }
}

fn pick(hosts: &mut [Arc<Host>], at: &Endpoint) -> Option<Arc<Host>> {
    let place = hosts.iter().position(|host| host.machine.is_reached_by(&at.route))?;
    hosts[..=place].rotate_right(1);
    Some(hosts[0].clone())
}

/// One that is in use ends with its last call.
async fn close(hosts: Vec<Arc<Host>>) {
    join_all(hosts.into_iter().filter_map(Arc::into_inner).map(Host::close)).await;
}
