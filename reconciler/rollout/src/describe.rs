//! Events in words, for `history` and the log.

use std::collections::BTreeSet;
use std::fmt;

use jiff::SignedDuration;

use crate::{Cause, Event, Failure, Hold, Settled};

/// The first few names, and how many more there are.
pub fn some_of<T: fmt::Display>(names: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 6;
    let mut names = names.into_iter();
    let shown = names.by_ref().take(SHOWN).map(|name| name.to_string()).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Commit => "commit",
            Self::Input => "input",
            Self::Drift => "drift",
            Self::Retry => "retry",
            Self::Unfinished => "unfinished",
            Self::Schedule => "schedule",
        })
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "held by {}", self.by)?;
        self.until.iter().try_for_each(|until| write!(f, " until {until:.0}"))?;
        if self.reason.is_empty() { Ok(()) } else { write!(f, ": {}", self.reason) }
    }
}

impl fmt::Display for Event {
    #[expect(clippy::too_many_lines, reason = "a table, with a row for each event")]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RevisionAccepted { revision, subject, author, .. } => {
                write!(f, "accepted {revision}: {subject} ({author})")
            }
            Self::RevisionRefused(refusal) => write!(f, "refused {}: {}", refusal.revision, refusal.reason),
            Self::RefusalWithdrawn => write!(f, "the branch is back at the accepted revision"),
            Self::RefusalOverruled { revision, by } => {
                write!(f, "{by} approved {revision} for loading and previews")
            }
            Self::RevisionCompleted { revision } => write!(f, "the fleet has converged on {revision}"),
            Self::InventoryChanged { joined, left } => match (joined.is_empty(), left.is_empty()) {
                (_, true) => write!(f, "joined the fleet: {}", some_of(joined)),
                (true, _) => write!(f, "left the fleet: {}", some_of(left)),
                _ => write!(f, "joined the fleet: {}; left it: {}", some_of(joined), some_of(left)),
            },
            Self::PlanWaiting(plan) => {
                write!(f, "{} waits as plan {}: {}", plan.revision, plan.number, plan.reason)
            }
            Self::PlanShown { extent, to } => write!(f, "{to} was shown the plan for {}", extent.revision),
            Self::NothingWaiting => write!(f, "nothing waits for approval"),
            Self::Approved { plan, by } if plan.hosts.is_empty() => {
                write!(f, "{by} approved {}", plan.revision)
            }
            Self::Approved { plan, by } => {
                write!(f, "{by} approved {} for {}", plan.revision, some_of(&plan.hosts))
            }
            Self::Paused { reason, by } if reason.is_empty() => write!(f, "paused by {by}"),
            Self::Paused { reason, by } => write!(f, "paused by {by}: {reason}"),
            Self::Resumed { by } => write!(f, "resumed by {by}"),
            Self::RetryRequested { hosts, by } => write!(f, "{by} asked to retry {}", some_of(hosts)),
            Self::HostHeld { host, hold } => write!(f, "{host} is {hold}"),
            Self::HostReleased { host, by } => write!(f, "{host} was released by {by}"),
            Self::RolledBack { revision, by } => write!(f, "{by} started a rollback to {revision}"),
            Self::Adopted { hosts, by } if hosts.is_empty() => {
                write!(f, "{by} adopted the fleet: the first revision's actions count as done")
            }
            Self::Adopted { hosts, by } => {
                write!(f, "{by} adopted {}: their actions count as done", some_of(hosts))
            }
            Self::RolloutStarted { revision, hosts, .. } => {
                let causes = some_of(hosts.values().collect::<BTreeSet<_>>());
                write!(f, "rolling out {revision} ({causes}) to {}", some_of(hosts.keys()))
            }
            Self::BatchStarted { number, play, hosts, .. } => {
                write!(f, "batch {number} [{play}]: {}", some_of(hosts))
            }
            Self::BatchFinished { number, .. } => write!(f, "batch {number} is done"),
            Self::RolloutEnded { untouched, .. } if untouched.is_empty() => write!(f, "rollout ended"),
            Self::RolloutEnded { untouched, .. } => {
                write!(f, "rollout stopped short of {}", some_of(untouched))
            }
            Self::TrialStarted { hosts, until, .. } => {
                write!(f, "on trial until {until:.0}: {}", some_of(hosts))
            }
            Self::TrialPassed { hosts, .. } => write!(f, "passed the gates: {}", some_of(hosts)),
            Self::HostInSync { host, revision, .. } => write!(f, "{host} matches {revision}; nothing to run"),
            Self::HostsUntouched { revision, count, .. } => {
                write!(f, "{revision} changes nothing for {count} of the hosts")
            }
            Self::ClockStepped { by } => {
                write!(
                    f,
                    "the clock was set {} by {:#}",
                    if by.is_negative() { "back" } else { "ahead" },
                    SignedDuration::from_secs(by.as_secs().abs())
                )
            }
            Self::HostApplied { host, revision, cause, changed, .. } => {
                let changed = if changed.is_empty() { "nothing".to_owned() } else { some_of(changed) };
                write!(f, "{host} completed {revision} ({cause}); changed: {changed}")
            }
            Self::HostFailed { host, failure: Failure { revision, task, message, halts, .. } } => {
                let halt = if *halts { ", halting the rollout" } else { "" };
                write!(f, "{host} failed {revision} at `{task}`{halt}: {message}")
            }
            Self::HostDrifted { host, cause: Cause::Input, tasks } => {
                write!(f, "{host} has new input from outside Git: {}", some_of(tasks.values()))
            }
            Self::HostDrifted { host, tasks, .. } => write!(f, "{host} drifted: {}", some_of(tasks.values())),
            Self::DriftEnded { host } => write!(f, "{host} is back in sync with no run"),
            Self::HostUnreachable { host, message } => write!(f, "{host} is unreachable: {message}"),
            Self::HostReachable { host } => write!(f, "{host} answers again"),
            Self::HandlersOwed { hosts, debt } => write!(f, "{} may owe `{}`", some_of(hosts), debt.handler),
            Self::HandlersSettled { hosts, debt, how } => {
                let (hosts, handler) = (some_of(hosts), &debt.handler);
                match how {
                    Settled::Cancelled => write!(f, "the handler `{handler}` was not needed on {hosts}"),
                    Settled::Paid => write!(f, "the handler `{handler}` ran on {hosts}"),
                    Settled::Dropped => {
                        write!(f, "the handler `{handler}`, owed by {hosts}, no longer exists")
                    }
                }
            }
        }
    }
}
