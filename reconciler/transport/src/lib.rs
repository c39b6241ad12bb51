//! SSH and local connections, become, and starting the agent.
//!
//! A [`Pool`] holds a `Host` for each [`Endpoint`]. A host starts processes, here or over SSH, and
//! keeps those that are agents for the next call.

mod agents;
mod allowance;
mod backoff;
mod elevate;
mod endpoint;
mod exchange;
mod file_cache;
#[cfg(test)]
mod fuzz;
mod host;
mod hosts;
mod idle;
mod known_hosts;
mod local;
mod lock;
mod machine;
mod one_at_a_time;
mod pattern;
mod pool;
mod process;
mod raw;
mod ssh;
mod start;
mod watcher;

pub use agents::{AgentBinary, Agents};
use endpoint::Clearance;
pub use endpoint::{Become, Content, Endpoint, Error, Job, Password, Route, SshTarget};
pub use known_hosts::{HostKeyPolicy, NewHosts};
pub use lock::{Held, LockOptions};
pub use pool::{Pool, PoolOptions};
pub use raw::{RawCommand, RawOutput};
pub use watcher::Watcher;
