//! The environments of one state directory. The daemon serves them; with no daemon, a command opens them itself.

pub mod client;
pub mod daemon;
mod http;
mod listener;
mod memo;
mod metrics;
mod notify;
mod page;
mod request;
mod socket;
mod triggers;
mod webhook;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use moorline_controller::{Controller, Parts};
use moorline_rollout::Revision;
use moorline_state::{Ledger, Store};
use moorline_transport::{Pool, PoolOptions};
use parking_lot::{Mutex, RwLock};
pub use request::{HostReport, Request, Status};
use tokio::sync::Notify;
use tracing::Instrument;

use crate::config::{self, Config};
use crate::git::Mirror;

pub struct Service {
    store: Store,
    environments: RwLock<BTreeMap<String, Arc<Environment>>>,
    /// Whether the controllers' loops run.
    is_live: bool,
    /// Why the configuration on disk is not the one in use.
    config_error: Arc<Mutex<Option<String>>>,
    credentials: Arc<RwLock<Vec<PathBuf>>>,
}

pub struct Environment {
    config: config::Environment,
    controller: Arc<Controller>,
    mirror: Arc<Mirror>,
    /// Its own folder in the state directory.
    dir: PathBuf,
    meters: Arc<metrics::Meters>,
    sweep_interval: Duration,
    /// The service's.
    config_error: Arc<Mutex<Option<String>>>,
    /// The ledger of the environment that it follows.
    leader: Option<Arc<Ledger>>,
    /// Asks for a fetch now.
    prompt: Notify,
    /// Keeps an older fetch from being reported after a newer one.
    fetching: tokio::sync::Mutex<()>,
}

impl Service {
    fn new(store: Store, config: &Config, is_live: bool) -> Result<Arc<Self>> {
        let (environments, config_error) = Default::default();
        let credentials = Arc::new(RwLock::new(config.credentials()));
        let service = Self { store, environments, is_live, config_error, credentials };
        config.environments.values().try_for_each(|environment| service.add(environment).map(drop))?;
        Ok(Arc::new(service))
    }

    /// Replaces the environment of that name, whose loop must have ended.
    fn add(&self, config: &config::Environment) -> Result<Arc<Environment>> {
        let (store, name) = (&self.store, &config.settings.name);
        let dir = store.environment_dir(name)?;
        let mirror = Arc::new(Mirror::new(&dir, config.remote.clone(), config.signers.clone()));
        let variables = std::env::vars_os()
            .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
        let meters = Arc::new(metrics::Meters::default());
        let timer = meters.clone();
        let parts = Parts {
            settings: config.settings.clone(),
            source: mirror.clone(),
            ledger: store.ledger(name)?,
            key: store.key().clone(),
            pool: Pool::new(PoolOptions {
                agents: crate::agents::embedded(),
                pinned_keys: Some(store.dir().join("known_hosts")),
            }),
            modules: moorline_agent::catalog(),
            environment: variables.collect(),
            dir: dir.clone(),
            credentials: self.credentials.clone(),
            on_timed: Box::new(move |work, took| timer.note_work(work, took)),
        };
        let environment = Arc::new(Environment {
            config: config.clone(),
            controller: Controller::new(parts, store.facts(name)?),
            mirror,
            dir,
            meters,
            config_error: self.config_error.clone(),
            sweep_interval: config.sweep.longest_gap(),
            leader: config
                .follows
                .as_ref()
                .map(|following| store.ledger(&following.environment))
                .transpose()?,
            prompt: Notify::new(),
            fetching: tokio::sync::Mutex::default(),
        });
        environment.recall_verified();
        self.environments.write().insert(name.clone(), environment.clone());
        Ok(environment)
    }

    fn environment(&self, name: &str) -> Result<Arc<Environment>> {
        self.environments
            .read()
            .get(name)
            .cloned()
            .ok_or_else(|| anyhow!("the daemon has no environment `{name}`"))
    }

    fn all(&self) -> Vec<Arc<Environment>> {
        self.environments.read().values().cloned().collect()
    }

    async fn close(&self) {
        futures::future::join_all(self.all().iter().map(|environment| environment.controller.close())).await;
    }
}

impl Environment {
    /// The commit that it should take next. One that follows another may have none.
    async fn tip(&self) -> Result<Option<Revision>, String> {
        let Some((following, leader)) = self.config.follows.as_ref().zip(self.leader.as_ref()) else {
            let branch = self.config.branch.clone();
            return self.with_mirror(move |mirror| mirror.fetch_branch(&branch)).await.map(Some);
        };
        // This has it allow for a clock that was set.
        tokio::task::block_in_place(|| leader.record(Vec::new())).map_err(|error| error.to_string())?;
        match leader.with_fleet(|fleet| fleet.promotable(following.after, jiff::Timestamp::now()).cloned()) {
            Some(revision) => {
                self.with_mirror(move |mirror| mirror.fetch_named(revision.as_str())).await.map(Some)
            }
            None => Ok(None),
        }
    }

    async fn fetch(&self) {
        let _fetching = self.fetching.lock().await;
        let started = Instant::now();
        let tip = self.tip().await;
        self.meters.note_fetch(tip.as_ref().err(), started.elapsed());
        self.controller.offer(tip);
    }

    /// A remote that hangs must not keep the hosts from being looked at. The fetch goes on behind.
    async fn fetch_within(self: &Arc<Self>, patience: Duration) {
        let environment = self.clone();
        let fetch = tokio::spawn(async move { environment.fetch().await }.in_current_span());
        if tokio::time::timeout(patience, fetch).await.is_err() {
            tracing::warn!("the fetch from {} is taking longer than {patience:?}", self.config.remote);
        }
    }

    async fn with_mirror(
        &self,
        work: impl FnOnce(&Mirror) -> Result<Revision, String> + Send + 'static,
    ) -> Result<Revision, String> {
        let mirror = self.mirror.clone();
        tokio::task::spawn_blocking(move || work(&mirror)).await.map_err(|error| error.to_string())?
    }

    fn span(&self) -> tracing::Span {
        tracing::error_span!("in", environment = self.config.settings.name)
    }
}
