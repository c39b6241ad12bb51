//! Hosts outside a batch take part by the edits that they made in the rehearsal.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use moorline_project::Result;
use moorline_template::Text;

use crate::{Rehearsal, TaskId, effects::Edit, rehearsal::RehearsedEdit, vars::World};

/// For one play of a partial run.
pub(crate) struct Replay {
    rehearsal: Arc<Rehearsal>,
    play: usize,
    /// Those that have really run the play, or are running it.
    real: HashSet<Text>,
    /// The index of the first edit that this batch has not come to.
    cursor: usize,
    /// What `run_once` tasks did to their host's variables, for later batches.
    pub carried: HashMap<TaskId, Vec<Edit>>,
}

impl Replay {
    pub fn new(rehearsal: &Arc<Rehearsal>, play: usize) -> Self {
        let cursor = rehearsal.plays[play].edits.start;
        Self { rehearsal: rehearsal.clone(), play, real: HashSet::new(), cursor, carried: HashMap::new() }
    }

    /// The host that ran a `run_once` task in the rehearsal.
    pub fn runner(&self, task: &TaskId) -> Option<&Text> {
        self.rehearsal.runners.get(task)
    }

    /// Takes back what was replayed for the last batch, so that this one finds the play's start.
    pub fn begin_batch(&mut self, world: &World, batch: &[Text]) {
        let play = &self.rehearsal.plays[self.play];
        world.restore();
        self.real.extend(batch.iter().cloned());
        world.set_aside(play.hosts.iter().filter(|host| !self.real.contains(*host)));
        self.cursor = play.edits.start;
    }

    /// Makes the edits that come before `task`.
    pub fn catch_up(&mut self, world: &World, task: &TaskId) -> Result<()> {
        let Some(position) = self.rehearsal.positions.get(task).copied() else { return Ok(()) };
        self.take_before(position).iter().try_for_each(|(by, edit)| world.apply(edit, &world.author(by)))
    }

    /// The edits that absent hosts made in `task`, each with its host.
    pub fn alongside(&mut self, task: &TaskId) -> Vec<(Text, Edit)> {
        self.rehearsal
            .positions
            .get(task)
            .copied()
            .map_or_else(Vec::new, |position| self.take_before(position + 1))
    }

    /// Leaves the hosts that never ran the play as if they had.
    pub fn finish(&mut self, world: &World) -> Result<()> {
        world.restore();
        self.cursor = self.rehearsal.plays[self.play].edits.start;
        let edits = self.take_before(usize::MAX);
        // Those that ran got their share at the right step, and may have changed it since.
        let mut left = edits.iter().filter(|(_, edit)| !self.real.contains(&edit.host));
        left.try_for_each(|(by, edit)| world.apply(edit, &world.author(by)))
    }

    fn take_before(&mut self, position: usize) -> Vec<(Text, Edit)> {
        let ahead = &self.rehearsal.edits[self.cursor..self.rehearsal.plays[self.play].edits.end];
        let due = &ahead[..ahead.partition_point(|edit| edit.position < position)];
        self.cursor += due.len();
        let is_absent = |edit: &&RehearsedEdit| !self.real.contains(&edit.by);
        due.iter().filter(is_absent).map(|rehearsed| (rehearsed.by.clone(), rehearsed.edit.clone())).collect()
    }
}
