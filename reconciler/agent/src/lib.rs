//! The program that runs on a host.
//!
//! A `Module` looks at the host through the read-only `Host` and returns a `Plan`: a list of
//! changes and its return values. It never learns the mode. The runner applies the list or leaves it,
//! and derives `changed` and the diff from it, so a preview and a real run can't disagree.
//!
//! The agent is linked statically against glibc, where `getpw*`, `getgr*` and `getaddrinfo` crash.
//! Nothing here may call them, not even through `std::net` name resolution or `std::env::home_dir`.

mod apply;
mod archive;
mod args;
mod change;
mod content;
mod diff;
mod facts;
mod failure;
mod files;
mod foreign;
mod host;
pub mod job;
mod modules;
mod mounts;
mod net;
mod plan;
mod program;
mod registry;
mod runner;
mod watch;

use args::HostPath;
use change::{Change, FileWrite, Operation};
use content::Content;
use failure::{Context, Failure, Result, fail};
use host::Host;
use inventory::submit as register;
use moorline_protocol::{Encoding, Reach};
use plan::{Applied, Module, Plan};
use program::{Output, Program};
use registry::Listing;
pub use registry::catalog;
pub use runner::execute;
pub use watch::Watch;
use watch::{Depth, Watched};
