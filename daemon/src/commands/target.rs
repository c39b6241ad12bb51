//! The flag that names the configuration, and through it the daemon.

use std::path::PathBuf;

use anyhow::Result;
use serde::de::DeserializeOwned;

use crate::config::Config;
use crate::service::{Request, client};

#[derive(clap::Args)]
pub struct ConfigArg {
    /// The configuration file
    #[arg(short, long, value_name = "FILE", env = "MOORLINE_CONFIG", default_value = "moorline.yml")]
    config: PathBuf,
}

impl ConfigArg {
    pub fn load(&self) -> Result<Config> {
        Config::load(&self.config)
    }
}

pub fn ask<T: DeserializeOwned>(config: &Config, request: Request) -> Result<T> {
    crate::runtime::block_on(client::ask(config, request))
}
