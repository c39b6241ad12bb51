//! `ini_file`: an option or a section of an INI file.

use std::ops::Range;

use serde::Deserialize;

use crate::args::yes;
use crate::files::edit::{self, EditOptions, Presence};
use crate::files::{self, Attributes, FileOptions};
use crate::{
    Content, Depth, FileWrite, Host, HostPath, Listing, Module, Plan, Result, Watched, fail, register,
};

register!(Listing::of::<IniFile>("community.general.ini_file", &["ansible.builtin.ini_file"]));

#[derive(Deserialize)]
pub struct IniFile {
    #[serde(alias = "dest")]
    path: HostPath,
    #[serde(default)]
    section: String,
    #[serde(default)]
    section_has_values: Vec<Condition>,
    #[serde(default)]
    option: String,
    value: Option<String>,
    values: Option<Vec<String>>,
    #[serde(default)]
    state: Presence,
    #[serde(default = "yes")]
    exclusive: bool,
    #[serde(default)]
    allow_no_value: bool,
    #[serde(default = "yes")]
    modify_inactive_option: bool,
    #[serde(default)]
    no_extra_spaces: bool,
    #[serde(default)]
    ignore_spaces: bool,
    #[serde(default = "yes")]
    create: bool,
    #[serde(default)]
    follow: bool,
    #[serde(default)]
    backup: bool,
    #[serde(rename = "..")]
    file: FileOptions,
}

#[derive(Deserialize)]
struct Condition {
    option: String,
    value: Option<String>,
    #[serde(default)]
    values: Vec<String>,
}

/// A line that sets an option, or would if it were not a comment.
#[derive(Clone, Copy)]
struct Setting<'a> {
    active: bool,
    value: &'a str,
}

fn setting<'a>(line: &'a str, option: &str) -> Option<Setting<'a>> {
    let skip_blanks = |text: &'a str| text.trim_start_matches([' ', '\t']);
    let line = skip_blanks(line);
    let comment = line.strip_prefix(['#', ';']).map(skip_blanks);
    let rest = skip_blanks(comment.unwrap_or(line).strip_prefix(option)?);
    let value = rest.strip_prefix('=').or(rest.is_empty().then_some(""))?;
    Some(Setting { active: comment.is_none(), value: skip_blanks(value) })
}

fn heading(line: &str) -> Option<&str> {
    Some(line.strip_prefix('[')?.split_once(']')?.0.trim())
}

impl Module for IniFile {
    fn plan(self, host: &Host) -> Result<Plan> {
        let values = self.values()?;
        let mut plan = Plan::new().with("path", &self.path).with("msg", "OK");
        let path = if self.follow { files::resolve(&self.path) } else { self.path.to_path_buf() };
        let old = match EditOptions::default().read(host, &path)? {
            None if !self.create => return Err(edit::missing(&path)),
            old => old.unwrap_or_default(),
        };
        // A file that Ansible starts has a blank first line.
        let old = Some(old.trim_start_matches('\u{feff}')).filter(|old| !old.is_empty()).unwrap_or("\n");
        let mut lines: Vec<_> = old.lines().map(str::to_owned).collect();
        let done = self.edit(&mut lines, values);
        let (new, attributes) =
            (lines.join("\n") + if lines.is_empty() { "" } else { "\n" }, self.file.resolve(host)?);
        if new == old {
            return plan.ensure_attributes(host, &path, &attributes).map(|_| plan);
        }
        plan.make_directories(host, files::parent(&path), &Attributes::default())?;
        let (backup, unsafe_writes) = (self.backup, self.file.unsafe_writes);
        let write = FileWrite {
            attributes,
            backup,
            unsafe_writes,
            ..FileWrite::new(path, Content::Bytes(new.into()))
        };
        plan.ensure_file(host, write)?;
        Ok(plan.with("msg", done))
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Content.of([&self.path])
    }
}

impl IniFile {
    fn values(&self) -> Result<Vec<&str>> {
        let mut values = Vec::new();
        for value in self.value.iter().chain(self.values.iter().flatten()) {
            if !values.contains(&value.as_str()) {
                values.push(value.as_str());
            }
        }
        if self.value.is_some() && self.values.is_some() {
            fail!("give `value` or `values`, not both");
        }
        if values.is_empty() && self.state == Presence::Present && !self.allow_no_value {
            fail!("`value` or `values` is required, unless `allow_no_value` is set");
        }
        Ok(values)
    }

