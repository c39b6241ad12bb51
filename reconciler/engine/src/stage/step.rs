//! One task on a set of hosts: who runs it, and what follows from their results.

use std::sync::{Arc, atomic::Ordering};

use moorline_project::{
    Diagnostic,
    playbook::{Keyword, Kind, Step, Task},
};
use moorline_template::Text;
use tokio::{sync::Semaphore, task::JoinSet};

use super::{Result, Stage, Within, shown};
use crate::{
    Event, Forgiven, RunError, Status, TaskId, TaskInfo,
    effects::{Author, Change, Edit},
    play::Strategy,
    rehearsal::RehearsedEdit,
    roster::Standing,
    tags::tags_of,
    task::{Errand, Keywords, Performed, upcoming},
};

/// The keywords that are about all hosts together. The first host's variables decide them.
pub(super) struct Direction {
    pub info: Arc<TaskInfo>,
    runs_once: bool,
    /// Whether all hosts get what the one that runs it registers.
    is_shared: bool,
    is_fatal: bool,
    throttle: Option<Arc<Semaphore>>,
    upcoming: Arc<[Arc<Task>]>,
}

impl Stage {
    /// Whether tags, `--start-at-task` and `--step` let a task run.
    pub(super) async fn is_chosen(&self, task: &Task) -> Result<bool> {
        let run = &self.run;
        if task.context.place.is_handler {
            return Ok(true);
        }
        let renderer = self.view().for_task(task, None)?.renderer();
        if !run.tags.selects(&tags_of(&task.context, &renderer).map_err(|error| error.or_at(&task.origin))?) {
            return Ok(false);
        }
        if task.is_implicit && task.context.place.role.is_none() {
            return Ok(true);
        }
        let title = || title(task, task.label.clone());
        if let Some(start) =
            run.options.start_at_task.as_ref().filter(|_| !run.has_started.load(Ordering::Relaxed))
        {
            let pattern = moorline_pyregex::wildcard(start);
            let is_start = |name: &str| name == start || pattern.matches(name);
            if !is_start(&task.label) && !is_start(&title()) {
                return Ok(false);
            }
            run.has_started.store(true, Ordering::Relaxed);
        }
        if !run.is_stepping.load(Ordering::Relaxed) {
            return Ok(true);
        }
        let answer = run.ask(format!("Run `{}`? (N)o, (y)es, (c)ontinue with all: ", title()), true).await;
        let answer = answer.unwrap_or_default().trim().to_lowercase();
        run.is_stepping.store(!answer.starts_with('c'), Ordering::Relaxed);
        Ok(answer.starts_with(['y', 'c']))
    }

    pub(super) async fn task(
        &self,
        task: &Arc<Task>,
        rest: &[Step],
        hosts: &[Text],
        within: Within,
    ) -> Result {
        let active = self.active(hosts);
        let Some(first) = active.first() else { return Ok(()) };
        let ids = self.identify(task, &active);
        self.script.replay.iter().try_for_each(|replay| replay.lock().catch_up(&self.run.world, &ids[0]))?;
        let direction = self.direct(task, rest, first)?;
        if let Kind::Meta = task.action.kind {
            return self.meta(task, &direction, active.into_iter().zip(ids).collect(), within).await;
        }
        let mut runners: Vec<(Text, TaskId)> = active.iter().cloned().zip(ids.iter().cloned()).collect();
        let mut shared = Vec::new();
        let numbers = self.script.batch_numbers.as_ref().filter(|_| direction.is_shared);
        if let Some(numbers) = numbers {
            runners = self.batch_runners(runners, numbers);
        } else if direction.runs_once {
            (runners, shared) = self.choose_runner(task, runners);
        }
        let results = self.send(task, &direction, runners, within).await?;
        let handed = numbers.map(|numbers| self.hand_to_batches(&results, numbers)).unwrap_or_default();
        if direction.runs_once && numbers.is_none() {
            shared.extend(self.share(&results));
            shared.retain(|_| direction.is_shared);
        }
        self.commit(&ids, &results, &shared, handed)?;
        self.conclude(task, &direction, &results, within)?;
        self.settle(hosts, within);
        self.include(task, results, within).await
    }

    fn identify(&self, task: &Task, hosts: &[Text]) -> Vec<TaskId> {
        let first = TaskId {
            play: self.script.id.clone(),
            role: task.context.place.role.as_ref().map(|role| role.full_name.clone()),
            file: self.run.project.relative(&task.origin.file),
            name: task.label.clone(),
            occurrence: task.occurrence,
            pass: 0,
        };
        let next_pass = |host| {
            self.with_seat(host, |seat| {
                *seat.passes.entry(first.clone()).and_modify(|pass| *pass += 1).or_default()
            })
        };
        hosts.iter().map(|host| TaskId { pass: next_pass(host), ..first.clone() }).collect()
    }

