//! An agent between calls.

use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::exchange::Agent;

/// Dropping it stops the agent.
pub(crate) enum Idle {
    Parked(Box<Agent>),
    /// It holds a lock or a watch, so a task minds it until the sender is dropped.
    Minded(oneshot::Sender<()>, JoinHandle<Option<Agent>>),
}

impl Idle {
    pub fn new(mut agent: Agent) -> Self {
        if !agent.has_duties() {
            return Self::Parked(Box::new(agent));
        }
        let (recall, recalled) = oneshot::channel();
        Self::Minded(recall, tokio::spawn(async move { agent.mind(recalled).await.is_ok().then_some(agent) }))
    }

    /// `None` if it is known to have ended.
    pub async fn recall(self) -> Option<Agent> {
        match self {
            Self::Parked(agent) => Some(*agent),
            Self::Minded(recall, minder) => {
                drop(recall);
                minder.await.ok()?
            }
        }
    }
}
