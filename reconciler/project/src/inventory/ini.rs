//! Inventories in INI format.

use std::{path::Path, sync::Arc};

use indexmap::IndexMap;
use moorline_template::{Key, Map, Marks, Origin, Value};

use super::{GroupId, Inventory, UNGROUPED, literal};
use crate::{Diagnostic, Files, Result, yaml::NO_BREAK_SPACE};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Hosts,
    Vars,
    Children,
}

/// A group that was named before any section of its hosts or children.
struct Promised {
    origin: Origin,
    parents: Vec<GroupId>,
}

struct Reader<'a> {
    inventory: &'a mut Inventory,
    files: &'a Files,
    marks: Marks,
    group: GroupId,
    section: Section,
    promised: IndexMap<String, Promised>,
}

pub fn read(inventory: &mut Inventory, text: &str, file: &Path, marks: Marks, files: &Files) -> Result<()> {
    let file: Arc<Path> = file.into();
    let mut reader = Reader {
        inventory,
        files,
        marks,
        group: UNGROUPED,
        section: Section::Hosts,
        promised: IndexMap::new(),
    };
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    for (number, line) in (1..).zip(lines.map(str::trim)) {
        if !line.is_empty() && !line.starts_with(['#', ';']) {
            let origin = Origin { file: file.clone(), line: number, column: 1 };
            reader.line(line, &origin).map_err(|error| error.or_at(&origin))?;
        }
    }
    let Some((name, Promised { origin, .. })) = reader.promised.first() else { return Ok(()) };
    let declared = reader.inventory.groups.keys().map(|name| &**name).filter(|known| known != name);
    Err(Diagnostic::at(origin, format!("the group `{name}` is not defined"))
        .hint(format!("add a section [{name}], which may be empty"))
        .suggest(name, declared))
}

impl Reader<'_> {
    fn line(&mut self, line: &str, origin: &Origin) -> Result<()> {
        if let Some((name, kind)) = header(line) {
            return self.enter(name, kind, origin);
        }
        if line.starts_with('[') && line.ends_with(']') {
            return Err(Diagnostic::new("this is not a valid section header")
                .hint("write [group], [group:vars] or [group:children], with no spaces"));
        }
        match self.section {
            Section::Hosts => self.host(line, origin),
            Section::Children => self.child(line, origin),
            Section::Vars => {
                let (name, value) = line
                    .split_once('=')
                    .ok_or_else(|| Diagnostic::new("expected `name=value` in a section of variables"))?;
                let vars = Map::from([self.variable(name.trim_end(), value.trim_start(), origin)]);
                self.inventory.set_group_vars(self.group, vars)
            }
        }
    }

    fn enter(&mut self, name: &str, kind: Option<&str>, origin: &Origin) -> Result<()> {
        self.section = match kind {
            None | Some("hosts") => Section::Hosts,
            Some("vars") => Section::Vars,
            Some("children") => Section::Children,
            Some(other) => {
                return Err(Diagnostic::new(format!("`:{other}` is not a kind of section"))
                    .hint("write [group], [group:vars] or [group:children]"));
            }
        };
        let is_new = self.inventory.find_group(name).is_none();
        self.group = self.inventory.group(name)?;
        if self.section != Section::Vars {
            for parent in self.promised.swap_remove(name).into_iter().flat_map(|group| group.parents) {
                self.inventory.nest(self.group, parent)?;
            }
        } else if is_new {
            self.promise(name, origin);
        }
        Ok(())
    }

    fn promise(&mut self, name: &str, origin: &Origin) -> &mut Promised {
        let promised = || Promised { origin: origin.clone(), parents: Vec::new() };
        self.promised.entry(name.to_owned()).or_insert_with(promised)
    }

    fn child(&mut self, line: &str, origin: &Origin) -> Result<()> {
        let (name, rest) = line.split_at(line.find(ends_name).unwrap_or(line.len()));
        if name.is_empty() || !is_comment(rest) {
            return Err(Diagnostic::new("expected the name of one group in a section of children"));
        }
        let parent = self.group;
        match self.inventory.find_group(name) {
            Some(child) => drop(self.inventory.nest(child, parent)?),
            None => self.promise(name, origin).parents.push(parent),
        }
        Ok(())
    }

    fn host(&mut self, line: &str, origin: &Origin) -> Result<()> {
        let words = words(line)?;
        let Some((pattern, assignments)) = words.split_first() else { return Ok(()) };
        if pattern == "---" || (pattern.ends_with(':') && !super::address::is_address(pattern)) {
            return Err(Diagnostic::new("this looks like YAML, in a file that is read as INI")
                .hint("the name of a YAML inventory ends in .yml"));
        }
        if pattern.contains(NO_BREAK_SPACE) {
            return Err(
                Diagnostic::new("this host's name has a no-break space").hint("type a plain space there")
            );
        } else if pattern.contains('=') {
            let warning = Diagnostic::at(origin, "this host's name has a `=` in it");
            self.files.warn(warning.hint("a variable goes after a host's name, or under [group:vars]"));
        } else if assignments
            .iter()
            .any(|word| word.split_once(NO_BREAK_SPACE).is_some_and(|(_, rest)| rest.contains('=')))
        {
            self.files.warn(Diagnostic::at(origin, "a no-break space joins two of these variables into one"));
        }
        let variable = |word: &String| {
            let (name, value) = word.split_once('=').ok_or_else(|| {
                Diagnostic::new("after a host's name, each word must be `name=value`")
                    .hint("quote a value that has spaces, and put none round the `=`")
            })?;
            Ok(self.variable(name, value, origin))
        };
        let vars = assignments.iter().map(variable).collect::<Result<Map>>()?;
        self.inventory.add_range(pattern, self.group, &Arc::new(vars), origin, self.files)
    }

    fn variable(&self, name: &str, text: &str, origin: &Origin) -> (Key, Value) {
        (name.into(), literal::parse(text, origin).with_marks(self.marks))
    }
}

fn ends_name(c: char) -> bool {
    c == ':' || c == ']' || c.is_whitespace()
}

fn is_comment(rest: &str) -> bool {
    matches!(rest.trim_start().chars().next(), None | Some('#'))
}

/// The two parts of `[name:kind]`.
fn header(line: &str) -> Option<(&str, Option<&str>)> {
    let (inside, rest) = line.strip_prefix('[')?.split_once(']')?;
    let (name, kind) = inside.split_once(':').map_or((inside, None), |(name, kind)| (name, Some(kind)));
    let is_word = |kind: &str| !kind.is_empty() && kind.chars().all(|c| c.is_alphanumeric() || c == '_');
    (!name.is_empty() && !name.contains(ends_name) && kind.is_none_or(is_word) && is_comment(rest))
        .then_some((name, kind))
}

/// Splits as a shell does, except that `#` starts a comment even inside a word.
fn words(line: &str) -> Result<Vec<String>> {
    let unclosed = || Diagnostic::new("a quote on this line is never closed, or it ends in a backslash");
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None, '#') => break,
            (None, ' ' | '\t') => words.extend(word.take()),
            (None, '"' | '\'') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (None | Some('"'), '\\') => {
                let (word, next) = (word.get_or_insert_default(), characters.next().ok_or_else(unclosed)?);
                word.extend((quote.is_some() && !matches!(next, '"' | '\\')).then_some('\\'));
                word.push(next);
            }
            (Some(open), _) if open == character => quote = None,
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    if quote.is_some() { Err(unclosed()) } else { Ok(words) }
}
