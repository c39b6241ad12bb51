//! The byte stream under a connection, which we can watch and cut.
//!
//! russh runs each connection in a task of its own, and has no way to stop one that is stuck.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use futures::task::AtomicWaker;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::Notify;

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(super) struct Wire {
    stream: Box<dyn Stream>,
    state: Arc<WireState>,
}

pub(super) struct WireState {
    last_heard: Mutex<Instant>,
    end: OnceLock<String>,
    waker: AtomicWaker,
    /// Told each time that russh has emptied its buffer.
    pub flushed: Notify,
}

/// Cuts the wire when it is dropped.
pub(super) struct Cutter(pub Arc<WireState>);

pub(super) fn new(stream: Box<dyn Stream>) -> (Wire, Cutter) {
    let state = WireState {
        last_heard: Mutex::new(Instant::now()),
        end: OnceLock::new(),
        waker: AtomicWaker::new(),
        flushed: Notify::new(),
    };
    let state = Arc::new(state);
    (Wire { stream, state: state.clone() }, Cutter(state))
}

impl WireState {
    /// The first reason given is kept.
    pub fn cut(&self, reason: impl Into<String>) {
        self.end.get_or_init(|| reason.into());
        self.waker.wake();
    }

    pub fn end(&self) -> Option<&str> {
        self.end.get().map(String::as_str)
    }

    pub fn silence(&self) -> Duration {
        self.last_heard.lock().elapsed()
    }
}

impl Drop for Cutter {
    fn drop(&mut self) {
        self.0.cut("it was closed");
    }
}

impl Wire {
    fn stream(&mut self, context: &Context) -> io::Result<Pin<&mut Box<dyn Stream>>> {
        self.state.waker.register(context.waker());
        match self.state.end() {
            Some(reason) => Err(io::Error::other(reason)),
            None => Ok(Pin::new(&mut self.stream)),
        }
    }
}

impl AsyncRead for Wire {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let poll = self.stream(context)?.poll_read(context, buffer);
        if poll.is_ready() {
            *self.state.last_heard.lock() = Instant::now();
        }
        poll
    }
}

impl AsyncWrite for Wire {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.stream(context)?.poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.stream(context)?.poll_flush(context).map_ok(|()| self.state.flushed.notify_waiters())
    }

    /// Dropping the stream closes it. An error here would hide from the handler why the connection ended.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
