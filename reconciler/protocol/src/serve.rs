//! The agent's loop.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, Read, Write};
use std::mem;
use std::time::{Duration, Instant};

use crate::contents::Supply;
use crate::frame::{CHUNK, Kind, MAX_MESSAGE, SHA1_LEN};
use crate::link::Link;
use crate::lock::Lock;
use crate::watch::Watches;
use crate::{Call, Claim, Contents, Mode, Reply, Rival, Round, Watch, sha1_hex};

/// Replies that come quicker than this share a packet. Sending the others at once is how the agent
/// learns that its connection is gone, before it starts another call.
const FLUSH_INTERVAL: Duration = Duration::from_millis(5);

/// Answers calls until the connection ends. A call in progress is finished first, since half an
/// installation is worse than a whole one.
///
/// If the controller cancels, the programs started by `execute` are killed, apart from those in a
/// session of their own, and the process exits.
pub fn serve<W: Watch>(
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    execute: fn(&Call, &mut dyn Contents) -> Reply,
) -> io::Result<()> {
    let mut link = Link::new(input, output)?;
    link.send(Kind::Ready, &[])?;
    let mut server = Server::<W> { link, execute, lock: None, watches: Watches(VecDeque::new()) };
    let mut message = Message::default();
    loop {
        let frame = match server.link.receive() {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(()),
            frame => frame?,
        };
        match frame.kind {
            Kind::Inline => message.add_content(&frame.payload),
            Kind::Call => message.calls.push(frame.payload),
            Kind::Watch => message.round = Some(serde_json::from_slice(&frame.payload)?),
            Kind::Claim => message.claim = Some(serde_json::from_slice(&frame.payload)?),
            Kind::Run => server.answer(mem::take(&mut message))?,
            Kind::Download => download(&mut server.link, &String::from_utf8_lossy(&frame.payload))?,
            Kind::Renew => {}
            Kind::Release => server.hold(None),
            _ => return Err(frame.unexpected()),
        }
    }
}

/// What has arrived since the last `Run`.
#[derive(Default)]
struct Message {
    calls: Vec<Vec<u8>>,
    inline: HashMap<String, Vec<u8>>,
    round: Option<Round>,
    claim: Option<Claim>,
}

impl Message {
    /// Content that fails its hash is left out, so opening it asks again and reports why.
    fn add_content(&mut self, payload: &[u8]) {
        if let Some((sha1, content)) = payload.split_at_checked(SHA1_LEN) {
            let actual = sha1_hex(content);
            if actual.as_bytes() == sha1 {
                self.inline.insert(actual, content.to_vec());
            }
        }
    }
}

struct Server<W> {
    link: Link,
    execute: fn(&Call, &mut dyn Contents) -> Reply,
    lock: Option<Lock>,
    watches: Watches<W>,
}

impl<W: Watch> Server<W> {
    fn answer(&mut self, mut message: Message) -> io::Result<()> {
        let Some(claim) = message.claim.take() else { return self.run(message) };
        match self.claim(claim) {
            Ok(None) => self.link.send(Kind::Granted, &[]).and_then(|()| self.run(message)),
            Ok(Some(rival)) => self.link.send(Kind::Held, &serde_json::to_vec(&rival)?),
            Err(error) => self.link.send(Kind::Abort, error.to_string().as_bytes()),
        }
    }

    fn claim(&mut self, claim: Claim) -> io::Result<Option<Rival>> {
        Ok(match self.lock.as_ref().map(|lock| &lock.claim) {
            Some(held) if held.run == claim.run => None,
            Some(held) => Some(Rival { run: held.run.clone(), holder: held.holder.clone() }),
            None => Lock::take(claim)?.map(|lock| self.hold(Some(lock))).err(),
        })
    }

    /// sshd may take hours to see that a connection is dead, and the lock must not last that long.
    fn hold(&mut self, lock: Option<Lock>) {
        self.link.patience = lock.as_ref().map_or(Duration::MAX, |lock| lock.claim.lease);
        self.lock = lock;
    }

    fn run(&mut self, mut message: Message) -> io::Result<()> {
        let mut watch = message.round.map(|round| self.watches.of(round, &self.link));
        let mut flushed = Instant::now();
        for json in message.calls {
            let call = serde_json::from_slice::<Call>(&json);
            drop(json);
            let reply = match call {
                Ok(call) => {
                    if let Some(watch) = watch.as_mut().filter(|_| call.mode == Mode::Check) {
                        watch.add(&call);
                    }
                    (self.execute)(&call, &mut Supply::new(&mut self.link, &mut message.inline, &call.offers))
                }
                Err(error) => Reply::failed(format!("the host can't read the task's arguments: {error}")),
            };
            self.link.send(Kind::Reply, &encode(reply)?)?;
            if flushed.elapsed() > FLUSH_INTERVAL {
                self.link.flush()?;
                flushed = Instant::now();
            }
        }
        Ok(())
    }
}

fn encode(reply: Reply) -> serde_json::Result<Vec<u8>> {
    let json = serde_json::to_vec(&reply)?;
    if json.len() <= MAX_MESSAGE {
        return Ok(json);
    }
    let message = format!("the task ran, but its result is over the limit of {} MiB", MAX_MESSAGE >> 20);
    serde_json::to_vec(&Reply { effect: reply.effect, ..Reply::failed(message) })
}

fn download(link: &mut Link, path: &str) -> io::Result<()> {
    let abort = |link: &mut Link, error: io::Error| link.send(Kind::Abort, error.to_string().as_bytes());
    let mut file = match File::open(path) {
        Ok(file) => file,
        Err(error) => return abort(link, error),
    };
    let mut chunk = vec![0; CHUNK];
    loop {
        match file.read(&mut chunk) {
            Ok(0) => return link.send(Kind::End, &[]),
            Ok(length) => link.send(Kind::Data, &chunk[..length])?,
            Err(error) => return abort(link, error),
        }
    }
}
