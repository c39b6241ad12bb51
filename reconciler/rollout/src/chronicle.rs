//! What the events add up to that people like to know, and that no decision rests on.

use std::collections::{BTreeMap, VecDeque};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Cause, Event, Host, Revision, Settled};

const NOTES_KEPT: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Chronicle {
    pub commit: Option<AcceptedCommit>,
    /// From acceptance to convergence, for the last commit that got there.
    pub time_to_converge: Option<SignedDuration>,
    /// The rollout in progress, or else the last one.
    pub rollout: Option<RolloutTrace>,
    /// Tasks that changed something in a run that succeeded, ever.
    pub changes: BTreeMap<Cause, u64>,
    /// How often a host was found to differ from a revision that it had completed.
    pub drifts: BTreeMap<Cause, u64>,
    /// The last few events that are more than a host's part in a rollout, newest first.
    pub notes: VecDeque<Note>,
}

/// An event in words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub at: Timestamp,
    pub text: String,
    pub tone: Tone,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Good,
    Plain,
    Warn,
    Bad,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AcceptedCommit {
    pub revision: Revision,
    pub subject: String,
    pub author: String,
    pub accepted_at: Timestamp,
    pub converged_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RolloutTrace {
    pub revision: Revision,
    pub started_at: Timestamp,
    /// When a batch last began or ended, or when its soak ends.
    pub moved_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub causes: BTreeMap<Cause, usize>,
    pub done: usize,
    pub failed: usize,
    pub batches: Vec<BatchTrace>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BatchTrace {
    pub number: u32,
    pub play: String,
    pub hosts: Vec<Host>,
    pub failed: Vec<Host>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
}

impl Chronicle {
    pub(crate) fn apply(&mut self, at: Timestamp, event: &Event) {
        match event {
            Event::RevisionAccepted { revision, subject, author, .. } => {
                let (revision, subject, author) = (revision.clone(), subject.clone(), author.clone());
                self.commit =
                    Some(AcceptedCommit { revision, subject, author, accepted_at: at, converged_at: None });
            }
            Event::RevisionCompleted { revision } => {
                if let Some(commit) = &mut self.commit
                    && commit.revision == *revision
                    && commit.converged_at.is_none()
                {
                    commit.converged_at = Some(at);
                    self.time_to_converge = Some(at.duration_since(commit.accepted_at));
                }
            }
            Event::RolloutStarted { revision, hosts, .. } => {
                self.rollout = Some(RolloutTrace::new(revision, hosts, at))
            }
            Event::HostApplied { cause, changed, .. } => {
                *self.changes.entry(*cause).or_default() += changed.len() as u64
            }
            Event::HostDrifted { cause, .. } => *self.drifts.entry(*cause).or_default() += 1,
            _ => {}
        }
        if let Some(rollout) = self.rollout.as_mut().filter(|rollout| rollout.ended_at.is_none()) {
            rollout.apply(at, event);
        }
        if !is_routine(event) {
            self.notes.push_front(Note::of(at, event));
            self.notes.truncate(NOTES_KEPT);
        }
    }
}

fn is_routine(event: &Event) -> bool {
    match event {
        Event::HostInSync { .. } | Event::HostsUntouched { .. } | Event::BatchStarted { .. } => true,
        Event::TrialStarted { .. } | Event::TrialPassed { .. } => true,
        Event::HostApplied { cause, .. } => matches!(cause, Cause::Commit | Cause::Schedule),
        Event::HandlersSettled { how, .. } => *how != Settled::Dropped,
        Event::RolloutEnded { untouched, .. } => untouched.is_empty(),
        _ => event.is_bookkeeping(),
    }
}

impl Note {
    pub fn of(at: Timestamp, event: &Event) -> Self {
        use Event::*;
        let tone = match event {
            RevisionRefused(_) | HostFailed { .. } | HostUnreachable { .. } => Tone::Bad,
            PlanWaiting(_) | HostDrifted { .. } | RolledBack { .. } => Tone::Warn,
            RevisionCompleted { .. }
            | HostApplied { .. }
            | HostInSync { .. }
            | HostsUntouched { .. }
            | TrialPassed { .. } => Tone::Good,
            _ => Tone::Plain,
        };
        Self { at, text: event.to_string(), tone }
    }
}

impl RolloutTrace {
    fn new(revision: &Revision, hosts: &BTreeMap<Host, Cause>, at: Timestamp) -> Self {
        let mut causes = BTreeMap::new();
        hosts.values().for_each(|cause| *causes.entry(*cause).or_default() += 1);
        Self {
            revision: revision.clone(),
            started_at: at,
            moved_at: at,
            ended_at: None,
            causes,
            done: 0,
            failed: 0,
            batches: Vec::new(),
        }
    }

    pub fn total(&self) -> usize {
        self.causes.values().sum()
    }

    fn apply(&mut self, at: Timestamp, event: &Event) {
        match event {
            Event::BatchStarted { number, play, hosts, .. } => {
                let (number, play, hosts, failed) = (*number, play.clone(), hosts.clone(), Vec::new());
                self.batches.push(BatchTrace { number, play, hosts, failed, started_at: at, ended_at: None });
                self.moved_at = at;
            }
            Event::BatchFinished { .. } => {
                self.batches.last_mut().into_iter().for_each(|batch| batch.ended_at = Some(at));
                self.moved_at = self.moved_at.max(at);
            }
            Event::TrialStarted { until, .. } => self.moved_at = *until,
            Event::HostApplied { .. } => self.done += 1,
            Event::HostFailed { host, failure } => {
                // A host fails a health check after it has been counted as done.
                self.done = self.done.saturating_sub(failure.is_check.into());
                self.failed += 1;
                let batch = self.batches.iter_mut().rfind(|batch| batch.hosts.contains(host));
                batch.into_iter().for_each(|batch| batch.failed.push(host.clone()));
            }
            Event::RolloutEnded { .. } => self.ended_at = Some(at),
            _ => {}
        }
    }
}
