//! One run of a project's plays.

use std::{
    collections::HashSet,
    sync::{Arc, atomic::AtomicBool},
};

use moorline_project::{Diagnostic, Severity};
use moorline_template::{Map, Marks, Text};
use moorline_transport::Pool;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::{
    Desired, Event, Mode, Options, Preview, Project, Rehearsal, Report, Supervisor,
    actions::GATHERED,
    desired::{Hardware, Recorder},
    effects::{Change, Edit},
    fact_cache::FactCache,
    play::{self, Next},
    roster::Roster,
    sharing::Specimen,
    tags::TagFilter,
    task::Lookahead,
    vars::World,
};

/// How many hosts are asked at once when nothing can change, unless `forks` is more.
pub(crate) const READ_ONLY_FORKS: usize = 200;

/// What stops a whole run, as opposed to failing a host.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{diagnostic}")]
pub struct RunError {
    pub diagnostic: Diagnostic,
    pub kind: RunErrorKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunErrorKind {
    /// A file that the run came to does not load.
    Unreadable,
    Other,
}

impl From<Diagnostic> for RunError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, kind: RunErrorKind::Unreadable }
    }
}

impl RunError {
    pub(crate) fn other(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, kind: RunErrorKind::Other }
    }
}

pub(crate) struct Run {
    pub project: Arc<Project>,
    pub pool: Arc<Pool>,
    pub options: Options,
    pub supervisor: Arc<dyn Supervisor>,
    pub world: Arc<World>,
    pub tags: TagFilter,
    pub limit: Option<HashSet<Text>>,
    pub roster: Mutex<Roster>,
    pub forks: Arc<Semaphore>,
    pub lookahead: Lookahead,
    /// Filled by a preview of the whole fleet.
    pub recording: Option<Mutex<Rehearsal>>,
    pub specimen: Specimen,
    pub recorder: Option<Arc<Recorder>>,
    /// False until the task that `--start-at-task` names.
    pub has_started: AtomicBool,
    pub is_stepping: AtomicBool,
    warned: Mutex<HashSet<String>>,
}

/// Runs every play. Any number of runs may share a project and a pool. Dropping the future stops the work.
///
/// The future is boxed, or else each crate that awaits it would compile the whole engine again.
pub fn run<'a>(
    project: &'a Arc<Project>,
    pool: &'a Arc<Pool>,
    options: Options,
    supervisor: Arc<dyn Supervisor>,
) -> futures::future::BoxFuture<'a, Result<Report, RunError>> {
    Box::pin(run_plays(project, pool, options, supervisor))
}

async fn run_plays(
    project: &Arc<Project>,
    pool: &Arc<Pool>,
    options: Options,
    supervisor: Arc<dyn Supervisor>,
) -> Result<Report, RunError> {
    let run = Arc::new(Run::new(project, pool, options, supervisor)?);
    run.seed()?;
    let mut next = Next::Play;
    for index in 0..project.plays.len() {
        next = play::perform(&run, index).await?;
        if next != Next::Play {
            break;
        }
    }
    Ok(run.report(next))
}

impl Run {
    fn new(
        project: &Arc<Project>,
        pool: &Arc<Pool>,
        options: Options,
        supervisor: Arc<dyn Supervisor>,
    ) -> Result<Self, RunError> {
        let is_rehearsal = matches!(options.mode, Mode::Preview(_)) && options.part.is_none();
        let tags = TagFilter::new(&options, &project.config);
        let forks = project.config.forks.max(if matches!(options.mode, Mode::Preview(_)) {
            READ_ONLY_FORKS
        } else {
            1
        });
        let is_cleared = !matches!(&options.mode, Mode::Preview(it) if it.commands == crate::Commands::None);
        let mut run = Self {
            project: project.clone(),
            pool: if is_cleared { pool.clone() } else { pool.uncleared() },
            world: World::new(project, &options, &tags, is_rehearsal),
            supervisor,
            tags,
            limit: None,
            roster: Mutex::default(),
            lookahead: Lookahead::default(),
            forks: Arc::new(Semaphore::new(forks.min(Semaphore::MAX_PERMITS))),
            recording: is_rehearsal.then(Mutex::default),
            specimen: Specimen::default(),
            recorder: (is_rehearsal && options.keeps_desired).then(Recorder::new),
            has_started: options.start_at_task.is_none().into(),
            is_stepping: options.step.into(),
            warned: Mutex::default(),
            options,
        };
        run.limit = run.limited()?;
        if run.limit.as_ref().is_some_and(HashSet::is_empty) && project.inventory.hosts().next().is_some() {
            return Err(RunError::other(Diagnostic::new("the limit leaves no host to run on")));
        }
        Ok(run)
    }

    /// The hosts that `--limit` names now. Tasks can add to them.
    pub fn limited(&self) -> Result<Option<HashSet<Text>>, RunError> {
        let Some(limit) = self.options.limit.as_deref().filter(|limit| !limit.is_empty()) else {
            return Ok(None);
        };
        let selection = self.world.inventory().select_limit(limit).map_err(RunError::other)?;
        self.mismatched(&selection.unmatched)?;
        Ok(Some(selection.hosts.into_iter().collect()))
    }

