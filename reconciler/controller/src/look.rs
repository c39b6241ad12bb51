//! Runs a preview, and turns the engine's events into what the planner and people read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use moorline_engine::{
    self as engine, BlindSpot, Commands, Desired, Mode, Outcome, Part, PlayId, Probe, Rehearsal, Remembered,
    Status, TaskReport,
};
use moorline_protocol::Diff;
use moorline_rollout::{Digest, Finding, Host, Preview, Seen, SidePlay, Sight, Survey};
use moorline_state::Key;
use moorline_template::Marks;
use moorline_transport::Pool;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tracing::debug;

use crate::Controller;
use crate::facts::Gathered;
use crate::load::Loaded;

const MESSAGE_CHARS: usize = 600;

/// Sealed results, by [`probe_digest`].
pub(crate) type Probes = BTreeMap<Digest, String>;

#[derive(Default)]
pub(crate) struct Ask {
    /// Only these hosts, as part of the fleet that the rehearsal saw.
    pub only: Option<(BTreeSet<Host>, Arc<Rehearsal>)>,
    pub offline: bool,
    pub keeps_desired: bool,
    /// How to write diffs, if they are wanted.
    pub diffs: Option<fn(&Diff) -> String>,
    /// For hosts whose run is not in the ledger yet.
    pub probes: BTreeMap<Host, Probes>,
}

pub(crate) struct Look {
    pub rehearsal: Arc<Rehearsal>,
    pub hosts: BTreeMap<Host, Arc<HostLook>>,
    pub desired: Option<Desired>,
    /// The hosts whose facts it has cached.
    pub gathered: Vec<Host>,
}

#[derive(Default)]
pub(crate) struct HostLook {
    pub findings: Preview,
    /// For the findings that there is more to say about.
    pub views: BTreeMap<Digest, TaskView>,
    pub handlers: Vec<String>,
    pub unreachable: Option<String>,
    /// Why some task could not be compared with it, though it answers.
    pub blocked: Option<String>,
    /// The plays that ask something of it, each with whether all that is actions.
    plays: BTreeMap<PlayId, bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TaskView {
    /// In unified format.
    pub diffs: Vec<String>,
    /// Why it is unverified, or how it fails.
    pub note: Option<String>,
    /// The preview ran its command.
    pub probed: bool,
}

struct Observer {
    controller: Arc<Controller>,
    loaded: Arc<Loaded>,
    ask: Ask,
    seen: Mutex<(BTreeMap<Host, HostLook>, Gathered)>,
}

impl Controller {
    /// An error means that the revision can't run at all.
    pub(crate) async fn look(
        self: &Arc<Self>,
        loaded: &Arc<Loaded>,
        pool: &Arc<Pool>,
        ask: Ask,
    ) -> Result<Look, String> {
        let commands = match (loaded.cleared, self.parts.settings.run_probes) {
            (false, _) => Commands::None,
            (true, false) => Commands::Declared,
            (true, true) => Commands::Probes,
        };
        let part = ask.only.as_ref().map(|(hosts, rehearsal)| Part {
            layout: rehearsal.layout_for_preview(hosts),
            rehearsal: rehearsal.clone(),
        });
        let mode = Mode::Preview(engine::Preview { commands, offline: ask.offline });
        let options = engine::Options {
            mode,
            diff: ask.diffs.is_some(),
            part,
            keeps_desired: ask.keeps_desired,
            ..self.options()
        };
        let observer = Arc::new(Observer {
            controller: self.clone(),
            loaded: loaded.clone(),
            ask,
            seen: Mutex::default(),
        });
        let report = engine::run(&loaded.project, pool, options, observer.clone())
            .await
            .map_err(|error| loaded.explain(error))?;
        let (mut seen, gathered) = std::mem::take(&mut *observer.seen.lock());
        // An inventory that nobody has accepted may point a name at another machine.
        let is_trusted = loaded.cleared || self.with_fleet(|fleet| fleet.target() == Some(&loaded.revision));
        if is_trusted {
            self.facts.update(&gathered);
        }
        let (hosts, rehearsal) = match (observer.ask.only.clone(), report.rehearsal.clone()) {
            (Some(only), _) => only,
            (None, Some(rehearsal)) => {
                (rehearsal.plays().flat_map(|(_, hosts)| hosts).cloned().collect(), rehearsal)
            }
            (None, None) => return Err("the preview left no rehearsal".to_owned()),
        };
        let hosts = hosts.into_iter().map(|host| {
            let mut look = seen.remove(&host).unwrap_or_default();
            if report.aborted {
                look.blocked.get_or_insert_with(|| "the preview ended before the last play".to_owned());
            }
            (host, Arc::new(look))
        });
        Ok(Look {
            rehearsal,
            hosts: hosts.collect(),
            desired: report.desired,
            gathered: Vec::from_iter(gathered.into_keys().filter(|_| is_trusted)),
        })
    }
}

impl Look {
    pub fn survey(&self, decided: &BTreeMap<String, bool>) -> Survey {
        let side_plays = self.rehearsal.plays().filter_map(|(play, hosts)| {
            let mut all_actions =
                hosts.iter().filter_map(|host| self.hosts.get(host)?.plays.get(play)).peekable();
            let is_side_play = all_actions.peek().is_some() && all_actions.all(|all| *all);
            let always = match decided.get(&*play.name) {
                Some(always) => always.then_some(true)?,
                None => is_side_play.then_some(false)?,
            };
            Some(SidePlay { name: play.name.to_string(), hosts: hosts.iter().cloned().collect(), always })
        });
        let hosts = self.hosts.iter().map(|(host, look)| (host.clone(), look.sight()));
        Survey { hosts: hosts.collect(), side_plays: side_plays.collect() }
    }
}

impl HostLook {
    pub fn sight(&self) -> Sight {
        match (&self.unreachable, &self.blocked) {
            (Some(message), _) => Sight::Unreachable(message.clone()),
            (None, Some(reason)) => Sight::Blocked(reason.clone()),
            (None, None) => Sight::Seen(self.findings.clone()),
        }
    }
}

impl Observer {
    fn note(&self, report: &TaskReport, look: &mut HostLook) {
        let outcomes = || report.items.iter().chain([&report.outcome]);
        if let Some(lost) = outcomes().find(|outcome| outcome.status == Status::Unreachable) {
            let message = self.loaded.explain(failure_message(report));
            match lost.delegate.as_ref().filter(|delegate| **delegate != report.host) {
                Some(delegate) => {
                    look.blocked.get_or_insert(format!("`{}` needs {delegate}: {message}", report.task.title))
                }
                None => look.unreachable.get_or_insert(message),
            };
        }
        if report.task.is_handler {
            look.handlers
                .extend((!look.handlers.contains(&report.task.title)).then(|| report.task.title.clone()));
        }
        let (seen, note) = match report.finding {
            None | Some(engine::Finding::Inert) => return,
            Some(engine::Finding::InSync) => (Seen::InSync, None),
            Some(engine::Finding::Action) => (Seen::Action, None),
            Some(engine::Finding::Differs) => (Seen::Differs, None),
            Some(engine::Finding::Fails) => (Seen::Fails, Some(self.loaded.explain(failure_message(report)))),
            Some(engine::Finding::Unverified(spot)) => (Seen::Unverified, Some(explain(spot).to_owned())),
        };
        if report.finding == Some(engine::Finding::Unverified(BlindSpot::Offline)) && !self.ask.offline {
            look.blocked.get_or_insert_with(|| format!("`{}` needs a host that is down", report.task.title));
        }
        if !is_fact_gathering(report) {
            let is_action = seen == Seen::Action
                || report.finding == Some(engine::Finding::Unverified(BlindSpot::NotRun));
            *look.plays.entry(report.id.play.clone()).or_insert(true) &= is_action;
        }
        let key = &self.controller.parts.key;
        let task = task_digest(key, &report.id);
        let diffs = outcomes()
            .flat_map(|outcome| &outcome.diffs)
            .filter_map(|diff| Some(self.loaded.explain(self.ask.diffs?(diff))));
        let view = TaskView {
            diffs: diffs.filter(|diff| !diff.trim().is_empty()).collect(),
            note,
            probed: report.probed,
        };
        look.views.extend((view != TaskView::default()).then_some((task, view)));
        look.findings.push(Finding {
            task,
            name: report.task.title.as_str().into(),
            fingerprint: key.digest(&report.fingerprint.map(|fingerprint| fingerprint.0).unwrap_or_default()),
            seen,
            assumed: report.marks.contains(Marks::ASSUMED),
            reads_host: report.marks.contains(Marks::REGISTERED) && !report.marks.contains(Marks::EXTERNAL),
        });
    }
}

impl engine::Supervisor for Observer {
    fn event(&self, event: engine::Event) {
        match event {
            engine::Event::TaskFinished(report) => {
                self.controller.facts.note_reading(report.marks);
                self.note(&report, self.seen.lock().0.entry(report.host.clone()).or_default())
            }
            engine::Event::FactsGathered { host, facts } => _ = self.seen.lock().1.insert(host, facts),
            engine::Event::Warning(warning) => debug!("{}", self.loaded.explain(warning)),
            _ => {}
        }
    }