    fn direct(&self, task: &Task, rest: &[Step], first: &Text) -> Result<Direction> {
        let variables = self.view().for_task(task, Some(first))?;
        let name =
            shown(task.name.as_ref(), &variables.clone().renderer()).unwrap_or_else(|| task.label.clone());
        let renderer = variables.renderer();
        let keywords = Keywords { context: &task.context, renderer: &renderer };
        // One that does not render is reported by each host's errand, as its failure.
        let flag = |keyword| keywords.flag(keyword).ok().flatten();
        let limit = keywords.number(Keyword::Throttle).ok().flatten().filter(|limit| *limit >= 1.0);
        let throttle = |limit: f64| {
            let permits = (limit as usize).min(Semaphore::MAX_PERMITS);
            self.state
                .lock()
                .throttles
                .entry(task.origin.clone())
                .or_insert_with(|| Semaphore::new(permits).into())
                .clone()
        };
        let is_for_all = matches!(&task.action.kind, Kind::Module(module) if matches!(module.builtin(), Some("add_host" | "pause")));
        let is_linear = self.script.strategy == Strategy::Linear;
        let run_once = flag(Keyword::RunOnce).unwrap_or(false);
        let info = TaskInfo {
            title: title(task, name),
            module: task.action.written.clone(),
            origin: task.origin.clone(),
            is_handler: task.context.place.is_handler,
        };
        Ok(Direction {
            info: Arc::new(info),
            runs_once: is_linear && (run_once || is_for_all),
            is_shared: is_linear && run_once,
            is_fatal: is_linear
                && (run_once
                    || flag(Keyword::AnyErrorsFatal).unwrap_or(self.run.project.config.any_errors_fatal)),
            throttle: limit.map(throttle),
            upcoming: upcoming(&self.run, rest),
        })
    }

    /// Who runs a `run_once` task, if anyone here does; or else what an earlier batch got from it.
    fn choose_runner(&self, task: &Task, mut hosts: Vec<(Text, TaskId)>) -> (Vec<(Text, TaskId)>, Vec<Edit>) {
        let is_pause = matches!(&task.action.kind, Kind::Module(module) if module.builtin() == Some("pause"));
        // Each batch needs its own wait, and a handler answers to the changes of its own batch.
        let is_per_batch = is_pause || task.context.place.is_handler || !self.script.is_split_by_rollout();
        if let Some(replay) = self.script.replay.as_ref().filter(|_| !is_per_batch) {
            let (replay, id) = (replay.lock(), hosts[0].1.clone());
            if let Some(carried) = replay.carried.get(&id) {
                return (Vec::new(), carried.clone());
            }
            hosts.retain(|(host, _)| replay.runner(&id).is_none_or(|runner| runner == host));
        }
        hosts.truncate(1);
        (hosts, Vec::new())
    }

    /// The edits of a `run_once` task that all hosts get.
    fn share(&self, results: &[Performed]) -> Vec<Edit> {
        let Some(result) = results.first() else { return Vec::new() };
        let is_shared = |edit: &&Edit| edit.host == result.host && edit.change.is_to_variables();
        let edits: Vec<Edit> = result.edits.iter().filter(is_shared).cloned().collect();
        if let Some(replay) = &self.script.replay {
            replay.lock().carried.insert(result.id.clone(), edits.clone());
        }
        if let Some(mut recording) = self.run.recording.as_ref().map(|recording| recording.lock()) {
            recording.runners.insert(result.id.clone(), result.host.clone());
            recording.plays[self.script.index].has_run_once = true;
        }
        edits
    }

    /// The results come in the order of `runners`.
    pub(super) async fn send(
        &self,
        task: &Arc<Task>,
        direction: &Direction,
        runners: Vec<(Text, TaskId)>,
        within: Within,
    ) -> Result<Vec<Performed>> {
        if !runners.is_empty() {
            self.run.supervisor.event(Event::TaskStarted(direction.info.clone()));
        }
        let mut errands = JoinSet::new();
        for (index, (host, id)) in runners.into_iter().enumerate() {
            let mut permits = Vec::new();
            for semaphore in direction.throttle.iter().chain([&self.run.forks]) {
                permits.push(semaphore.clone().acquire_owned().await);
            }
            let hindsight = self.run.roster.lock().member(&host).hindsight;
            let (run, task, info, view) =
                (self.run.clone(), task.clone(), direction.info.clone(), self.view());
            let (has_rescue, upcoming) = (within.has_rescue, direction.upcoming.clone());
            let errand = Errand { run, task, info, id, host, view, hindsight, has_rescue, upcoming };
            errands.spawn(async move { (index, errand.perform().await, drop(permits)) });
        }
        let mut results = errands.join_all().await;
        results.sort_by_key(|(index, ..)| *index);
        self.run.world.check()?;
        results.into_iter().map(|(_, result, ())| result).collect()
    }

