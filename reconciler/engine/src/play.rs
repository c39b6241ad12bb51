//! A play's hosts and keywords, and its batches one after another.

use std::{collections::HashMap, sync::Arc};

use moorline_project::{Diagnostic, Gathering};
use moorline_template::{Text, Value};
use parking_lot::Mutex;

use crate::{
    Batch, BatchEnd, Event, PlayId, Proceed, RunError, Serial, Settlement,
    cast::Cast,
    prompts,
    rehearsal::RehearsedPlay,
    replay::Replay,
    roster::Standing,
    run::Run,
    stage::{self, Stage},
    vars::{Membership, PlayView},
};

/// What comes after a play.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Next {
    Play,
    /// Too many hosts failed.
    Abort,
    /// The supervisor said so.
    Stop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Strategy {
    Linear,
    Free,
    HostPinned,
}

/// What is the same for all batches of a play.
pub(crate) struct Script {
    pub id: PlayId,
    pub index: usize,
    pub view: Arc<PlayView>,
    /// The whole host list, in the play's order.
    pub hosts: Vec<Text>,
    pub serial: Option<Serial>,
    /// In a preview of a play with its own `serial`, the batch that each host has in a full run.
    pub batch_numbers: Option<HashMap<Text, usize>>,
    pub strategy: Strategy,
    pub gathering: Gathering,
    pub max_fail_percentage: Option<f64>,
    pub force_handlers: bool,
    pub replay: Option<Mutex<Replay>>,
}

pub(crate) async fn perform(run: &Arc<Run>, index: usize) -> Result<Next, RunError> {
    let script = Arc::new(Script::read(run, index).await?);
    if let Some(recording) = &run.recording {
        let mut recording = recording.lock();
        let (id, hosts, serial, start) =
            (script.id.clone(), script.hosts.clone(), script.serial.clone(), recording.edits.len());
        recording.plays.push(RehearsedPlay { id, hosts, serial, has_run_once: false, edits: start..start });
    }
    let batches = script.batches(run);
    let started = || Event::PlayStarted { play: script.id.clone(), name: script.view.name.clone() };
    if script.hosts.is_empty() {
        [started(), Event::NoHostsMatched].into_iter().for_each(|event| run.supervisor.event(event));
    }
    let (of, is_real) = (batches.len(), run.preview().is_none());
    for (number, hosts) in (1..).zip(batches) {
        let has_failure_limit = script.max_fail_percentage.is_some();
        let batch = Batch { play: script.id.clone(), number, of, hosts, has_failure_limit };
        if is_real && run.supervisor.before_batch(&batch).await == Proceed::Stop {
            return Ok(Next::Stop);
        }
        run.supervisor.event(started());
        script.replay.iter().for_each(|replay| replay.lock().begin_batch(&run.world, &batch.hosts));
        let starters = run.roster.lock().those(&batch.hosts, Standing::Active);
        let closing = Stage::new(run, &script, &batch.hosts)?.perform().await?;
        let end = script.close_batch(run, &starters);
        let has_fallen = end.failed.len() + end.unreachable.len() == batch.hosts.len();
        let proceed = if is_real { run.supervisor.after_batch(&batch, &end).await } else { Proceed::Go };
        if closing.is_aborted || has_fallen {
            return Ok(Next::Abort);
        }
        if proceed == Proceed::Stop {
            return Ok(Next::Stop);
        }
        if closing.ends_play && !script.is_split_by_rollout() {
            break;
        }
    }
    script.replay.iter().try_for_each(|replay| replay.lock().finish(&run.world))?;
    Ok(Next::Play)
}

