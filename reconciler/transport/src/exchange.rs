//! The controller's side of the conversation with one agent.

use std::collections::HashSet;
use std::io::{self, Cursor};
use std::time::Duration;

use moorline_protocol::frame::{self, CHUNK, Frame, HEADER_LEN, Kind, MAX_INLINE, MAX_MESSAGE, SHA1_LEN};
use moorline_protocol::{Mode, OfferKind, Reply, Rival};
use serde::Serialize;
use tokio::fs::File;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::select;
use tokio::time::{Instant, sleep_until, timeout};

use crate::allowance::{Allowance, count_folded, count_values};
use crate::lock::Tenure;
use crate::process::{Farewell, Process, printable};
use crate::watcher::{Watch, Watches};
use crate::{Content, Error, Job};

const CANCEL: &[u8] = &[Kind::Cancel as u8, 0, 0, 0, 0];
/// A call's contents ride along only if they come to no more than this. A larger tree has
/// probably not changed throughout, so its files are left for the agent to ask for.
const INLINE_PER_CALL: u64 = CHUNK as u64;
/// What a host gets on top of the time limit of a call.
const GRACE: Duration = Duration::from_secs(30);
const MAX_STDERR: usize = 64 << 10;
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a host keeps a lock for a silent controller, unless the keepalive options set a time.
const DEFAULT_LEASE: Duration = Duration::from_secs(60);
/// A download stops short of filling the controller's disk, which the ledger is on too.
const DISK_RESERVE: u64 = 256 << 20;

/// After an error it is fit only to be dropped.
pub(crate) struct Agent {
    process: Process,
    outbox: Vec<u8>,
    tenure: Option<Tenure>,
    pub watches: Watches,
}

impl Agent {
    pub async fn greet(process: Process, patience: Duration) -> Result<Self, Error> {
        let mut agent = Self { process, outbox: Vec::new(), tenure: None, watches: Watches::default() };
        let silent = |_| Error::Failed(format!("the agent said nothing in its first {patience:?}"));
        let frame = timeout(patience, agent.receive()).await.map_err(silent)??;
        agent.process.farewell = Farewell::Say(CANCEL);
        if frame.kind == Kind::Ready { Ok(agent) } else { Err(malformed(frame.unexpected())) }
    }

    pub async fn is_alive(&mut self) -> bool {
        self.process.is_alive().await
    }

    /// Returns when the agent has exited.
    pub async fn retire(mut self) {
        self.watches.dismiss();
        self.process.write(CANCEL).await;
        let _ = timeout(EXIT_TIMEOUT, self.wait_for_exit()).await;
    }

    async fn wait_for_exit(&mut self) {
        while self.process.heard.len() < MAX_MESSAGE && self.process.listen().await {}
    }

    pub fn has_duties(&self) -> bool {
        self.tenure.is_some() || !self.watches.is_empty()
    }

    /// Passes on notices, and renews or releases the lock, until the agent is `wanted` for a call.
    pub async fn mind(&mut self, mut wanted: impl Future + Unpin) -> Result<(), Error> {
        let interval = self.lease() / 4;
        let mut renewal = Instant::now() + interval;
        loop {
            if let Some(frame) = self.take_frame()? {
                return Err(malformed(frame.unexpected()));
            }
            let upkeep = async {
                let Some(tenure) = &mut self.tenure else { return std::future::pending().await };
                select! { () = tenure.end() => {}, () = sleep_until(renewal) => {} }
            };
            select! {
                biased;
                _ = &mut wanted => return Ok(()),
                () = upkeep => {
                    renewal = Instant::now() + interval;
                    self.send(Kind::Renew, &[]).await?;
                    self.release_if_ended().await?;
                    self.flush().await?;
                }
                is_open = self.process.listen() => if !is_open { return Err(self.ended()) },
            }
        }
    }

    fn lease(&self) -> Duration {
        self.process.connection().and_then(|connection| connection.patience()).unwrap_or(DEFAULT_LEASE)
    }

    async fn release_if_ended(&mut self) -> Result<(), Error> {
        match self.tenure.take_if(|tenure| tenure.has_ended()) {
            Some(_) => self.send(Kind::Release, &[]).await,
            None => Ok(()),
        }
    }

    /// With a `tenure`, nothing runs if a rival holds the host.
    pub async fn run(
        &mut self,
        jobs: &[Job],
        tenure: Option<Tenure>,
        watch: Option<&Watch>,
    ) -> Result<Result<Vec<Reply>, Rival>, Error> {
        let patience = patience(jobs);
        let stuck = |_| Error::Failed(format!("the task is stuck on the host: no result in {patience:?}"));
        if let Some(rival) = timeout(patience, self.start(jobs, tenure, watch)).await.map_err(stuck)?? {
            return Ok(Err(rival));
        }
        let (mut replies, mut allowance) = (Vec::with_capacity(jobs.len()), Allowance::default());
        for job in jobs {
            replies.push(timeout(patience, self.reply_to(job, &mut allowance)).await.map_err(stuck)??);
        }
        Ok(Ok(replies))
    }

