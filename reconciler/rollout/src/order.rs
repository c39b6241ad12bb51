//! What an operator can ask for, and whether it makes sense now.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Event, Fleet, Hold, Host, HostRecord, Revision, some_of};

/// Revisions are as the operator typed them. An empty list of hosts is all that the order fits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "verb", rename_all = "snake_case", deny_unknown_fields)]
pub enum Order {
    Approve {
        revision: String,
        /// The number of the plan that the operator saw.
        plan: Option<u64>,
    },
    Pause {
        #[serde(default)]
        reason: String,
    },
    Resume {},
    Retry {
        #[serde(default)]
        hosts: Vec<Host>,
    },
    Hold {
        host: Host,
        #[serde(default)]
        reason: String,
        until: Option<Timestamp>,
    },
    Release {
        host: Host,
    },
    Rollback {
        revision: Option<String>,
    },
    Adopt {
        #[serde(default)]
        hosts: Vec<Host>,
    },
}

impl Fleet {
    /// The event that carries out `order`, or why there is none.
    pub fn obey(&self, order: Order, by: &str, now: Timestamp) -> Result<Event, String> {
        let by = by.to_owned();
        match order {
            Order::Approve { revision, plan } => self.approval_of(&revision, plan, by),
            Order::Pause { reason } => Ok(Event::Paused { reason, by }),
            Order::Resume {} if self.paused.is_none() => Err("the environment is not paused".into()),
            Order::Resume {} => Ok(Event::Resumed { by }),
            Order::Retry { hosts } => {
                let stuck = |record: &HostRecord| record.failure.is_some() || !record.heals.is_empty();
                let hosts = self.chosen(hosts, stuck)?;
                if hosts.is_empty() {
                    return Err("there is nothing to retry: no such host has failed or is flapping".into());
                }
                Ok(Event::RetryRequested { hosts, by })
            }
            Order::Hold { until: Some(until), .. } if until <= now => {
                Err(format!("{until:.0} is in the past"))
            }
            Order::Hold { host, reason, until } => {
                self.record(&host)?;
                Ok(Event::HostHeld { host, hold: Hold { reason, by, until } })
            }
            Order::Release { host } if self.record(&host)?.hold_at(now).is_none() => {
                Err(format!("{host} is not held"))
            }
            Order::Release { host } => Ok(Event::HostReleased { host, by }),
            Order::Rollback { revision } => {
                Ok(Event::RolledBack { revision: self.good(revision.as_deref())?, by })
            }
            Order::Adopt { hosts } => Ok(Event::Adopted { hosts: self.chosen(hosts, |_| true)?, by }),
        }
    }

    fn good(&self, named: Option<&str>) -> Result<Revision, String> {
        let Some(named) = named else {
            return self.last_good().cloned().ok_or("the fleet has completed no earlier revision".into());
        };
        match self.completed.iter().filter(|revision| revision.is_named_by(named)).collect::<Vec<_>>()[..] {
            [revision] => Ok(revision.clone()),
            [] if self.completed.is_empty() => Err("the fleet has completed no revision".into()),
            [] => Err(format!(
                "the fleet never completed {named}; it has completed {}",
                some_of(self.completed.iter().rev())
            )),
            _ => Err(format!("{named} is the start of several revisions: give more of it")),
        }
    }

    pub fn record(&self, host: &str) -> Result<&HostRecord, String> {
        self.hosts.get(host).ok_or_else(|| format!("the fleet has no host `{host}`"))
    }

    fn chosen(&self, named: Vec<Host>, fits: impl Fn(&HostRecord) -> bool) -> Result<Vec<Host>, String> {
        named.iter().try_for_each(|host| self.record(host).map(drop))?;
        let hosts = self
            .hosts
            .iter()
            .filter(|(host, record)| fits(record) && (named.is_empty() || named.contains(host)));
        Ok(hosts.map(|(host, _)| host.clone()).collect())
    }
}
