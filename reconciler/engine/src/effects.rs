//! What a task leaves behind on the controller.

use std::sync::Arc;

use moorline_template::{Map, Text, Unknown, Value};

#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub host: Text,
    pub change: Change,
}

#[derive(Clone, Debug)]
pub(crate) enum Change {
    /// As `set_fact` and `register` do.
    Set(Text, Value),
    Include(Arc<Map>),
    Facts(Arc<Map>),
    /// The host's facts could not be had.
    FactsUnknown(Arc<Unknown>),
    ClearFacts,
    AddHost {
        name: Text,
        groups: Vec<Text>,
        vars: Arc<Map>,
    },
    Group {
        group: Text,
        parents: Vec<Text>,
    },
    Statistics {
        data: Arc<Map>,
        per_host: bool,
        aggregate: bool,
    },
}

impl Change {
    /// Whether it sets variables of its host, which a `run_once` task does for the whole batch.
    pub fn is_to_variables(&self) -> bool {
        !matches!(self, Self::AddHost { .. } | Self::Group { .. } | Self::Statistics { .. })
    }
}

/// Where a variable came from, which decides who must run for others to have it.
#[derive(Clone, Debug)]
pub(crate) struct Author {
    pub host: Text,
    /// The play's index.
    pub play: usize,
    /// Whether it is the result of a `run_once` task, which later batches are handed.
    pub is_shared: bool,
}
