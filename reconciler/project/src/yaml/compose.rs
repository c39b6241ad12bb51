//! Builds nodes from events: tags, aliases, merge keys and duplicate keys.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::Arc,
};

use indexmap::IndexMap;
use moorline_template::{Key, Marks, Origin, Value};

use super::{
    Document, Node, NodeKind,
    events::{Event, Parser, Position, Properties, SyntaxError},
    json,
    scalar::{self, CORE_TAG},
};
use crate::{Diagnostic, Result, Vault};

const MAX_DEPTH: usize = 100;
/// How many nodes all the aliases of one file may stand for.
const MAX_ALIASED_NODES: usize = 1_000_000;
const QUOTE_HINT: &str = "a value that starts with `{{` needs quotes round all of it";

enum Source<'a> {
    Yaml(Parser<'a>),
    Json(json::Tokens<'a>),
}

/// What a node inherits from those around it.
#[derive(Clone, Copy, Default)]
struct Context {
    depth: usize,
    is_unsafe: bool,
}

struct Composer<'a> {
    source: Source<'a>,
    text: &'a str,
    file: Arc<Path>,
    /// Without one, `!vault` is an error.
    vault: Option<&'a Arc<Vault>>,
    marks: Marks,
    anchors: HashMap<String, Node>,
    aliased_nodes: usize,
    duplicates: Vec<Diagnostic>,
}

/// A file of the repository, which may be JSON.
pub fn file(text: &str, file: Arc<Path>, vault: &Arc<Vault>, marks: Marks) -> Result<Document> {
    let source = json::Tokens::new(text).map_or_else(|| Source::Yaml(Parser::new(text)), Source::Json);
    compose(source, text, file, Some(vault), marks)
}

/// Text from anywhere, which YAML's rules alone apply to.
pub fn data(text: &str) -> Result<Document> {
    compose(Source::Yaml(Parser::new(text)), text, Path::new("the text").into(), None, Marks::empty())
}

fn compose<'a>(
    source: Source<'a>,
    text: &'a str,
    file: Arc<Path>,
    vault: Option<&'a Arc<Vault>>,
    marks: Marks,
) -> Result<Document> {
    let mut composer = Composer {
        source,
        text,
        file,
        vault,
        marks,
        anchors: HashMap::new(),
        aliased_nodes: 0,
        duplicates: Vec::new(),
    };
    let root = composer.document()?;
    Ok(Document { root, duplicates: composer.duplicates })
}

