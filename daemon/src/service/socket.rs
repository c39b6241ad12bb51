//! The control socket: a request is one line of JSON, and so is its answer.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Error, Result, ensure};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tracing::{debug, warn};

use super::{Request, Service};

const NAME: &str = "control.sock";
const LONGEST_REQUEST: u64 = 1 << 20;

/// A socket's path may have 107 bytes, and the state directory's may have more.
fn short_path(dir: &File) -> PathBuf {
    format!("/proc/self/fd/{}/{NAME}", dir.as_raw_fd()).into()
}

/// The caller holds the state directory's lock, so any socket there is a dead daemon's.
pub(super) fn listen(state_dir: &Path) -> Result<UnixListener> {
    let bind = || -> io::Result<_> {
        remove(state_dir);
        let listener = UnixListener::bind(short_path(&File::open(state_dir)?))?;
        fs::set_permissions(state_dir.join(NAME), Permissions::from_mode(0o600)).map(|()| listener)
    };
    bind().with_context(|| format!("cannot listen on {}", state_dir.join(NAME).display()))
}

pub(super) fn remove(state_dir: &Path) {
    _ = fs::remove_file(state_dir.join(NAME));
}

pub(super) async fn connect(state_dir: &Path) -> Option<UnixStream> {
    let dir = File::open(state_dir).ok()?;
    UnixStream::connect(short_path(&dir)).await.ok()
}

pub(super) async fn serve(listener: UnixListener, service: Arc<Service>) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let service = service.clone();
                tokio::spawn(async move {
                    reply(stream, &service).await.unwrap_or_else(|error| debug!("control socket: {error:#}"))
                });
            }
            Err(error) => {
                warn!("the control socket took no connection: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

async fn reply(mut stream: UnixStream, service: &Service) -> Result<()> {
    let caller = stream.peer_cred()?.uid();
    ensure!(caller == 0 || caller == rustix::process::geteuid().as_raw(), "user {caller} may not use it");
    let mut line = String::new();
    BufReader::new((&mut stream).take(LONGEST_REQUEST)).read_line(&mut line).await?;
    let answer = match serde_json::from_str(&line) {
        Ok(request) => service.answer(request).await.map_err(|error| format!("{error:#}")),
        Err(error) => {
            Err(format!("the daemon does not understand this version's request; restart it ({error})"))
        }
    };
    Ok(stream.write_all(format!("{}\n", serde_json::to_string(&answer)?).as_bytes()).await?)
}

pub(super) async fn ask(mut stream: UnixStream, request: &Request) -> Result<Value> {
    let mut line = serde_json::to_string(request)? + "\n";
    let exchange = async {
        stream.write_all(line.as_bytes()).await?;
        line.clear();
        BufReader::new(stream).read_line(&mut line).await
    };
    ensure!(exchange.await.is_ok() && line.ends_with('\n'), "the daemon stopped before it answered");
    serde_json::from_str::<Result<Value, String>>(&line)?.map_err(Error::msg)
}
