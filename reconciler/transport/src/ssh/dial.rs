//! Reaches a server, directly or through something else, and tries again where that may help.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, select_ok};
use parking_lot::Mutex;
use tokio::net::{TcpSocket, TcpStream, lookup_host};
use tokio::time::{sleep, timeout};

use super::config::{Family, ProxyLine, Server, Settings, Via};
use super::connection::{Carrier, Connection, Refusal};
use super::proxy_command::ProxyCommand;
use super::vouch::Vouchers;
use super::wire::Stream;
use crate::one_at_a_time::OneAtATime;
use crate::{Error, backoff};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How long one of a name's addresses is tried alone, before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

pub(crate) struct Dialer {
    pub(super) pinned_keys: Option<PathBuf>,
    pub(super) vouchers: Option<Vouchers>,
    bastions: Mutex<HashMap<Vec<Hop>, Arc<Bastion>>>,
}

/// A server, and the `ProxyCommand` that leads to it.
type Hop = (Server, Option<String>);

/// Its connection lasts as long as one that passes through it.
#[derive(Default)]
struct Bastion {
    connection: Mutex<Weak<Connection>>,
    dialing: OneAtATime,
}

impl Dialer {
    pub fn new(pinned_keys: Option<PathBuf>) -> Self {
        Self {
            vouchers: pinned_keys.as_deref().map(Vouchers::beside),
            pinned_keys,
            bastions: Mutex::default(),
        }
    }

    pub(super) fn dial<'a>(
        &'a self,
        settings: &'a Settings,
    ) -> BoxFuture<'a, Result<Arc<Connection>, Error>> {
        Box::pin(async move {
            let (started, mut pause, mut retries) = (Instant::now(), FIRST_PAUSE, settings.retries);
            loop {
                match self.attempt(settings).await {
                    Ok(connection) => return Ok(Arc::new(connection)),
                    Err(Refusal::TurnedAway(_)) if started.elapsed() + pause < settings.timeout => {}
                    Err(Refusal::TurnedAway(_) | Refusal::NoAnswer(_)) if retries > 0 => retries -= 1,
                    Err(Refusal::TurnedAway(reason) | Refusal::NoAnswer(reason) | Refusal::Final(reason)) => {
                        return Err(Error::Unreachable(reason));
                    }
                }
                backoff::sleep(&mut pause, LONGEST_PAUSE).await;
            }
        })
    }

    async fn attempt(&self, settings: &Settings) -> Result<Connection, Refusal> {
        let server = &settings.server;
        let no_answer = |reason: String| Refusal::NoAnswer(format!("can't connect to {server}: {reason}"));
        let timed_out = |_| no_answer(format!("no answer in {:?}", settings.timeout));
        let (carrier, stream): (_, Box<dyn Stream>) = match &settings.via {
            Via::Tcp { family, from } => {
                let began = Instant::now();
                let stream =
                    timeout(settings.timeout, tcp(server, *family, *from)).await.map_err(timed_out)?;
                (
                    Carrier::Direct(began.elapsed()),
                    Box::new(stream.map_err(|error| no_answer(error.to_string()))?),
                )
            }
            Via::Bastion(hop) => {
                let bastion = self.bastion(hop).await;
                let bastion = bastion.map_err(|error| no_answer(format!("its bastion failed: {error}")))?;
                let stream = timeout(settings.timeout, bastion.tunnel(server)).await.map_err(timed_out)?;
                (Carrier::Bastion(bastion), stream.map_err(no_answer)?)
            }
            Via::Command(ProxyLine { line, work_dir }) => {
                let work_dir = work_dir.as_ref().map_err(|refusal| Refusal::Final(refusal.clone()))?;
                let (command, stream) = ProxyCommand::start(line, work_dir).map_err(|error| {
                    Refusal::Final(format!("can't start the ProxyCommand for {server}: {error}"))
                })?;
                (Carrier::Command(command), stream)
            }
        };
        Connection::open(settings, stream, carrier).await
    }

    async fn bastion(&self, settings: &Settings) -> Result<Arc<Connection>, Error> {
        let bastion = self.bastions.lock().entry(hops(settings)).or_default().clone();
        let turn = bastion.dialing.turn().await?;
        let open = bastion.connection.lock().upgrade();
        if let Some(connection) = open
            && connection.still_answers().await
        {
            return Ok(connection);
        }
        let dialed = self.dial(settings).await;
        turn.finish(dialed.inspect(|connection| *bastion.connection.lock() = Arc::downgrade(connection)))
    }
}

/// The whole way to a server, since one private address may be used behind several bastions.
pub(super) fn hops(settings: &Settings) -> Vec<Hop> {
    let server = settings.server.clone();
    match &settings.via {
        Via::Tcp { .. } => vec![(server, None)],
        Via::Command(command) => vec![(server, Some(command.line.clone()))],
        Via::Bastion(earlier) => [hops(earlier), vec![(server, None)]].concat(),
    }
}

async fn tcp(server: &Server, family: Family, from: Option<IpAddr>) -> io::Result<TcpStream> {
    let addresses = lookup_host((server.host.as_str(), server.port)).await?;
    let addresses =
        addresses.filter(|address| family == Family::Any || address.is_ipv4() == (family == Family::V4));
    let attempts =
        addresses.zip(0..).map(|(address, place)| Box::pin(connect(address, from, HEAD_START * place)));
    let attempts: Vec<_> = attempts.collect();
    if attempts.is_empty() {
        return Err(io::Error::other("it has no address in the AddressFamily asked for"));
    }
    Ok(select_ok(attempts).await?.0)
}

async fn connect(address: SocketAddr, from: Option<IpAddr>, delay: Duration) -> io::Result<TcpStream> {
    if !delay.is_zero() {
        sleep(delay).await;
    }
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // Without this, a round trip that takes two writes waits 40 ms for an acknowledgement.
    socket.set_nodelay(true)?;
    if let Some(from) = from {
        socket.bind((from, 0).into())?;
    }
    socket.connect(address).await
}
