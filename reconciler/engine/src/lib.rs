//! Runs plays on hosts and emits typed events. One engine serves the command line, previews and rollouts.
//!
//! [`run`] takes each play in batches. A `stage` walks one batch through the play's steps, and sends a
//! `task` errand to each host. An errand reads `vars`, has an `action` turn the task into work, and
//! returns the edits that the stage then commits.

mod actions;
mod cast;
mod check;
mod desired;
mod effects;
mod event;
mod fact_cache;
mod fault;
mod identity;
mod options;
mod outline;
mod play;
mod project;
mod prompts;
mod rehearsal;
mod replay;
mod roster;
mod run;
mod serial;
mod sharing;
mod stage;
mod supervisor;
mod tags;
mod task;
mod trees;
mod vars;

pub use check::Checked;
pub use desired::Desired;
pub use event::{BlindSpot, Event, Finding, Forgiven, Outcome, Settlement, Status, TaskInfo, TaskReport};
pub use identity::{Fingerprint, PlayId, TaskId};
pub use moorline_plugins::VarsPlugins;
pub use options::{Commands, Ending, Mode, Options, Part, Preview, Recap, Report, Reveal};
pub use outline::PlayOutline;
pub use project::{Project, Sources};
pub use rehearsal::{Layout, PlayLayout, Rehearsal};
pub use run::{RunError, RunErrorKind, run};
pub use serial::{BatchSize, Serial};
pub use supervisor::{Batch, BatchEnd, Debt, Probe, Proceed, Remembered, Supervisor};
pub use vars::marks_of_fact;

/// A map from literal names.
fn map<const N: usize>(entries: [(&str, moorline_template::Value); N]) -> moorline_template::Map {
    entries.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

/// The items of a list, or the one value that stands for a list of it.
fn one_or_many(value: &moorline_template::Value) -> &[moorline_template::Value] {
    match value.unmarked() {
        moorline_template::Value::List(items) => items,
        moorline_template::Value::Null | moorline_template::Value::Omit => &[],
        _ => std::slice::from_ref(value),
    }
}

fn path_value(path: &std::path::Path) -> moorline_template::Value {
    (&*path.to_string_lossy()).into()
}
