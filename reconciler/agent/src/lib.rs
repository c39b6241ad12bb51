//! The program that runs on a host.
//!
//! A [`Module`] looks at the host through the read-only [`Host`] and returns a [`Plan`]: a list of
//! changes and its return values. It never learns the mode. The runner applies the list or leaves it,
//! and derives `changed` and the diff from it, so a preview and a real run can't disagree.
//!
//! The agent is linked statically against glibc, where `getpw*`, `getgr*` and `getaddrinfo` crash.
//! Nothing here may call them, not even through `std::net` name resolution or `std::env::home_dir`.

mod apply;
mod archive;
pub mod args;
pub mod change;
mod content;
mod diff;
mod facts;
pub mod failure;
pub mod files;
mod foreign;
pub mod host;
pub mod job;
mod modules;
mod mounts;
pub mod net;
pub mod plan;
pub mod program;
mod runner;
mod sections;
mod watch;

pub use args::HostPath;
pub use change::{Change, FileWrite, Operation};
pub use content::Content;
pub use failure::{Context, Failure, Result};
pub use host::Host;
pub use moorline_protocol::Encoding;
pub use plan::{Applied, Module, Plan};
pub use program::{Output, Program};
pub use runner::{catalog, execute};
pub use watch::Watch;
