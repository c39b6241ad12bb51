//! The daemon's life: it starts each environment, follows the configuration, and stops in good order.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures::FutureExt;
use futures::future::{join_all, select_all};
use notify::RecursiveMode;
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::Notify;
use tokio::task::{JoinHandle, JoinSet};
use tracing::{Instrument, error, info, warn};

use super::client::{Holder, reach};
use super::notify::Term;
use super::{Environment, Service, Status, http, socket, triggers};
use crate::config::Config;

/// A file that is being written may be valid and mean something else, as before its `limit` is there.
const CONFIG_SETTLE: Duration = Duration::from_millis(250);

/// How long the first look at the hosts waits to learn of a newer commit.
const FIRST_FETCH: Duration = Duration::from_secs(10);

pub struct Daemon {
    config: Config,
    service: Arc<Service>,
    servers: JoinSet<()>,
    /// SIGHUP asks for the configuration to be read, for file systems that report no changes.
    hangups: Signal,
    loops: BTreeMap<String, JoinHandle<()>>,
}

impl Daemon {
    /// Takes the state directory and answers on its socket.
    pub async fn open(config: Config) -> Result<Self> {
        let Holder::Us(store) = reach(&config.state_dir).await? else {
            bail!("a daemon is already running on the state directory {}", config.state_dir.display());
        };
        let service = Service::new(store, &config, true)?;
        let mut servers = JoinSet::new();
        servers.spawn(socket::serve(socket::listen(&config.state_dir)?, service.clone()));
        Ok(Self { config, service, servers, hangups: signal(SignalKind::hangup())?, loops: BTreeMap::new() })
    }

    pub async fn serve_http(&mut self) -> Result<()> {
        let address = self.config.listen;
        let listener =
            TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        self.config.api_token_file.as_deref().map(crate::config::read_secret).transpose()?;
        info!("listening on http://{}", listener.local_addr()?);
        self.servers.spawn(http::serve(listener, self.service.clone(), self.config.api_token_file.clone()));
        sd_notify::notify(&[sd_notify::NotifyState::Ready])
            .context("cannot tell systemd that the daemon is up")
    }

    /// Reconciles each environment once, those that others follow first. After `stop` the status is no answer,
    /// as it may be only what the ledger said before.
    pub async fn run_once(self, stop: impl Future<Output = ()>) -> Result<Status> {
        let mut waiting = self.service.all();
        let work = async {
            while !waiting.is_empty() {
                let names: Vec<_> =
                    waiting.iter().map(|environment| environment.config.settings.name.clone()).collect();
                let is_free = |environment: &mut Arc<Environment>| {
                    environment
                        .config
                        .follows
                        .as_ref()
                        .is_none_or(|leader| !names.contains(&leader.environment))
                };
                join_all(
                    waiting
                        .extract_if(.., is_free)
                        .map(|environment| environment.clone().work(true).instrument(environment.span())),
                )
                .await;
            }
        };
        let mut was_stopped = false;
        let stop = async {
            stop.await;
            was_stopped = true;
            self.stop_all();
            std::future::pending::<()>().await;
        };
        tokio::select! { () = work => {}, () = stop => {} }
        let status = self.service.status();
        self.close().await;
        ensure!(!was_stopped, "it was stopped before its end");
        Ok(status)
    }

    /// Runs until `stop`, and then until the batches in progress are done.
    pub async fn run(mut self, stop: impl Future<Output = ()>) -> Result<()> {
        self.service.all().into_iter().for_each(|environment| self.start(environment));
        let ended = tokio::select! {
            () = stop => None,
            name = self.follow_config() => name,
        };
        self.stop_all();
        join_all(
            std::mem::take(&mut self.loops)
                .into_iter()
                .filter(|(name, _)| Some(name) != ended.as_ref())
                .map(|(_, task)| task),
        )
        .await;
        self.close().await;
        ended.map_or(Ok(()), |name| bail!("the loop of `{name}` ended unexpectedly"))
    }

    /// Ends only if a loop does, with its name. It may be dropped at any point.
    async fn follow_config(&mut self) -> Option<String> {
        let changed = Arc::new(Notify::new());
        let _watcher = self.watch_config(changed.clone());
        // It may have changed since it was read.
        changed.notify_one();
        loop {
            tokio::select! {
                index = first_to_end(&mut self.loops) => return self.loops.keys().nth(index).cloned(),
                () = changed.notified() => self.reload().await,
                _ = self.hangups.recv() => self.reload().await,
            }
        }
    }

