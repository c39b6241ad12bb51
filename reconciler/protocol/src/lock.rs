//! The lock that keeps two runs from changing a host at once.
//!
//! Each agent of a run listens on an abstract Unix socket that is named for the run, and then looks
//! for those of other runs. Such a socket needs no disk, and goes with its process. Anyone can make
//! one, so it counts only if its owner is root or an account that this run uses too: a lock file
//! that all of those could take would let any local user hold up a rollout.

use std::io::{self, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};
use std::{env, fs, process};

use rustix::net::{self, AddressFamily, Shutdown, SocketAddrUnix, SocketFlags, SocketType};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "moorline-lock/";
const MAX_HOLDER: u64 = 500;
const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);

/// A run's claim to a host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// Letters and digits that are unique to the run. An older run's sort first.
    pub run: String,
    /// What the run is, for people.
    pub holder: String,
    /// How long the controller may be silent before it counts as gone.
    pub lease: Duration,
}

/// The claim that stands in the way of another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rival {
    pub run: String,
    pub holder: String,
}

/// Held until it is dropped.
pub(crate) struct Lock {
    pub claim: Claim,
    listener: Arc<UnixListener>,
    answering: Option<JoinHandle<()>>,
}

impl Lock {
    /// Of two runs that try at once, both may be refused, but never neither.
    pub fn take(claim: Claim) -> io::Result<Result<Self, Rival>> {
        let nonce = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
        let name = format!("{PREFIX}{}/{}.{nonce}", claim.run, process::id());
        let listener = Arc::new(UnixListener::bind_addr(&SocketAddr::from_abstract_name(name)?)?);
        let (callers, holder) = (listener.clone(), claim.holder.clone());
        let answering = thread::Builder::new().spawn(move || {
            for mut caller in callers.incoming().map_while(Result::ok) {
                // A caller that has hung up needs no answer.
                let _ = caller.write_all(holder.as_bytes());
            }
        })?;
        let lock = Self { claim, listener, answering: Some(answering) };

        let sockets = fs::read("/proc/net/unix")?;
        let sockets = String::from_utf8_lossy(&sockets);
        let rival = claims(&sockets)
            .filter(|&(run, _)| run != lock.claim.run)
            .find_map(|(run, name)| Some(Rival { run: run.to_owned(), holder: ask_holder(name)? }));
        Ok(rival.map_or(Ok(lock), Err))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // This wakes the thread, whose end closes the socket.
        if net::shutdown(&*self.listener, Shutdown::Both).is_ok() {
            self.answering.take().map(JoinHandle::join);
        }
    }
}

/// The run and the socket's name, for each claim in the kernel's table of Unix sockets.
fn claims(sockets: &str) -> impl Iterator<Item = (&str, &str)> {
    sockets.lines().filter_map(|line| {
        let name = line.split_once(" @")?.1;
        Some((name.strip_prefix(PREFIX)?.split_once('/')?.0, name))
    })
}

/// `None` if the socket has gone, or its owner does not count.
fn ask_holder(name: &str) -> Option<String> {
    // A socket that nobody answers must not block us.
    let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
    let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None).ok()?;
    net::connect(&socket, &SocketAddrUnix::new_abstract_name(name.as_bytes()).ok()?).ok()?;
    let owner = net::sockopt::socket_peercred(&socket).ok()?;
    if !counts(owner.uid.as_raw()) {
        return None;
    }
    let (stream, mut holder) = (UnixStream::from(socket), String::new());
    let answer = (stream.set_nonblocking(false))
        .and_then(|()| stream.set_read_timeout(Some(ANSWER_TIMEOUT)))
        .and_then(|()| stream.take(MAX_HOLDER).read_to_string(&mut holder));
    Some(if matches!(answer, Ok(1..)) { holder } else { format!("process {} there", owner.pid) })
}

/// Whether `uid` is root, the agent's own user, or the one who logged in.
fn counts(uid: u32) -> bool {
    let logins = [env::var("SUDO_UID").ok(), fs::read_to_string("/proc/self/loginuid").ok()];
    uid == 0 || uid == rustix::process::geteuid().as_raw() || logins.contains(&Some(uid.to_string()))
}
