//! The agents of one host, and who gets which.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures::future::join_all;
use moorline_protocol::{Reply, Rival};
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::exchange::Agent;
use crate::idle::Idle;
use crate::lock::RunLock;
use crate::machine::Machine;
use crate::one_at_a_time::OneAtATime;
use crate::watcher::Watch;
use crate::{Become, Clearance, Error, Job, start};

/// How long a call waits for a busy agent before it gets one of its own.
const PATIENCE: Duration = Duration::from_millis(100);
/// Calls in progress on one host. More have to wait.
const MAX_BUSY: usize = 64;
/// Agents kept for one user after a burst of calls.
const MAX_IDLE: usize = 4;

pub(crate) struct Host {
    pub machine: Machine,
    opened: (Instant, Clearance),
    /// The real runs that have had work here.
    runs: Mutex<Vec<Weak<RunLock>>>,
    crews: Mutex<HashMap<Option<Become>, Arc<Crew>>>,
    slots: Semaphore,
}

/// The agents that run as one user. There is one, unless calls overlap.
#[derive(Default)]
struct Crew {
    idle: Mutex<Vec<Idle>>,
    /// Each lease holds a clone.
    busy: Arc<()>,
    returned: Notify,
    first_start: OneAtATime,
}

/// The sole use of an agent. Unless it is given back, the agent is stopped along with its work.
pub(crate) struct Lease<'a> {
    pub agent: Agent,
    crew: Arc<Crew>,
    _busy: Arc<()>,
    _slot: Option<SemaphorePermit<'a>>,
}

impl Lease<'_> {
    pub fn give_back(self) {
        let mut idle = self.crew.idle.lock();
        if idle.len() < MAX_IDLE || self.agent.has_duties() {
            idle.push(Idle::new(self.agent));
        }
        self.crew.returned.notify_one();
    }
}

impl Host {
    pub fn new(machine: Machine, clearance: Clearance) -> Self {
        let (opened, slots) = ((Instant::now(), clearance), Semaphore::new(MAX_BUSY));
        Self { machine, opened, runs: Mutex::default(), crews: Mutex::default(), slots }
    }

    /// Whether it has reached that age, holds no run's lock, and could be opened again with `clearance`.
    pub fn is_due(&self, age: Duration, clearance: Clearance) -> bool {
        let (since, opened_with) = self.opened;
        since.elapsed() >= age
            && (clearance == Clearance::Given || opened_with != Clearance::Given)
            && self.runs.lock().iter().all(|run| run.strong_count() == 0)
    }

    pub fn note_run(&self, lock: &Arc<RunLock>) {
        let (mut runs, run) = (self.runs.lock(), Arc::downgrade(lock));
        runs.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&run));
        runs.push(run);
    }

    pub async fn slot(&self) -> Option<SemaphorePermit<'_>> {
        self.slots.acquire().await.ok()
    }

    /// One exchange with an agent.
    pub async fn run(
        &self,
        become_as: Option<&Become>,
        clearance: Clearance,
        jobs: &[Job],
        lock: Option<&RunLock>,
        watch: Option<&Watch>,
    ) -> Result<Result<Vec<Reply>, Rival>, Error> {
        let mut lease = self.lease(become_as, clearance).await?;
        let outcome = lease.agent.run(jobs, lock.map(RunLock::tenure), watch).await?;
        lease.give_back();
        Ok(outcome)
    }

    pub async fn lease(&self, become_as: Option<&Become>, clearance: Clearance) -> Result<Lease<'_>, Error> {
        let become_as = self.machine.needed(become_as);
        let slot = self.slot().await;
        let crew = self.crews.lock().entry(become_as.cloned()).or_default().clone();
        let lease = |agent| Lease { agent, crew: crew.clone(), _busy: crew.busy.clone(), _slot: slot };
        // Boxed, so that the futures of the many calls that find an agent stay small.
        let start = || Box::pin(start::agent(&self.machine, become_as, clearance));

        let turn = crew.first_start.turn().await?;
        if let Some(agent) = crew.take_idle().await {
            return Ok(lease(agent));
        }
        if Arc::strong_count(&crew.busy) == 1 {
            return turn.finish(start().await.map(lease));
        }
        drop(turn);
        match timeout(PATIENCE, crew.next_returned()).await {
            Ok(agent) => Ok(lease(agent)),
            Err(_) => start().await.map(lease),
        }
    }

    /// Ends the idle agents of unprivileged `become` users, before another user changes the host.
    /// An account that has a process can't be renamed or removed, and a process keeps its old groups.
    pub async fn retire_other_users(&self, acting: Option<&Become>) {
        let is_other = |user: &Become| user.user != "root" && Some(user) != acting;
        let mut agents = Vec::new();
        for (user, crew) in self.crews.lock().iter() {
            if user.as_ref().is_some_and(is_other) {
                agents.append(&mut crew.idle.lock());
            }
        }
        let agents = join_all(agents.into_iter().map(Idle::recall)).await;
        join_all(agents.into_iter().flatten().map(Agent::retire)).await;
    }

    pub async fn close(self) {
        for crew in self.crews.into_inner().into_values() {
            let idle = std::mem::take(&mut *crew.idle.lock());
            for mut agent in join_all(idle.into_iter().map(Idle::recall)).await.into_iter().flatten() {
                agent.watches.dismiss();
            }
        }
        self.machine.close().await;
    }
}

impl Crew {
    async fn take_idle(&self) -> Option<Agent> {
        loop {
            let idle = self.idle.lock().pop()?;
            if let Some(mut agent) = idle.recall().await
                && agent.is_alive().await
            {
                return Some(agent);
            }
        }
    }

    async fn next_returned(&self) -> Agent {
        loop {
            if let Some(agent) = self.take_idle().await {
                return agent;
            }
            self.returned.notified().await;
        }
    }
}
