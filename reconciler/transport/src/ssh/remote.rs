//! The connection to one host: opened on first use, and again when it is found dead.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use russh::Channel;
use russh::client::Msg;
use tokio::time::timeout;

use super::config::Settings;
use super::connection::describe;
use super::{Connection, Dialer, config, session};
use crate::one_at_a_time::OneAtATime;
use crate::process::{Process, Terminal};
use crate::{Clearance, Error, SshTarget};

pub(crate) struct Remote {
    target: Mutex<Arc<SshTarget>>,
    connections: Mutex<Connections>,
    dialing: OneAtATime,
    warnings: Mutex<Vec<String>>,
}

#[derive(Default)]
struct Connections {
    main: Option<Arc<Connection>>,
    /// Opened when the others had as many sessions as sshd allows. Each ends with its last session.
    extra: Vec<Weak<Connection>>,
}

impl Remote {
    pub fn new(target: SshTarget) -> Self {
        let (connections, dialing, warnings) = Default::default();
        Self { target: Mutex::new(Arc::new(target)), connections, dialing, warnings }
    }

    pub fn target(&self) -> Arc<SshTarget> {
        self.target.lock().clone()
    }

    /// Each revision has a checkout of its own, which is no reason to log in again.
    pub async fn move_to(&self, dialer: &Dialer, target: &SshTarget, clearance: Clearance) -> bool {
        let moved = Arc::new(SshTarget { base_dir: target.base_dir.clone(), ..(*self.target()).clone() });
        let Some(main) = self.connections.lock().main.clone().filter(|_| *moved == *target) else {
            return false;
        };
        let is_same = resolve(dialer, moved.clone(), clearance)
            .await
            .is_ok_and(|(settings, _)| settings == main.settings);
        if is_same {
            *self.target.lock() = moved;
        }
        is_same
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock())
    }

    /// Nothing has run if this fails, or until it has found a connection that works.
    pub async fn spawn(
        &self,
        dialer: &Dialer,
        line: &str,
        clearance: Clearance,
        terminal: Terminal,
        patience: Duration,
    ) -> Result<Process, Error> {
        let mut tried = Vec::new();
        let (connection, channel) = loop {
            if let Some(connection) = self.untried(&tried) {
                if connection.still_answers().await
                    && let Ok(channel) = open_channel(&connection, patience).await
                {
                    break (connection, channel);
                }
                tried.push(connection);
                continue;
            }
            let turn = self.dialing.turn().await?;
            if self.untried(&tried).is_none() {
                break turn.finish(self.connect(dialer, clearance, patience).await)?;
            }
        };
        Ok(session::start(connection, channel, line, terminal).await)
    }

    fn untried(&self, tried: &[Arc<Connection>]) -> Option<Arc<Connection>> {
        let connections = self.connections.lock();
        let mut open =
            connections.main.iter().cloned().chain(connections.extra.iter().filter_map(Weak::upgrade));
        open.find(|connection| !tried.iter().any(|other| Arc::ptr_eq(connection, other)))
    }

    async fn connect(
        &self,
        dialer: &Dialer,
        clearance: Clearance,
        patience: Duration,
    ) -> Result<(Arc<Connection>, Channel<Msg>), Error> {
        let (settings, warnings) = resolve(dialer, self.target(), clearance).await?;
        if let Some(vouchers) = &dialer.vouchers {
            vouchers.admit(&settings, clearance).map_err(Error::Unreachable)?;
        }
        let connection = dialer
            .dial(&settings)
            .await
            .map_err(|error| Error::Unreachable([&[error.to_string()], &warnings[..]].concat().join("; ")))?;
        *self.warnings.lock() = warnings;
        let channel = open_channel(&connection, patience).await?;

        let mut connections = self.connections.lock();
        connections.extra.retain(|extra| extra.strong_count() > 0);
        if connections.main.as_ref().is_some_and(|main| main.loss().is_none()) {
            connections.extra.push(Arc::downgrade(&connection));
        } else {
            connections.main = Some(connection.clone());
        }
        Ok((connection, channel))
    }

    pub async fn close(self) {
        if let Some(main) = self.connections.into_inner().main {
            main.close().await;
        }
    }
}

async fn resolve(
    dialer: &Dialer,
    target: Arc<SshTarget>,
    clearance: Clearance,
) -> Result<(Settings, Vec<String>), Error> {
    let pinned_keys = dialer.pinned_keys.clone();
    let resolved =
        tokio::task::spawn_blocking(move || config::resolve(&target, pinned_keys.as_deref(), clearance))
            .await;
    resolved.unwrap_or_else(|error| Err(error.to_string())).map_err(Error::Unreachable)
}

async fn open_channel(connection: &Connection, patience: Duration) -> Result<Channel<Msg>, Error> {
    let reason = match timeout(patience, connection.handle.channel_open_session()).await {
        Ok(Ok(channel)) => return Ok(channel),
        Ok(Err(russh::Error::ChannelOpenFailure(_))) => "the SSH server refused".to_owned(),
        Ok(Err(error)) => describe(&error),
        Err(_) => format!("no answer in {patience:?}"),
    };
    let failed =
        || Error::Unreachable(format!("can't open a session on {}: {reason}", connection.settings.server));
    Err(connection.loss().unwrap_or_else(failed))
}