    async fn start(
        &mut self,
        jobs: &[Job],
        tenure: Option<Tenure>,
        watch: Option<&Watch>,
    ) -> Result<Option<Rival>, Error> {
        self.release_if_ended().await?;
        if let Some(tenure) = &tenure {
            self.send_json(Kind::Claim, &tenure.claim(self.lease())).await?;
        }
        if let Some(watch) = watch {
            self.watches.add(watch);
            self.send_json(Kind::Watch, &watch.round).await?;
        }
        self.queue_small_contents(jobs).await?;
        for job in jobs {
            self.send_json(Kind::Call, &job.call).await?;
        }
        self.send(Kind::Run, &[]).await?;
        if tenure.is_some() {
            let frame = self.receive().await?;
            match frame.kind {
                Kind::Granted => self.tenure = tenure,
                Kind::Held => return serde_json::from_slice(&frame.payload).map(Some).map_err(malformed),
                Kind::Abort => {
                    return Err(Error::Failed(format!("can't lock the host: {}", printable(&frame.payload))));
                }
                _ => return Err(malformed(frame.unexpected())),
            }
        }
        Ok(None)
    }

    async fn reply_to(&mut self, job: &Job, allowance: &mut Allowance) -> Result<Reply, Error> {
        loop {
            let frame = self.receive().await?;
            match frame.kind {
                Kind::Reply => {
                    allowance.spend(frame.payload.len(), count_values(&frame.payload))?;
                    let reply = serde_json::from_slice(&frame.payload).map_err(malformed)?;
                    allowance.spend(0, count_folded(&reply))?;
                    return Ok(reply);
                }
                Kind::Want => {
                    for sha1 in frame.payload.chunks(SHA1_LEN) {
                        self.stream(job.contents.get(&*String::from_utf8_lossy(sha1))).await?;
                    }
                }
                _ => return Err(malformed(frame.unexpected())),
            }
        }
    }

    pub async fn download(&mut self, remote: &str, local: &mut File) -> Result<(), Error> {
        let unwritable = |error| Error::Failed(format!("can't save {remote} on the controller: {error}"));
        self.send(Kind::Download, remote.as_bytes()).await?;
        let mut unchecked = 0;
        loop {
            let frame = self.receive().await?;
            unchecked += frame.payload.len() as u64;
            if unchecked > DISK_RESERVE / 4 {
                unchecked = 0;
                keep_reserve(local).map_err(unwritable)?;
            }
            match frame.kind {
                Kind::Data => local.write_all(&frame.payload).await.map_err(unwritable)?,
                Kind::End => return local.flush().await.map_err(unwritable),
                Kind::Abort => {
                    return Err(Error::Failed(format!("can't read {remote}: {}", printable(&frame.payload))));
                }
                _ => return Err(malformed(frame.unexpected())),
            }
        }
    }

    async fn queue_small_contents(&mut self, jobs: &[Job]) -> Result<(), Error> {
        let mut sent = HashSet::new();
        let mut total = 0;
        for job in jobs.iter().filter(|job| job.call.mode == Mode::Apply) {
            let sizes = job.call.offers.iter().map(|offer| match offer.kind {
                OfferKind::File { size, .. } => size,
                _ => 0,
            });
            let size: u64 = sizes.sum();
            if size > INLINE_PER_CALL || total + size > MAX_INLINE as u64 {
                continue;
            }
            total += size;
            for (sha1, content) in job.contents.iter().filter(|&(sha1, _)| sent.insert(sha1)) {
                let mut payload = sha1.clone().into_bytes();
                // What can't be read is left out. The error is reported if the agent asks for it.
                if let Ok(reader) = open(content)
                    && reader.take(CHUNK as u64).read_to_end(&mut payload).await.is_ok()
                {
                    self.send(Kind::Inline, &payload).await?;
                }
            }
        }
        Ok(())
    }

    async fn stream(&mut self, content: Option<&Content>) -> Result<(), Error> {
        let content = content.ok_or_else(|| malformed("it asked for content that was not offered"))?;
        let error = match open(content) {
            Err(error) => error,
            Ok(mut reader) => loop {
                let mut chunk = Vec::with_capacity(CHUNK);
                match reader.read_buf(&mut chunk).await {
                    Ok(0) => return self.send(Kind::End, &[]).await,
                    Ok(_) => self.send(Kind::Data, &chunk).await?,
                    Err(error) => break error,
                }
            },
        };
        self.send(Kind::Abort, format!("can't read the file on the controller: {error}").as_bytes()).await
    }

    async fn send_json(&mut self, kind: Kind, message: &impl Serialize) -> Result<(), Error> {
        let json = serde_json::to_vec(message).map_err(|error| Error::Failed(error.to_string()))?;
        self.send(kind, &json).await
    }

    async fn send(&mut self, kind: Kind, payload: &[u8]) -> Result<(), Error> {
        frame::write(&mut self.outbox, kind, payload)
            .map_err(|error| Error::Failed(format!("the task is too large to send: {error}")))?;
        if self.outbox.len() >= CHUNK { self.flush().await } else { Ok(()) }
    }