    pub fn mismatched(&self, patterns: &[impl std::fmt::Display]) -> Result<(), RunError> {
        for pattern in patterns {
            let diagnostic = Diagnostic::new(format!("no host or group matches `{pattern}`"));
            match self.project.config.inventory_options.pattern_mismatch {
                Severity::Ignore => {}
                Severity::Warning => self.warn(diagnostic),
                Severity::Error => return Err(RunError::other(diagnostic)),
            }
        }
        Ok(())
    }

    /// Gives hosts the facts and debts that they come with.
    fn seed(&self) -> Result<(), RunError> {
        for debt in &self.options.debts {
            self.roster.lock().member(&debt.host).old_debts.push(debt.clone());
        }
        let Some(cache) = self.project.config.fact_cache.as_ref().map(FactCache) else { return Ok(()) };
        let inventory = &self.project.inventory;
        for host in inventory.hosts().cloned().chain(inventory.resolve("localhost")) {
            let facts = match &self.options.facts {
                Some(given) => given.get(&host).map(as_not_gathered),
                None if self.options.flush_cache => cache.write(&host, Arc::default()).map(|()| None)?,
                None => cache.read(&host),
            };
            if let Some(facts) = facts {
                self.world.commit(
                    &Edit { host: host.clone(), change: Change::Facts(facts) },
                    &self.world.author(&host),
                )?;
            }
        }
        Ok(())
    }

    pub fn save_facts(&self, host: &str) -> Result<(), RunError> {
        let cache = self.project.config.fact_cache.as_ref().filter(|_| self.options.facts.is_none());
        cache.map_or(Ok(()), |cache| {
            FactCache(cache).write(host, self.world.facts(host)).map_err(RunError::other)
        })
    }

    pub fn preview(&self) -> Option<Preview> {
        match self.options.mode {
            Mode::Preview(preview) => Some(preview),
            _ => None,
        }
    }

    /// Says it once, however many hosts give cause.
    pub fn warn(&self, warning: Diagnostic) {
        if self.warned.lock().insert(warning.to_string()) {
            self.supervisor.event(Event::Warning(warning));
        }
    }

    pub async fn ask(&self, question: String, echo: bool) -> Option<String> {
        let supervisor = self.supervisor.clone();
        tokio::task::spawn_blocking(move || supervisor.prompt(&question, echo)).await.ok().flatten()
    }

    fn report(&self, last: Next) -> Report {
        let mut roster = self.roster.lock();
        let recap = roster.recaps();
        let hosts: Vec<Text> = match &self.options.part {
            Some(part) => part.layout.targets.clone(),
            None => {
                let listed = self.project.inventory.hosts();
                let listed =
                    listed.filter(|host| self.limit.as_ref().is_none_or(|limit| limit.contains(*host)));
                listed.chain(recap.keys()).cloned().collect()
            }
        };
        let rehearsal = self.recording.as_ref().map(|recording| {
            let recorded = std::mem::take(&mut *recording.lock());
            Arc::new(Rehearsal {
                needs: self.world.take_needs(),
                down: roster.down().cloned().collect(),
                ..recorded
            })
        });
        if last == Next::Play {
            for debt in hosts.iter().flat_map(|host| crate::stage::unpayable(roster.member(host))) {
                self.settle(debt, crate::Settlement::Dropped);
            }
        }
        Report {
            endings: hosts
                .iter()
                .map(|host| (host.clone(), roster.member(host).ending(last == Next::Play)))
                .collect(),
            recap,
            aborted: last == Next::Abort,
            rehearsal,
            desired: self.desired(),
            statistics: std::mem::take(&mut roster.statistics),
        }
    }

    /// Nobody knows what Python has read.
    fn desired(&self) -> Option<Desired> {
        let read = self.project.loader.templar.marks();
        let has_varied = read.intersects(Marks::VOLATILE | Marks::EXTERNAL) || self.project.plugins.has_run();
        let hardware = if read.contains(Marks::HOST_HARDWARE) { Hardware::Read } else { Hardware::Unread };
        let is_cleared = self.preview()?.commands != crate::Commands::None;
        self.recorder.as_ref().filter(|_| !has_varied)?.finish(is_cleared, hardware)
    }

    /// The preview has read something that a sweep would not.
    pub fn keep_no_desired(&self) {
        self.recorder.iter().for_each(|recorder| recorder.give_up());
    }

    /// Only a real run settles anything.
    pub fn settle(&self, debt: crate::Debt, how: crate::Settlement) {
        if self.options.mode == Mode::Apply {
            self.supervisor.event(Event::DebtSettled { debt, how });
        }
    }
}

/// So that `gathering = smart` asks the host again: only a live answer says that it is in sync.
fn as_not_gathered(facts: &Arc<Map>) -> Arc<Map> {
    let mut facts = Map::clone(facts);
    facts.shift_remove(GATHERED);
    facts.into()
}
