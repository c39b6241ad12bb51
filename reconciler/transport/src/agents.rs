//! The agent programs that this controller can send to hosts.

use std::fmt;

use crate::Error;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Agents(pub Vec<AgentBinary>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AgentBinary {
    /// As `uname -m` prints it.
    pub arch: &'static str,
    pub sha1: &'static str,
    pub bytes: &'static [u8],
}

impl fmt::Debug for AgentBinary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AgentBinary({}, {})", self.arch, self.sha1)
    }
}

impl Agents {
    pub fn for_arch(&self, arch: &str) -> Result<AgentBinary, Error> {
        self.0.iter().copied().find(|agent| agent.arch == arch).ok_or_else(|| {
            let embedded: Vec<_> = self.0.iter().map(|agent| agent.arch).collect();
            Error::Failed(format!(
                "this build of Moorline has no agent for {arch} hosts (it has: {}); build it with \
                 MOORLINE_AGENT_TARGETS={arch}-unknown-linux-gnu, as docs/connections.md shows",
                embedded.join(", ")
            ))
        })
    }
}
