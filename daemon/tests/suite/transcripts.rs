//! Plays each transcript in `../transcripts` through links with the names of Ansible's commands.
//!
//! A transcript is files (`--- name`, then the content) and shell commands (`$ command`, then what it prints,
//! and `[exit N]` if it fails). Those in `recorded/` hold what ansible-core 2.21 printed. To write them anew:
//!
//! ```text
//! RECORD_FROM=$(tests/lab/lab peers) cargo test --test suite transcripts::recorded
//! ```
//!
//! Those in `own/` hold what only Moorline does or says, and are written anew with `UPDATE_EXPECT=1`.
//! `ONLY=prefix` picks transcripts by name.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use crate::support::{MOORLINE, checkout, isolated, lab_tool, run, write};

const LINKS: [&str; 5] = ["moorline", "ansible", "ansible-playbook", "ansible-inventory", "ansible-vault"];

static ANSIBLES_PYTHON: LazyLock<PathBuf> = LazyLock::new(|| Path::new(&lab_tool("peers")).join("python"));

/// The transcript as it comes out when the commands are those in `programs`.
fn play(transcript: &str, programs: &Path) -> String {
    let temp = tempfile::tempdir().unwrap();
    let work = temp.path().canonicalize().unwrap().join("work");
    fs::create_dir(&work).unwrap();
    let mut played = String::new();
    let mut lines = transcript.split_inclusive('\n').peekable();
    while let Some(head) = lines.next() {
        let is_body = |line: &&str| !line.starts_with("--- ") && !line.starts_with("$ ");
        let body: String = std::iter::from_fn(|| lines.next_if(is_body)).collect();
        if let Some(name) = head.strip_prefix("--- ") {
            write(work.join(name.trim_end()), &body);
        }
        played += head;
        played += &head.strip_prefix("$ ").map_or(body, |command| output(command, &work, programs));
    }
    played
}

fn output(command: &str, work: &Path, programs: &Path) -> String {
    let helpers = checkout("daemon/tests/transcripts/bin");
    // In a session of its own there is no terminal, so passwords are asked for on standard input.
    let ran = run(isolated("setsid", &work.with_file_name("home"))
        .args(["--wait", "sh", "-c", command])
        .current_dir(work)
        .env("PATH", format!("{}:{}:/usr/bin:/bin", programs.display(), helpers.display()))
        .env("MOORLINE_PYTHON", &*ANSIBLES_PYTHON)
        // No URL, so that nothing falls back to the public server.
        .env("ANSIBLE_GALAXY_SERVER", "/none"));
    let mut text = ran.stdout.replace(&*work.to_string_lossy(), "<WORK>");
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    if ran.code != Some(0) {
        text += &format!("[exit {}]\n", ran.code.unwrap_or(-1));
    }
    text
}

fn check(folder: &str, record_from: Option<PathBuf>, may_write: bool) {
    let links = tempfile::tempdir().unwrap();
    LINKS.iter().for_each(|name| symlink(MOORLINE, links.path().join(name)).unwrap());
    let only = env::var("ONLY").unwrap_or_default();
    let mut differences = String::new();
    for entry in fs::read_dir(checkout("daemon/tests/transcripts").join(folder)).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_string_lossy();
        if !name.starts_with(&only) {
            continue;
        }
        let expected = fs::read_to_string(&path).unwrap();
        let actual = play(&expected, record_from.as_deref().unwrap_or(links.path()));
        if may_write {
            write(&path, actual);
        } else if actual != expected {
            let diff = similar::TextDiff::from_lines(&expected, &actual);
            differences += &diff.unified_diff().header(&name, "actual").to_string();
        }
    }
    assert!(differences.is_empty(), "\n{differences}");
}

#[test]
fn recorded() {
    let record_from = env::var_os("RECORD_FROM").map(PathBuf::from);
    check("recorded", record_from.clone(), record_from.is_some());
}

#[test]
fn own() {
    check("own", None, env::var_os("UPDATE_EXPECT").is_some());
}