    /// Makes the hosts' edits in the play's order, with those that absent hosts would have made.
    fn commit(&self, ids: &[TaskId], results: &[Performed], shared: &[Edit], handed: Vec<Edit>) -> Result {
        let world = &self.run.world;
        let own = results
            .iter()
            .flat_map(|result| result.edits.iter().map(|edit| (result.host.clone(), edit.clone())));
        let mut edits: Vec<_> = own.map(|(by, edit)| (world.author(&by), edit, true)).collect();
        let own_author = |edit: &Edit| Author { is_shared: true, ..world.author(&edit.host) };
        edits.extend(handed.into_iter().map(|edit| (own_author(&edit), edit, true)));
        for edit in shared {
            let others = self.batch.iter().filter(|host| **host != edit.host);
            // With its own `serial`, a real run of the play has a runner in each batch.
            let by = |host| if self.script.serial.is_some() { host } else { &edit.host };
            let author = |host| Author { is_shared: true, ..world.author(by(host)) };
            edits.extend(
                others.map(|host| {
                    (author(host), Edit { host: host.clone(), change: edit.change.clone() }, true)
                }),
            );
        }
        if let Some(replay) = &self.script.replay {
            let absent = replay.lock().alongside(&ids[0]);
            edits.extend(absent.into_iter().map(|(by, edit)| (world.author(&by), edit, false)));
            if edits.iter().any(|(_, edit, _)| !edit.change.is_to_variables()) {
                edits.sort_by_cached_key(|(author, ..)| {
                    self.script.hosts.iter().position(|host| *host == author.host)
                });
            }
        }
        for (author, edit, is_real) in &edits {
            match &edit.change {
                Change::Statistics { data, per_host, aggregate } => {
                    self.run.roster.lock().add_statistics(
                        per_host.then(|| edit.host.clone()),
                        data,
                        *aggregate,
                    );
                }
                _ if *is_real => world.commit(edit, author).map_err(RunError::other)?,
                _ => world.apply(edit, author).map_err(RunError::other)?,
            }
            if matches!(edit.change, Change::Facts(_) | Change::ClearFacts) {
                self.run.save_facts(&edit.host)?;
            }
        }
        if let Some(mut recording) = self.run.recording.as_ref().map(|recording| recording.lock()) {
            let position = recording.length;
            recording.length += 1;
            ids.iter().for_each(|id| _ = recording.positions.entry(id.clone()).or_insert(position));
            recording.edits.extend(edits.into_iter().map(|(author, edit, _)| RehearsedEdit {
                position,
                by: author.host,
                edit,
            }));
            recording.plays[self.script.index].edits.end = recording.edits.len();
            recording.has_blind_groups |= results.iter().any(|result| result.hindsight.has_blind_groups);
        }
        Ok(())
    }

    /// Counts the results, notifies handlers, and marks the hosts that failed.
    pub(super) fn conclude(
        &self,
        task: &Task,
        direction: &Direction,
        results: &[Performed],
        within: Within,
    ) -> Result {
        let (mut has_failure, mut has_loss) = (false, false);
        for result in results {
            let mut roster = self.run.roster.lock();
            let member = roster.member(&result.host);
            member.hindsight = result.hindsight;
            // An include is counted for each file that it brings, and `meta` not at all.
            if result.inclusions.is_empty()
                && (result.status == Status::Failed || !matches!(task.action.kind, Kind::Meta))
            {
                member.count(
                    result.status,
                    result.changed,
                    result.forgiven.filter(|_| !result.counts_as_failure),
                );
            }
            let stops = result.stops_host(self.run.preview().is_some());
            if stops {
                member.is_at_fault |= result.forgiven != Some(Forgiven::Rescued);
                member.standing =
                    if result.status == Status::Failed { Standing::Failing } else { Standing::Lost };
            }
            drop(roster);
            has_failure |= stops;
            has_loss |= stops && result.status == Status::Unreachable;
            if let Some(role) = task
                .context
                .place
                .role
                .as_ref()
                .filter(|_| matches!(result.status, Status::Ok | Status::Failed) && !task.is_implicit)
            {
                self.with_seat(&result.host, |seat| seat.roles_begun.insert(role.key.clone()));
            }
            self.book(result).map_err(|name| {
                RunError::other(Diagnostic::at(
                    &task.origin,
                    format!("no handler is named `{name}`, or listens to it"),
                ))
            })?;
        }
        if has_failure && direction.is_fatal {
            self.run.roster.lock().shift(&self.batch, Standing::Active, Standing::Failing);
            if !within.has_rescue && !within.has_always {
                self.abort();
            }
        }
        if has_loss {
            self.refresh_membership();
        }
        Ok(())
    }
}

pub(crate) fn title(task: &Task, name: Text) -> String {
    task.context
        .place
        .role
        .as_ref()
        .map_or_else(|| name.to_string(), |role| format!("{} : {name}", role.full_name))
}
