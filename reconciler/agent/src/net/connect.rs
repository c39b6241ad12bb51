//! What the HTTP library needs from us to open a connection: names, Unix sockets and TLS.

use std::fmt::Debug;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use moorline_protocol::Call;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectProxyConnector, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout,
    TcpConnector, Transport, TransportAdapter,
};
use ureq::{Agent, Error};

use crate::Host;

const MOST_ADDRESSES: usize = 16;

pub(super) fn agent(config: Config, socket: Option<PathBuf>, tls: Option<Arc<ClientConfig>>) -> Agent {
    let names = Names { needed: socket.is_none() };
    let plain = ().chain(ConnectProxyConnector::default()).chain(Unix(socket)).chain(TcpConnector::default());
    Agent::with_parts(config, plain.chain(Tls(tls)), names)
}

#[derive(Debug)]
struct Names {
    needed: bool,
}

impl Resolver for Names {
    fn resolve(&self, uri: &Uri, _: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
        let patience = timeout.not_zero().map_or(Duration::MAX, |left| *left);
        let mut addresses = vec![Ipv4Addr::UNSPECIFIED.into()];
        if self.needed {
            addresses =
                super::addresses(&Host::new(&Call::default()), uri.host().unwrap_or_default(), patience)
                    .map_err(|failure| io::Error::other(failure.message))?;
        }
        let mut found = self.empty();
        addresses
            .into_iter()
            .take(MOST_ADDRESSES)
            .for_each(|address| found.push(SocketAddr::new(address, port)));
        Ok(found)
    }
}

#[derive(Debug)]
struct Unix(Option<PathBuf>);

impl<In: Transport> Connector<In> for Unix {
    type Out = Either<In, Buffered<UnixStream>>;

    fn connect(&self, details: &ConnectionDetails, earlier: Option<In>) -> Result<Option<Self::Out>, Error> {
        let Some(path) = &self.0 else { return Ok(earlier.map(Either::A)) };
        Ok(Some(Either::B(Buffered::new(UnixStream::connect(path)?, details))))
    }
}

#[derive(Debug)]
struct Tls(Option<Arc<ClientConfig>>);

type TlsStream = StreamOwned<ClientConnection, TransportAdapter>;

impl<In: Transport> Connector<In> for Tls {
    type Out = Either<In, Buffered<TlsStream>>;

    fn connect(&self, details: &ConnectionDetails, earlier: Option<In>) -> Result<Option<Self::Out>, Error> {
        let Some(plain) = earlier else { return Ok(None) };
        let Some(config) = self.0.clone().filter(|_| details.needs_tls()) else {
            return Ok(Some(Either::A(plain)));
        };
        let name = details.uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let name = ServerName::try_from(name).map_err(io::Error::other)?;
        let mut session = ClientConnection::new(config, name).map_err(io::Error::other)?;
        let mut socket = TransportAdapter::new(plain.boxed(), details.current_time.clone());
        socket.set_timeout(details.timeout);
        session.complete_io(&mut socket)?;
        Ok(Some(Either::B(Buffered::new(StreamOwned::new(session, socket), details))))
    }
}

trait Stream: Read + Write + Send + Sync + 'static {
    const ENCRYPTED: bool;

    fn limit(&mut self, timeout: NextTimeout) -> io::Result<()>;
}

impl Stream for UnixStream {
    const ENCRYPTED: bool = false;

    fn limit(&mut self, timeout: NextTimeout) -> io::Result<()> {
        let left = timeout.for_read().not_zero().map(|left| *left);
        self.set_read_timeout(left).and(self.set_write_timeout(left))
    }
}

impl Stream for TlsStream {
    const ENCRYPTED: bool = true;

    fn limit(&mut self, timeout: NextTimeout) -> io::Result<()> {
        self.sock.set_timeout(timeout);
        Ok(())
    }
}

struct Buffered<S> {
    stream: S,
    buffers: LazyBuffers,
}

impl<S> Buffered<S> {
    fn new(stream: S, details: &ConnectionDetails) -> Self {
        let buffers =
            LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size());
        Self { stream, buffers }
    }
}

impl<S> Debug for Buffered<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Buffered")
    }
}

impl<S: Stream> Transport for Buffered<S> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.limit(timeout)?;
        self.stream.write_all(&self.buffers.output()[..amount])?;
        Ok(self.stream.flush()?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.limit(timeout)?;
        let amount = match self.stream.read(self.buffers.input_append_buf()) {
            // Many servers hang up without TLS's goodbye. A body that stated its length is still checked.
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => 0,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                return Err(Error::Timeout(timeout.reason));
            }
            other => other?,
        };
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    /// No connection is used twice.
    fn is_open(&mut self) -> bool {
        false
    }

    fn is_tls(&self) -> bool {
        S::ENCRYPTED
    }
}
