//! Running the files and roles that an include has named on each host.

use std::{collections::VecDeque, sync::Arc};

use moorline_project::{Diagnostic, playbook::Task};
use moorline_template::Text;

use super::{Result, Stage, Within};
use crate::{
    Event, Status,
    task::{Inclusion, Performed},
};

/// For one host in one play. Files that each include the next one twice would otherwise go on for years.
const MAX_INCLUDES: usize = 100_000;

impl Stage {
    pub(super) async fn include(&self, task: &Task, results: Vec<Performed>, within: Within) -> Result {
        for Performed { host, inclusions, .. } in results.iter().filter(|it| !it.inclusions.is_empty()) {
            let count = self.with_seat(host, |seat| {
                seat.includes += inclusions.len();
                seat.includes
            });
            if count > MAX_INCLUDES {
                let message = format!("{host} comes to more than {MAX_INCLUDES} includes in one play");
                return Err(Diagnostic::at(&task.origin, message).into());
            }
        }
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
    for Performed { host, inclusions, .. } in results.into_iter().filter(|it| !it.inclusions.is_empty()) {
        // The groups that it has yet to join. Most often the first of them is the one.
        let mut open: VecDeque<usize> = (0..groups.len()).collect();
        for inclusion in inclusions {
            match open.iter().position(|index| groups[*index].0 == inclusion).and_then(|at| open.remove(at)) {
                Some(index) => groups[index].1.push(host.clone()),
                None => groups.push((inclusion, vec![host.clone()])),
            }
        }
    }
    groups
}
