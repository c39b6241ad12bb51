//! `replace`: every match of a pattern in a text file.

use std::ops::Range;

use moorline_pyregex::{Flags, Regex};
use serde::Deserialize;

use crate::args::Pattern;
use crate::files::FileOptions;
use crate::files::edit::{self, EditOptions};
use crate::{Depth, Host, HostPath, Listing, Module, Plan, Result, Watched, register};

register!(Listing::of::<Replace>("ansible.builtin.replace", &[]));

#[derive(Deserialize)]
pub struct Replace {
    #[serde(alias = "dest", alias = "destfile", alias = "name")]
    path: HostPath,
    regexp: String,
    #[serde(default)]
    replace: String,
    #[serde(default)]
    after: String,
    #[serde(default)]
    before: String,
    #[serde(rename = "..edit")]
    edit: EditOptions,
    #[serde(rename = "..")]
    file: FileOptions,
}

impl Module for Replace {
    fn plan(self, host: &Host) -> Result<Plan> {
        let mut text = self.edit.read(host, &self.path)?.ok_or_else(|| edit::missing(&self.path))?;
        let Some(section) = self.section(&text)? else {
            return Ok(Plan::new()
                .with("msg", "`after` and `before` match nothing in the file")
                .with("rc", 0));
        };
        let (new, count) = Pattern::multiline(&self.regexp)?.sub(&self.replace, &text[section.clone()], 0)?;
        let differs = new != text[section.clone()];
        text.replace_range(section, &new);
        drop(new);
        let message = if differs { format!("{count} replacements made") } else { String::new() };
        Ok(self.edit.plan(host, &self.path, &self.file, differs.then_some(text), &message)?.with("rc", 0))
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Content.of([&self.path])
    }
}

impl Replace {
    /// The part of the text to work on: up to the first `before` that follows `after`, or with only
    /// `before` up to its last match.
    fn section(&self, text: &str) -> Result<Option<Range<usize>>> {
        let source = match (self.after.as_str(), self.before.as_str()) {
            ("", "") => return Ok(Some(0..text.len())),
            ("", before) => format!(r"\A(?P<section_>.*){before}"),
            (after, "") => format!("{after}(?P<section_>.*)"),
            (after, before) => format!("{after}(?P<section_>.*?){before}"),
        };
        let pattern = Regex::with_flags(&source, Flags::DOTALL)?;
        Ok(pattern
            .search(text)?
            .zip(pattern.group_number("section_"))
            .and_then(|(found, group)| found.group_range(group)))
    }
}
