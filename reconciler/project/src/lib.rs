//! What an Ansible repository says.

pub mod args;
mod config;
mod consulted;
mod diagnostic;
mod fence;
mod files;
pub mod http;
mod ini;
mod inventory;
mod lookups;
pub mod playbook;
mod program;
pub mod python;
pub mod search;
mod stamp;
mod vars;
pub mod vault;
pub mod yaml;

pub use config::{
    Config, FactCacheConfig, GalaxyServer, Gathering, HashBehaviour, InventoryConfig, Severity,
};
pub use consulted::Consulted;
pub use diagnostic::{Diagnostic, Result};
pub use fence::Fence;
pub use files::{FileContent, Files};
pub use inventory::{Entities, Inventory, Selection, VarsSource};
pub use lookups::{KeptFiles, LookupPolicy, NativeLookups};
use moorline_template::short_name;
pub use stamp::Stamp;
pub use vars::{check_variable_name, extra_vars, merge_vars};
pub use vault::Vault;
pub use yaml::{Node, NodeKind};

/// The release of ansible-core whose behaviour is followed.
pub const ANSIBLE_VERSION: &str = "2.21.6";
