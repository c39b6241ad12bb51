//! The flag that names the configuration, and through it the daemon.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;

use crate::config::Config;
use crate::output::progress::Progress;
use crate::runtime::block_on;
use crate::service::{Request, Status, client};

const LOCAL_FILE: &str = "moorline.yml";
const SYSTEM_FILE: &str = "/etc/moorline/moorline.yml";

#[derive(clap::Args)]
pub struct ConfigArg {
    /// The configuration file; by default moorline.yml, or else /etc/moorline/moorline.yml
    #[arg(short, long, value_name = "FILE", env = "MOORLINE_CONFIG")]
    config: Option<PathBuf>,
}

/// Where a command's requests go.
pub struct Target {
    route: Route,
    pub environments: Vec<String>,
}

enum Route {
    Configured(Config),
    /// The state directory of a daemon whose file has since gone bad. It must still be possible to pause it.
    Running(PathBuf),
}

impl ConfigArg {
    fn file(&self) -> &Path {
        // One that this user may not read is chosen too, so that the error says so.
        let is_system =
            || !Path::new(LOCAL_FILE).exists() && !matches!(Path::new(SYSTEM_FILE).try_exists(), Ok(false));
        self.config
            .as_deref()
            .unwrap_or_else(|| Path::new(if is_system() { SYSTEM_FILE } else { LOCAL_FILE }))
    }

    pub fn load(&self) -> Result<Config> {
        Config::load(self.file())
    }

    pub fn target(&self) -> Result<Target> {
        let running = || {
            let state_dir = Config::state_dir_of(self.file())?;
            let status: Status = block_on(client::ask_daemon(&state_dir, Request::Status)).ok()?;
            Some(Target {
                route: Route::Running(state_dir),
                environments: status.environments.into_keys().collect(),
            })
        };
        match self.load() {
            Ok(config) => Ok(Target {
                environments: config.environments.keys().cloned().collect(),
                route: Route::Configured(config),
            }),
            Err(fault) => running().ok_or(fault),
        }
    }
}

impl Target {
    /// The environment named, or else all.
    pub fn chosen(&self, name: Option<&str>) -> Result<Vec<String>> {
        let Some(name) = name else { return Ok(self.environments.clone()) };
        let is_known = self.environments.iter().any(|known| known == name);
        ensure!(is_known, "there is no environment `{name}`; there is {}", self.environments.join(", "));
        Ok(vec![name.to_owned()])
    }

    pub fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        let (Route::Configured(Config { state_dir, .. }) | Route::Running(state_dir)) = &self.route;
        let _progress = match request.clone() {
            Request::Sweep { environment } => Some(follow_daemon(state_dir.clone(), Some(environment))),
            Request::Plan { environment, .. } => {
                Some(Progress::start(move || format!("{environment}: previewing")))
            }
            _ => None,
        };
        match &self.route {
            Route::Configured(config) => block_on(client::ask(config, request)),
            Route::Running(state_dir) => block_on(client::ask_daemon(state_dir, request)),
        }
    }
}

/// Shows what the daemon is doing, in that environment or in all.
pub fn follow_daemon(state_dir: PathBuf, only: Option<String>) -> Progress {
    Progress::start(move || {
        let status = block_on(client::ask_daemon::<Status>(&state_dir, Request::Status));
        let environments = status.into_iter().flat_map(|status| status.environments);
        let lines = environments.filter(|(name, _)| only.as_ref().is_none_or(|only| only == name)).map(
            |(name, status)| {
                let doing = status.detail.filter(|_| status.batch.is_some());
                format!("{name}: {}", doing.as_deref().unwrap_or("checking the hosts"))
            },
        );
        Vec::from_iter(lines).join("; ")
    })
}
