//! Running a repository's own programs on the controller.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{Command, Output, Stdio},
};

use crate::{Config, Diagnostic, Result};

const MAX_STDERR_CHARS: usize = 1000;

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0)
}

/// A command with the configuration's folder and environment, not those of this process.
pub fn command(program: &Path, config: &Config) -> Command {
    let mut command = Command::new(program);
    command.current_dir(&config.base_dir).env_clear().envs(config.env.iter()).stdin(Stdio::null());
    command
}

/// What it printed, if it succeeded. `what` names it in errors.
pub fn stdout(command: &mut Command, what: &str) -> Result<Vec<u8>> {
    let Output { status, stdout, stderr } =
        command.output().map_err(|error| Diagnostic::new(format!("cannot run {what}: {error}")))?;
    if status.success() {
        return Ok(stdout);
    }
    let said: String = String::from_utf8_lossy(&stderr).trim().chars().take(MAX_STDERR_CHARS).collect();
    let separator = if said.is_empty() { "" } else { ": " };
    Err(Diagnostic::new(format!("{what} failed ({status}){separator}{said}")))
}
