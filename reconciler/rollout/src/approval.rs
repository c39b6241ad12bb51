//! What waits for approval, and whether an approval is for that.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Digest, Event, Fleet, Host, Revision, some_of};

/// All that waits for approval. An approval covers this and no more.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitingPlan {
    /// A plan keeps its number while it shrinks, and gets the next when it grows.
    pub number: u64,
    pub revision: Revision,
    pub reason: String,
    pub hosts: BTreeSet<Host>,
    /// What the revision changes, if it is the revision that waits.
    pub tasks: Option<BTreeSet<Digest>>,
    /// The tasks that those hosts have drifted in.
    pub drift: BTreeSet<Digest>,
    /// Hosts that would leave the fleet.
    pub removals: BTreeSet<Host>,
}

/// How far a plan reaches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub revision: Revision,
    pub hosts: BTreeSet<Host>,
    pub tasks: BTreeSet<Digest>,
    pub removals: BTreeSet<Host>,
}

impl WaitingPlan {
    pub fn extent(&self) -> Extent {
        Extent {
            revision: self.revision.clone(),
            hosts: self.hosts.clone(),
            tasks: self.tasks.iter().flatten().chain(&self.drift).copied().collect(),
            removals: self.removals.clone(),
        }
    }

    pub(crate) fn covers(&self, later: &Self) -> bool {
        self.tasks.is_some() >= later.tasks.is_some() && later.extent().beyond(&self.extent()).is_none()
    }
}

impl Extent {
    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty() && self.removals.is_empty()
    }

    pub fn widen(&mut self, other: Self) {
        self.hosts.extend(other.hosts);
        self.tasks.extend(other.tasks);
        self.removals.extend(other.removals);
    }

    /// What it has that `shown` lacks, in words.
    fn beyond(&self, shown: &Self) -> Option<String> {
        if self.revision != shown.revision {
            Some(format!("it is now for another commit, {}", self.revision.as_str()))
        } else if !self.hosts.is_subset(&shown.hosts) {
            Some(format!("it now runs {} too", some_of(self.hosts.difference(&shown.hosts))))
        } else if !self.removals.is_subset(&shown.removals) {
            Some(format!("it now removes {} too", some_of(self.removals.difference(&shown.removals))))
        } else {
            (!self.tasks.is_subset(&shown.tasks)).then(|| "more tasks differ now".to_owned())
        }
    }
}

impl Fleet {
    pub(crate) fn approval_of(&self, named: &str, number: Option<u64>, by: String) -> Result<Event, String> {
        let refusal = self.refusal.as_ref().filter(|refusal| refusal.revision.is_named_by(named));
        match (refusal, &self.waiting, number) {
            // No plan has the number 0, so an order with it lifts a refusal and can do no more.
            (Some(refusal), _, None | Some(0)) if refusal.approvable => {
                Ok(Event::RefusalOverruled { revision: refusal.revision.clone(), by })
            }
            (Some(refusal), _, None) => {
                Err(format!("approval can't help {}: {}", refusal.revision, refusal.reason))
            }
            (_, Some(plan), _) if !plan.revision.is_named_by(named) => {
                Err(format!("the plan that waits is for {}, not for {named}", plan.revision))
            }
            (_, Some(plan), Some(number)) if number != plan.number => Err(format!(
                "plan {number} no longer waits, and plan {} goes further; look at it with `moorline plan`",
                plan.number
            )),
            (_, Some(plan), _) => {
                let shown =
                    self.shown.get(&by).filter(|it| number.is_none() && it.revision.is_named_by(named));
                match shown.and_then(|shown| plan.extent().beyond(shown)) {
                    None => Ok(Event::Approved { plan: plan.clone(), by }),
                    Some(growth) => Err(format!(
                        "the plan has grown since it was shown to {by}: {growth}; look at it again with `moorline plan`"
                    )),
                }
            }
            (_, None, Some(number)) => Err(format!("plan {number} no longer waits")),
            (_, None, None) => {
                let target = self.target().filter(|it| it.is_named_by(named) && self.may_hide_hosts(it));
                let revision = target.ok_or_else(|| format!("no plan for {named} waits for approval"))?;
                Ok(Event::RefusalOverruled { revision: revision.clone(), by })
            }
        }
    }

    /// No plan can be made for hosts that a revision reaches only once it is cleared.
    fn may_hide_hosts(&self, target: &Revision) -> bool {
        let mut behind = self.hosts.values().filter(|record| record.completed.as_ref() != Some(target));
        self.overruled.as_ref() != Some(target) && behind.any(|record| record.unreachable.is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_whose_id_starts_like_the_one_shown_is_not_approved_in_its_place() {
        let plan = |id| {
            let (reason, hosts, tasks, drift, removals) = Default::default();
            WaitingPlan { number: 1, revision: Revision::new(id), reason, hosts, tasks, drift, removals }
        };
        let mut fleet = Fleet::default();
        fleet.shown.insert("alice".into(), plan("abcd1").extent());
        fleet.waiting = Some(plan("abcd2"));
        let approve = |named| fleet.approval_of(named, None, "alice".into());
        assert!(approve("abcd").unwrap_err().contains("another commit, abcd2"));
        assert!(approve("abcd2").is_ok());
    }
}
