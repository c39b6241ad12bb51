//! Running the files and roles that an include has named on each host.

use std::sync::Arc;

use moorline_project::playbook::Task;
use moorline_template::Text;

use super::{Result, Stage, Within};
use crate::{
    Event, Status,
    task::{Inclusion, Performed},
};

impl Stage {
    pub(super) async fn include(&self, task: &Task, results: Vec<Performed>, within: Within) -> Result {
        let mut loaded = Vec::new();
        for (inclusion, hosts) in gather(results) {
            let (view, Inclusion { args, item, condition, label }) = (self.view(), inclusion);
            let included = self.run.project.loader.include(&view.play, task, &args, &item, condition)?;
            let mut state = self.state.lock();
            Arc::make_mut(&mut state.view).add_roles(&included.roles);
            let view = state.view.clone();
            state.handlers.add(&included.handlers, &view)?;
            drop(state);
            hosts.iter().for_each(|host| self.run.roster.lock().member(host).count(Status::Ok, false, None));
            self.run.supervisor.event(Event::Included { what: included.what, hosts: hosts.clone(), label });
            loaded.push((included.steps, hosts));
        }
        for (steps, hosts) in loaded {
            self.steps(&steps, &hosts, within).await?;
        }
        Ok(())
    }
}

/// Hosts that include the same thing run it together, in the order in which the first of them named it.
fn gather(results: Vec<Performed>) -> Vec<(Inclusion, Vec<Text>)> {
    let mut groups: Vec<(Inclusion, Vec<Text>)> = Vec::new();
    for Performed { host, inclusions, .. } in results {
        for inclusion in inclusions {
            match groups.iter_mut().find(|(other, hosts)| hosts.last() != Some(&host) && *other == inclusion)
            {
                Some((_, hosts)) => hosts.push(host.clone()),
                None => groups.push((inclusion, vec![host.clone()])),
            }
        }
    }
    groups
}
