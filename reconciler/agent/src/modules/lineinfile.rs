//! `lineinfile`: one line in a text file.

use moorline_pyregex::Regex;
use serde::Deserialize;

use crate::args::Pattern;
use crate::files::edit::{self, EditOptions, Presence};
use crate::files::{self, FileOptions};
use crate::{Depth, Host, HostPath, Listing, Module, Plan, Result, Watched, fail, register};

register!(Listing::of::<LineInFile>("ansible.builtin.lineinfile", &[]));

#[derive(Deserialize)]
pub struct LineInFile {
    #[serde(alias = "dest", alias = "destfile", alias = "name")]
    path: HostPath,
    #[serde(default)]
    state: Presence,
    #[serde(alias = "value")]
    line: Option<String>,
    #[serde(alias = "regex")]
    regexp: Option<Pattern>,
    search_string: Option<String>,
    insertafter: Option<String>,
    insertbefore: Option<String>,
    #[serde(default)]
    backrefs: bool,
    #[serde(default)]
    firstmatch: bool,
    #[serde(default)]
    create: bool,
    #[serde(rename = "..edit")]
    edit: EditOptions,
    #[serde(rename = "..")]
    file: FileOptions,
}

impl Module for LineInFile {
    fn plan(self, host: &Host) -> Result<Plan> {
        self.check()?;
        let old = match (self.edit.read(host, &self.path)?, self.state) {
            (Some(text), _) => text,
            (None, Presence::Absent) => return Ok(Plan::new().with("msg", "file not present")),
            (None, Presence::Present) if self.create => String::new(),
            (None, Presence::Present) => return Err(edit::missing(&self.path)),
        };
        let lines: Vec<_> = old.split_inclusive('\n').collect();
        let (new, message, found) = match self.state {
            Presence::Present => {
                self.put(&lines)?.map_or_else(Default::default, |(new, done)| (Some(new), done.into(), None))
            }
            Presence::Absent => match self.remove(&lines)? {
                (_, 0) => (None, String::new(), Some(0)),
                (new, count) => (Some(new), format!("{count} line(s) removed"), Some(count)),
            },
        };
        let matches_all =
            self.regexp.as_ref().map(|regexp| regexp.as_str()).or(self.search_string.as_deref()) == Some("");
        let mut plan = self.edit.plan(host, &self.path, &self.file, new, &message)?.with("backup", "");
        plan.fields.extend(found.map(|count| ("found".to_owned(), count.into())));
        if matches_all {
            plan.warn("an empty `regexp` or `search_string` matches every line");
        }
        Ok(plan.then(|_, applied| {
            let backup = applied.backups.first().map(|path| files::text(path));
            Ok(Plan::new().with("backup", backup.unwrap_or_default()))
        }))
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Content.of([&self.path])
    }
}

impl LineInFile {
    fn check(&self) -> Result<()> {
        let selects = self.regexp.is_some() || self.search_string.is_some();
        match self.state {
            _ if self.insertafter.is_some() && self.insertbefore.is_some() => {
                fail!("give `insertafter` or `insertbefore`, not both")
            }
            _ if self.regexp.is_some() && self.search_string.is_some() => {
                fail!("give `regexp` or `search_string`, not both")
            }
            Presence::Present if self.backrefs && self.regexp.is_none() => fail!("`backrefs` needs `regexp`"),
            Presence::Present if self.line.is_none() => fail!("`line` is required with `state: present`"),
            Presence::Absent if self.line.is_none() && !selects => {
                fail!("`state: absent` needs `line`, `regexp` or `search_string`")
            }
            _ => Ok(()),
        }
    }

    /// Whether `regexp` or `search_string` picks this line; `None` if neither is given.
    fn selects(&self, line: &str) -> Result<Option<bool>> {
        Ok(match (&self.regexp, &self.search_string) {
            (Some(regexp), _) => Some(regexp.is_found_in(line)?),
            (None, wanted) => wanted.as_ref().map(|wanted| line.contains(wanted)),
        })
    }

    fn is_the_line(&self, line: &str) -> bool {
        self.line.as_deref() == Some(line.trim_end_matches('\n'))
    }

    fn remove(&self, lines: &[&str]) -> Result<(String, usize)> {
        let (mut kept, mut removed) = (String::new(), 0);
        for line in lines {
            match self.selects(line)?.unwrap_or_else(|| self.is_the_line(line)) {
                true => removed += 1,
                false => kept.push_str(line),
            }
        }
        Ok((kept, removed))
    }

    /// The index of the last line that passes the test, or with `firstmatch` of the first.
    fn find(&self, lines: &[&str], test: impl Fn(&str) -> Result<bool>) -> Result<Option<usize>> {
        for step in 0..lines.len() {
            let index = if self.firstmatch { step } else { lines.len() - 1 - step };
            if test(lines[index])? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// The new text and what was done, unless the line is in place.
    fn put(&self, lines: &[&str]) -> Result<Option<(String, &'static str)>> {
        let line = self.line.as_deref().unwrap_or_default();
        let splice = |at: usize, replaced: usize, new: &str| {
            edit::concatenate(lines[..at].iter().chain([&new]).chain(&lines[at + replaced..]).copied())
        };
        let replace = |at: usize, new: &str| {
            let new = edit::ended(new);
            (lines[at] != new).then(|| (splice(at, 1, &new), "line replaced"))
        };
        if let Some(at) = self.find(lines, |line| Ok(self.selects(line)? == Some(true)))? {
            if let Some(regexp) = self.regexp.as_ref().filter(|_| self.backrefs)
                && let Some(found) = regexp.search(lines[at])?
            {
                return Ok(replace(at, &regexp.expand(&found, line)?));
            }
            return Ok(replace(at, line));
        }
        let anchor = self.anchor(lines)?;
        // With `firstmatch`, Ansible looks no further than the anchor, and so may add the line at each run.
        if let Some(at) = lines.iter().rposition(|line| self.is_the_line(line)) {
            return Ok(replace(at, line));
        }
        Ok((!self.backrefs).then(|| (splice(anchor, 0, &format!("{line}\n")), "line added")))
    }

    /// Where a new line goes.
    fn anchor(&self, lines: &[&str]) -> Result<usize> {
        let (pattern, offset) = match (self.insertafter.as_deref(), self.insertbefore.as_deref()) {
            (Some("BOF"), _) | (_, Some("BOF")) => return Ok(0),
            (Some("EOF"), _) | (None, None) => return Ok(lines.len()),
            (Some(pattern), _) => (pattern, 1),
            (None, Some(pattern)) => (pattern, 0),
        };
        let pattern = Regex::new(pattern)?;
        Ok(self.find(lines, |line| Ok(pattern.is_found_in(line)?))?.map_or(lines.len(), |at| at + offset))
    }
}
