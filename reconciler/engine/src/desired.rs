//! The fleet's desired state: the requests that a preview rendered, and the answers that they got.
//!
//! A preview follows from the revision and from those answers. So while the hosts give the same ones, it
//! would find the same again, and need not be made. Whatever else it reads keeps it from leaving this record.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::BoxFuture;
use indexmap::IndexMap;
use moorline_protocol::{Mode, Reply, Status};
use moorline_transport::{Become, Endpoint, Error, Job, Pool};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::JoinSet;

use crate::{
    run::READ_ONLY_FORKS,
    vars::{is_hardware, is_volatile},
};

/// When a command ran, and for how long. As in the comparison of actions, time is held still.
const TIMES: [&str; 3] = ["start", "end", "delta"];
/// What hosts get on top of the time that the preview took. After that, it takes one to see who is slow.
const GRACE: Duration = Duration::from_secs(30);

/// It holds rendered secrets, so it is kept in memory only.
pub struct Desired {
    /// A probe runs a command, so it is sent only once all the answers before it are known to be the same.
    /// Each starts a new round. With no probe there is one round, and one message for each host and user.
    rounds: Vec<Vec<Arc<(Addressee, Message)>>>,
    is_cleared: bool,
    hardware: Hardware,
    patience: Duration,
}

type Addressee = (Endpoint, Option<Become>);

#[derive(Default)]
struct Message {
    jobs: Vec<Arc<Job>>,
    answers: Vec<(Reading, Gist)>,
    /// What it got in place of answers.
    error: Option<Error>,
}

/// How much of a reply a task can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reading {
    /// It registers the result, or has a condition on it.
    Whole,
    /// Only how it ended, and the facts that it gives.
    Outcome,
}

/// Whether a template has read a fact about hardware. If none has, a sweep spares hosts the gathering.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hardware {
    Read,
    Unread,
}

/// Hashes of all that a task can make of a reply.
struct Gist {
    hardware_facts: Hash,
    rest: Hash,
}

type Hash = [u8; 16];

/// Takes down a preview's calls.
pub(crate) struct Recorder {
    /// `None` once something has happened that can't be asked again.
    draft: Mutex<Option<Draft>>,
    started: Instant,
}

#[derive(Default)]
struct Draft {
    rounds: Vec<IndexMap<Addressee, Message>>,
    /// Most are the same for many hosts, and are then held once. A call names its contents by their hashes.
    jobs: HashMap<blake3::Hash, Arc<Job>>,
    /// The step of the preview whose probes began the last round.
    probing_step: Option<usize>,
    /// Calls that have not come back. One that a time limit cut off never does.
    unanswered: usize,
}

/// Where one task's calls are taken down.
#[derive(Clone)]
pub(crate) struct Tap {
    pub recorder: Arc<Recorder>,
    pub step: usize,
    pub reading: Reading,
}

impl std::fmt::Debug for Desired {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Desired").finish_non_exhaustive()
    }
}

impl Desired {
    /// Whether every host answers as it did in the preview.
    pub fn holds<'a>(&'a self, pool: &'a Arc<Pool>) -> BoxFuture<'a, bool> {
        let pool = if self.is_cleared { pool.clone() } else { pool.uncleared() };
        let ask = async move {
            for round in &self.rounds {
                if !is_same_for_all(round, &pool, self.hardware).await {
                    return false;
                }
            }
            true
        };
        Box::pin(async move { tokio::time::timeout(self.patience, ask).await.unwrap_or(false) })
    }
}

/// Calls that are under way are waited for, as cutting one off costs its agent.
async fn is_same_for_all(round: &[Arc<(Addressee, Message)>], pool: &Arc<Pool>, hardware: Hardware) -> bool {
    let (mut unsent, mut asked, mut is_same) = (round.iter().cloned(), JoinSet::new(), true);
    loop {
        let room = if is_same { READ_ONLY_FORKS - asked.len() } else { 0 };
        for message in unsent.by_ref().take(room) {
            let pool = pool.clone();
            asked.spawn(async move { message.1.gets_the_same(&message.0, &pool, hardware).await });
        }
        match asked.join_next().await {
            Some(answer) => is_same &= answer.unwrap_or(false),
            None => return is_same,
        }
    }
}

impl Message {
    async fn gets_the_same(
        &self,
        (endpoint, become_as): &Addressee,
        pool: &Pool,
        hardware: Hardware,
    ) -> bool {
        let mut jobs: Vec<_> = self.jobs.iter().map(|job| Job::clone(job)).collect();
        for (job, (reading, _)) in jobs.iter_mut().zip(&self.answers) {
            job.call.spares_hardware = hardware == Hardware::Unread && *reading == Reading::Outcome;
        }
        let is_same = |(reply, (reading, known)): (&Reply, &(Reading, Gist))| {
            let now = gist(reply, *reading);
            now.rest == known.rest
                && (hardware == Hardware::Unread || now.hardware_facts == known.hardware_facts)
        };
        match pool.run(endpoint, become_as.as_ref(), jobs).await {
            Ok(replies) => self.error.is_none() && replies.iter().zip(&self.answers).all(is_same),
            Err(error) => self.error == Some(error),
        }
    }
}

