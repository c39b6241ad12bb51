//! The reconciliation loop of one environment.
//!
//! A [`Controller`] asks the planner for a step and takes it: it records events, previews a revision,
//! runs health checks or rolls out. It makes no choices of its own, and knows Git only as a [`Source`].

mod admit;
mod checks;
mod controller;
mod facts;
mod load;
mod look;
mod memory;
mod plan;
mod reconcile;
mod rollout;
mod settings;
mod source;

pub use controller::{Controller, Parts, Work};
pub use look::TaskView;
pub use plan::{HostPlan, Plan, PlayPlan, TaskPlan};
pub use settings::{Check, CheckKind, Settings};
pub use source::{Commit, Source};
