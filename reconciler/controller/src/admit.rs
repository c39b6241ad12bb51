//! Whether a new commit becomes the environment's revision.

use std::sync::Arc;

use moorline_rollout::{Event, OnCommit, Refusal, Revision};
use tokio::task::block_in_place;

use crate::memory::Memory;
use crate::{Commit, Controller};

impl Controller {
    pub(crate) async fn admit(self: &Arc<Self>, memory: &mut Memory) -> moorline_state::Result<()> {
        let Some(tip) = memory.tip.clone() else { return Ok(()) };
        let (accepted, refusal, overruled) = self.with_fleet(|fleet| {
            (fleet.accepted.clone(), fleet.refusal.clone(), fleet.overruled.as_ref() == Some(&tip))
        });
        if accepted.as_ref() == Some(&tip) {
            memory.refused = None;
            return self.record(refusal.map(|_| Event::RefusalWithdrawn).into_iter().collect());
        }
        if memory.refused == Some((tip.clone(), overruled)) {
            return Ok(());
        }
        match self.examine(memory, &tip, accepted.as_ref(), overruled).await {
            Ok(Commit { subject, author, .. }) => {
                memory.sights.gate_hold = None;
                memory.sights.surveys.retain(|revision, _| *revision == tip);
                // A preview caches facts only once its revision is accepted or cleared.
                memory.looks.retain(|revision, _| {
                    *revision != tip || self.parts.settings.policy.on_commit == OnCommit::Apply
                });
                self.forget_waits();
                let requirements =
                    memory.projects.get(&tip).map(|loaded| loaded.requirements.clone()).unwrap_or_default();
                self.record(vec![Event::RevisionAccepted { revision: tip, subject, author, requirements }])
            }
            Err(new) => {
                if memory.sights.surveys.remove(&tip).is_some() || memory.projects.remove(&tip).is_some() {
                    // Its preview has used up the hosts' reports of changes.
                    memory.forget_hosts();
                }
                memory.refused = Some((tip, overruled));
                self.record(
                    (refusal.as_ref() != Some(&new))
                        .then_some(Event::RevisionRefused(new))
                        .into_iter()
                        .collect(),
                )
            }
        }
    }

    /// Some faults show only when a play is reached, so a commit must get through a preview too.
    async fn examine(
        self: &Arc<Self>,
        memory: &mut Memory,
        tip: &Revision,
        accepted: Option<&Revision>,
        overruled: bool,
    ) -> Result<Commit, Refusal> {
        let refusal = |reason: String, approvable| Refusal { revision: tip.clone(), reason, approvable };
        let commit = block_in_place(|| self.parts.source.inspect(tip, accepted))
            .map_err(|reason| refusal(reason, false))?;
        if let Some(accepted) = accepted.filter(|_| !commit.descends && !overruled) {
            let name = &self.parts.settings.name;
            let reason = format!(
                "it does not descend from {accepted}, so history was rewritten; `moorline approve {name} {tip}` accepts it"
            );
            return Err(refusal(reason, true));
        }
        let cleared = overruled || self.parts.settings.policy.on_commit == OnCommit::Apply;
        // What fails may be a script that has to be cleared first.
        let look =
            self.survey(memory, tip, cleared, true).await.map_err(|reason| refusal(reason, !cleared))?;
        if look.hosts.is_empty() {
            return Err(refusal("no play names any host of the inventory".to_owned(), false));
        }
        memory.projects.get(tip).inspect(|loaded| loaded.log_warnings());
        self.publish(tip, &look);
        Ok(commit)
    }
}