impl Recorder {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { draft: Mutex::new(Some(Draft::default())), started: Instant::now() })
    }

    pub fn give_up(&self) {
        *self.draft.lock() = None;
    }

    /// Returns the jobs as they are to be held.
    fn begin(&self, jobs: &[Job]) -> Vec<Arc<Job>> {
        let key = |job: &Job| blake3::hash(&serde_json::to_vec(&job.call).expect("a call is plain data"));
        let keyed: Vec<_> = jobs.iter().map(|job| (key(job), job)).collect();
        let Some(draft) = &mut *self.draft.lock() else { return Vec::new() };
        draft.unanswered += 1;
        let keep = |(key, job)| draft.jobs.entry(key).or_insert_with(|| Job::clone(job).into()).clone();
        keyed.into_iter().map(keep).collect()
    }

    pub fn finish(&self, is_cleared: bool, hardware: Hardware) -> Option<Desired> {
        let draft = self.draft.lock().take().filter(|draft| draft.unanswered == 0)?;
        let rounds = draft.rounds.into_iter().map(|round| round.into_iter().map(Arc::new).collect());
        Some(Desired {
            rounds: rounds.collect(),
            is_cleared,
            hardware,
            patience: self.started.elapsed() + GRACE,
        })
    }
}

impl Tap {
    /// As [`Pool::run`].
    pub async fn run(&self, pool: &Pool, to: Addressee, jobs: Vec<Job>) -> Result<Vec<Reply>, Error> {
        let kept = self.recorder.begin(&jobs);
        let outcome = pool.run(&to.0, to.1.as_ref(), jobs).await;
        let answers = outcome.iter().flatten().map(|reply| (self.reading, gist(reply, self.reading)));
        let message =
            Message { jobs: kept, answers: answers.collect(), error: outcome.as_ref().err().cloned() };
        self.recorder.draft.lock().take_if(|draft| !draft.add(self.step, to, message));
        outcome
    }
}

impl Draft {
    /// False if the host answered only some of the calls that would have to travel together.
    fn add(&mut self, step: usize, to: Addressee, new: Message) -> bool {
        self.unanswered -= 1;
        let is_probe = new.jobs.iter().any(|job| job.call.mode == Mode::Apply);
        // One host's probes in one step may each depend on the one before, as a loop's items can.
        let is_next = is_probe
            && (self.probing_step.replace(step) != Some(step)
                || self.rounds.last().is_some_and(|round| round.contains_key(&to)));
        if is_next || self.rounds.is_empty() {
            self.rounds.push(IndexMap::new());
        }
        let last = self.rounds.len() - 1;
        let message = self.rounds[last]
            .entry(to)
            .or_insert_with(|| Message { error: new.error.clone(), ..Message::default() });
        message.jobs.extend(new.jobs);
        message.answers.extend(new.answers);
        message.error == new.error
    }
}

/// A preview that read a volatile fact leaves no record.
fn gist(reply: &Reply, reading: Reading) -> Gist {
    let reads_all = reading == Reading::Whole || reply.status == Status::Failed;
    let mut rest = vec![reply.status as u8, reply.effect.map_or(0, |effect| effect as u8 + 1)];
    let mut hardware_facts = Vec::new();
    let add =
        |text: &mut Vec<u8>, name: &String, value: &Value| _ = serde_json::to_writer(text, &(name, value));
    for (name, value) in &reply.fields {
        match (name.as_str(), value) {
            ("ansible_facts", Value::Object(facts)) if reading == Reading::Outcome => {
                for (name, value) in facts.iter().filter(|(name, _)| !is_volatile(name)) {
                    add(if is_hardware(name) { &mut hardware_facts } else { &mut rest }, name, value);
                }
            }
            (time, _) if TIMES.contains(&time) && reply.fields.contains_key("cmd") => {}
            (read, _) if reads_all || read == "skipped" || read.starts_with("ansible_facts") => {
                add(&mut rest, name, value)
            }
            _ => {}
        }
    }
    Gist { hardware_facts: hash(&hardware_facts), rest: hash(&rest) }
}

fn hash(text: &[u8]) -> Hash {
    let mut hash = Hash::default();
    blake3::Hasher::new().update(text).finalize_xof().fill(&mut hash);
    hash
}
