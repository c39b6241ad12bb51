//! One batch on its way through a play. Hosts go as a set, so each step starts on all before the next.

mod batchwise;
mod debts;
mod handlers;
mod include;
mod meta;
mod step;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use futures::{FutureExt, StreamExt, TryStreamExt, future::BoxFuture, stream};
use moorline_project::{
    Gathering,
    playbook::{Block, Role, Step},
};
use moorline_template::{Marks, Origin, Renderer, Text, Value};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use self::{debts::Account, handlers::Handlers};
pub(crate) use self::{debts::unpayable, meta::Meta, step::title};
use crate::{
    Event, RunError, TaskId,
    play::{Script, Strategy},
    roster::Standing,
    run::Run,
    vars::PlayView,
};

type Result<T = ()> = std::result::Result<T, RunError>;

pub(crate) struct Stage {
    run: Arc<Run>,
    script: Arc<Script>,
    batch: Vec<Text>,
    /// How many of the batch had failed before it began.
    failed_before: usize,
    state: Mutex<State>,
}

struct State {
    view: Arc<PlayView>,
    handlers: Handlers,
    seats: HashMap<Text, Seat>,
    throttles: HashMap<Origin, Arc<Semaphore>>,
    closing: Closing,
}

/// What a host has done in this play.
#[derive(Default)]
struct Seat {
    account: Account,
    /// The keys of the roles in which it has run a task, and of those that it has also finished.
    roles_begun: HashSet<Text>,
    roles_done: HashSet<Text>,
    /// How often it has met each task, by the id of the first meeting.
    passes: HashMap<TaskId, u32>,
    includes: usize,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Closing {
    pub is_aborted: bool,
    pub ends_play: bool,
}

/// What the blocks round a step still hold for a host that fails in it.
#[derive(Clone, Copy, Default)]
struct Within {
    has_rescue: bool,
    has_always: bool,
}

impl Stage {
    pub fn new(run: &Arc<Run>, script: &Arc<Script>, batch: &[Text]) -> Result<Self> {
        let mut view = script.view.clone();
        Arc::make_mut(&mut view).hosts = script.membership(run, batch);
        let mut handlers = Handlers::default();
        handlers.add(&view.play.handlers, &view)?;
        let state = State {
            view,
            handlers,
            seats: HashMap::new(),
            throttles: HashMap::new(),
            closing: Closing::default(),
        };
        let failed_before = run.roster.lock().those(batch, Standing::Failed).len();
        Ok(Self {
            run: run.clone(),
            script: script.clone(),
            batch: batch.to_vec(),
            failed_before,
            state: Mutex::new(state),
        })
    }

    pub async fn perform(self) -> Result<Closing> {
        let at_once = match self.script.strategy {
            Strategy::Linear => None,
            Strategy::Free => Some(self.batch.len()),
            Strategy::HostPinned => Some(self.run.project.config.forks),
        };
        match at_once {
            None => self.sections(&self.batch).await?,
            Some(at_once) => {
                let alone: Vec<_> = self.batch.chunks(1).map(|host| self.sections(host).boxed()).collect();
                stream::iter(alone).buffer_unordered(at_once).try_collect::<()>().await?;
            }
        }
        self.run.roster.lock().shift(&self.batch, Standing::Ended, Standing::Active);
        Ok(self.state.into_inner().closing)
    }

    async fn sections(&self, hosts: &[Text]) -> Result {
        let play = self.view().play.clone();
        let ungathered: Vec<Text> = hosts.iter().filter(|host| self.must_gather(host)).cloned().collect();
        self.steps(&[Step::Task(play.gather.clone())], &ungathered, Within::default()).await?;
        for section in &play.sections {
            self.steps(section, hosts, Within::default()).await?;
            self.flush(hosts, Within::default()).await?;
        }
        if self.claim_old_debts(hosts) {
            self.flush(hosts, Within::default()).await?;
        }
        Ok(())
    }

    fn must_gather(&self, host: &Text) -> bool {
        match self.script.gathering {
            Gathering::Explicit => false,
            Gathering::Implicit => true,
            Gathering::Smart => {
                self.run.world.facts(host).get(crate::actions::GATHERED) != Some(&true.into())
            }
        }
    }

