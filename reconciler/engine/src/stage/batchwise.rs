//! `run_once` in the preview of a play that has its own `serial`.
//!
//! A real run has a runner in each batch. A preview takes all hosts at once, so it has all those runners,
//! and each hands its result to its own batch. A preview of a few hosts asks the runners of the whole fleet's.

use std::collections::{BTreeMap, HashMap};

use moorline_template::Text;

use super::Stage;
use crate::{TaskId, effects::Edit, task::Performed};

impl Stage {
    pub(super) fn batch_runners(
        &self,
        hosts: Vec<(Text, TaskId)>,
        numbers: &HashMap<Text, usize>,
    ) -> Vec<(Text, TaskId)> {
        let mut firsts = BTreeMap::new();
        hosts.into_iter().for_each(|(host, id)| _ = firsts.entry(numbers[&host]).or_insert((host, id)));
        let runners = firsts.into_iter().map(|(number, (first, id))| {
            let key = (id.clone(), number);
            if let Some(recording) = &self.run.recording {
                recording.lock().batch_runners.insert(key.clone(), first.clone());
            }
            let rehearsed =
                self.run.options.part.as_ref().and_then(|part| part.rehearsal.batch_runners.get(&key));
            (rehearsed.cloned().unwrap_or(first), id)
        });
        runners.collect()
    }

    /// The edits that the other hosts get.
    pub(super) fn hand_to_batches(&self, results: &[Performed], numbers: &HashMap<Text, usize>) -> Vec<Edit> {
        let by_number: HashMap<_, _> =
            results.iter().map(|result| (numbers.get(&result.host), result)).collect();
        let mut edits = Vec::new();
        for host in &self.batch {
            let Some(result) = by_number.get(&numbers.get(host)).filter(|result| result.host != *host) else {
                continue;
            };
            let own =
                result.edits.iter().filter(|edit| edit.host == result.host && edit.change.is_to_variables());
            edits.extend(own.map(|edit| Edit { host: host.clone(), change: edit.change.clone() }));
        }
        edits
    }
}