    fn start(&mut self, environment: Arc<Environment>) {
        let (name, span) = (environment.config.settings.name.clone(), environment.span());
        self.loops.insert(name, tokio::spawn(environment.work(false).instrument(span).boxed()));
    }

    fn stop_all(&self) {
        self.service.all().iter().for_each(|environment| environment.controller.stop());
        info!("stopping, once the batches in progress are done");
    }

    async fn close(mut self) {
        self.service.close().await;
        socket::remove(&self.config.state_dir);
        self.servers.shutdown().await;
    }

    /// The folder is watched, as editors and Kubernetes replace the file rather than write to it.
    fn watch_config(&self, changed: Arc<Notify>) -> Option<notify::RecommendedWatcher> {
        let files = [Some(self.config.file.clone()), self.config.file.canonicalize().ok()];
        let places: Vec<_> = files
            .iter()
            .flatten()
            .filter_map(|file| Some((file.parent()?.to_owned(), RecursiveMode::NonRecursive)))
            .collect();
        let watcher = triggers::watch(&places, move || changed.notify_one());
        watcher.inspect_err(|error| warn!("changes to the configuration need a restart: {error}")).ok()
    }

    async fn reload(&mut self) {
        if Config::load(&self.config.file).is_ok_and(|config| config == self.config) {
            *self.service.config_error.lock() = None;
            return;
        }
        let fault = self
            .adopt_config()
            .await
            .err()
            .map(|error| format!("the daemon keeps its old configuration: {error:#}"));
        let mut known = self.service.config_error.lock();
        fault.iter().filter(|_| *known != fault).for_each(|fault| error!("{fault}"));
        *known = fault;
    }

    /// Restarts the environments whose settings have changed, each after its batch.
    async fn adopt_config(&mut self) -> Result<()> {
        let config = loop {
            let before = std::fs::read(&self.config.file).ok();
            tokio::time::sleep(CONFIG_SETTLE).await;
            let config = Config::load(&self.config.file);
            if std::fs::read(&self.config.file).ok() == before {
                break config?;
            }
        };
        let fixed =
            |config: &Config| (config.state_dir.clone(), config.listen, config.api_token_file.clone());
        ensure!(
            fixed(&config) == fixed(&self.config),
            "a change of `state_dir`, `listen` or `api_token_file` needs a restart"
        );
        *self.service.credentials.write() = config.credentials();
        let outdated: Vec<_> = self
            .service
            .all()
            .into_iter()
            .filter(|old| config.environments.get(&old.config.settings.name) != Some(&old.config))
            .collect();
        outdated.iter().for_each(|environment| environment.controller.stop());
        for environment in &outdated {
            let name = &environment.config.settings.name;
            join_all(self.loops.get_mut(name)).await;
            self.loops.remove(name);
            environment.controller.close().await;
            if !config.environments.contains_key(name) {
                self.service.environments.write().remove(name);
                info!("the configuration no longer has `{name}`");
            }
        }
        for (name, environment) in &config.environments {
            if !self.loops.contains_key(name) {
                self.start(self.service.add(environment)?);
                info!("`{name}` starts with its new configuration");
            }
        }
        self.config = config;
        Ok(())
    }
}

async fn first_to_end(loops: &mut BTreeMap<String, JoinHandle<()>>) -> usize {
    if loops.is_empty() { std::future::pending().await } else { select_all(loops.values_mut()).await.1 }
}

impl Environment {
    async fn work(self: Arc<Self>, once: bool) {
        tokio::select! {
            () = self.fetch_within(if once { Duration::MAX } else { FIRST_FETCH }) => {}
            () = self.controller.stopping() => return,
        }
        self.note_old_news();
        if once {
            self.controller.reconcile(true).await;
            self.inform(Term::Once).await;
            return self.save_verified();
        }
        // Tasks of their own, so that they go on while the loop waits for the disk.
        let mut triggers = JoinSet::new();
        let (fetcher, sweeper, saver) = (self.clone(), self.clone(), self.clone());
        triggers.spawn(async move { fetcher.keep_fetching().await }.in_current_span());
        triggers.spawn(async move { sweeper.keep_sweeping().await }.in_current_span());
        triggers.spawn(async move { saver.keep_saving_verified().await }.in_current_span());
        let informer = self.clone();
        triggers.spawn(async move { informer.inform(Term::ForEver).await }.in_current_span());
        // The first query checks the ledger's index, which nobody should have to wait for.
        let ledger = self.controller.ledger().clone();
        triggers.spawn_blocking(move || {
            _ = ledger.history(&moorline_state::Query { limit: Some(0), ..Default::default() })
        });
        self.controller.reconcile(false).await;
        self.save_verified();
    }
}
