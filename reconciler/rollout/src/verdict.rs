//! From what a preview saw to what it means for one host.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    Baseline, Cause, Digest, Event, Finding, Host, HostRecord, Leftover, Preview, Revision, Seen, Tally,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    InSync,
    Differs,
    Action,
    Unverified,
    Restless,
}

#[derive(Clone, Copy, Debug)]
pub struct Judged<'a> {
    pub finding: &'a Finding,
    pub verdict: Verdict,
    /// Set if it starts a run.
    pub cause: Option<Cause>,
}

/// What a real run that succeeded did on a host.
#[derive(Clone, Debug, Default)]
pub struct RunReport {
    /// The tasks that it ran, and did not skip.
    pub ran: BTreeSet<Digest>,
    pub changed: Vec<String>,
    /// Sealed results of the commands that changed nothing.
    pub probes: BTreeMap<Digest, String>,
}

/// Tasks that take turns to differ never do so twice in a row, so the runs need a bound of their own.
const MOST_RUNS_IN_A_ROW: u32 = 3;

impl HostRecord {
    pub fn judge<'a>(&self, revision: &Revision, finding: &'a Finding) -> Judged<'a> {
        let known = self.knows(revision);
        let same = self.desired.get(&finding.task) == Some(&finding.fingerprint);
        let leftover = self.leftovers.get(&finding.task);
        let restless = leftover.is_some_and(|left| left.restless && (same || (left.unsteady && known)));
        let news = match (known, finding.reads_host) {
            (false, _) => Cause::Commit,
            (true, true) => Cause::Drift,
            (true, false) => Cause::Input,
        };
        let undone = (!same && !self.adopted).then_some(news);
        let again = leftover.filter(|left| known && !left.restless).map(|_| Cause::Unfinished);
        let (verdict, cause) = match finding.seen {
            Seen::InSync => (Verdict::InSync, None),
            _ if restless => (Verdict::Restless, None),
            Seen::Differs | Seen::Fails => {
                (Verdict::Differs, again.or(Some(if same { Cause::Drift } else { news })))
            }
            Seen::Action => (Verdict::Action, again.or(undone)),
            Seen::Unverified => (Verdict::Unverified, undone),
        };
        Judged { finding, verdict, cause }
    }

    /// Whether the host's baseline is that of `revision`.
    pub(crate) fn knows(&self, revision: &Revision) -> bool {
        [&self.completed, &self.runnable].into_iter().flatten().any(|known| known == revision)
    }

    /// The findings that start a run, with the cause of each.
    ///
    /// Drift makes the tasks that depend on it render differently too. So while only known tasks differ,
    /// the actions and unverified tasks after them are no news.
    pub fn causes<'a>(&self, revision: &Revision, preview: &'a Preview) -> Vec<(&'a Finding, Cause)> {
        let judged = preview.iter().map(|finding| self.judge(revision, finding));
        let mut after_drift = false;
        let causes = judged.filter_map(|Judged { finding, verdict, cause }| {
            let follows = after_drift && verdict != Verdict::Differs && cause.is_some_and(Cause::is_drift);
            after_drift |= cause == Some(Cause::Drift);
            Some((finding, cause.filter(|_| !follows)?))
        });
        causes.collect()
    }

    /// The baseline of a host in which `preview` found nothing to run.
    pub(crate) fn baseline_in_sync(&self, revision: &Revision, preview: &Preview) -> Baseline {
        let restless =
            preview.iter().filter(|found| self.judge(revision, found).verdict == Verdict::Restless);
        let leftovers =
            restless.filter_map(|found| Some((found.task, self.leftovers.get(&found.task)?.clone())));
        Baseline { leftovers: leftovers.collect(), ..self.baseline(preview) }
    }

    /// The record of a run that succeeded, given the preview that followed it.
    pub fn applied(
        &self,
        host: &Host,
        revision: &Revision,
        cause: Cause,
        run: RunReport,
        after: &Preview,
    ) -> Event {
        let left = after.iter().filter(|found| match found.seen {
            Seen::Differs | Seen::Fails => true,
            // The run itself made this action's condition true, so it is still to be done.
            Seen::Action => !run.ran.contains(&found.task),
            Seen::InSync | Seen::Unverified => false,
        });
        let leftovers = left.map(|found| {
            let before = self.leftovers.get(&found.task);
            let same = self.desired.get(&found.task) == Some(&found.fingerprint);
            let twice = before.is_some() && (same || self.knows(revision));
            let restless = twice || self.unsettled_runs + 1 >= MOST_RUNS_IN_A_ROW;
            let unsteady = twice && !same && before.is_some_and(|left| left.unsteady || !left.restless);
            (found.task, Leftover { name: found.name.to_string(), restless, unsteady })
        });
        let gone = self.probes.keys().filter(|task| !run.probes.contains_key(task)).map(|task| (*task, None));
        let mut probes: BTreeMap<_, _> = gone.collect();
        let fresh = run.probes.into_iter().filter(|(task, probe)| self.probes.get(task) != Some(probe));
        probes.extend(fresh.map(|(task, probe)| (task, Some(probe))));
        let drift = self.drift.iter().filter(|_| cause.is_drift());
        Event::HostApplied {
            host: host.clone(),
            revision: revision.clone(),
            cause,
            changed: run.changed,
            healed: drift.flat_map(|drift| drift.tasks.keys().copied()).collect(),
            baseline: Baseline { probes, leftovers: leftovers.collect(), ..self.baseline(after) },
        }
    }

    fn baseline(&self, preview: &Preview) -> Baseline {
        let now: BTreeMap<Digest, Digest> =
            preview.iter().map(|found| (found.task, found.fingerprint)).collect();
        let gone = self.desired.keys().filter(|task| !now.contains_key(task)).map(|task| (*task, None));
        let new = now.iter().filter(|(task, fingerprint)| self.desired.get(task) != Some(fingerprint));
        let desired = gone.chain(new.map(|(task, fingerprint)| (*task, Some(*fingerprint)))).collect();
        Baseline { desired, tally: Tally::of(preview), ..Baseline::default() }
    }
}

impl Tally {
    pub fn of(preview: &Preview) -> Self {
        let mut tally = Self::default();
        for finding in preview {
            match finding.seen {
                Seen::Action | Seen::Unverified | Seen::Fails => tally.unverified += 1,
                Seen::InSync | Seen::Differs if finding.assumed => tally.assumed += 1,
                Seen::InSync | Seen::Differs => tally.verified += 1,
            }
        }
        tally
    }
}
