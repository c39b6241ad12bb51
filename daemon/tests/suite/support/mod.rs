//! What the tests share: the built program, folders of files, and lab fleets.

mod browser;
mod lab;
mod receiver;
mod site;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub use browser::Browser;
pub use lab::Lab;
pub use receiver::Receiver;
pub use site::{APP, Server, Site, free_address, installed};

pub const MOORLINE: &str = env!("CARGO_BIN_EXE_moorline");
/// Only a failure may use it up. Installing a database takes minutes while other tests share a small machine.
pub const PATIENCE: Duration = Duration::from_secs(600);

/// A path in this repository.
pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// Has `tests/lab/lab` install `peers` or `collections`, and returns their folder.
pub fn lab_tool(name: &str) -> String {
    succeed(Command::new(checkout("tests/lab/lab")).arg(name)).trim().to_owned()
}

/// A program with no input, that sees none of the developer's Ansible, Git or SSH settings.
pub fn isolated(program: impl AsRef<Path>, home: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env_clear().env("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    command.env("HOME", home).env("LC_ALL", "C.UTF-8").stdin(Stdio::null());
    command
}

#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap_or_else(|error| panic!("can't start {command:?}: {error}"));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// Runs a command that has to succeed, and returns what it printed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let Ran { code, stdout, stderr } = run(command);
    assert_eq!(code, Some(0), "{command:?} failed:\n{stdout}\n{stderr}");
    stdout
}

/// Writes a file, and the folders that lead to it.
pub fn write(path: impl AsRef<Path>, text: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Gives numbers below a bound.
pub fn seeded(mut state: u64) -> impl FnMut(u64) -> u64 {
    move |bound| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) % bound
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "waited in vain until {what}");
        // Asking often starts a program, which takes the processor from what is waited for.
        std::thread::sleep(
            (started.elapsed() / 10).clamp(Duration::from_millis(100), Duration::from_secs(1)),
        );
    }
}

#[track_caller]
pub fn assert_contains(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
}
