//! The ways of writing which module a task runs, and with what.

use std::sync::Arc;

use moorline_template::{Key, Map, Origin, Template, Text, Value};

use super::keywords::Entries;
use crate::{Diagnostic, Node, NodeKind, Result, args, short_name};

/// The argument that holds text which is not `key=value`.
pub const FREE_FORM: &str = "_raw_params";
/// Their text is a command line.
const COMMANDS: [&str; 6] = ["command", "shell", "raw", "script", "win_command", "win_shell"];
/// Their text is a name.
const NAMED: [&str; 6] =
    ["include_vars", "include_tasks", "import_tasks", "include_role", "import_role", "meta"];

/// An action before its module is looked up.
pub(super) struct Written<'a> {
    pub module: Text,
    pub origin: &'a Origin,
    /// Lowest precedence first.
    pub args: Vec<Value>,
    /// The mapping of arguments, if they were written as one.
    pub node: Option<&'a Node>,
    pub is_local: bool,
}

/// Takes the action out of a task whose keywords are gone already.
pub(super) fn read<'a>(entries: &mut Entries<'a>) -> Result<Written<'a>> {
    let extra = entries.take("args");
    let mut found = entries.take_matching(|_| true).into_iter();
    let (name, key, value) =
        found.next().ok_or_else(|| Diagnostic::at(entries.origin, "this task names no module"))?;
    if let Some((other, other_key, _)) = found.next() {
        let first = entries.not_a_keyword(&name, key, "a task");
        let second = entries.not_a_keyword(&other, other_key, "a task");
        return Err(match (&first.hint, &second.hint) {
            (_, Some(_)) => second,
            (Some(_), _) => first,
            _ => Diagnostic::at(
                &other_key.origin,
                format!("this task has two actions, `{name}` and `{other}`"),
            )
            .hint("indent a module's parameters under its name"),
        });
    }
    let is_local = name == "local_action";
    let (module, mut args) = if is_local || name == "action" {
        spelled_out(value)?
    } else {
        let args = module_arguments(&name, &value.to_value(), &value.origin)?;
        (name, args)
    };
    if let Some(extra) = extra {
        if !matches!(extra.kind, NodeKind::Map(_) | NodeKind::Scalar(Value::Template(_))) {
            return Err(Diagnostic::at(&extra.origin, "`args` must be a mapping"));
        }
        args.insert(0, extra.to_value());
    }
    let node = [Some(value), extra].into_iter().flatten().find(|node| matches!(node.kind, NodeKind::Map(_)));
    Ok(Written { module: module.into(), origin: &key.origin, args, node, is_local })
}

/// `action: copy src=a`, or `action: {module: copy, src: a}`.
fn spelled_out(node: &Node) -> Result<(String, Vec<Value>)> {
    let line = node.get("module").unwrap_or(node);
    let text =
        line.text().ok_or_else(|| Diagnostic::at(&node.origin, "this action names no module"))?.trim_start();
    let name_length = match text.strip_prefix("{{").and_then(|_| text.find("}}")) {
        Some(end) => end + 2,
        None => text.find(char::is_whitespace).unwrap_or(text.len()),
    };
    let (module, rest) = text.split_at(name_length);
    let mut args =
        module_arguments(module, &Value::trusted(rest.trim_start(), Some(&line.origin)), &line.origin)?;
    if let Value::Map(mut named) = node.to_value() {
        let named_mut = Arc::make_mut(&mut named);
        named_mut.shift_remove("module");
        let nested = named_mut.shift_remove("args");
        args.insert(0, Value::Map(named));
        args.extend(
            nested
                .map(|nested| module_arguments(module, &nested, &node.origin))
                .transpose()?
                .into_iter()
                .flatten(),
        );
    }
    Ok((module.to_owned(), args))
}

/// Reads what follows a module's name into layers of arguments, lowest precedence first.
pub fn module_arguments(module: &str, value: &Value, origin: &Origin) -> Result<Vec<Value>> {
    let trusted = |text: &str| Value::trusted(text, Some(origin));
    match value {
        Value::Null => Ok(Vec::new()),
        Value::Map(_) => Ok(vec![value.clone()]),
        Value::Text(text) => from_text(module, text, trusted),
        Value::Template(template) => from_text(module, template.source(), trusted),
        Value::Marked(marked) if marked.value.as_str().is_some() => {
            from_text(module, &marked.value.to_string(), |text| Value::from(text).with_marks(marked.marks))
        }
        Value::Sealed(_) => Ok(vec![Map::from_iter([(Key::from(FREE_FORM), value.clone())]).into()]),
        _ => Err(Diagnostic::new(format!("the arguments of `{module}` must be a mapping or text"))
            .hint("put quotes round a command that YAML reads as something else, such as `true`")),
    }
    .map_err(|error| error.or_at(origin))
}

/// Any other module fails on a [`FREE_FORM`] argument, once its task runs.
pub fn takes_free_form(module: &str) -> bool {
    let short = short_name(module).trim_start_matches("ansible.windows.");
    COMMANDS.contains(&short) || NAMED.contains(&short)
}

fn from_text(module: &str, text: &str, make: impl Fn(&str) -> Value) -> Result<Vec<Value>> {
    let is_command = COMMANDS.contains(&short_name(module).trim_start_matches("ansible.windows."));
    let args::Arguments { named, free_form } = args::parse(text, is_command)?;
    let mut named: Map = named.into_iter().map(|(name, value)| (name.into(), make(&value))).collect();
    match free_form {
        None => Ok(vec![named.into()]),
        Some(words)
            if Template::has_syntax(&words) && !takes_free_form(module) && !Template::has_syntax(module) =>
        {
            Ok(vec![make(words.trim()), named.into()])
        }
        Some(words) => {
            named.insert(FREE_FORM.into(), make(&words));
            Ok(vec![named.into()])
        }
    }
}
