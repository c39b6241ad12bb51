//! One SSH connection, from its handshake to its end.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use russh::client::{self, ChannelOpenHandle, Config, DisconnectReason, Handle, Msg, Session};
use russh::keys::PublicKeyOrCertificate;
use russh::{Channel, ChannelOpenFailure, Disconnect};
use tokio::net::UnixStream;
use tokio::sync::watch;
use tokio::time::timeout;

use super::config::{Server, Settings};
use super::proxy_command::ProxyCommand;
use super::wire::{self, Cutter, Stream, WireState};
use super::{algorithms, login};
use crate::known_hosts::Trust;
use crate::process::printable;
use crate::{Error, HostKeyPolicy};

/// The least time that a login gets. The server may wait on DNS or a directory service.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(30);
/// After this much silence the server is asked whether it is still there, before it is given work.
/// If it is not, we can connect again, which would not be safe once the work was sent.
const STALE_AFTER: Duration = Duration::from_secs(2);
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(1);
const NEAR: Duration = Duration::from_millis(10);

/// Why an attempt to connect failed, as a message for the user.
#[derive(Debug)]
pub(super) enum Refusal {
    NoAnswer(String),
    /// The server hung up before the key exchange, as sshd does beyond its `MaxStartups`.
    TurnedAway(String),
    /// Another attempt would end the same way, or count as one more failed login.
    Final(String),
}

/// What has to last as long as the connection.
pub(super) enum Carrier {
    /// With the time that TCP took to connect.
    Direct(Duration),
    Bastion(Arc<Connection>),
    Command(ProxyCommand),
}

pub(crate) struct Connection {
    pub(super) handle: Handle<Client>,
    pub(super) settings: Settings,
    wire: Cutter,
    carrier: Carrier,
    /// Never sent on: its receivers wait for it to be dropped.
    open: watch::Sender<()>,
}

impl Connection {
    /// Whether a round trip costs next to nothing.
    pub fn is_near(&self) -> bool {
        matches!(self.carrier, Carrier::Direct(took) if took < NEAR)
    }

    /// Ends when something has been sent since this call.
    pub fn flushed(&self) -> impl Future<Output = ()> {
        self.wire.0.flushed.notified()
    }

    pub(super) async fn open(
        settings: &Settings,
        stream: Box<dyn Stream>,
        carrier: Carrier,
    ) -> Result<Self, Refusal> {
        let server = &settings.server;
        let (stream, wire) = wire::new(stream);
        let verdict = Arc::new(OnceLock::new());
        let client = Client {
            known_as: settings.known_as.clone(),
            host_keys: settings.host_keys.clone(),
            verdict: verdict.clone(),
            forwarded_agent: settings.session.forwarded_agent.clone(),
            wire: wire.0.clone(),
        };
        let config = Arc::new(config(settings).map_err(Refusal::Final)?);
        let handshake = timeout(settings.timeout, client::connect_stream(config, stream, client)).await;
        let (mut handle, trust) = match (handshake, verdict.get()) {
            (_, Some(Err(reason))) => return Err(Refusal::Final(reason.clone())),
            (Ok(Ok(handle)), Some(&Ok(trust))) => (handle, trust),
            (Ok(Ok(_)), None) => return Err(Refusal::Final(format!("{server} presented no host key"))),
            (Ok(Err(error)), _) => return Err(failed_handshake(server, &error, carrier).await),
            (Err(_), _) => {
                let reason = format!("the SSH server did not answer in {:?}", settings.timeout);
                return Err(Refusal::NoAnswer(format!("can't connect to {server}: {reason}")));
            }
        };
        let patience = settings.timeout.max(LOGIN_TIMEOUT);
        let failed = |reason: &str| format!("can't log in to {server} as {}: {reason}", server.user);
        match timeout(patience, login::log_in(&mut handle, settings, trust)).await {
            Ok(Ok(())) => {
                Ok(Self { handle, settings: settings.clone(), wire, carrier, open: watch::Sender::new(()) })
            }
            Ok(Err(reason)) => Err(Refusal::Final(match wire.0.end() {
                Some(end) => failed(&format!("{reason}; {end}")),
                None => failed(&reason),
            })),
            Err(_) => Err(Refusal::NoAnswer(failed(&format!("no answer in {patience:?}")))),
        }
    }

    /// The error to report, if the connection has ended.
    pub fn loss(&self) -> Option<Error> {
        let reason = self.wire.0.end().or(self.handle.is_closed().then_some("it was closed"))?;
        Some(Error::Unreachable(format!("the connection to {} was lost: {reason}", self.settings.server)))
    }

    /// How long a silent server is waited for, if there is a limit.
    pub fn patience(&self) -> Option<Duration> {
        self.settings
            .keepalive
            .filter(|&(_, count)| count > 0)
            .map(|(interval, count)| interval * (count + 1))
    }

    /// Costs a round trip only if the server has been silent for a while.
    pub async fn still_answers(&self) -> bool {
        let (wire, patience) = (&self.wire.0, self.settings.timeout);
        if self.loss().is_none() && wire.silence() > STALE_AFTER {
            let answered = timeout(patience, self.handle.send_ping()).await.is_ok();
            if !answered && wire.silence() > patience {
                wire.cut(format!("no answer in {patience:?}"));
            }
        }
        self.loss().is_none()
    }

