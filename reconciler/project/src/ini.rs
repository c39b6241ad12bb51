//! INI files as Python's configparser reads them: ansible.cfg and the `ini` lookup.

use std::{path::Path, sync::Arc};

use indexmap::{IndexMap, IndexSet};
use moorline_template::Origin;

use crate::{Diagnostic, Result};

/// The section whose keys every other section inherits.
const DEFAULT_SECTION: &str = "DEFAULT";

#[derive(Clone, Copy, Default)]
pub struct Dialect<'a> {
    /// Whether ` ;` starts a comment after a value.
    pub inline_comments: bool,
    pub case_sensitive: bool,
    pub allow_no_value: bool,
    /// The section of keys that come before any header.
    pub first_section: Option<&'a str>,
}

pub struct Entry {
    pub value: Option<String>,
    pub origin: Origin,
}

#[derive(Default)]
pub struct Ini(IndexMap<String, IndexMap<String, Entry>>);

impl Ini {
    pub fn parse(text: &str, file: &Path, dialect: Dialect) -> Result<Self> {
        let file: Arc<Path> = file.into();
        let mut ini = Self::default();
        let mut section = dialect.first_section.map(str::to_owned);
        // The indentation of the last key, which a deeper line continues.
        let mut key_indent = None;
        // Empty lines count only if the value goes on after them.
        let mut empty_lines = 0;
        for (number, raw) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let origin = Origin { file: file.clone(), line: number, column: 1 };
            let line = without_comment(raw, dialect).trim();
            let indent = raw.len() - raw.trim_start().len();
            let continues = !line.is_empty() && key_indent.is_some_and(|key_indent| indent > key_indent);
            if line.is_empty() {
                empty_lines += usize::from(raw.trim().is_empty());
                continue;
            }
            let breaks = 1 + std::mem::take(&mut empty_lines);
            if let Some((name, _)) =
                line.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')).filter(|_| !continues)
            {
                if ini.0.insert(name.to_owned(), IndexMap::new()).is_some() {
                    return Err(Diagnostic::at(&origin, format!("the section [{name}] is given twice")));
                }
                (section, key_indent) = (Some(name.to_owned()), None);
                continue;
            }
            let name = section.clone().ok_or_else(|| {
                Diagnostic::at(&origin, "this line is in no section")
                    .hint("put a header such as [defaults] above it")
            })?;
            let entries = ini.0.entry(name).or_default();
            if let Some((_, entry)) = entries.last_mut().filter(|_| continues) {
                entry.value.get_or_insert_default().extend([&"\n".repeat(breaks), line]);
                continue;
            }
            let (key, value) = match line.split_once(['=', ':']) {
                Some((key, value)) => (key.trim_end(), Some(value.trim_start().to_owned())),
                None if dialect.allow_no_value => (line, None),
                None => return Err(Diagnostic::at(&origin, "expected `key = value` or a [section]")),
            };
            let key = if dialect.case_sensitive { key.to_owned() } else { key.to_lowercase() };
            if entries.contains_key(&key) {
                return Err(Diagnostic::at(&origin, format!("`{key}` is given twice in this section")));
            }
            entries.insert(key, Entry { value, origin });
            key_indent = Some(indent);
        }
        Ok(ini)
    }

    /// A section's keys, with those that it inherits. `None` if there is no such section.
    pub fn keys(&self, section: &str) -> Option<Vec<&str>> {
        let inherited = self.0.get(DEFAULT_SECTION).into_iter().flat_map(IndexMap::keys);
        let keys: IndexSet<_> = inherited.chain(self.0.get(section)?.keys()).map(String::as_str).collect();
        Some(keys.into_iter().collect())
    }

    pub fn get(&self, section: &str, key: &str) -> Option<&Entry> {
        self.0.get(section)?.get(key).or_else(|| self.0.get(DEFAULT_SECTION)?.get(key))
    }
}

fn without_comment<'a>(line: &'a str, dialect: Dialect) -> &'a str {
    if line.trim_start().starts_with(['#', ';']) {
        return "";
    }
    let comment = line
        .match_indices(';')
        .find(|(at, _)| dialect.inline_comments && line[..*at].ends_with(char::is_whitespace));
    comment.map_or(line, |(at, _)| &line[..at])
}
