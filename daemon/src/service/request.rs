//! The verbs that the command line and the HTTP API share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result, bail, ensure};
use moorline_controller::{HostPlan, Plan};
use moorline_rollout::{EnvironmentStatus, HostStatus, Order};
use moorline_state::{Entry, Query};
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};
use tokio::task::block_in_place;
use tracing::Instrument;

use super::{Environment, Service};

const RECENT_ENTRIES: usize = 10;
const FETCH_BEFORE_SWEEP: Duration = Duration::from_secs(30);

/// Each says what its answer is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// [`Status`].
    Status,
    /// A list of [`Entry`].
    History { environment: String, query: Query },
    /// [`HostReport`].
    Host { environment: String, host: String },
    /// [`EnvironmentStatus`].
    Sweep { environment: String },
    /// [`Plan`]. The next approval by that name goes no further.
    Plan { environment: String, revision: Option<String>, offline: bool, by: Option<String> },
    /// What was recorded, in words.
    Order { environment: String, order: Order, by: String },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    /// Whether the daemon runs. If not, this is what the ledger last said.
    pub running: bool,
    /// Why the daemon does not use the configuration that is on disk.
    pub error: Option<String>,
    pub environments: BTreeMap<String, EnvironmentStatus>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct HostReport {
    #[serde(flatten)]
    pub status: HostStatus,
    /// The daemon's last preview of it.
    pub preview: Option<HostPlan>,
    pub history: Vec<Entry>,
}

impl Request {
    pub(super) fn environment(&self) -> Option<&str> {
        match self {
            Self::Status => None,
            Self::History { environment, .. }
            | Self::Host { environment, .. }
            | Self::Sweep { environment }
            | Self::Plan { environment, .. }
            | Self::Order { environment, .. } => Some(environment),
        }
    }
}

impl Service {
    pub(super) fn status(&self) -> Status {
        let environments = self
            .environments
            .read()
            .clone()
            .into_iter()
            .map(|(name, environment)| (name, environment.controller.status()));
        Status {
            running: self.is_live,
            error: self.config_error.lock().clone(),
            environments: environments.collect(),
        }
    }

    pub(super) async fn answer(&self, request: Request) -> Result<Value> {
        let Some(name) = request.environment() else { return Ok(to_value(self.status())?) };
        let environment = self.environment(name)?;
        let answer = async {
            Ok(match request {
                Request::Status => to_value(self.status())?,
                Request::History { query, .. } => to_value(environment.history(&query)?)?,
                Request::Host { host, .. } => to_value(environment.host(&host)?)?,
                Request::Sweep { .. } => {
                    ensure!(
                        self.is_live,
                        "the daemon is not running; `moorline plan` checks the hosts without it"
                    );
                    environment.sweep().await?;
                    to_value(environment.controller.status())?
                }
                Request::Plan { revision, offline, by, .. } => {
                    let plan = environment.plan(revision, offline).await.map_err(Error::msg)?;
                    by.iter()
                        .try_for_each(|by| environment.controller.note_shown(&plan, by))
                        .map_err(Error::msg)?;
                    to_value(plan)?
                }
                Request::Order { order, by, .. } => environment.obey(order, &by, self.is_live).await?.into(),
            })
        };
        answer.instrument(environment.span()).await
    }
}

impl Environment {
    fn history(&self, query: &Query) -> Result<Vec<Entry>> {
        Ok(block_in_place(|| self.controller.ledger().history(query))?)
    }

    fn host(&self, host: &str) -> Result<HostReport> {
        let Some(status) = self.controller.status().hosts.remove(host) else {
            bail!("the fleet has no host `{host}`")
        };
        let history = self.history(&Query {
            host: Some(host.into()),
            limit: Some(RECENT_ENTRIES),
            ..Query::default()
        })?;
        Ok(HostReport { status, preview: self.controller.last_seen(host), history })
    }

    async fn sweep(self: &Arc<Self>) -> Result<()> {
        self.fetch_within(FETCH_BEFORE_SWEEP).await;
        self.controller.sweep().await.map_err(Error::msg)
    }

    async fn plan(&self, named: Option<String>, offline: bool) -> Result<Plan, String> {
        let accepted = self.controller.ledger().with_fleet(|fleet| fleet.accepted.clone());
        let (revision, is_next) = match named {
            Some(name) => {
                let name = match name.strip_prefix("HEAD") {
                    Some(rest) if rest.is_empty() || rest.starts_with(['~', '^']) => {
                        format!("refs/heads/{}{rest}", self.config.branch)
                    }
                    _ => name,
                };
                let revision = self.with_mirror(move |mirror| mirror.fetch_named(&name)).await?;
                let tip = self.tip().await.ok().flatten();
                // With no ledger yet, as in CI, only the branch can say which servers are the fleet's.
                if let Some(tip) =
                    tip.as_ref().filter(|tip| **tip != revision && accepted.is_none() && !offline)
                {
                    _ = self.controller.plan(tip, true, false, crate::output::diff::unified).await;
                }
                let is_next = tip.as_ref() == Some(&revision);
                (revision, is_next)
            }
            None => (
                self.tip()
                    .await?
                    .or(accepted)
                    .ok_or("the environment that it follows has no revision ready")?,
                true,
            ),
        };
        self.controller.plan(&revision, is_next, offline, crate::output::diff::unified).await
    }

    async fn obey(self: &Arc<Self>, order: Order, by: &str, is_live: bool) -> Result<String> {
        let mut outcome = self.controller.obey(order.clone(), by);
        // An approval may come straight after its push, before the daemon has seen the commit.
        if outcome.is_err() && is_live && matches!(order, Order::Approve { .. }) {
            self.sweep().await?;
            outcome = self.controller.obey(order, by);
        }
        outcome.map_err(Error::msg)
    }
}