    /// Returns what was done, if the lines differ afterwards.
    fn edit(&self, lines: &mut Vec<String>, values: Vec<&str>) -> &'static str {
        match (self.body(lines), self.state) {
            (None, Presence::Absent) => "OK",
            (None, Presence::Present) => {
                lines.push(format!("[{}]", self.section));
                lines.extend(self.new_section(&values));
                "section and option added"
            }
            (Some(body), Presence::Absent) if self.option.is_empty() => {
                lines.drain(body.start.saturating_sub(1)..body.end);
                "section removed"
            }
            (Some(_), Presence::Present) if self.option.is_empty() => "OK",
            (Some(body), state) => {
                let mut own = lines[body.clone()].to_vec();
                let goes = |found: Setting| found.active && (self.exclusive || values.contains(&found.value));
                match state {
                    Presence::Absent => own.retain(|line| !setting(line, &self.option).is_some_and(goes)),
                    Presence::Present => self.set(&mut own, values),
                }
                let done = if own.len() > body.len() { "option added" } else { "option changed" };
                lines.splice(body, own);
                done
            }
        }
    }

    /// The lines below the section's heading.
    fn body(&self, lines: &[String]) -> Option<Range<usize>> {
        let from = |start: usize| {
            let length = lines[start..].iter().position(|line| heading(line).is_some());
            start..length.map_or(lines.len(), |length| start + length)
        };
        if self.section.is_empty() {
            return Some(from(0));
        }
        let meets = |body: &Range<usize>, condition: &Condition| {
            let wanted = || condition.value.iter().chain(&condition.values);
            let mut found = lines[body.clone()].iter().filter_map(|line| setting(line, &condition.option));
            found.any(|found| wanted().next().is_none() || wanted().any(|value| value == found.value))
        };
        let headings =
            lines.iter().enumerate().filter(|(_, line)| heading(line) == Some(self.section.trim()));
        headings
            .map(|(at, _)| from(at + 1))
            .find(|body| self.section_has_values.iter().all(|it| meets(body, it)))
    }

    fn line(&self, option: &str, value: &str) -> String {
        if self.no_extra_spaces { format!("{option}={value}") } else { format!("{option} = {value}") }
    }

    fn own_lines(&self, values: &[&str]) -> Vec<String> {
        match values {
            _ if self.option.is_empty() => Vec::new(),
            [] => vec![self.option.clone()],
            _ => values.iter().map(|value| self.line(&self.option, value)).collect(),
        }
    }

    /// It meets `section_has_values`, so that the next run finds it.
    fn new_section(&self, values: &[&str]) -> Vec<String> {
        let mut lines = Vec::new();
        for Condition { option, value, values } in
            self.section_has_values.iter().filter(|it| it.option != self.option)
        {
            lines.extend(value.iter().chain(values).map(|value| self.line(option, value)));
            lines.extend((value.is_none() && values.is_empty()).then(|| option.clone()));
        }
        lines.extend(self.own_lines(values));
        lines
    }

    fn set(&self, lines: &mut Vec<String>, mut missing: Vec<&str>) {
        let bare = missing.is_empty();
        let mut others = Vec::new();
        for (at, line) in lines.iter_mut().enumerate() {
            let found =
                setting(line, &self.option).filter(|found| found.active || self.modify_inactive_option);
            let Some(found) = found else { continue };
            if bare {
                return line.clone_from(&self.option);
            }
            // A comment of one word is more likely a heading than an option.
            if !found.active && !line.contains('=') {
                continue;
            }
            match missing.iter().position(|value| *value == found.value).map(|index| missing.remove(index)) {
                Some(_) if self.ignore_spaces && found.active => {}
                Some(value) => *line = self.line(&self.option, value),
                None => others.push(at),
            }
        }
        if self.exclusive {
            let reused = others.len().min(missing.len());
            for (at, value) in others.iter().zip(missing.drain(..reused)) {
                lines[*at] = self.line(&self.option, value);
            }
            others[reused..].iter().rev().for_each(|at| drop(lines.remove(*at)));
        }
        if bare || !missing.is_empty() {
            let is_setting =
                |line: &String| line.trim_start().starts_with(|first| !matches!(first, '#' | ';'));
            let end = lines.iter().rposition(is_setting).map_or(0, |last| last + 1);
            lines.splice(end..end, self.own_lines(&missing));
        }
    }
}
