//! Runs a program in a process group of its own, within limits of time and output.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

use super::Host;
use crate::{Context, Failure, Output, Program, Result, fail};

/// For each of stdout and stderr.
const MOST_OUTPUT: usize = 16 << 20;
/// How long a daemon that the program left behind may hold its output open.
const LINGER: Duration = Duration::from_secs(1);
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

pub(crate) fn run(host: &Host, program: &Program) -> Result<Output> {
    let name = program.name();
    let mut child = spawn(host, program)?;
    let started = Instant::now();
    let own_deadline = program.time_limit.and_then(|limit| started.checked_add(limit));
    let deadline = own_deadline.into_iter().chain(host.deadline).min();
    let mut streams = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)]
        .map(|pipe| Stream { pipe: pipe.map(File::from), bytes: Vec::new(), overflowed: false });
    if let (Some(mut pipe), Some(input)) = (child.stdin.take(), program.input.clone()) {
        // A program need not read its input, so a broken pipe is no error.
        std::thread::spawn(move || pipe.write_all(&input).ok());
    }
    let status = watch(&mut child, &mut streams, deadline);
    if !matches!(status, Ok(Some(_))) {
        kill_process_group(Pid::from_child(&child), Signal::KILL).ok();
        child.wait().ok();
    }
    let status = status.context(|| format!("can't wait for `{name}`"))?;
    let overflowed = streams.iter().any(|stream| stream.overflowed);
    let [stdout, stderr] = streams.map(|stream| String::from_utf8_lossy(&stream.bytes).into_owned());
    let rc = status.map_or(-9, |status| status.code().unwrap_or_else(|| -status.signal().unwrap_or(1)));
    if overflowed {
        let message = format!("`{name}` printed more than {} MiB; send it to a file", MOST_OUTPUT >> 20);
        return Err(Failure::new(message).with("rc", rc));
    }
    let output = Output { rc, stdout, stderr };
    if status.is_none() {
        return Err(output
            .failure(format!("`{name}` was stopped at its time limit, after {:.0?}", started.elapsed())));
    }
    if program.checked && !output.succeeded() {
        return Err(output.failure(format!("`{name}` exited with status {rc}: {}", output.complaint())));
    }
    Ok(output)
}

fn spawn(host: &Host, program: &Program) -> Result<Child> {
    let Some((first, arguments)) = program.argv.split_first() else { fail!("there is no command to run") };
    let name = program.name();
    let found = if name.contains('/') { None } else { host.find_program(&name) };
    let mut command = Command::new(found.as_ref().map_or(first.as_os_str(), |path| path.as_os_str()));
    command.arg0(first).args(arguments).process_group(0);
    command.envs(&host.environment).envs(program.environment.iter().cloned());
    command.stdin(if program.input.is_some() { Stdio::piped() } else { Stdio::null() });
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    if let Some(directory) = program.directory.as_ref().or(host.work_dir.as_ref()) {
        command.current_dir(directory);
    }
    command.spawn().map_err(|error| {
        let output = Output { rc: error.raw_os_error().unwrap_or(1), ..Output::default() };
        output.failure(format!("can't run `{name}`: {error}"))
    })
}

struct Stream {
    pipe: Option<File>,
    bytes: Vec<u8>,
    overflowed: bool,
}

impl Stream {
    fn read_some(&mut self) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else { return Ok(()) };
        let mut buffer = [0; 1 << 16];
        match pipe.read(&mut buffer) {
            Ok(0) => self.pipe = None,
            // The program is left to finish: stopping it halfway could do harm.
            Ok(count) if self.bytes.len() + count > MOST_OUTPUT => self.overflowed = true,
            Ok(count) => self.bytes.extend_from_slice(&buffer[..count]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

/// Collects output until the program ends; `None` if the deadline comes first.
fn watch(
    child: &mut Child,
    streams: &mut [Stream; 2],
    deadline: Option<Instant>,
) -> io::Result<Option<ExitStatus>> {
    let mut ended: Option<Instant> = None;
    let mut pause = Duration::from_micros(50);
    loop {
        let open = streams.iter().any(|stream| stream.pipe.is_some());
        if !open && deadline.is_none() {
            return child.wait().map(Some);
        }
        match child.try_wait()? {
            Some(status) if !open || ended.get_or_insert_with(Instant::now).elapsed() > LINGER => {
                return Ok(Some(status));
            }
            None if deadline.is_some_and(|deadline| Instant::now() >= deadline) => return Ok(None),
            _ if open => read_ready(streams)?,
            _ => {
                std::thread::sleep(pause);
                pause = (pause * 2).min(Duration::from_millis(50));
            }
        }
    }
}

fn read_ready(streams: &mut [Stream; 2]) -> io::Result<()> {
    let pipes = streams.iter().filter_map(|stream| stream.pipe.as_ref());
    let mut polled: Vec<_> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    rustix::io::retry_on_intr(|| poll(&mut polled, Some(&TICK)))?;
    let ready: Vec<_> = polled.iter().map(|pipe| !pipe.revents().is_empty()).collect();
    let open = streams.iter_mut().filter(|stream| stream.pipe.is_some());
    open.zip(ready).filter(|(_, ready)| *ready).try_for_each(|(stream, _)| stream.read_some())
}
