//! Processes on the controller itself.

use std::fs::File;
use std::future::poll_fn;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::process::Stdio;
use std::sync::LazyLock;

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncWriteExt, ReadBuf};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::select;

use crate::process::{Event, Farewell, Pipes, Process};

const AGENT_NAME: &str = "moorline-agent";
const PIPE_CAPACITY: usize = 64 << 10;

pub(crate) fn shell(line: &str, work_dir: Option<&Path>) -> io::Result<Process> {
    let mut command = Command::new("/bin/sh");
    if let Some(work_dir) = work_dir {
        command.current_dir(work_dir);
    }
    spawn(command.args(["-c", line]))
}

fn spawn(command: &mut Command) -> io::Result<Process> {
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.process_group(0).spawn()?;
    let input = Input(child.stdin.take());
    let output = Output { stdout: child.stdout.take(), stderr: child.stderr.take(), child, reaped: false };
    Ok(Process::new(Pipes::Local(input, Box::new(output))))
}

/// A program that exists only in memory, and that nobody can alter.
pub(crate) struct MemoryFile(File);

impl MemoryFile {
    pub fn new(program: &[u8]) -> io::Result<Self> {
        let mut file = File::from(memfd_create(AGENT_NAME, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
        file.write_all(program)?;
        fcntl_add_seals(&file, SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK | SealFlags::SEAL)?;
        Ok(Self(file))
    }

    pub fn spawn(&self) -> io::Result<Process> {
        spawn(Command::new(format!("/proc/self/fd/{}", self.0.as_raw_fd())).arg0(AGENT_NAME))
    }
}

pub(crate) struct Input(Option<ChildStdin>);

impl Input {
    pub async fn write(&mut self, bytes: &[u8]) -> bool {
        match &mut self.0 {
            Some(stdin) => stdin.write_all(bytes).await.is_ok(),
            None => false,
        }
    }

    pub fn close(&mut self) {
        self.0 = None;
    }
}

pub(crate) struct Output {
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    child: Child,
    reaped: bool,
}

impl Output {
    pub async fn next(&mut self) -> Event {
        loop {
            select! {
                Some(bytes) = read(&mut self.stdout) => return Event::Stdout(bytes),
                Some(bytes) = read(&mut self.stderr) => return Event::Stderr(bytes),
                else => if self.stdout.is_none() && self.stderr.is_none() { break },
            }
        }
        if self.reaped {
            return Event::Closed;
        }
        let status = self.child.wait().await;
        self.reaped = true;
        match status {
            Ok(status) => {
                Event::Exited(status.code().or(status.signal().map(|signal| -signal)).unwrap_or(-1))
            }
            Err(_) => Event::Closed,
        }
    }
}

/// `None`, and the pipe is removed, at its end.
async fn read(pipe: &mut Option<impl AsyncRead + Unpin>) -> Option<Vec<u8>> {
    let mut open = Pin::new(pipe.as_mut()?);
    // An idle agent is always being listened to, so no buffer is held while waiting.
    let read = poll_fn(|context| {
        let mut room = [MaybeUninit::uninit(); PIPE_CAPACITY];
        let mut buffer = ReadBuf::uninit(&mut room);
        open.as_mut().poll_read(context, &mut buffer).map_ok(|()| buffer.filled().to_vec())
    });
    if let Some(bytes) = read.await.ok().filter(|bytes| !bytes.is_empty()) {
        return Some(bytes);
    }
    *pipe = None;
    None
}

/// Errors are ignored: they mean that the program has already ended.
pub(crate) fn abandon(input: &Input, output: &Output, farewell: Option<Farewell>) {
    let group = output.child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
    match (farewell, &input.0, group) {
        (Some(Farewell::Say(bytes)), Some(stdin), _) => drop(rustix::io::write(stdin, bytes)),
        (Some(Farewell::Terminate), _, Some(group)) => {
            // `sudo` passes this one on to a command that we may not signal ourselves.
            let _ = kill_process_group(group, Signal::TERM);
        }
        _ => {}
    }
}

/// The name of the account that the controller runs under.
pub(crate) fn user_name() -> &'static str {
    static NAME: LazyLock<String> = LazyLock::new(look_up_user_name);
    &NAME
}

fn look_up_user_name() -> String {
    let uid = rustix::process::getuid().as_raw().to_string();
    let accounts = std::fs::read_to_string("/etc/passwd").unwrap_or_default();
    let own = accounts.lines().find(|line| line.split(':').nth(2) == Some(&uid));
    let listed = own.and_then(|line| line.split(':').next()).map(str::to_owned);
    listed.or_else(|| std::env::var("USER").ok()).unwrap_or(uid)
}

pub(crate) fn machine_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub(crate) fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix('~'), std::env::home_dir()) {
        (Some(""), Some(home)) => home,
        (Some(rest), Some(home)) if rest.starts_with('/') => home.join(rest.trim_start_matches('/')),
        _ => path.into(),
    }
}
