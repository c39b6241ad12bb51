//! One command on a connection.

use std::sync::Arc;
use std::time::Duration;

use russh::client::Msg;
use russh::{Channel, ChannelMsg, ChannelReadHalf, ChannelWriteHalf, Pty, Sig};
use tokio::time::timeout;

use super::Connection;
use crate::process::{Event, Farewell, Pipes, Process, Terminal};

const FAREWELL_TIMEOUT: Duration = Duration::from_secs(5);
/// The most that russh is given at once, as a connection keeps a buffer as large as its largest burst.
const BURST: usize = 32 << 10;

/// The requests are sent together. If the server refuses, that shows as the end of the process.
pub(super) async fn start(
    connection: Arc<Connection>,
    channel: Channel<Msg>,
    line: &str,
    terminal: Terminal,
) -> Process {
    let (reader, writer) = channel.split();
    let (settings, writer) = (&connection.settings.session, Arc::new(writer));
    let input = Input { connection: connection.clone(), writer: writer.clone() };
    let process =
        Process::new(Pipes::Ssh(input, Output { reader, refused: false, widest: 0, reports_room: false }));
    let requests = async {
        match terminal {
            Terminal::Transparent => writer.request_pty(false, "dumb", 0, 0, 0, 0, &[(Pty::ECHO, 0)]).await?,
            Terminal::Ordinary if settings.allows_terminal => {
                writer.request_pty(false, "dumb", 0, 0, 0, 0, &[]).await?
            }
            _ => {}
        }
        if settings.forwarded_agent.is_some() {
            writer.agent_forward(false).await?;
        }
        for (name, value) in &settings.environment {
            writer.set_env(false, name, value).await?;
        }
        writer.exec(true, line).await
    };
    let _ = requests.await;
    process
}

pub(crate) struct Input {
    pub connection: Arc<Connection>,
    writer: Arc<ChannelWriteHalf<Msg>>,
}

impl Input {
    pub async fn write(&mut self, bytes: &[u8]) -> bool {
        for burst in bytes.chunks(BURST) {
            let flushed = self.connection.flushed();
            if self.writer.data_bytes(burst.to_vec()).await.is_err() {
                return false;
            }
            if burst.len() == BURST {
                flushed.await;
            }
        }
        true
    }

    pub async fn close(&mut self) {
        let _ = self.writer.eof().await;
    }

    /// Errors are ignored: they mean that the session has already ended.
    pub fn abandon(&self, farewell: Option<Farewell>) {
        let (Some(farewell), Ok(runtime)) = (farewell, tokio::runtime::Handle::try_current()) else { return };
        let (connection, writer) = (self.connection.clone(), self.writer.clone());
        runtime.spawn(async move {
            let _ = match farewell {
                Farewell::Terminate => timeout(FAREWELL_TIMEOUT, writer.signal(Sig::TERM)).await,
                Farewell::Say(bytes) => timeout(FAREWELL_TIMEOUT, writer.data_bytes(bytes)).await,
            };
            let _ = timeout(FAREWELL_TIMEOUT, writer.close()).await;
            connection.release().await;
        });
    }
}

pub(crate) struct Output {
    reader: ChannelReadHalf,
    refused: bool,
    /// The most that the server has let us send at once.
    widest: u32,
    pub reports_room: bool,
}

impl Output {
    pub async fn next(&mut self) -> Event {
        while !self.refused {
            return match self.reader.wait().await {
                Some(ChannelMsg::Data { data }) => Event::Stdout(data.into()),
                Some(ChannelMsg::ExtendedData { data, .. }) => Event::Stderr(data.into()),
                Some(ChannelMsg::ExitStatus { exit_status }) => Event::Exited(exit_status.cast_signed()),
                Some(ChannelMsg::ExitSignal { signal_name, .. }) => {
                    Event::Exited(-signal_number(&signal_name))
                }
                Some(ChannelMsg::Failure) => {
                    self.refused = true;
                    Event::Stderr(b"the SSH server refused to run a command".to_vec())
                }
                Some(ChannelMsg::WindowAdjusted { new_size }) => {
                    self.widest = self.widest.max(new_size);
                    if !self.reports_room {
                        continue;
                    }
                    Event::Unread((self.widest - new_size) as usize)
                }
                Some(ChannelMsg::Close) | None => Event::Closed,
                Some(_) => continue,
            };
        }
        Event::Closed
    }
}

fn signal_number(signal: &Sig) -> i32 {
    match signal {
        Sig::HUP => 1,
        Sig::INT => 2,
        Sig::QUIT => 3,
        Sig::ILL => 4,
        Sig::ABRT => 6,
        Sig::FPE => 8,
        Sig::KILL => 9,
        Sig::USR1 => 10,
        Sig::SEGV => 11,
        Sig::PIPE => 13,
        Sig::ALRM => 14,
        _ => 15,
    }
}
