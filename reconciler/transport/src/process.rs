//! A running program, here or on a host, seen through its three streams.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::select;
use tokio::time::timeout;

use crate::ssh::Connection;
use crate::{Error, local, ssh};

/// How much unread output a program may pile up while it is being written to.
const MAX_BACKLOG: usize = 16 << 20;
/// How much of a program's last words go into a message.
const LAST_WORDS: usize = 600;
const PIECE: usize = 256 << 10;
/// A server that reports no progress for this long is sent the rest at once.
const PIECE_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Terminal {
    None,
    /// Only there to be seen by `sudo`: bytes pass unchanged.
    Transparent,
    /// As `ssh -tt` gives, unless the SSH options forbid it.
    Ordinary,
}

pub(crate) enum Event {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    Exited(i32),
    /// About how much of its input the program has yet to take.
    Unread(usize),
    /// Nothing more will come.
    Closed,
}

/// What to do to a program that is dropped while it runs.
#[derive(Clone, Copy)]
pub(crate) enum Farewell {
    Terminate,
    /// Write this, then close its input.
    Say(&'static [u8]),
}

pub(crate) enum Pipes {
    Local(local::Input, Box<local::Output>),
    Ssh(ssh::Input, ssh::Output),
}

pub(crate) struct Process {
    pipes: Pipes,
    pub heard: Heard,
    pub farewell: Farewell,
}

/// What a program has put out, less what its reader has removed.
#[derive(Default)]
pub(crate) struct Heard {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub exit_code: Option<i32>,
    pub closed: bool,
    unread: usize,
}

impl Heard {
    fn absorb(&mut self, event: Event) {
        match event {
            Event::Stdout(bytes) => self.stdout.extend(bytes),
            Event::Stderr(bytes) => self.stderr.extend(bytes),
            Event::Exited(code) => self.exit_code = Some(code),
            Event::Unread(bytes) => self.unread = bytes,
            Event::Closed => self.closed = true,
        }
    }

    pub fn len(&self) -> usize {
        self.stdout.len() + self.stderr.len()
    }
}

impl Process {
    pub fn new(pipes: Pipes) -> Self {
        Self { pipes, heard: Heard::default(), farewell: Farewell::Terminate }
    }

    /// Waits for the next thing that the program does. False once it has closed. Cancel-safe.
    pub async fn listen(&mut self) -> bool {
        if !self.heard.closed {
            self.heard.absorb(match &mut self.pipes {
                Pipes::Local(_, output) => output.next().await,
                Pipes::Ssh(_, output) => output.next().await,
            });
        }
        !self.heard.closed
    }

    /// False if the program no longer takes input. Its output is collected meanwhile, since a
    /// writer that did not read could wait for ever.
    pub async fn write(&mut self, bytes: &[u8]) -> bool {
        let heard = &mut self.heard;
        match &mut self.pipes {
            Pipes::Local(input, output) => {
                let mut writing = std::pin::pin!(input.write(bytes));
                while !heard.closed && heard.len() < MAX_BACKLOG {
                    select! { biased; written = &mut writing => return written, event = output.next() => heard.absorb(event) }
                }
            }
            Pipes::Ssh(input, output) => {
                let mut writing = std::pin::pin!(input.write(bytes));
                while !heard.closed && heard.len() < MAX_BACKLOG {
                    select! { biased; written = &mut writing => return written, event = output.next() => heard.absorb(event) }
                }
            }
        }
        false
    }

    /// For a slow reader. OpenSSH copies all that is unread each time it grows, which takes longer than the
    /// transfer itself, so a server nearby gets one piece at a time.
    pub async fn write_paced(&mut self, mut bytes: &[u8]) {
        self.report_room(true);
        while bytes.len() > PIECE && self.connection().is_some_and(|connection| connection.is_near()) {
            let piece;
            (piece, bytes) = bytes.split_at(PIECE);
            self.write(piece).await;
            self.heard.unread = PIECE;
            let taken = async {
                while self.heard.unread >= PIECE && self.heard.len() < MAX_BACKLOG && self.listen().await {}
            };
            if timeout(PIECE_TIMEOUT, taken).await.is_err() {
                break;
            }
        }
        self.report_room(false);
        self.write(bytes).await;
    }

    fn report_room(&mut self, is_wanted: bool) {
        if let Pipes::Ssh(_, output) = &mut self.pipes {
            output.reports_room = is_wanted;
        }
    }

    pub async fn close_input(&mut self) {
        match &mut self.pipes {
            Pipes::Local(input, _) => input.close(),
            Pipes::Ssh(input, _) => input.close().await,
        }
    }

    /// Whether it is worth giving work to a program that has been idle.
    pub async fn is_alive(&mut self) -> bool {
        if let Some(connection) = self.connection()
            && !connection.still_answers().await
        {
            return false;
        }
        while self.heard.len() < MAX_BACKLOG && self.listen().now_or_never() == Some(true) {}
        !self.heard.closed && self.heard.exit_code.is_none()
    }

    pub fn connection(&self) -> Option<Arc<Connection>> {
        match &self.pipes {
            Pipes::Local(..) => None,
            Pipes::Ssh(input, _) => Some(input.connection.clone()),
        }
    }

    /// The error to report if the program ended because its connection did.
    pub fn lost_connection(&self) -> Option<Error> {
        let connection = self.connection().filter(|_| self.heard.exit_code.is_none())?;
        connection.loss()
    }

    /// How the program ended and what it last said, for a message.
    pub fn last_words(&self) -> String {
        let said =
            if self.heard.stderr.trim_ascii().is_empty() { &self.heard.stdout } else { &self.heard.stderr };
        match (printable(said), self.heard.exit_code) {
            (said, _) if !said.is_empty() => said,
            (_, Some(signal @ ..0)) => format!("it was killed by signal {}", signal.unsigned_abs()),
            (_, Some(code)) => format!("it ended with status {code}"),
            (_, None) => "it gave no reason".to_owned(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let farewell = Some(self.farewell).filter(|_| !self.heard.closed);
        match &mut self.pipes {
            Pipes::Local(input, output) => local::abandon(input, output, farewell),
            Pipes::Ssh(input, _) => input.abandon(farewell),
        }
    }
}

/// The end of a host's output, as one line without control characters.
pub(crate) fn printable(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(LAST_WORDS)..]);
    let lines = text.lines().map(|line| line.trim().replace(char::is_control, " "));
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("; ")
}
