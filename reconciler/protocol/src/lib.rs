//! Messages between the engine and the agent.

mod call;
mod reply;

pub use call::{Call, Mode, ModuleInfo, Offer, OfferKind};
pub use reply::{Diff, DiffSide, Effect, Reply, Status};

/// Module arguments and return values, under Ansible's names.
pub type Fields = serde_json::Map<String, serde_json::Value>;
