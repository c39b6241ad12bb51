//! Reading one task.

use std::sync::Arc;

use moorline_template::{Map, Origin, Template, Text, Value};

use super::{
    Action, Context, Keyword, Kind, Loop, LoopControl, Module, Step, Task,
    action::{self, Written},
    draft::Draft,
    keywords::{Entries, Level, one_or_many},
};
use crate::{Diagnostic, Node, NodeKind, Result, check_variable_name, short_name};

/// A dynamic include takes no others, since its keywords do not pass to the tasks that it brings.
const INCLUDE_KEYWORDS: [Keyword; 7] = [
    Keyword::Debugger,
    Keyword::IgnoreErrors,
    Keyword::NoLog,
    Keyword::RunOnce,
    Keyword::Tags,
    Keyword::Timeout,
    Keyword::When,
];

impl Draft<'_> {
    /// An import gives many steps.
    pub(super) fn task(&mut self, node: &Node, parent: &Arc<Context>) -> Result<Vec<Step>> {
        let mut entries = Entries::of(node, "a task")?;
        let mut context = parent.read(&mut entries, Level::Task)?;
        let name = entries.take("name");
        let looping = looping(&mut entries)?;
        let register = entries.take("register").map(register).transpose()?.unwrap_or_default();
        let listen = if parent.place.is_handler { entries.take("listen") } else { None };
        let mut written = action::read(&mut entries)?;
        if written.is_local {
            context.keywords.insert(0, (Keyword::DelegateTo, "localhost".into()));
        }
        if context.values(Keyword::Debugger).next().is_some_and(|mode| mode.as_str() != Some("never")) {
            self.loader
                .files
                .warn(Diagnostic::at(&node.origin, "Moorline has no debugger, so `debugger` does nothing"));
        }
        let context = Arc::new(context);
        if let import @ ("import_tasks" | "import_role") = short_name(&written.module) {
            if looping.is_some() {
                return Err(Diagnostic::at(&node.origin, format!("`{import}` can't have a loop"))
                    .hint(format!("use `{}`", import.replace("import", "include"))));
            }
            return self
                .import(import == "import_role", &written, &context)
                .map_err(|e| e.or_at(&node.origin));
        }
        let kind = self.kind(&written, &context).map_err(|error| error.or_at(written.origin))?;
        if !node.marks.is_empty() && matches!(kind, Kind::Module(_) | Kind::Templated(_)) {
            // This layer sets nothing, but marks each render of the arguments.
            written.args.push(Value::from(Map::new()).with_marks(node.marks));
        }
        let label = name.map_or_else(|| written.module.clone(), source_text);
        Ok(vec![Step::Task(Arc::new(Task {
            origin: node.origin.clone(),
            name: name.map(Node::to_value),
            occurrence: self.occurrence(&label, &node.origin),
            label,
            action: Action { written: written.module, kind, args: written.args },
            context,
            looping,
            register,
            listen: one_or_many(listen).iter().map(source_text).collect(),
            is_implicit: false,
        }))])
    }

    fn kind(&self, written: &Written, context: &Context) -> Result<Kind> {
        let apply = || {
            let is_misplaced = |keyword| {
                !(INCLUDE_KEYWORDS.contains(keyword)
                    || context.place.is_handler && *keyword == Keyword::Notify)
            };
            match context.keywords.iter().map(|(keyword, _)| keyword).find(|keyword| is_misplaced(keyword)) {
                Some(keyword) => {
                    Err(Diagnostic::new(format!("`{}` can't have `{}`", written.module, keyword.name()))
                        .hint("put it under `apply`, or on a block round the include"))
                }
                None => Ok(written.node.and_then(|node| node.get("apply")).cloned().map(Arc::new)),
            }
        };
        Ok(match short_name(&written.module) {
            "meta" => Kind::Meta,
            "include_tasks" => Kind::IncludeTasks(apply()?),
            "include_role" if context.place.is_handler => {
                return Err(Diagnostic::new("a handler can't include a role"));
            }
            "include_role" => Kind::IncludeRole(apply()?),
            "import_playbook" => {
                return Err(Diagnostic::new("`import_playbook` belongs among plays, not tasks"));
            }
            name if Template::has_syntax(name) => Kind::Templated(Value::trusted(name, Some(written.origin))),
            _ => Kind::Module(self.loader.modules.resolve(&written.module, &context.place.collections)?),
        })
    }
}

impl Task {
    pub fn registered_names(&self) -> impl Iterator<Item = Text> {
        self.register.iter().map(|(name, _)| name.clone())
    }

    /// A call of one of Ansible's own modules that a play or role adds by itself.
    pub(super) fn implicit(
        name: &str,
        module: &str,
        args: Map,
        context: Arc<Context>,
        origin: &Origin,
    ) -> Arc<Self> {
        let kind = Kind::Module(Module::named(format!("ansible.builtin.{module}")));
        Arc::new(Self {
            origin: origin.clone(),
            name: Some(name.into()),
            label: name.into(),
            occurrence: 0,
            action: Action { written: module.into(), kind, args: vec![args.into()] },
            context,
            looping: None,
            register: Vec::new(),
            listen: Vec::new(),
            is_implicit: true,
        })
    }
}

pub(super) fn source_text(node: &Node) -> Text {
    node.to_key().map(|key| key.to_string()).unwrap_or_default().into()
}

fn looping(entries: &mut Entries) -> Result<Option<Loop>> {
    let control = entries.take("loop_control").map(loop_control).transpose()?.unwrap_or_default();
    let plain = entries.take("loop").map(|items| (None, items));
    let with = entries.take_matching(|name| name.starts_with("with_"));
    let with = with.into_iter().map(|(name, _, items)| (Some(Text::from(&name["with_".len()..])), items));
    let mut loops = plain.into_iter().chain(with);
    let Some((lookup, items)) = loops.next() else { return Ok(None) };
    if let Some((_, second)) = loops.next() {
        return Err(Diagnostic::at(&second.origin, "this task has two loops"));
    }
    if items.is_null() {
        return Err(Diagnostic::at(&items.origin, "this loop has nothing to go over"));
    }
    Ok(Some(Loop { lookup, items: items.to_marked(), control }))
}

fn loop_control(node: &Node) -> Result<LoopControl> {
    let mut entries = Entries::of(node, "`loop_control`")?;
    let control = LoopControl {
        variable: entries.take_value("loop_var"),
        index_variable: entries.take_value("index_var"),
        label: entries.take_value("label"),
        pause: entries.take_value("pause"),
        extended: entries.take_value("extended"),
        extended_allitems: entries.take_value("extended_allitems"),
        break_when: entries.take_value("break_when"),
    };
    entries.finish("`loop_control`").map(|()| control)
}

fn register(node: &Node) -> Result<Vec<(Text, Option<Text>)>> {
    let variables = match &node.kind {
        NodeKind::Map(entries) => {
            entries.iter().map(|(name, it)| (source_text(name), Some(source_text(it)))).collect()
        }
        _ => vec![(source_text(node), None)],
    };
    variables
        .iter()
        .try_for_each(|(name, _)| check_variable_name(name))
        .map_err(|error| error.or_at(&node.origin))?;
    Ok(variables)
}
