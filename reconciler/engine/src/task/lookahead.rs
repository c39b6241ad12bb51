//! Saves round trips where tasks find nothing to change.
//!
//! A task's calls take with them those that the next tasks are likely to make, to be skipped if they would change
//! anything. If such a task then makes the very same call, and nothing has been changed on any host since, it has
//! its answer already. So a guess can waste work, but never alter a result.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use moorline_project::{
    LookupPolicy,
    playbook::{Keyword, Kind, Step, Task},
};
use moorline_protocol::{Call, Mode, Reply, Status};
use moorline_template::{Map, Marks, Origin, Templar, Text};
use moorline_transport::Job;
use parking_lot::Mutex;

use super::{
    Connection, Errand,
    looping::{MAX_GROUP, Tripwire},
    prepare::Dispatch,
    turn::Turn,
};
use crate::{fault::Result, run::Run};

/// Those that only look at their own host, do not wait, and set no variables.
const MODULES: &str = "apt apt_repository authorized_key blockinfile copy cron deb822_repository debconf file group \
    ini_file known_hosts lineinfile mount package replace service stat sysctl systemd_service template user";
const MAX_TASKS: usize = 16;
/// What others do to a host goes unseen for this long at most.
const MAX_AGE: Duration = Duration::from_secs(1);
/// A guess is rendered twice, which for a slow task costs more than a trip.
const MAX_RENDER: Duration = Duration::from_millis(5);

#[derive(Default)]
pub(crate) struct Lookahead {
    /// Its lookups run no program and write no file.
    templar: OnceLock<Templar>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Counts the work that may have changed a host. Hosts may share a disk, so it is one count for all.
    epoch: u64,
    sights: HashMap<Text, Sight>,
    slow: HashSet<Origin>,
}

/// What one host has answered ahead of time.
struct Sight {
    connection: Connection,
    epoch: u64,
    taken: Instant,
    answers: Vec<(Call, Reply)>,
    /// How many tasks were guessed at.
    reach: usize,
}

impl Lookahead {
    pub fn disturb(&self) {
        self.state.lock().epoch += 1;
    }

    fn recall(&self, host: &Text, connection: &Connection, jobs: &[Job]) -> Option<Vec<Reply>> {
        let mut state = self.state.lock();
        let epoch = state.epoch;
        let sight = state.sights.get_mut(host)?;
        if sight.epoch != epoch || sight.taken.elapsed() > MAX_AGE || sight.connection != *connection {
            return None;
        }
        let stands_in = |((asked, reply), job): (&(Call, Reply), &Job)| {
            reply.status == Status::Done && *asked == job.call
        };
        let fits = sight.answers.len() >= jobs.len() && sight.answers.iter().zip(jobs).all(stands_in);
        fits.then(|| sight.answers.drain(..jobs.len()).map(|(_, reply)| reply).collect())
    }

    /// It guesses further while its guesses are used, and starts afresh when they are not.
    fn reach(&self, host: &Text) -> usize {
        match self.state.lock().sights.get(host) {
            None => MAX_TASKS,
            Some(sight) if sight.answers.is_empty() => (sight.reach * 2 + 1).min(MAX_TASKS),
            Some(_) => 0,
        }
    }
}

/// The tasks that come next whatever happens, short of a failure, for as long as they can be guessed at.
pub(crate) fn upcoming(run: &Run, steps: &[Step]) -> Arc<[Arc<Task>]> {
    fn gather(steps: &[Step], tasks: &mut Vec<Arc<Task>>) -> bool {
        steps.iter().all(|step| match step {
            Step::Task(task) if tasks.len() < MAX_TASKS && is_plain(task) => {
                tasks.push(task.clone());
                true
            }
            Step::Block(block) => gather(&block.body, tasks) && block.always.is_empty(),
            _ => false,
        })
    }
    let mut tasks = Vec::new();
    let options = &run.options;
    if run.preview().is_none() && !options.step && options.start_at_task.is_none() {
        gather(steps, &mut tasks);
    }
    tasks.into()
}

fn is_plain(task: &Task) -> bool {
    let steering = [Keyword::Until, Keyword::Retries, Keyword::Async, Keyword::RunOnce, Keyword::DelegateTo];
    matches!(&task.action.kind, Kind::Module(module) if module.file.is_none() && is_listed(&module.name))
        && steering.iter().all(|keyword| task.context.values(*keyword).next().is_none())
}

