//! What a run would do, as far as can be told without one.

use std::{collections::BTreeSet, sync::Arc};

use moorline_project::playbook::Step;
use moorline_template::Text;

use crate::{
    Options, Project, RunError, one_or_many, play,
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
            .map_err(RunError::other)?;
        let mut outlines = Vec::new();
        for (index, (_, play)) in self.plays.iter().enumerate() {
            world.enter_play(index, &play.context.place.playbook_dir);
            let view = Arc::new(PlayView::new(&world, play)?);
            let renderer = view.renderer()?;
            let patterns = renderer
                .render(&play.hosts)
                .map_err(|error| moorline_project::Diagnostic::from(error).or_at(&play.origin))?;
            let patterns: Vec<String> = one_or_many(&patterns).iter().map(ToString::to_string).collect();
            let mut selection = self.inventory.select_all(&patterns)?;
            selection.hosts.retain(|host| limit.as_ref().is_none_or(|limit| limit.hosts.contains(host)));
            let order = play
                .order
                .as_ref()
                .and_then(|order| renderer.render(order).ok())
                .map(|order| order.to_string());
            play::order(&mut selection.hosts, order.as_deref().unwrap_or("inventory"))
                .map_err(moorline_project::Diagnostic::new)?;
            let mut tasks = Vec::new();
            for task in play.sections.iter().flat_map(|steps| main_line(steps)) {
                let tags = tags_of(&task.context, &view.for_task(task, None)?.renderer())?;
                tasks.extend(filter.selects(&tags).then(|| (title(task, task.label.clone()), tags)));
            }
            outlines.push(PlayOutline {
                name: shown(play.name.as_ref(), &renderer).unwrap_or_else(|| play.label.clone()),
                tags: tags_of(&play.context, &renderer)?,
                unmatched: selection.unmatched.iter().map(ToString::to_string).collect(),
                hosts: selection.hosts,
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