    fn recall(&self, probe: &Probe) -> Option<Remembered> {
        let key = &self.controller.parts.key;
        let digest = probe_digest(key, probe);
        let sealed = match self.ask.probes.get(&probe.host) {
            Some(probes) => probes.get(&digest).cloned(),
            None => {
                self.controller.with_fleet(|fleet| fleet.hosts.get(&probe.host)?.probes.get(&digest).cloned())
            }
        };
        serde_json::from_slice(&key.unseal(sealed?)?).ok()
    }
}

fn is_fact_gathering(report: &TaskReport) -> bool {
    matches!(report.task.module.rsplit('.').next(), Some("setup" | "gather_facts"))
}

fn explain(spot: BlindSpot) -> &'static str {
    match spot {
        BlindSpot::RememberedProbe => "a preview does not run it; its last real result stands in",
        BlindSpot::NotRun => "a preview does not run it",
        BlindSpot::UnknownValue => "it needs the result of a task that a preview does not run",
        BlindSpot::Offline => "the host was not asked",
        BlindSpot::EarlierChange => "it needs an earlier change that is not made yet",
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the engine's identities and results are plain data")
}

pub(crate) fn task_digest(key: &Key, task: &engine::TaskId) -> Digest {
    key.digest(to_json(task).as_bytes())
}

pub(crate) fn probe_digest(key: &Key, probe: &Probe) -> Digest {
    key.digest(to_json(&(&probe.task, probe.arguments)).as_bytes())
}

/// Short enough for a status line. The engine has withheld what is secret.
pub(crate) fn failure_message(report: &TaskReport) -> String {
    let is_bad = |outcome: &&Outcome| matches!(outcome.status, Status::Failed | Status::Unreachable);
    let outcome = report.items.iter().find(is_bad).unwrap_or(&report.outcome);
    let texts = ["msg", "censored", "stderr"]
        .into_iter()
        .filter_map(|name| Some(outcome.result.get(name)?.to_string()));
    let texts: Vec<_> = texts.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).collect();
    let message =
        if texts.is_empty() { "it failed, and gave no reason".to_owned() } else { texts.join(": ") };
    message.chars().take(MESSAGE_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
