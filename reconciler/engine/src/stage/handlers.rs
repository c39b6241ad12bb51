//! Which handlers answer to a name, and running them.

use std::{collections::BTreeSet, sync::Arc};

use futures::future::BoxFuture;
use moorline_project::playbook::Task;
use moorline_template::Text;

use super::{Result, Stage, Within};
use crate::{roster::Standing, vars::PlayView};

/// In the order in which they run.
#[derive(Default)]
pub(super) struct Handlers(Vec<Handler>);

struct Handler {
    task: Arc<Task>,
    /// Its name, then that name behind each of its role's.
    names: Vec<String>,
    /// The same for each topic that it listens to.
    topics: Vec<String>,
    /// The index of the first handler of its file or role.
    group: usize,
}

impl Handlers {
    pub fn add(&mut self, groups: &[Vec<Arc<Task>>], view: &Arc<PlayView>) -> moorline_project::Result<()> {
        for tasks in groups {
            let group = self.0.len();
            for task in tasks {
                let renderer = view.for_task(task, None)?.renderer();
                // A name that needs a host's variables answers to nothing, though its topics do.
                let name = task
                    .name
                    .as_ref()
                    .and_then(|name| renderer.render(name).ok())
                    .map(|name| name.to_string());
                let names = name.iter().flat_map(|name| spellings(task, name)).collect();
                let topics = task.listen.iter().flat_map(|topic| spellings(task, topic)).collect();
                self.0.push(Handler { task: task.clone(), names, topics, group });
            }
        }
        Ok(())
    }

    /// A later file hides an earlier one's handler of the same name; within a file, the first counts.
    pub fn answering(&self, notification: &str) -> BTreeSet<usize> {
        let mut by_rank: Vec<_> = self.0.iter().enumerate().collect();
        by_rank.sort_by_key(|(_, handler)| std::cmp::Reverse(handler.group));
        let named = by_rank.iter().find(|(_, handler)| handler.names.iter().any(|name| name == notification));
        let mut listeners: Vec<&(usize, &Handler)> = Vec::new();
        for entry in
            by_rank.iter().filter(|(_, handler)| handler.topics.iter().any(|topic| topic == notification))
        {
            let is_same = |(_, other): &&(usize, &Handler)| match entry.1.names.first() {
                Some(name) => other.names.first() == Some(name),
                None => other.task.origin == entry.1.task.origin,
            };
            if !listeners.iter().any(is_same) {
                listeners.push(entry);
            }
        }
        named.into_iter().chain(listeners).map(|(index, _)| *index).collect()
    }
}

fn spellings(task: &Task, name: &str) -> Vec<String> {
    let roles = task.context.place.role.iter().flat_map(|role| [&role.name, &role.full_name]);
    std::iter::once(name.to_owned()).chain(roles.map(|role| format!("{role} : {name}"))).collect()
}

impl Stage {
    /// Runs each pending handler once, in the order written.
    pub(super) fn flush<'a>(&'a self, hosts: &'a [Text], within: Within) -> BoxFuture<'a, Result> {
        Box::pin(async move {
            let mut next = 0;
            loop {
                let forced = self.forced(hosts);
                let candidates = self.active(hosts);
                let due = self.next_due(&candidates, next);
                if let Some((index, task, notified)) = &due {
                    self.task(task, &[], notified, within).await?;
                    self.active(notified).iter().for_each(|host| self.answered(host, *index));
                    next = index + 1;
                }
                self.run.roster.lock().shift(&forced, Standing::Active, Standing::Failed);
                if due.is_none() {
                    return Ok(());
                }
            }
        })
    }

    /// Brings back the hosts that failed, if the play forces handlers on them.
    fn forced(&self, hosts: &[Text]) -> Vec<Text> {
        let hosts = if self.script.force_handlers { hosts } else { &[] };
        self.run.roster.lock().shift(hosts, Standing::Failed, Standing::Active)
    }

    /// The first handler from index `from` on that any of `hosts` has pending, and those hosts.
    fn next_due(&self, hosts: &[Text], from: usize) -> Option<(usize, Arc<Task>, Vec<Text>)> {
        let state = &mut *self.state.lock();
        let mut due: Vec<(usize, &Text)> = Vec::new();
        for host in hosts {
            let Some(seat) = state.seats.get_mut(host) else { continue };
            seat.account.resolve(&state.handlers);
            due.extend(seat.account.pending.range(from..).next().map(|index| (*index, host)));
        }
        let index = due.iter().map(|(index, _)| *index).min()?;
        let notified: Vec<Text> =
            due.into_iter().filter(|(next, _)| *next == index).map(|(_, host)| host.clone()).collect();
        for host in &notified {
            state.seats.entry(host.clone()).or_default().account.pending.remove(&index);
        }
        Some((index, state.handlers.0[index].task.clone(), notified))
    }
}