fn is_listed(module: &str) -> bool {
    let name = module.rsplit('.').next();
    MODULES.split(' ').any(|listed| Some(listed) == name)
}

impl Errand {
    /// One reply for each job, in one round trip or none.
    pub(super) async fn exchange(&self, connection: &Connection, mut jobs: Vec<Job>) -> Result<Vec<Reply>> {
        let lookahead = &self.run.lookahead;
        if let Some(replies) = lookahead.recall(&self.host, connection, &jobs) {
            return Ok(replies);
        }
        let is_tame = jobs.iter().all(|job| is_listed(&job.call.module));
        let applies = jobs.iter().any(|job| job.call.mode == Mode::Apply);
        let may_guess =
            is_tame && !self.upcoming.is_empty() && !connection.is_local() && is_plain(&self.task);
        let (own, reach) = (jobs.len(), if may_guess { lookahead.reach(&self.host) } else { 0 });
        let guesses = self.guess(connection, reach);
        let asked: Vec<Call> = guesses.iter().map(|job| job.call.clone()).collect();
        for mut job in guesses {
            job.call.tentative = job.call.mode == Mode::Apply;
            jobs.push(job);
        }

        let (epoch, taken) = (lookahead.state.lock().epoch, Instant::now());
        let mut replies = connection.run_all(jobs).await.inspect_err(|_| lookahead.disturb())?;
        let answers = asked.into_iter().zip(replies.split_off(own.min(replies.len()))).collect();
        let is_idle = |reply: &Reply| reply.status == Status::Done && reply.effect.is_none();
        if applies && !(is_tame && replies.iter().all(is_idle)) {
            lookahead.disturb();
        }
        if may_guess {
            let sight = Sight { connection: connection.clone(), epoch, taken, answers, reach };
            lookahead.state.lock().sights.insert(self.host.clone(), sight);
        }
        Ok(replies)
    }

    fn guess(&self, connection: &Connection, reach: usize) -> Vec<Job> {
        let (mut jobs, mut unset) = (Vec::new(), Vec::from_iter(self.task.registered_names()));
        for task in self.upcoming.iter().take(reach) {
            if self.run.lookahead.state.lock().slow.contains(&task.origin) {
                break;
            }
            unset.extend(task.registered_names());
            let (errand, began) = (Self { task: task.clone(), ..self.clone() }, Instant::now());
            let calls =
                errand.likely_calls(connection, &unset).filter(|calls| jobs.len() + calls.len() <= MAX_GROUP);
            let Some(calls) = calls else { break };
            if began.elapsed() > MAX_RENDER * calls.len().max(1) as u32 {
                self.run.lookahead.state.lock().slow.insert(task.origin.clone());
            }
            jobs.extend(calls);
        }
        jobs
    }

    /// `None` if they can't be told without the variables in `unset`, or should not be sent before their time.
    fn likely_calls(&self, connection: &Connection, unset: &[Text]) -> Option<Vec<Job>> {
        let project = &self.run.project;
        let templar = self.run.lookahead.templar.get_or_init(|| {
            let quiet = LookupPolicy { run_commands: false, write_files: false, ..project.lookups.clone() };
            project.with_lookups(quiet).loader.templar.clone()
        });
        let scope = Tripwire::new(self.view.for_task(&self.task, Some(&self.host)).ok()?, unset.to_vec());
        let renderer = templar.renderer(scope.clone());
        if !self.run.tags.selects(&crate::tags::tags_of(&self.task.context, &renderer).ok()?) {
            return Some(Vec::new());
        }
        let turns = match &self.task.looping {
            Some(looping) => self.items(looping, &renderer).ok()?.in_one_group()?,
            None => vec![Map::new()],
        };
        let mut jobs = Vec::new();
        for vars in turns {
            let mut turn = Turn::new(renderer.with_vars(vars.clone()), vars);
            match self.prepare(&mut turn).ok()? {
                Dispatch::Done(answer) if answer.is_excused => {}
                Dispatch::Call(to, job)
                    if to == *connection && is_listed(&job.call.module) && !self.is_no_log(&turn) =>
                {
                    jobs.push(job)
                }
                _ => return None,
            }
        }
        (!scope.is_tripped() && !renderer.marks().intersects(Marks::SECRET | Marks::VOLATILE)).then_some(jobs)
    }
}