impl Composer<'_> {
    fn origin(&self, Position { line, column }: Position) -> Origin {
        Origin { file: self.file.clone(), line, column }
    }

    fn next(&mut self) -> Result<(Event, Origin)> {
        let (event, position) = match &mut self.source {
            Source::Json(tokens) => tokens.next(),
            Source::Yaml(parser) => parser.next().map_err(|error| self.explain(error))?,
        };
        Ok((event, self.origin(position)))
    }

    fn explain(&self, SyntaxError { problem, position, context }: SyntaxError) -> Diagnostic {
        let context = context.map(|(context, line)| format!(" {context} that starts on line {line}"));
        let message = format!("invalid YAML: {problem}{}", context.unwrap_or_default());
        let line = self.text.lines().nth(position.line as usize - 1).unwrap_or_default();
        let hint = if line.trim_start_matches(' ').starts_with('\t') {
            Some("indent with spaces, not tabs")
        } else if line.contains(super::NO_BREAK_SPACE) {
            Some("this line has a no-break space where a plain space may be meant")
        } else if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| line.starts_with(marker)) {
            Some("this looks like an unresolved merge conflict")
        } else if line.contains(": {{") || line.contains("- {{") {
            Some(QUOTE_HINT)
        } else if problem.starts_with("mapping values") {
            Some("check the indentation, and quote any value that holds `: `")
        } else {
            None
        };
        Diagnostic { hint: hint.map(str::to_owned), ..Diagnostic::at(&self.origin(position), message) }
    }

    fn document(&mut self) -> Result<Node> {
        let first = match self.next()? {
            (Event::DocumentStart, _) => self.next()?,
            (Event::StreamEnd, _) => {
                let origin = self.origin(Position { line: 1, column: 1 });
                return Ok(Node { origin, kind: NodeKind::Scalar(Value::Null), marks: self.marks });
            }
            other => other,
        };
        let root = self.node(first, Context::default())?;
        match self.next()? {
            (Event::StreamEnd, _) => Ok(root),
            (_, origin) => Err(Diagnostic::at(
                &origin,
                "a second YAML document starts here, and a file may hold only one",
            )
            .hint("remove this `---`")),
        }
    }

    fn node(&mut self, (event, origin): (Event, Origin), context: Context) -> Result<Node> {
        let (kind, anchor) = match event {
            Event::Alias(name) => return self.alias(&name, &origin, context),
            Event::Scalar { text, is_plain, properties } => {
                let value = self.scalar(&text, is_plain, properties.tag.as_deref(), &origin, context);
                (NodeKind::Scalar(value.map_err(|error| error.or_at(&origin))?), properties.anchor)
            }
            Event::ListStart(properties) => {
                let context = enter(context, &properties, &["seq", "omap", "pairs"], &origin)?;
                (self.list(&properties, context)?, properties.anchor)
            }
            Event::MapStart(properties) => {
                let context = enter(context, &properties, &["map", "set", "python/dict"], &origin)?;
                (self.map(&properties, context)?, properties.anchor)
            }
            _ => return Err(Diagnostic::at(&origin, "invalid YAML: a value is missing")),
        };
        let node = Node { origin, kind, marks: self.marks };
        if let Some(name) = anchor
            && self.anchors.insert(name, node.clone()).is_some()
        {
            return Err(Diagnostic::at(
                &node.origin,
                "an anchor of this name is already defined in this file",
            ));
        }
        Ok(node)
    }

    fn alias(&mut self, name: &str, origin: &Origin, context: Context) -> Result<Node> {
        let node = self.anchors.get(name).ok_or_else(|| {
            Diagnostic::at(origin, "this alias names no anchor that ends above it")
                .hint("a value that starts with `*` needs quotes")
        })?;
        let (count, depth) = measure(node);
        self.aliased_nodes += count;
        if self.aliased_nodes > MAX_ALIASED_NODES {
            return Err(Diagnostic::at(
                origin,
                format!("aliases expand to more than {MAX_ALIASED_NODES} values"),
            ));
        }
        check_depth(context.depth + depth, origin)?;
        Ok(node.clone())
    }

    fn scalar(
        &self,
        text: &str,
        is_plain: bool,
        tag: Option<&str>,
        origin: &Origin,
        context: Context,
    ) -> Result<Value> {
        let typed = match tag {
            None if !is_plain => None,
            None | Some("!" | "!unsafe") => scalar::implicit(text)?,
            Some("!vault" | "!vault-encrypted") => {
                let closed =
                    || Diagnostic::new("`!vault` works only in a file that is loaded, as by `include_vars`");
                Some(self.vault.ok_or_else(closed)?.sealed(text, origin))
            }
            Some(tag) => scalar::tagged(tag.strip_prefix(CORE_TAG).ok_or_else(unknown_tag)?, text)?,
        };
        let is_unsafe = context.is_unsafe || tag == Some("!unsafe");
        Ok(typed
            .unwrap_or_else(|| if is_unsafe { untrusted(text) } else { Value::trusted(text, Some(origin)) }))
    }

    fn list(&mut self, properties: &Properties, context: Context) -> Result<NodeKind> {
        let is_pairs = matches!(core_tag(properties), Some("omap" | "pairs"));
        let mut items = Vec::new();
        loop {
            let mut item = match self.next()? {
                (Event::CollectionEnd, _) => return Ok(NodeKind::List(items)),
                event => self.node(event, context)?,
            };
            if is_pairs && let NodeKind::Map(entries) = item.kind {
                item.kind = NodeKind::List(entries.into_iter().flat_map(<[Node; 2]>::from).collect());
            }
            items.push(item);
        }
    }

    fn map(&mut self, properties: &Properties, context: Context) -> Result<NodeKind> {
        let (mut merged, mut own) = (Vec::new(), Vec::new());
        loop {
            let event = self.next()?;
            let is_merge = match &event.0 {
                Event::CollectionEnd => break,
                Event::Scalar { text, is_plain, .. } => *is_plain && text == "<<",
                _ => false,
            };
            let key = self.node(event, Context { is_unsafe: false, ..context })?;
            let event = self.next()?;
            let value = self.node(event, context)?;
            if is_merge { merged.extend(merge_entries(value, &key.origin)?) } else { own.push((key, value)) }
        }
        let mut entries = IndexMap::with_capacity(merged.len() + own.len());
        for entry in merged {
            entries.insert(key_of(&entry.0)?, entry);
        }
        let mut inherited: HashSet<Key> = entries.keys().cloned().collect();
        for entry in own {
            let (key, origin) = (key_of(&entry.0)?, entry.0.origin.clone());
            if entries.insert(key.clone(), entry).is_some() && !inherited.remove(&key) {
                self.duplicates.push(Diagnostic::at(
                    &origin,
                    format!("the key `{key}` is given twice; the last one counts"),
                ));
            }
        }
        Ok(if core_tag(properties) == Some("set") {
            NodeKind::List(entries.into_values().map(|(key, _)| key).collect())
        } else {
            self.tagged_json(&entries).unwrap_or_else(|| NodeKind::Map(entries.into_values().collect()))
        })
    }

    /// JSON has no tags, so Ansible writes `!unsafe` and `!vault` as objects of one key.
    fn tagged_json(&self, entries: &IndexMap<Key, (Node, Node)>) -> Option<NodeKind> {
        let (key, (_, value)) = entries.first().filter(|_| matches!(self.source, Source::Json(_)))?;
        Some(NodeKind::Scalar(match key.as_str()? {
            "__ansible_unsafe" => untrusted(value.text()?),
            "__ansible_vault" => self.vault?.sealed(value.text()?, &value.origin),
            _ => return None,
        }))
    }
}

