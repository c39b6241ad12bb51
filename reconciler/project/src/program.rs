//! Running a repository's own programs on the controller.

use std::{
    fs,
    io::{self, Read},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::Path,
    process::{Child, Command, ExitStatus, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::{Config, Diagnostic, Result, files::read_limited};

const TIME_LIMIT: Duration = Duration::from_secs(600);
const MAX_STDERR_CHARS: usize = 1000;

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0)
}

/// A command with the configuration's folder and environment, not those of this process.
pub fn command(program: &Path, config: &Config) -> Command {
    let mut command = Command::new(program);
    command.current_dir(&config.base_dir).env_clear().envs(config.env.iter());
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // In a group of its own it can be ended with its children, but could not prompt or get a Ctrl-C.
    if fs::File::open("/dev/tty").is_err() {
        command.process_group(0);
    }
    command
}

/// What it printed, if it succeeded. `what` names it in errors.
pub fn stdout(command: &mut Command, what: &str) -> Result<Vec<u8>> {
    let (status, [stdout, stderr]) =
        run(command, TIME_LIMIT).map_err(|error| Diagnostic::new(format!("cannot run {what}: {error}")))?;
    if status.success() {
        return Ok(stdout);
    }
    let said: String = String::from_utf8_lossy(&stderr).trim().chars().take(MAX_STDERR_CHARS).collect();
    let separator = if said.is_empty() { "" } else { ": " };
    Err(Diagnostic::new(format!("{what} failed ({status}){separator}{said}")))
}

fn run(command: &mut Command, limit: Duration) -> io::Result<(ExitStatus, [Vec<u8>; 2])> {
    let mut child = command.spawn()?;
    finish(&mut child, limit).inspect_err(|_| {
        _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        _ = child.kill().and_then(|()| child.wait());
    })
}

fn finish(child: &mut Child, limit: Duration) -> io::Result<(ExitStatus, [Vec<u8>; 2])> {
    let (deadline, (sender, receiver)) = (Instant::now() + limit, mpsc::channel());
    let too_slow = || io::Error::other(format!("it did not end within {limit:?}"));
    let streams: [Option<Box<dyn Read + Send>>; 2] = [
        child.stdout.take().map(|pipe| Box::new(pipe) as _),
        child.stderr.take().map(|pipe| Box::new(pipe) as _),
    ];
    for (index, stream) in streams.into_iter().enumerate() {
        let sender = sender.clone();
        thread::spawn(move || sender.send((index, stream.map_or(Ok(Vec::new()), read_limited))));
    }
    let mut outputs = [Vec::new(), Vec::new()];
    for _ in 0..outputs.len() {
        let (index, output) = receiver.recv_timeout(deadline - Instant::now()).map_err(|_| too_slow())?;
        outputs[index] = output?;
    }
    // A program that has closed its output is nearly always about to end.
    while Instant::now() < deadline {
        match child.try_wait()? {
            Some(status) => return Ok((status, outputs)),
            None => thread::sleep(Duration::from_millis(1)),
        }
    }
    Err(too_slow())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ends_a_program_that_passes_a_limit() {
        let config =
            Config::load(Path::new("/"), &[("PATH".to_owned(), "/usr/bin:/bin".to_owned())].into()).unwrap();
        for (line, limit, reason) in [
            ("exec sleep 600", Duration::from_millis(20), "it did not end within 20ms"),
            ("exec sleep 600 >&- 2>&-", Duration::from_millis(20), "it did not end within 20ms"),
            ("exec cat /dev/zero", TIME_LIMIT, "it is past the limit of 64 MiB"),
        ] {
            let outcome = run(command(Path::new("/bin/sh"), &config).args(["-c", line]), limit);
            assert_eq!(outcome.unwrap_err().to_string(), reason);
        }
    }

    #[test]
    fn ends_its_children_too() {
        let (mut said, saying) = io::pipe().unwrap();
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "(sleep 60; echo alive >&2) & exec cat /dev/zero"]).process_group(0);
        run(shell.stdout(Stdio::piped()).stderr(saying), TIME_LIMIT).unwrap_err();
        drop(shell);
        assert!(!io::read_to_string(&mut said).unwrap().contains("alive"));
    }
}
