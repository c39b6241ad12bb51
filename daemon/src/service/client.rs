//! How a command gets its answer: from the daemon if one runs, and else from the state directory.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use moorline_state::{Error, Store};
use serde::de::DeserializeOwned;
use tokio::net::UnixStream;

use super::{Request, Service, socket};
use crate::config::Config;

/// How long another command may keep the state directory before we give up.
const PATIENCE: Duration = Duration::from_secs(120);

pub(super) enum Holder {
    Daemon(UnixStream),
    Us(Store),
}

pub(super) async fn reach(state_dir: &Path) -> Result<Holder> {
    let started = Instant::now();
    loop {
        if let Some(stream) = socket::connect(state_dir).await {
            return Ok(Holder::Daemon(stream));
        }
        // Files that root made there would lock the daemon's own user out.
        let owner = state_dir.join("lock").metadata().map(|lock| lock.uid()).ok();
        ensure!(
            owner.is_none_or(|owner| owner == rustix::process::geteuid().as_raw()),
            "the state directory {} belongs to another user; run this as that user",
            state_dir.display()
        );
        match Store::open(state_dir) {
            Err(Error::Busy(_)) if started.elapsed() < PATIENCE => {
                tokio::time::sleep(Duration::from_millis(50)).await
            }
            store => return Ok(Holder::Us(store?)),
        }
    }
}

pub async fn ask_daemon<T: DeserializeOwned>(state_dir: &Path, request: Request) -> Result<T> {
    let stream = socket::connect(state_dir).await.context("the daemon is not running")?;
    Ok(serde_json::from_value(socket::ask(stream, &request).await?)?)
}

pub async fn ask<T: DeserializeOwned>(config: &Config, request: Request) -> Result<T> {
    // A question leaves no state directory behind, which would belong to whoever asked first.
    let is_new =
        matches!(config.state_dir.try_exists(), Ok(false)) && !matches!(request, Request::Order { .. });
    let scratch = is_new.then(tempfile::tempdir).transpose()?;
    let answer = match reach(scratch.as_ref().map_or(&config.state_dir, |dir| dir.path())).await? {
        Holder::Daemon(stream) => socket::ask(stream, &request).await,
        Holder::Us(store) => {
            let service = Service::new(store, config, false)?;
            let answer = service.answer(request).await;
            service.close().await;
            answer
        }
    };
    Ok(serde_json::from_value(answer?)?)
}