fn untrusted(text: &str) -> Value {
    Value::from(text).with_marks(Marks::UNTRUSTED)
}

fn core_tag(properties: &Properties) -> Option<&str> {
    properties.tag.as_deref()?.strip_prefix(CORE_TAG)
}

// The tag is not quoted back: it is often an unquoted password that starts with `!`.
fn unknown_tag() -> Diagnostic {
    Diagnostic::new("this YAML tag is not known").hint("a value that starts with `!` needs quotes")
}

fn check_depth(depth: usize, origin: &Origin) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(Diagnostic::at(origin, format!("values are nested more than {MAX_DEPTH} deep")));
    }
    Ok(())
}

fn enter(outer: Context, properties: &Properties, core_tags: &[&str], origin: &Origin) -> Result<Context> {
    check_depth(outer.depth + 1, origin)?;
    let tag = properties.tag.as_deref();
    if !matches!(tag, None | Some("!" | "!unsafe"))
        && !core_tag(properties).is_some_and(|name| core_tags.contains(&name))
    {
        return Err(unknown_tag().or_at(origin));
    }
    Ok(Context { depth: outer.depth + 1, is_unsafe: outer.is_unsafe || tag == Some("!unsafe") })
}

/// How many nodes it holds, and how deep they go.
fn measure(node: &Node) -> (usize, usize) {
    let add = |(count, depth): (usize, usize), (inner, below): (usize, usize)| {
        (count + inner, depth.max(below + 1))
    };
    match &node.kind {
        NodeKind::Scalar(_) => (1, 0),
        NodeKind::List(items) => items.iter().map(measure).fold((1, 1), add),
        NodeKind::Map(entries) => entries.iter().map(|(_, value)| measure(value)).fold((1, 1), add),
    }
}

/// The entries that a `<<` brings in, those that win last.
fn merge_entries(value: Node, origin: &Origin) -> Result<Vec<(Node, Node)>> {
    let sources = match value.kind {
        NodeKind::List(items) => items,
        _ => vec![value],
    };
    let mut entries = Vec::new();
    for source in sources.into_iter().rev() {
        let NodeKind::Map(more) = source.kind else {
            return Err(Diagnostic::at(origin, "`<<` takes a mapping or a list of mappings"));
        };
        entries.extend(more);
    }
    Ok(entries)
}

fn key_of(node: &Node) -> Result<Key> {
    node.to_key().ok_or_else(|| {
        Diagnostic::at(&node.origin, "invalid YAML: a key must be text, a number or a boolean")
            .hint(QUOTE_HINT)
    })
}
