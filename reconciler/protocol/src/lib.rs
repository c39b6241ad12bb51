//! Messages between the engine and the agent.

mod call;
mod cancel;
mod contents;
mod encoding;
mod foreign;
pub mod frame;
mod link;
mod lock;
mod reply;
mod result;
mod serve;
mod watch;

pub use call::{Call, Mode, ModuleInfo, Offer, OfferKind, Reach};
pub use contents::{Contents, sha1_hex};
pub use encoding::Encoding;
pub use foreign::{Foreign, Style};
pub use lock::{Claim, Rival};
pub use reply::{Diff, DiffSide, Effect, Referral, Reply, Status};
pub use serve::serve;
pub use watch::{Alarm, Round, Watch};

/// Module arguments and return values, under Ansible's names.
pub type Fields = serde_json::Map<String, serde_json::Value>;