    /// Has this server connect to another.
    pub(super) async fn tunnel(&self, to: &Server) -> Result<Box<dyn Stream>, String> {
        let bastion = &self.settings.server;
        match self.handle.channel_open_direct_tcpip(&to.host, to.port.into(), "127.0.0.1", 0).await {
            Ok(channel) => Ok(Box::new(channel.into_stream())),
            Err(russh::Error::ChannelOpenFailure(ChannelOpenFailure::AdministrativelyProhibited)) => {
                Err(format!("the bastion {bastion} does not allow forwarding to it"))
            }
            Err(russh::Error::ChannelOpenFailure(_)) => Err(format!("the bastion {bastion} can't reach it")),
            Err(error) => Err(format!("the bastion {bastion} failed: {}", describe(&error))),
        }
    }

    /// Lets go of the connection. Its last user says goodbye, which sends what is still queued and
    /// keeps an error out of the server's log. Dropping it just cuts the wire.
    pub(super) async fn release(self: Arc<Self>) {
        let Some(mut last) = Arc::into_inner(self) else { return };
        let goodbye = async {
            last.handle.disconnect(Disconnect::ByApplication, "", "").await?;
            (&mut last.handle).await
        };
        let _ = timeout(GOODBYE_TIMEOUT, goodbye).await;
        if let Carrier::Bastion(bastion) = last.carrier {
            Box::pin(bastion.release()).await;
        }
    }

    /// Also waits a little for abandoned sessions to send their farewells and let go.
    pub(super) async fn close(self: Arc<Self>) {
        let mut open = self.open.subscribe();
        self.release().await;
        let _ = timeout(GOODBYE_TIMEOUT, open.changed()).await;
    }
}

fn config(settings: &Settings) -> Result<Config, String> {
    let (on_record, has_authority) =
        settings.host_keys.expected(&settings.known_as.0, settings.known_as.1)?;
    let mut config = Config::default();
    config.preferred = algorithms::preferred(&settings.algorithms, &on_record, has_authority)?;
    if let Some((interval, count)) = settings.keepalive {
        config.keepalive_interval = Some(interval);
        config.keepalive_max = count as usize;
        // Keepalives stop while a write is blocked. This timer does not.
        config.inactivity_timeout = (count > 0).then(|| interval * (count + 2));
    }
    Ok(config)
}

async fn failed_handshake(server: &Server, error: &russh::Error, carrier: Carrier) -> Refusal {
    let failed = |reason: &str| format!("can't connect to {server}: {reason}");
    if !matches!(error, russh::Error::Disconnect | russh::Error::IO(_)) {
        return Refusal::Final(failed(&describe(error)));
    }
    let Carrier::Command(command) = carrier else {
        return Refusal::TurnedAway(failed("it closed the connection before the key exchange"));
    };
    match command.complaint().await {
        said if said.is_empty() => Refusal::TurnedAway(failed("its ProxyCommand ended without a word")),
        // How `ssh -W` says that it was turned away itself.
        said if said.contains("_exchange_identification") => {
            Refusal::TurnedAway(failed(&format!("its ProxyCommand ended: {said}")))
        }
        said => Refusal::NoAnswer(failed(&format!("its ProxyCommand ended: {said}"))),
    }
}

pub(super) fn describe(error: &russh::Error) -> String {
    use russh::Error::{
        Disconnect, HUP, IO, InactivityTimeout, KeepaliveTimeout, NoCommonAlgo, SendError, Version,
    };
    match error {
        KeepaliveTimeout | InactivityTimeout => "the host stopped answering".to_owned(),
        Disconnect | HUP | SendError => "the host closed the connection".to_owned(),
        IO(error) if error.kind() == ErrorKind::UnexpectedEof => "the host closed the connection".to_owned(),
        Version => "what answers there is not an SSH server".to_owned(),
        NoCommonAlgo { kind, theirs, .. } => {
            format!(
                "no {kind:?} algorithm in common; the host has {}",
                printable(theirs.join(",").as_bytes())
            )
        }
        other => printable(other.to_string().as_bytes()),
    }
}

/// Answers what the server asks. Anything that is not handled here, russh refuses.
pub(super) struct Client {
    known_as: (String, u16),
    host_keys: HostKeyPolicy,
    verdict: Arc<OnceLock<Result<Trust, String>>>,
    forwarded_agent: Option<PathBuf>,
    wire: Arc<WireState>,
}

impl client::Handler for Client {
    type Error = russh::Error;

    async fn check_server_key(&mut self, key: &PublicKeyOrCertificate) -> Result<bool, Self::Error> {
        Ok(self.verdict.get_or_init(|| self.host_keys.check(&self.known_as.0, self.known_as.1, key)).is_ok())
    }

    async fn server_channel_open_agent_forward(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Self::Error> {
        if let Some(path) = &self.forwarded_agent
            && let Ok(mut agent) = UnixStream::connect(path).await
        {
            reply.accept().await;
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut channel.into_stream(), &mut agent).await
            });
        }
        Ok(())
    }

    async fn disconnected(&mut self, reason: DisconnectReason<Self::Error>) -> Result<(), Self::Error> {
        self.wire.cut(match reason {
            DisconnectReason::ReceivedDisconnect(info) => {
                format!("the host closed the connection ({})", printable(info.message.as_bytes()))
            }
            DisconnectReason::Error(error) => describe(&error),
        });
        Ok(())
    }
}
