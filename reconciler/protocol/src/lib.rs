//! Messages between the engine and the agent.

mod call;
mod cancel;
mod contents;
pub mod frame;
mod link;
mod reply;
mod serve;

pub use call::{Call, Mode, ModuleInfo, Offer, OfferKind};
pub use contents::{Contents, sha1_hex};
pub use reply::{Diff, DiffSide, Effect, Reply, Status};
pub use serve::serve;

/// Module arguments and return values, under Ansible's names.
pub type Fields = serde_json::Map<String, serde_json::Value>;