    async fn flush(&mut self) -> Result<(), Error> {
        if self.outbox.is_empty() {
            return Ok(());
        }
        // In the middle of a frame, a `Cancel` would be read as content.
        self.process.farewell = Farewell::Say(&[]);
        if !self.process.write(&std::mem::take(&mut self.outbox)).await {
            let _ = timeout(EXIT_TIMEOUT, self.wait_for_exit()).await;
            return Err(self.ended());
        }
        self.process.farewell = Farewell::Say(CANCEL);
        Ok(())
    }

    /// Sends what is queued, then waits for the next frame of the exchange.
    async fn receive(&mut self) -> Result<Frame, Error> {
        self.flush().await?;
        loop {
            if let Some(frame) = self.take_frame()? {
                return Ok(frame);
            }
            if !self.process.listen().await {
                return Err(self.ended());
            }
        }
    }

    /// The next frame that has arrived, apart from notices.
    fn take_frame(&mut self) -> Result<Option<Frame>, Error> {
        let stderr = &mut self.process.heard.stderr;
        stderr.drain(..stderr.len().saturating_sub(MAX_STDERR));
        loop {
            match take_frame(&mut self.process.heard.stdout).map_err(malformed)? {
                Some(notice @ Frame { kind: Kind::Notice, .. }) => {
                    let round = serde_json::from_slice(&notice.payload).map_err(malformed)?;
                    self.watches.notice(round).ok_or_else(|| malformed(notice.unexpected()))?;
                }
                other => return Ok(other),
            }
        }
    }

    fn ended(&mut self) -> Error {
        // Half a reply is no explanation, and may hold a secret.
        self.process.heard.stdout.clear();
        let stopped =
            || Error::Failed(format!("the agent stopped before it answered: {}", self.process.last_words()));
        self.process.lost_connection().unwrap_or_else(stopped)
    }
}

/// The wait for each reply. The agent keeps to a call's limit itself, unless it hangs in the kernel, as on
/// a dead NFS mount. It may hold a quick reply back while a later call runs, so the longest limit counts.
fn patience(jobs: &[Job]) -> Duration {
    let limits = jobs.iter().map(|job| job.call.time_limit.map_or(Duration::MAX, Duration::from_secs));
    limits.max().unwrap_or_default().saturating_add(GRACE)
}

fn malformed(reason: impl std::fmt::Display) -> Error {
    Error::Failed(format!("the host sent a malformed reply: {}", printable(reason.to_string().as_bytes())))
}

fn keep_reserve(file: &File) -> io::Result<()> {
    let disk = rustix::fs::fstatvfs(file)?;
    // Some file systems state no size.
    if disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < DISK_RESERVE {
        return Err(io::Error::other(format!("its disk has less than {} MiB left", DISK_RESERVE >> 20)));
    }
    Ok(())
}

/// A small file is read on the spot, which costs less than a trip to another thread.
fn open(content: &Content) -> io::Result<Box<dyn AsyncRead + Send + Unpin + '_>> {
    Ok(match content {
        Content::Bytes(bytes) => Box::new(&bytes[..]),
        Content::File(path) if path.metadata()?.len() <= CHUNK as u64 => {
            Box::new(Cursor::new(std::fs::read(path)?))
        }
        Content::File(path) => Box::new(File::from_std(std::fs::File::open(path)?)),
    })
}

/// Removes the first frame, if all of it has arrived.
fn take_frame(received: &mut Vec<u8>) -> io::Result<Option<Frame>> {
    let Some(&header) = received.first_chunk() else { return Ok(None) };
    let (kind, length) = frame::parse_header(header)?;
    let Some(payload) = received.get(HEADER_LEN..HEADER_LEN + length) else { return Ok(None) };
    let frame = Frame { kind, payload: payload.to_vec() };
    received.drain(..HEADER_LEN + length);
    // One large reply must not cost its size for as long as the agent lives.
    received.shrink_to(if received.is_empty() { 0 } else { 2 * CHUNK });
    Ok(Some(frame))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_stream_in_any_pieces_reads_as_it_does_whole() {
        let mut sound = Vec::new();
        for (kind, payload) in
            [(Kind::Ready, ""), (Kind::Reply, "{}"), (Kind::Data, "some content"), (Kind::End, "")]
        {
            frame::write(&mut sound, kind, payload.as_bytes()).unwrap();
        }
        for (damaged, size) in
            crate::fuzz::variants(str::from_utf8(&sound).unwrap(), 1000).zip((1..9).cycle())
        {
            let mut rest = damaged.as_bytes();
            let whole: Vec<_> = std::iter::from_fn(|| frame::read(&mut rest).ok()).collect();
            let (mut received, mut pieced) = (Vec::new(), Vec::new());
            for piece in damaged.as_bytes().chunks(size) {
                received.extend(piece);
                pieced.extend(std::iter::from_fn(|| take_frame(&mut received).ok()?));
            }
            assert_eq!(pieced, whole);
        }
    }
}
