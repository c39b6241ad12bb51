//! The agent programs that `build.rs` made.

use moorline_transport::{AgentBinary, Agents};

static EMBEDDED: &[AgentBinary] = include!(concat!(env!("OUT_DIR"), "/agents.rs"));

pub fn embedded() -> Agents {
    Agents(EMBEDDED.to_vec())
}
