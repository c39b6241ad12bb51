//! Pure decisions about a rollout: no I/O and no clock.
//!
//! The ledger is a list of [`Event`]s, and a [`Fleet`] is what they add up to. A [`Planner`] looks at a
//! fleet and its latest [`Sights`] and names the next [`Step`], which its caller then takes.

mod approval;
mod calendar;
mod case;
mod chronicle;
mod describe;
mod event;
mod fleet;
mod ids;
mod order;
mod planner;
mod policy;
mod record;
mod sight;
mod status;
mod verdict;
mod wait;

pub use approval::{Extent, WaitingPlan};
pub use calendar::{Calendar, Freeze, Window};
pub use chronicle::{AcceptedCommit, BatchTrace, Chronicle, Note, RolloutTrace, Tone};
pub use describe::some_of;
pub use event::{Baseline, Cause, Debt, Event, Failure, Hold, Leftover, Refusal, Settled, Tally};
pub use fleet::{Fleet, Rollout};
pub use ids::{Digest, Host, Revision};
pub use order::Order;
pub use planner::{Decision, Planner, Run, Step, Turn};
pub use policy::{OnCommit, OnDrift, Policy, Share};
pub use record::{Drift, HostRecord, Trial};
pub use sight::{Finding, GateHold, Preview, Seen, SidePlay, Sight, Sights, Survey};
pub use status::{EnvironmentStatus, HostState, HostStatus, RolloutState};
pub use verdict::{Judged, RunReport, Verdict};
pub use wait::{Wait, Waits};