impl Script {
    async fn read(run: &Run, index: usize) -> Result<Self, RunError> {
        let (id, play) = &run.project.plays[index];
        let config = &run.project.config;
        run.world.enter_play(index, &play.context.place.playbook_dir);
        let mut view = Arc::new(PlayView::new(&run.world, play).map_err(RunError::other)?);
        prompts::answer_all(run, &mut view).await?;
        if let Some(name) = stage::shown(play.name.as_ref(), &view.renderer()?) {
            Arc::make_mut(&mut view).name = name;
        }
        let renderer = view.renderer()?;
        let at_play = |message: String| RunError::from(Diagnostic::at(&play.origin, message));
        let render = |value: &Option<Value>| -> Result<Option<Value>, RunError> {
            let rendered = value.as_ref().map(|value| renderer.render(value)).transpose();
            Ok(rendered
                .map_err(|error| Diagnostic::from(error).or_at(&play.origin))?
                .filter(|it| !matches!(it, Value::Omit)))
        };
        let flag = |value, name: &str| -> Result<Option<bool>, RunError> {
            render(value)?
                .map(|it| it.to_bool().ok_or_else(|| at_play(format!("`{name}` must be true or false"))))
                .transpose()
        };
        let Cast { hosts, unmatched, .. } =
            Cast::of(play, &renderer, &run.world.inventory(), run.limited()?.as_ref())?;
        run.mismatched(&unmatched).map_err(|error| RunError::other(error.diagnostic.or_at(&play.origin)))?;
        let strategy =
            strategy(&render(&play.strategy)?.map_or(config.strategy.clone(), |it| it.to_string()))
                .map_err(at_play)?;
        let percentage = |value: Value| {
            value
                .to_string()
                .trim_end_matches('%')
                .parse()
                .map_err(|_| at_play("`max_fail_percentage` must be a number".into()))
        };
        let serial =
            render(&play.serial)?.map(|value| Serial::from_value(&value)).transpose().map_err(at_play)?;
        let is_in_step = run.preview().is_some() || run.options.part.is_some();
        let serial = serial.filter(|serial| !serial.0.is_empty());
        Ok(Self {
            id: id.clone(),
            index,
            batch_numbers: run.preview().and(serial.as_ref()).map(|serial| serial.numbers(&hosts)),
            serial,
            strategy: if is_in_step { Strategy::Linear } else { strategy },
            gathering: match flag(&play.gather_facts, "gather_facts")? {
                Some(false) => Gathering::Explicit,
                Some(true) if config.gathering == Gathering::Explicit => Gathering::Implicit,
                _ => config.gathering,
            },
            max_fail_percentage: render(&play.max_fail_percentage)?.map(percentage).transpose()?,
            force_handlers: flag(&play.force_handlers, "force_handlers")?.unwrap_or(config.force_handlers),
            replay: run.options.part.as_ref().map(|part| Mutex::new(Replay::new(&part.rehearsal, index))),
            view,
            hosts,
        })
    }

    /// Whether its batches are the rollout's, so that together they must act as a single one.
    pub fn is_split_by_rollout(&self) -> bool {
        self.replay.is_some() && self.serial.is_none()
    }

    fn batches(&self, run: &Run) -> Vec<Vec<Text>> {
        let whole = Serial::default();
        match (&run.options.part, run.preview()) {
            (None, None) => self.serial.as_ref().unwrap_or(&whole).batches(&self.hosts, self.hosts.len()),
            (None, Some(_)) => whole.batches(&self.hosts, 0),
            (Some(part), None) => {
                part.rehearsal.batches(&part.layout, self.index, &self.hosts, self.serial.as_ref())
            }
            (Some(part), Some(_)) => whole.batches(&part.layout.runners(self.index, &self.hosts), 0),
        }
    }

    /// The host lists that templates see while `batch` runs.
    pub fn membership(&self, run: &Run, batch: &[Text]) -> Membership {
        let roster = run.roster.lock();
        let is_in = |host: &&Text| {
            !matches!(roster.standing(host), Standing::Failed | Standing::Lost | Standing::Ended)
        };
        let remaining = |hosts: &[Text]| hosts.iter().filter(is_in).cloned().collect::<Value>();
        let mut batch_of = HashMap::new();
        for hosts in self
            .serial
            .iter()
            .filter(|_| run.preview().is_some())
            .flat_map(|it| it.batches(&self.hosts, self.hosts.len()))
        {
            let list = remaining(&hosts);
            batch_of.extend(hosts.into_iter().map(|host| (host, list.clone())));
        }
        Membership {
            all: self.hosts.iter().cloned().collect(),
            remaining: remaining(&self.hosts),
            batch: remaining(if self.is_split_by_rollout() { &self.hosts } else { batch }),
            batch_of: Arc::new(batch_of),
        }
    }

    /// `starters` are the batch's hosts that had not failed before it.
    fn close_batch(&self, run: &Run, starters: &[Text]) -> BatchEnd {
        let has_later_play = |host: &Text| match &run.options.part {
            Some(part) => {
                !part.layout.targets.contains(host) || part.rehearsal.may_name_after(self.index, host)
            }
            None => self.index + 1 < run.project.plays.len(),
        };
        let mut roster = run.roster.lock();
        let finished: Vec<Text> = roster
            .those(starters, Standing::Active)
            .into_iter()
            .filter(|host| !has_later_play(host))
            .collect();
        for host in &finished {
            let member = roster.member(host);
            member.is_finished = true;
            stage::unpayable(member).into_iter().for_each(|debt| run.settle(debt, Settlement::Dropped));
        }
        let mut failed = roster.those(starters, Standing::Failed);
        failed.retain(|host| roster.member(host).is_at_fault);
        BatchEnd { finished, failed, unreachable: roster.those(starters, Standing::Lost) }
    }
}

/// Mitogen's strategies differ from Ansible's only in speed.
pub(crate) fn strategy(name: &str) -> Result<Strategy, String> {
    match name.rsplit('.').next().unwrap_or(name).trim_start_matches("mitogen_") {
        "linear" | "mitogen" | "debug" => Ok(Strategy::Linear),
        "free" => Ok(Strategy::Free),
        "host_pinned" => Ok(Strategy::HostPinned),
        _ => Err(format!("Moorline has the strategies linear, free and host_pinned, not `{name}`")),
    }
}
