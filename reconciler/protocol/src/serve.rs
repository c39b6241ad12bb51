//! The agent's loop.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::mem;
use std::time::{Duration, Instant};

use crate::contents::Supply;
use crate::frame::{CHUNK, Kind, MAX_MESSAGE, SHA1_LEN};
use crate::link::Link;
use crate::{Call, Contents, Reply, sha1_hex};

/// Replies that come quicker than this share a packet. Sending the others at once is how the agent
/// learns that its connection is gone, before it starts another call.
const FLUSH_INTERVAL: Duration = Duration::from_millis(5);

/// Answers calls until the connection ends. A call in progress is finished first, since half an
/// installation is worse than a whole one.
///
/// If the controller cancels, the programs started by `execute` are killed, apart from those in a
/// session of their own, and the process exits.
pub fn serve(
    input: impl Read + Send + 'static,
    output: impl Write,
    mut execute: impl FnMut(&Call, &mut dyn Contents) -> Reply,
) -> io::Result<()> {
    let mut link = Link::new(input, output)?;
    link.send(Kind::Ready, &[])?;
    let mut inline = HashMap::new();
    let mut calls = Vec::new();
    loop {
        let frame = match link.receive() {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(()),
            frame => frame?,
        };
        match frame.kind {
            Kind::Inline => {
                // Content that fails its hash is left out, so opening it asks again and reports why.
                if let Some((sha1, content)) = frame.payload.split_at_checked(SHA1_LEN) {
                    let actual = sha1_hex(content);
                    if actual.as_bytes() == sha1 {
                        inline.insert(actual, content.to_vec());
                    }
                }
            }
            Kind::Call => calls.push(frame.payload),
            Kind::Run => run(&mut link, mem::take(&mut calls), mem::take(&mut inline), &mut execute)?,
            Kind::Download => download(&mut link, &String::from_utf8_lossy(&frame.payload))?,
            _ => return Err(frame.unexpected()),
        }
    }
}

fn run(
    link: &mut Link,
    calls: Vec<Vec<u8>>,
    mut inline: HashMap<String, Vec<u8>>,
    execute: &mut impl FnMut(&Call, &mut dyn Contents) -> Reply,
) -> io::Result<()> {
    let mut flushed = Instant::now();
    for json in calls {
        let call = serde_json::from_slice::<Call>(&json);
        drop(json);
        let reply = match call {
            Ok(call) => execute(&call, &mut Supply::new(link, &mut inline, &call.offers)),
            Err(error) => Reply::failed(format!("the host can't read the task's arguments: {error}")),
        };
        link.send(Kind::Reply, &encode(reply)?)?;
        if flushed.elapsed() > FLUSH_INTERVAL {
            link.flush()?;
            flushed = Instant::now();
        }
    }
    Ok(())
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
