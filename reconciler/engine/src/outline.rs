//! What a run would do, as far as can be told without one.

use std::{collections::BTreeSet, sync::Arc};

use moorline_project::playbook::Step;
use moorline_template::Text;

use crate::{
    Options, Project, RunError,
    cast::Cast,
    stage::{shown, title},
    tags::{TagFilter, tags_of},
    vars::{PlayView, World},
};

pub struct PlayOutline {
    pub name: Text,
    pub patterns: Vec<String>,
    pub hosts: Vec<Text>,
    pub tags: BTreeSet<String>,
    /// The titles of the tasks that the tags select, each with its own tags. Includes are not followed.
    pub tasks: Vec<(String, BTreeSet<String>)>,
    /// Patterns that match nothing.
    pub unmatched: Vec<String>,
}

impl Project {
    pub fn outline(self: &Arc<Self>, options: &Options) -> Result<Vec<PlayOutline>, RunError> {
        let filter = TagFilter::new(options, &self.config);
        let world = World::new(self, options, &filter, false);
        let limit = options
            .limit
            .as_deref()
            .map(|limit| self.inventory.select_limit(limit))
            .transpose()
            .map_err(RunError::other)?
            .map(|limit| limit.hosts.into_iter().collect());
        let mut outlines = Vec::new();
        for (index, (_, play)) in self.plays.iter().enumerate() {
            world.enter_play(index, &play.context.place.playbook_dir);
            let view = Arc::new(PlayView::new(&world, play)?);
            let renderer = view.renderer()?;
            let Cast { patterns, hosts, unmatched } =
                Cast::of(play, &renderer, &self.inventory, limit.as_ref())?;
            let mut tasks = Vec::new();
            for task in play.sections.iter().flat_map(|steps| main_line(steps)) {
                let tags = tags_of(&task.context, &view.for_task(task, None)?.renderer())?;
                tasks.extend(filter.selects(&tags).then(|| (title(task, task.label.clone()), tags)));
            }
            outlines.push(PlayOutline {
                name: shown(play.name.as_ref(), &renderer).unwrap_or_else(|| play.label.clone()),
                tags: tags_of(&play.context, &renderer)?,
                unmatched,
                hosts,
                patterns,
                tasks,
            });
        }
        Ok(outlines)
    }
}

/// The tasks outside any `rescue` or `always`, as Ansible lists them.
fn main_line(steps: &[Step]) -> Vec<&moorline_project::playbook::Task> {
    let tasks = steps.iter().flat_map(|step| match step {
        Step::Task(task) => vec![&**task],
        Step::Block(block) => main_line(&block.body),
        Step::Role(_, steps) => main_line(steps),
    });
    tasks.collect()
}
