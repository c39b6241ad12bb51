//! The modules for facts, accounts, services and the system's own tables.

pub mod authorized_key;
pub mod cron;
mod fstab;
pub mod getent;
pub mod group;
pub mod hostname;
mod init_script;
pub mod mount;
pub mod service;
pub mod service_facts;
pub mod setup;
pub mod sysctl;
pub mod systemd;
pub mod user;
mod user_home;

use std::path::Path;

pub use crate::files::edit::Presence;
use crate::{
    Change, Content, Context, Failure, FileWrite, Host, Operation, Plan, Program, Result, fail, files,
};

impl Presence {
    pub fn word(self) -> &'static str {
        if self == Self::Present { "present" } else { "absent" }
    }
}

/// A file's text, to be changed and written back; empty if there is no such file.
pub fn text_to_edit(host: &Host, path: &Path) -> Result<String> {
    String::from_utf8(host.read(path)?.unwrap_or_default()).cannot("edit", path)
}

/// Gives a file new text. A symbolic link to it stays one.
pub fn rewrite(path: &Path, text: String) -> FileWrite {
    FileWrite::new(files::resolve(path), Content::Bytes(text.into_bytes()))
}

pub fn join_lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines.into_iter().fold(String::new(), |text, line| text + line.as_ref() + "\n")
}

/// Ansible's modules also know BusyBox's tools, which is all that Alpine has by default.
fn need_shadow_tools(host: &Host) -> Result<()> {
    host.find_program("usermod").map(drop).ok_or_else(|| Failure::beyond_native("this host has no usermod"))
}

/// Refuses a value that would add lines of its own to a file.
pub fn one_line(parameter: &str, value: &str) -> Result<()> {
    if value.contains(['\n', '\r']) {
        fail!("`{parameter}` must not contain a line break");
    }
    Ok(())
}

/// Makes the changes of `first`, and then those that `next` finds. A preview can't do the first, so it
/// shows what `next` finds now.
fn then_afresh(host: &Host, mut first: Plan, next: impl Fn(&Host) -> Result<Plan> + 'static) -> Result<Plan> {
    let foreseen = next(host)?;
    let Some(effect) = first.changes.iter().map(|change| change.effect).max() else { return Ok(foreseen) };
    first.fields.extend(foreseen.fields);
    first.changes.extend(implied(foreseen.changes));
    Ok(first.then(move |host, _| {
        let mut plan = next(host)?.overruling();
        plan.changes.insert(0, Change::from(Operation::Implied).effect(effect));
        Ok(plan)
    }))
}

/// The same changes, to be shown but not made.
pub fn implied(changes: Vec<Change>) -> impl Iterator<Item = Change> {
    changes.into_iter().map(|change| Change { operation: Operation::Implied, ..change })
}

/// Builds a command line from optional parameters.
pub trait Options: Sized {
    fn flag(self, name: &str, given: bool) -> Self;
    fn option(self, name: &str, value: Option<impl ToString>) -> Self;
}

impl Options for Program {
    fn flag(self, name: &str, given: bool) -> Self {
        self.args(given.then_some(name))
    }

    fn option(self, name: &str, value: Option<impl ToString>) -> Self {
        self.args(value.into_iter().flat_map(|value| [name.to_owned(), value.to_string()]))
    }
}

/// The line for `name` in one of the account files, leaving directory services out.
fn local_entry(host: &Host, file: &str, name: &str) -> Result<Option<String>> {
    let text = host.read_text(file)?.unwrap_or_default();
    Ok(text.lines().find(|line| line.split(':').next() == Some(name)).map(str::to_owned))
}
