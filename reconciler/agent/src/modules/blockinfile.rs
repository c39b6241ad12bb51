//! `blockinfile`: the lines between two markers in a text file.

use moorline_pyregex::Regex;
use serde::Deserialize;

use crate::files::FileOptions;
use crate::files::edit::{self, EditOptions, Presence};
use crate::{Depth, Host, HostPath, Listing, Module, Plan, Result, Watched, fail, register};

register!(Listing::of::<BlockInFile>("ansible.builtin.blockinfile", &[]));

#[derive(Deserialize)]
pub struct BlockInFile {
    #[serde(alias = "dest", alias = "destfile", alias = "name")]
    path: HostPath,
    #[serde(default)]
    state: Presence,
    #[serde(default, alias = "content")]
    block: String,
    marker: Option<String>,
    marker_begin: Option<String>,
    marker_end: Option<String>,
    insertafter: Option<String>,
    insertbefore: Option<String>,
    #[serde(default)]
    prepend_newline: bool,
    #[serde(default)]
    append_newline: bool,
    #[serde(default)]
    create: bool,
    #[serde(rename = "..edit")]
    edit: EditOptions,
    #[serde(rename = "..")]
    file: FileOptions,
}

impl Module for BlockInFile {
    fn plan(self, host: &Host) -> Result<Plan> {
        if self.insertafter.is_some() && self.insertbefore.is_some() {
            fail!("give `insertafter` or `insertbefore`, not both");
        }
        let old = self.edit.read_exactly(host, &self.path)?;
        match (&old, self.state) {
            (None, _) if !self.create => return Err(edit::missing(&self.path)),
            (None, Presence::Absent) => {
                return Ok(Plan::new().with("msg", format!("File {} not present", self.path)));
            }
            _ => {}
        }
        let new =
            Some(self.edited(old.as_deref().unwrap_or_default())?).filter(|new| Some(new) != old.as_ref());
        let message = match (old, &new) {
            (_, None) => "",
            (None, _) => "File created",
            _ if self.wants_block() => "Block inserted",
            _ => "Block removed",
        };
        self.edit.plan(host, &self.path, &self.file, new, message)
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Content.of([&self.path])
    }
}

impl BlockInFile {
    fn wants_block(&self) -> bool {
        self.state == Presence::Present && !self.block.is_empty()
    }

    fn marker(&self, mark: &Option<String>, default: &str) -> String {
        let marker = self.marker.as_deref().unwrap_or("# {mark} ANSIBLE MANAGED BLOCK");
        marker.replace("{mark}", mark.as_deref().unwrap_or(default)) + "\n"
    }

    fn edited(&self, text: &str) -> Result<String> {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let (begin, end) = (self.marker(&self.marker_begin, "BEGIN"), self.marker(&self.marker_end, "END"));
        let last = |marker: &str| lines.iter().rposition(|line| *line == marker);
        let (before, after) = match (last(&begin), last(&end)) {
            (Some(one), Some(other)) => (&lines[..one.min(other)], &lines[one.max(other) + 1..]),
            _ => lines.split_at(self.anchor(text, &lines)?),
        };
        let spaced = |asked: bool, neighbour: Option<&&str>| {
            asked && self.state == Presence::Present && neighbour.is_some_and(|line| *line != "\n")
        };
        let mut new = before.concat();
        if !new.is_empty() && !new.ends_with('\n') {
            new.push('\n');
        }
        if spaced(self.prepend_newline, before.last()) {
            new.push('\n');
        }
        if self.wants_block() {
            new.extend([begin, edit::ended(&self.block), end]);
        }
        if spaced(self.append_newline, after.first()) {
            new.push('\n');
        }
        new.extend(after.iter().copied());
        Ok(new)
    }

    /// The number of lines that go before a new block.
    fn anchor(&self, text: &str, lines: &[&str]) -> Result<usize> {
        let (source, after) = match (self.insertafter.as_deref(), self.insertbefore.as_deref()) {
            (_, Some("BOF")) => return Ok(0),
            (Some("EOF"), _) | (None, None) => return Ok(lines.len()),
            (Some(source), _) => (source, true),
            (None, Some(source)) => (source, false),
        };
        let pattern = Regex::new(source)?;
        let flags =
            source.strip_prefix("(?").and_then(|rest| rest.split_once(')')).map_or("", |(flags, _)| flags);
        let mut line = None;
        if flags.contains('m') && flags.chars().all(|flag| flag.is_ascii_alphabetic()) {
            let position = pattern
                .search(text)?
                .map(|found| if after { found.range().end } else { found.range().start });
            line = position.map(|position| text[..position].matches('\n').count());
        } else {
            for (index, candidate) in lines.iter().enumerate().rev() {
                if pattern.is_found_in(candidate)? {
                    line = Some(index);
                    break;
                }
            }
        }
        Ok(line.map_or(lines.len(), |line| lines.len().min(line + usize::from(after))))
    }
}
