//! Plays each transcript in `transcripts/` through links with the names of Ansible's commands.
//!
//! A transcript is files (`--- name`, then the content) and shell commands (`$ command`, then what it prints,
//! and `[exit N]` if it fails). Those in `recorded/` hold what ansible-core 2.21 printed. To write them anew:
//!
//!     RECORD_FROM=/folder/of/ansible-inventory cargo test -p moorline --test transcripts recorded
//!
//! Those in `messages/` hold our own words, and are written anew with `UPDATE_EXPECT=1`.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

const LINKS: [&str; 6] = ["moorline", "ansible", "ansible-playbook", "ansible-inventory", "ansible-vault", "ansible-galaxy"];

/// The transcript as it comes out when the commands are those in `programs`.
fn play(transcript: &str, programs: &Path) -> io::Result<String> {
    let temp = tempfile::tempdir()?;
    let work = temp.path().canonicalize()?.join("work");
    fs::create_dir(&work)?;
    let mut played = String::new();
    let mut lines = transcript.split_inclusive('\n').peekable();
    while let Some(head) = lines.next() {
        let body: String = std::iter::from_fn(|| lines.next_if(|line| !line.starts_with("--- ") && !line.starts_with("$ "))).collect();
        played += head;
        if let Some(command) = head.strip_prefix("$ ") {
            played += &run(command, &work, programs)?;
            continue;
        }
        if let Some(path) = head.strip_prefix("--- ").map(|name| work.join(name.trim_end())) {
            fs::create_dir_all(path.parent().unwrap_or(&work))?;
            fs::write(path, &body)?;
        }
        played += &body;
    }
    Ok(played)
}

fn run(command: &str, work: &Path, programs: &Path) -> io::Result<String> {
    // In a session of its own there is no terminal, so passwords are asked for on standard input.
    let output = Command::new("setsid")
        .args(["--wait", "sh", "-c", command])
        .current_dir(work)
        .env_clear()
        .env("PATH", format!("{}:/usr/bin:/bin", programs.display()))
        .env("HOME", work.with_file_name("home"))
        .env("LC_ALL", "C.UTF-8")
        .stdin(Stdio::null())
        .output()?;
    let mut text = String::from_utf8_lossy(&output.stdout).replace(&*work.to_string_lossy(), "<WORK>");
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    if let Some(code @ 1..) = output.status.code() {
        text += &format!("[exit {code}]\n");
    }
    Ok(text)
}

fn check(folder: &str, record_from: Option<PathBuf>) -> io::Result<()> {
    let links = tempfile::tempdir()?;
    LINKS.iter().try_for_each(|name| symlink(env!("CARGO_BIN_EXE_moorline"), links.path().join(name)))?;
    let may_write = record_from.is_some() || (folder == "messages" && env::var_os("UPDATE_EXPECT").is_some());
    let only = env::var("ONLY").unwrap_or_default();
    let mut differences = String::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts").join(folder))? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if !name.starts_with(&only) {
            continue;
        }
        let expected = fs::read_to_string(&path)?;
        let actual = play(&expected, record_from.as_deref().unwrap_or(links.path()))?;
        if may_write {
            fs::write(&path, actual)?;
        } else if actual != expected {
            let diff = similar::TextDiff::from_lines(&expected, &actual);
            differences += &diff.unified_diff().header(&name, "actual").to_string();
        }
    }
    assert!(differences.is_empty(), "\n{differences}");
    Ok(())
}

#[test]
fn recorded() -> io::Result<()> {
    check("recorded", env::var_os("RECORD_FROM").map(PathBuf::from))
}

#[test]
fn messages() -> io::Result<()> {
    check("messages", None)
}
