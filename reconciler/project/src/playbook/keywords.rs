//! The keywords that pass from plays, roles, blocks and imports to the tasks inside them.

use moorline_template::{Origin, Template, Value};

use crate::{Diagnostic, Node, NodeKind, Result};

/// Each level takes the keywords of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Play,
    Role,
    Block,
    Task,
}

macro_rules! keywords {
    ($($level:ident: $($variant:ident = $name:literal),+;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Keyword { $($($variant,)+)+ }

        const KEYWORDS: &[(&str, Keyword, Level)] = &[$($(($name, Keyword::$variant, Level::$level),)+)+];
    };
}

keywords! {
    Play: AnyErrorsFatal = "any_errors_fatal", Become = "become", BecomeExe = "become_exe",
        BecomeFlags = "become_flags", BecomeMethod = "become_method", BecomeUser = "become_user",
        CheckMode = "check_mode", Connection = "connection", Debugger = "debugger", Diff = "diff",
        Environment = "environment", IgnoreErrors = "ignore_errors", IgnoreUnreachable = "ignore_unreachable",
        ModuleDefaults = "module_defaults", NoLog = "no_log", Port = "port", RemoteUser = "remote_user",
        RunOnce = "run_once", Tags = "tags", Throttle = "throttle", Timeout = "timeout";
    Role: DelegateFacts = "delegate_facts", DelegateTo = "delegate_to", When = "when";
    Block: Notify = "notify";
    Task: Async = "async", ChangedWhen = "changed_when", Delay = "delay", FailedWhen = "failed_when",
        Poll = "poll", Retries = "retries", Until = "until";
}

impl Keyword {
    /// Their text is an expression.
    pub const CONDITIONS: [Self; 4] = [Self::When, Self::ChangedWhen, Self::FailedWhen, Self::Until];

    pub fn name(self) -> &'static str {
        KEYWORDS.iter().find(|(_, keyword, _)| *keyword == self).map_or("", |(name, ..)| name)
    }
}

/// A mapping whose entries are taken out one by one, so that what is left was not understood.
pub(super) struct Entries<'a> {
    pub origin: &'a Origin,
    left: Vec<(String, &'a Node, &'a Node)>,
    known: Vec<&'static str>,
}

impl<'a> Entries<'a> {
    /// `what` names the thing for an error, as in "a task".
    pub fn of(node: &'a Node, what: &str) -> Result<Self> {
        let NodeKind::Map(entries) = &node.kind else {
            return Err(Diagnostic::at(&node.origin, format!("{what} must be a mapping")));
        };
        let name = |key: &Node| key.to_key().map(|key| key.to_string()).unwrap_or_default();
        let left = entries.iter().map(|(key, value)| (name(key), key, value)).collect();
        Ok(Self { origin: &node.origin, left, known: Vec::new() })
    }

    /// Gives even an entry with no value.
    pub fn take_any(&mut self, name: &'static str) -> Option<&'a Node> {
        self.known.push(name);
        let index = self.left.iter().position(|(key, ..)| key == name)?;
        Some(self.left.remove(index).2)
    }

    pub fn take(&mut self, name: &'static str) -> Option<&'a Node> {
        self.take_any(name).filter(|node| !node.is_null())
    }

    pub fn take_value(&mut self, name: &'static str) -> Option<Value> {
        self.take(name).map(Node::to_value)
    }

    pub fn take_keywords(&mut self, level: Level) -> Vec<(Keyword, Value)> {
        let allowed = KEYWORDS.iter().filter(|(.., from)| *from <= level);
        let read = |keyword, node| {
            if Keyword::CONDITIONS.contains(&keyword) { conditions(node) } else { node.to_value() }
        };
        allowed.filter_map(|(name, keyword, _)| Some((*keyword, read(*keyword, self.take(name)?)))).collect()
    }

    /// Each with its name, its key and its value.
    pub fn take_matching(&mut self, wanted: impl Fn(&str) -> bool) -> Vec<(String, &'a Node, &'a Node)> {
        self.left.extract_if(.., |(name, ..)| wanted(name)).collect()
    }

    pub fn not_a_keyword(&self, name: &str, key: &Node, what: &str) -> Diagnostic {
        Diagnostic::at(&key.origin, format!("`{name}` is not a keyword of {what}"))
            .suggest(name, self.known.iter().copied())
    }

    pub fn finish(self, what: &str) -> Result<()> {
        self.left.first().map_or(Ok(()), |(name, key, _)| Err(self.not_a_keyword(name, key, what)))
    }
}

/// Each expression keeps its place, so that an error in it points at its own line.
fn conditions(node: &Node) -> Value {
    match &node.kind {
        NodeKind::List(items) => items.iter().map(conditions).collect(),
        NodeKind::Scalar(Value::Text(source)) if !source.trim().is_empty() => {
            Value::Template(Template::new(source.clone(), Some(node.origin.clone())).into())
        }
        _ => node.to_value(),
    }
}

/// The items of a list, or the one thing that stands for a list of it.
pub(super) fn one_or_many(node: Option<&Node>) -> &[Node] {
    match node {
        Some(Node { kind: NodeKind::List(items), .. }) => items,
        Some(node) => std::slice::from_ref(node),
        None => &[],
    }
}
