//! YAML 1.1 and JSON as Ansible reads them, with the place of every value.

mod compose;
mod events;
mod json;
mod scalar;

use std::{path::Path, sync::Arc};

use moorline_template::{Key, Map, Marks, Origin, Value};

use crate::{Diagnostic, Result, Vault};

pub(crate) const NO_BREAK_SPACE: char = '\u{a0}';
pub(crate) const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Debug)]
pub struct Node {
    pub origin: Origin,
    pub kind: NodeKind,
    /// Secret, if its file is encrypted.
    pub marks: Marks,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    Scalar(Value),
    List(Vec<Node>),
    /// Merges are applied, and each key occurs once.
    Map(Vec<(Node, Node)>),
}

impl Node {
    pub fn to_value(&self) -> Value {
        match &self.kind {
            NodeKind::Scalar(value) => value.clone(),
            _ => self.with_parts(Self::to_value),
        }
    }

    /// The value with its marks. A list or a mapping has them on its parts, so that it can still be merged.
    pub(crate) fn to_marked(&self) -> Value {
        self.with_parts(|part| part.to_value().with_marks(self.marks))
    }

    /// A mapping's entries, each with its marks.
    pub(crate) fn to_variables(&self) -> Option<Arc<Map>> {
        match self.with_parts(Self::to_marked) {
            Value::Map(vars) => Some(vars),
            _ => None,
        }
    }

    /// A scalar is its own one part.
    fn with_parts(&self, convert: impl Fn(&Self) -> Value) -> Value {
        match &self.kind {
            NodeKind::Scalar(_) => convert(self),
            NodeKind::List(items) => items.iter().map(convert).collect(),
            NodeKind::Map(entries) => entries
                .iter()
                .filter_map(|(key, value)| Some((key.to_key()?, convert(value))))
                .collect::<Map>()
                .into(),
        }
    }

    pub fn to_key(&self) -> Option<Key> {
        match &self.kind {
            NodeKind::Scalar(Value::Marked(marked)) => Key::from_value(&marked.value),
            NodeKind::Scalar(value) => Key::from_value(value),
            _ => None,
        }
    }

    /// A string as it was written, with any Jinja in it. `!unsafe` text is not given, lest it be trusted.
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            NodeKind::Scalar(Value::Text(text)) => Some(text),
            NodeKind::Scalar(Value::Template(template)) => Some(template.source()),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        let NodeKind::Map(entries) = &self.kind else { return None };
        entries.iter().find(|(name, _)| name.text() == Some(key)).map(|(_, value)| value)
    }

    /// Whether it is null or an empty list, which may both stand for an empty mapping.
    pub(crate) fn is_blank(&self) -> bool {
        self.is_null() || matches!(&self.kind, NodeKind::List(items) if items.is_empty())
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, NodeKind::Scalar(Value::Null))
    }
}

/// The items of a list that may be left out or empty. `what` is for the error.
pub fn list<'a>(node: Option<&'a Node>, what: &str) -> Result<&'a [Node]> {
    match node.filter(|node| !node.is_null()) {
        None => Ok(&[]),
        Some(Node { kind: NodeKind::List(items), .. }) => Ok(items),
        Some(other) => {
            Err(Diagnostic::at(&other.origin, format!("{what} must be a list"))
                .hint("begin each item with `- `"))
        }
    }
}

pub(crate) struct Document {
    pub root: Node,
    /// One warning for each key that was given twice.
    pub duplicates: Vec<Diagnostic>,
}

pub fn parse(text: &str, file: Arc<Path>, vault: &Arc<Vault>) -> Result<Node> {
    Ok(parse_document(text, file, vault, Marks::empty())?.root)
}

pub(crate) fn parse_document(
    text: &str,
    file: Arc<Path>,
    vault: &Arc<Vault>,
    marks: Marks,
) -> Result<Document> {
    if text.len() > MAX_BYTES {
        return Err(too_large(&file));
    }
    compose::file(text.trim_start_matches('\u{feff}'), file, vault, marks)
}

/// For `from_yaml`.
pub(crate) fn parse_data(text: &str) -> Result<Value> {
    Ok(compose::data(text.trim_start_matches('\u{feff}'))?.root.to_value())
}

/// The first line on which a no-break space, as in text copied from a web page, follows what looks like a key.
pub(crate) fn false_key(text: &str, file: &Path) -> Option<Diagnostic> {
    let (at, _) = text.match_indices(":\u{a0}").find(|&(at, _)| {
        let start = text[..at].trim_end_matches(|c: char| c.is_alphanumeric() || "_.-".contains(c));
        start.len() < at && start.trim_end_matches([' ', '-']).chars().next_back().is_none_or(|c| c == '\n')
    })?;
    let origin = Origin { file: file.into(), line: text[..at].lines().count() as u32, column: 1 };
    Some(
        Diagnostic::at(&origin, "a no-break space follows this `:`, so YAML sees no key here")
            .hint("type a plain space"),
    )
}

fn too_large(file: &Path) -> Diagnostic {
    Diagnostic::new(format!("{} is larger than the limit of {} MiB", file.display(), MAX_BYTES >> 20))
}
