//! The flag that names the configuration, and through it the daemon.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;

use crate::config::Config;
use crate::runtime::block_on;
use crate::service::{Request, Status, client};

#[derive(clap::Args)]
pub struct ConfigArg {
    /// The configuration file
    #[arg(short, long, value_name = "FILE", env = "MOORLINE_CONFIG", default_value = "moorline.yml")]
    config: PathBuf,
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
    pub fn load(&self) -> Result<Config> {
        Config::load(&self.config)
    }

    pub fn target(&self) -> Result<Target> {
        let running = || {
            let state_dir = Config::state_dir_of(&self.config)?;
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
        match &self.route {
            Route::Configured(config) => block_on(client::ask(config, request)),
            Route::Running(state_dir) => block_on(client::ask_daemon(state_dir, request)),
        }
    }
}
