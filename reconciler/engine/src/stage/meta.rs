//! `meta`: tasks that steer the run itself.

use std::sync::Arc;

use moorline_project::{
    Diagnostic,
    playbook::{FREE_FORM, Task},
};
use moorline_template::{Text, Value};

use super::{Result, Stage, Within, step::Direction};
use crate::{
    RunError, Status, TaskId,
    effects::{Change, Edit},
    roster::Standing,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Meta {
    Noop,
    FlushHandlers,
    RefreshInventory,
    ClearFacts,
    ClearHostErrors,
    ResetConnection,
    EndRole,
    EndHost,
    EndBatch,
    EndPlay,
}

const NAMES: [(&str, Meta); 10] = [
    ("noop", Meta::Noop),
    ("flush_handlers", Meta::FlushHandlers),
    ("refresh_inventory", Meta::RefreshInventory),
    ("clear_facts", Meta::ClearFacts),
    ("clear_host_errors", Meta::ClearHostErrors),
    ("reset_connection", Meta::ResetConnection),
    ("end_role", Meta::EndRole),
    ("end_host", Meta::EndHost),
    ("end_batch", Meta::EndBatch),
    ("end_play", Meta::EndPlay),
];

impl Meta {
    pub fn of(task: &Task) -> moorline_project::Result<Self> {
        let name = task
            .action
            .args
            .iter()
            .rev()
            .find_map(|args| args.get(FREE_FORM))
            .map(Value::to_string)
            .unwrap_or_default();
        let error = |message: String| Diagnostic::at(&task.origin, message);
        match NAMES.iter().find(|(known, _)| *known == name.trim()).map(|(_, meta)| *meta) {
            None => {
                Err(error(format!("`meta` has no action `{name}`"))
                    .suggest(&name, NAMES.map(|(known, _)| known)))
            }
            Some(Self::FlushHandlers | Self::EndRole) if task.context.place.is_handler => {
                Err(error(format!("a handler can't be `{name}`")))
            }
            Some(Self::EndRole) if task.context.place.role.is_none() => {
                Err(error("`end_role` is only for a role's tasks".into()))
            }
            Some(meta) => Ok(meta),
        }
    }

    fn is_per_host(self) -> bool {
        matches!(
            self,
            Self::Noop | Self::FlushHandlers | Self::ResetConnection | Self::EndRole | Self::EndHost
        )
    }
}

impl Stage {
    pub(super) async fn meta(
        &self,
        task: &Arc<Task>,
        direction: &Direction,
        mut runners: Vec<(Text, TaskId)>,
        within: Within,
    ) -> Result {
        let (meta, run) = (Meta::of(task)?, &self.run);
        let active: Vec<Text> = runners.iter().map(|(host, _)| host.clone()).collect();
        if !meta.is_per_host() {
            runners.truncate(1);
            // The first host of the whole play decides for all, whichever batch this is.
            if let Some(part) = run.options.part.as_ref().filter(|_| self.script.is_split_by_rollout()) {
                runners[0].0 = part.rehearsal.leader(&self.script.hosts).unwrap_or(&runners[0].0).clone();
            }
        }
        let mut results = self.send(task, direction, runners, within).await?;
        if !meta.is_per_host() {
            results.iter_mut().for_each(|result| result.hand_to(&active, run));
        }
        self.conclude(task, direction, &results, within)?;
        self.settle(&active, within);
        // A preview that can't tell whether the play would end goes on, so that it misses no difference.
        let is_chosen = |result: &&crate::task::Performed| {
            result.status == Status::Ok && (result.is_certain || meta == Meta::FlushHandlers)
        };
        let chosen: Vec<Text> = results.iter().filter(is_chosen).map(|result| result.host.clone()).collect();
        if chosen.is_empty() { Ok(()) } else { self.steer(meta, &chosen, within).await }
    }

    async fn steer(&self, meta: Meta, hosts: &[Text], within: Within) -> Result {
        let run = &self.run;
        let shift = |hosts: &[Text], from, to| _ = run.roster.lock().shift(hosts, from, to);
        match meta {
            Meta::Noop => {}
            Meta::FlushHandlers => self.flush(hosts, within).await?,
            Meta::RefreshInventory => run.world.reload_inventory().map_err(RunError::other)?,
            Meta::ResetConnection if run.preview().is_some() => {}
            Meta::ResetConnection => {
                _ = futures::future::join_all(hosts.iter().map(|host| run.pool.reset(host))).await
            }
            Meta::ClearFacts => {
                for host in &self.batch {
                    run.world.commit(
                        &Edit { host: host.clone(), change: Change::ClearFacts },
                        &run.world.author(host),
                    )?;
                    run.roster.lock().member(host).gathered = None;
                    run.save_facts(host)?;
                }
            }
            Meta::ClearHostErrors => {
                self.batch.iter().for_each(|host| run.roster.lock().member(host).pardons += 1);
                shift(&self.batch, Standing::Failing, Standing::Active);
                shift(&self.script.hosts, Standing::Lost, Standing::Active);
                shift(&self.batch, Standing::Failed, Standing::Ended);
                shift(&self.script.hosts, Standing::Failed, Standing::Active);
            }
            Meta::EndRole => shift(hosts, Standing::Active, Standing::LeftRole),
            Meta::EndHost => shift(hosts, Standing::Active, Standing::Ended),
            Meta::EndBatch | Meta::EndPlay => {
                shift(&self.batch, Standing::Active, Standing::Ended);
                self.state.lock().closing.ends_play |= meta == Meta::EndPlay;
            }
        }
        if matches!(meta, Meta::ClearHostErrors | Meta::EndHost) {
            self.refresh_membership();
        }
        Ok(())
    }
}
