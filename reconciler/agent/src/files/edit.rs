//! What the modules that edit a text file share.

use std::path::Path;

use serde::Deserialize;

use super::{Attributes, FileOptions};
use crate::{Change, Content, Encoding, Failure, FileWrite, Host, Plan, Result, fail};

/// Take these in with `#[serde(rename = "..edit")] edit: EditOptions`.
#[derive(Debug, Default, Deserialize)]
pub struct EditOptions {
    #[serde(default)]
    pub backup: bool,
    pub validate: Option<String>,
    encoding: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    #[default]
    Present,
    Absent,
}

impl Presence {
    pub fn word(self) -> &'static str {
        if self == Self::Present { "present" } else { "absent" }
    }
}

/// The failure of an edit whose file is not there. Roles test for its `rc`.
pub fn missing(path: &Path) -> Failure {
    Failure::new(format!("{} does not exist", path.display())).with("rc", 257)
}

impl EditOptions {
    /// Python knows more encodings.
    fn encoding(&self) -> Result<Encoding> {
        self.encoding
            .clone()
            .map_or(Ok(Encoding::default()), Encoding::try_from)
            .map_err(Failure::beyond_native)
    }

    /// The text with every line ending in `\n`, as `lineinfile` and `replace` read it.
    pub fn read(&self, host: &Host, path: &Path) -> Result<Option<String>> {
        let unify = |text: String| {
            if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
        };
        Ok(self.read_exactly(host, path)?.map(unify))
    }

    /// `None` if there is no such file.
    pub fn read_exactly(&self, host: &Host, path: &Path) -> Result<Option<String>> {
        let encoding = self.encoding()?;
        if host.stat(path)?.is_some_and(|found| found.is_dir()) {
            return Err(Failure::new(format!("{} is a directory", path.display())).with("rc", 256));
        }
        let Some(bytes) = host.read(path)? else { return Ok(None) };
        let Some(text) = encoding.decode(&bytes) else {
            fail!("{} is not {} text; give its `encoding`", path.display(), encoding.name())
        };
        Ok(Some(text))
    }

    /// Writes `text`, if there is any, through symbolic links, and sets the attributes on `path` itself.
    /// `message` says what the edit did.
    pub fn plan(
        self,
        host: &Host,
        path: &Path,
        file: &FileOptions,
        text: Option<String>,
        message: &str,
    ) -> Result<Plan> {
        let mut plan = Plan::new();
        let attributes = file.resolve(host)?;
        let found = host.lstat(path)?;
        let mut adjustment = match &found {
            Some(found) => attributes.change(host, path, found)?,
            None => None,
        };
        let adjusted = adjustment.is_some().then_some("its attributes changed");
        plan.set(
            "msg",
            Some(message)
                .filter(|text| !text.is_empty())
                .into_iter()
                .chain(adjusted)
                .collect::<Vec<_>>()
                .join(" and "),
        );
        if let Some(text) = text {
            let encoding = self.encoding()?;
            let Some(bytes) = encoding.encode(text) else {
                fail!("the new text can't be written in {}", encoding.name())
            };
            let linked = found.as_ref().is_some_and(|found| found.is_symlink());
            let target = if linked { super::resolve(path) } else { path.to_owned() };
            if found.is_none() {
                plan.make_directories(host, super::parent(path), &Attributes::default())?;
            }
            let write = FileWrite {
                attributes: if linked { Attributes::default() } else { attributes },
                validate: self.validate,
                backup: self.backup,
                unsafe_writes: file.unsafe_writes,
                ..FileWrite::new(target, Content::Bytes(bytes))
            };
            let diffs = adjustment.take_if(|_| !linked).map(|change| change.diffs).unwrap_or_default();
            plan.push(Change { diffs, ..Change::write(write) });
        }
        plan.changes.extend(adjustment);
        Ok(plan)
    }
}

/// Joins lines, and ends each but the last with a line break if it lacks one.
pub fn concatenate<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let mut text = String::new();
    for line in lines {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text.push_str(line);
    }
    text
}

/// The line with a line break at its end.
pub fn ended(line: &str) -> String {
    format!("{}\n", line.strip_suffix('\n').unwrap_or(line))
}
