//! Command lines that run without the agent.

use std::path::PathBuf;

use moorline_protocol::frame::MAX_MESSAGE;

use crate::elevate::{self, quote};
use crate::machine::Machine;
use crate::process::Terminal;
use crate::{Become, Clearance, Error};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RawCommand {
    pub line: String,
    /// The shell that reads `line`, in place of the login shell.
    pub executable: Option<String>,
    /// Only for a local host.
    pub work_dir: Option<PathBuf>,
}

/// Over SSH the command has a terminal, as in Ansible: lines end in `\r\n`, and all are in `stdout`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RawOutput {
    pub rc: i32,
    pub stdout: String,
    pub stderr: String,
}

pub(crate) async fn run(
    machine: &Machine,
    user: Option<&Become>,
    clearance: Clearance,
    command: &RawCommand,
) -> Result<RawOutput, Error> {
    if command.line.contains('\0') {
        return Err(Error::Failed("the command has a NUL character in it".to_owned()));
    }
    elevate::check(user, clearance)?;
    let line = match (user, command.executable.as_deref()) {
        (None, None) => command.line.clone(),
        (None, Some(shell)) => format!("{shell} -c {}", quote(&command.line)),
        (Some(_), shell) => elevate::command_line(user, shell.unwrap_or("/bin/sh"), "", &command.line)?,
    };
    let mut process =
        Box::pin(machine.spawn(&line, clearance, Terminal::Ordinary, command.work_dir.as_deref())).await?;
    if user.is_some() {
        elevate::wait_for_shell(&mut process, user, machine.start_timeout()).await?;
    }
    process.close_input().await;
    while process.listen().await {
        if process.heard.len() > MAX_MESSAGE {
            return Err(Error::Failed(format!("the command printed more than {} MiB", MAX_MESSAGE >> 20)));
        }
    }
    let Some(rc) = process.heard.exit_code else {
        let cut = || Error::Unreachable("the session ended before the command did".to_owned());
        return Err(process.lost_connection().unwrap_or_else(cut));
    };
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ok(RawOutput { rc, stdout: text(&process.heard.stdout), stderr: text(&process.heard.stderr) })
}