    fn steps<'a>(&'a self, steps: &'a [Step], hosts: &'a [Text], within: Within) -> BoxFuture<'a, Result> {
        Box::pin(async move {
            for (index, step) in steps.iter().enumerate() {
                if self.active(hosts).is_empty() {
                    break;
                }
                match step {
                    Step::Task(task) if self.is_chosen(task).await? => {
                        self.task(task, &steps[index + 1..], hosts, within).await?
                    }
                    Step::Task(_) => {}
                    Step::Block(block) => self.block(block, hosts, within).await?,
                    Step::Role(role, steps) => self.role(role, steps, hosts, within).await?,
                }
            }
            Ok(())
        })
    }

    async fn block(&self, block: &Block, hosts: &[Text], outer: Within) -> Result {
        let entered: Vec<Text> = {
            let roster = self.run.roster.lock();
            hosts.iter().filter(|host| roster.standing(host) != Standing::Failing).cloned().collect()
        };
        let revive = || self.run.roster.lock().shift(&entered, Standing::Failing, Standing::Active);
        let in_rescue = Within { has_always: outer.has_always || !block.always.is_empty(), ..outer };
        let in_body = Within { has_rescue: outer.has_rescue || !block.rescue.is_empty(), ..in_rescue };
        self.steps(&block.body, &entered, in_body).await?;
        if !block.rescue.is_empty() {
            self.steps(&block.rescue, &revive(), in_rescue).await?;
        }
        if !block.always.is_empty() {
            let pardons = |host: &Text| self.run.roster.lock().member(host).pardons;
            let failed: Vec<_> = revive().into_iter().map(|host| (pardons(&host), host)).collect();
            self.steps(&block.always, &entered, outer).await?;
            let unpardoned = failed.into_iter().filter(|(before, host)| pardons(host) == *before);
            let failed: Vec<Text> = unpardoned.map(|(_, host)| host).collect();
            let mut roster = self.run.roster.lock();
            for standing in [Standing::Active, Standing::LeftRole, Standing::Ended] {
                roster.shift(&failed, standing, Standing::Failing);
            }
        }
        self.settle(&entered, outer);
        Ok(())
    }

    async fn role(&self, role: &Role, steps: &[Step], hosts: &[Text], within: Within) -> Result {
        let mut hosts = hosts.to_vec();
        hosts.retain(|host| {
            let is_done = self.with_seat(host, |seat| seat.roles_done.contains(&role.key));
            (role.allows_duplicates || !is_done)
                && self.run.roster.lock().standing(host) != Standing::LeftRole
        });
        self.steps(steps, &hosts, within).await?;
        self.run.roster.lock().shift(&hosts, Standing::LeftRole, Standing::Active);
        for host in self.active(&hosts) {
            self.with_seat(&host, |seat| seat.roles_done.extend(seat.roles_begun.get(&role.key).cloned()));
        }
        Ok(())
    }

    /// Makes failures final, unless a block has more for the failing hosts to do.
    fn settle(&self, hosts: &[Text], within: Within) {
        if within.has_rescue || within.has_always {
            return;
        }
        let mut roster = self.run.roster.lock();
        let hosts = if self.script.strategy == Strategy::Linear { &self.batch } else { hosts };
        if roster.shift(hosts, Standing::Failing, Standing::Failed).is_empty() {
            return;
        }
        let failed = roster.those(&self.batch, Standing::Failed).len().saturating_sub(self.failed_before);
        let share = failed as f64 / self.batch.len() as f64;
        let is_over = self.script.max_fail_percentage.is_some_and(|limit| share > limit / 100.0);
        let is_aborted = is_over && self.script.strategy == Strategy::Linear;
        if is_aborted {
            roster.shift(&self.batch, Standing::Active, Standing::Failed);
        }
        drop(roster);
        if is_aborted {
            self.abort();
        }
        self.refresh_membership();
    }

    fn abort(&self) {
        if !std::mem::replace(&mut self.state.lock().closing.is_aborted, true) {
            self.run.supervisor.event(Event::Aborted);
        }
    }

    fn refresh_membership(&self) {
        let membership = self.script.membership(&self.run, &self.batch);
        Arc::make_mut(&mut self.state.lock().view).hosts = membership;
    }

    fn active(&self, hosts: &[Text]) -> Vec<Text> {
        self.run.roster.lock().those(hosts, Standing::Active)
    }

    fn view(&self) -> Arc<PlayView> {
        self.state.lock().view.clone()
    }

    fn with_seat<T>(&self, host: &Text, change: impl FnOnce(&mut Seat) -> T) -> T {
        change(self.state.lock().seats.entry(host.clone()).or_default())
    }
}

/// A play's or task's name, if it renders and gives no secret away.
pub(crate) fn shown(name: Option<&Value>, renderer: &Renderer) -> Option<Text> {
    let name = renderer.render(name?).ok().filter(|name| !matches!(name, Value::Omit))?;
    (!renderer.marks().contains(Marks::SECRET)).then(|| name.to_string().into())
}
