//! One task on one host. Each item of a loop, or the task itself if it has none, is a turn.

mod arguments;
mod background;
mod connection;
mod fingerprint;
mod keywords;
mod leavings;
mod lookahead;
mod looping;
mod prepare;
mod preview;
mod register;
mod report;
mod turn;
mod uncleared;

use std::sync::Arc;

use moorline_project::playbook::Task;
use moorline_template::{Map, Text, Value};

pub(crate) use self::{
    connection::{Connection, route_kind},
    keywords::{Keywords, flag, number, seconds},
    lookahead::{Lookahead, upcoming},
    preview::Hindsight,
};
use crate::{
    Debt, Forgiven, RunError, Status, TaskId, TaskInfo,
    effects::Edit,
    run::Run,
    vars::{PlayView, Variables},
};

#[derive(Clone)]
pub(crate) struct Errand {
    pub run: Arc<Run>,
    pub task: Arc<Task>,
    pub info: Arc<TaskInfo>,
    pub id: TaskId,
    pub host: Text,
    pub view: Arc<PlayView>,
    pub hindsight: Hindsight,
    /// Whether a block would rescue a failure.
    pub has_rescue: bool,
    /// The next tasks, whose calls may travel with its own.
    pub upcoming: Arc<[Arc<Task>]>,
}

/// What the stage needs of an errand. Its events have been sent already.
pub(crate) struct Performed {
    pub host: Text,
    pub id: TaskId,
    pub status: Status,
    pub changed: bool,
    pub forgiven: Option<Forgiven>,
    /// Ansible counts an include of something that is not there as a failure, even if it is rescued.
    pub counts_as_failure: bool,
    /// False if a preview could not tell whether the task would run.
    pub is_certain: bool,
    pub edits: Vec<Edit>,
    /// One for each name that it notifies if it changed something.
    pub debts: Vec<Debt>,
    pub inclusions: Vec<Inclusion>,
    pub hindsight: Hindsight,
}

/// A file or role to run next.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Inclusion {
    pub args: Map,
    /// The variables of the include's loop.
    pub item: Map,
    /// An unknown value, if the include's own condition is.
    pub condition: Option<Value>,
    pub label: Option<Value>,
}

/// What an errand has gathered so far.
struct Progress {
    /// With the edits of earlier turns.
    variables: Variables,
    turns: Vec<turn::Turn>,
    edits: Vec<Edit>,
    /// `None` until a turn gets past its condition.
    debts: Option<Vec<Debt>>,
    /// How many of them the supervisor has been told of.
    declared: usize,
}

impl Errand {
    pub async fn perform(self) -> Result<Performed, RunError> {
        let variables = self.view.for_task(&self.task, Some(&self.host))?;
        let mut progress =
            Progress { variables, turns: Vec::new(), edits: Vec::new(), debts: None, declared: 0 };
        let is_loop = self.take_turns(&mut progress).await?;
        self.declare_debts(&mut progress).await?;
        Ok(self.report(progress, is_loop))
    }
}

impl Performed {
    /// A preview goes on after a failure, unless there is a rescue to look at.
    pub fn stops_host(&self, is_preview: bool) -> bool {
        match (self.status, self.forgiven) {
            (Status::Ok | Status::Skipped, _) | (_, Some(Forgiven::Ignored)) => false,
            (_, Some(Forgiven::Rescued)) => true,
            (_, None) => !is_preview,
        }
    }

    /// Makes a decision that one host took for all of `hosts` the first one's, and them dependent on it.
    pub fn hand_to(&mut self, hosts: &[Text], run: &Run) {
        if !self.is_certain {
            let unknown = moorline_template::Unknown { host: self.host.clone(), task: self.id.name.clone() };
            let (value, author) = (Value::Unknown(Arc::new(unknown)), run.world.author(&self.host));
            let author = crate::effects::Author { is_shared: true, ..author };
            hosts.iter().for_each(|reader| run.world.note_need(reader, &self.id.name, &value, &author));
        }
        if let Some(first) = hosts.first().filter(|first| **first != self.host) {
            self.host = first.clone();
            self.hindsight = run.roster.lock().member(first).hindsight;
        }
    }
}
