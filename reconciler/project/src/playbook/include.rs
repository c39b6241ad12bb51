//! Reading a file or role while a play runs.

use std::{path::PathBuf, sync::Arc};

use moorline_template::{Map, Value};

use super::{
    Context, FREE_FORM, Keyword, Kind, Loader, Play, Role, Step, Task,
    draft::Draft,
    keywords::{Entries, Level},
    steps::find_task_file,
};
use crate::{Diagnostic, Result};

const ROLE_PARAMETERS: [&str; 12] = [
    "name",
    "role",
    FREE_FORM,
    "tasks_from",
    "vars_from",
    "defaults_from",
    "handlers_from",
    "allow_duplicates",
    "public",
    "rolespec_validate",
    "apply",
    "rescuable",
];

pub struct Included {
    /// The file's path, or the role's name.
    pub what: String,
    pub steps: Vec<Step>,
    /// These join the play's.
    pub handlers: Vec<Vec<Arc<Task>>>,
    pub roles: Vec<Arc<Role>>,
}

/// The arguments of `include_role` or `import_role`.
#[derive(Clone, Debug, Default)]
pub struct RoleRequest {
    pub(super) name: String,
    pub(super) tasks_from: Option<String>,
    pub(super) vars_from: Option<String>,
    pub(super) defaults_from: Option<String>,
    pub(super) handlers_from: Option<String>,
    /// `None` leaves it to the role.
    pub(super) allows_duplicates: Option<bool>,
    pub(super) is_public: bool,
    pub(super) skips_validation: bool,
}

impl RoleRequest {
    pub(super) fn read(args: &Map, is_public_by_default: bool) -> Result<Self> {
        only(args, &ROLE_PARAMETERS)?;
        let text = |name| args.get(name).filter(|value| !matches!(value, Value::Null)).map(Value::to_string);
        let flag = |name, default| match args.get(name) {
            None => Ok(default),
            Some(value) => {
                value.to_bool().ok_or_else(|| Diagnostic::new(format!("`{name}` must be true or false")))
            }
        };
        Ok(Self {
            name: text("name")
                .or_else(|| text("role"))
                .ok_or_else(|| Diagnostic::new("the role's `name` is missing"))?,
            tasks_from: text("tasks_from"),
            vars_from: text("vars_from"),
            defaults_from: text("defaults_from"),
            handlers_from: text("handlers_from"),
            allows_duplicates: Some(flag("allow_duplicates", true)?),
            is_public: flag("public", is_public_by_default)?,
            skips_validation: !flag("rolespec_validate", true)?,
        })
    }
}

pub(super) fn file_argument(args: &Map) -> Result<String> {
    only(args, &["file", FREE_FORM, "apply"])?;
    let file = args.get(FREE_FORM).or_else(|| args.get("file")).map(Value::to_string);
    let file = file.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty());
    file.ok_or_else(|| Diagnostic::new("no task file is named"))
}

fn only(args: &Map, parameters: &[&str]) -> Result<()> {
    match args.keys().map(ToString::to_string).find(|name| !parameters.contains(&name.as_str())) {
        None => Ok(()),
        Some(name) => Err(Diagnostic::new(format!("an include or import has no parameter `{name}`"))
            .hint("variables go under `vars`")
            .suggest(&name, parameters.iter().copied())),
    }
}

impl Loader {
    /// The file or role that an include names, with its rendered `args`. An error here is the task's.
    pub fn locate(&self, task: &Task, args: &Map) -> Result<PathBuf> {
        match task.action.kind {
            Kind::IncludeRole(_) => self.locate_role(&RoleRequest::read(args, false)?, &task.context.place),
            _ => find_task_file(
                &self.config.expand_home(&file_argument(args)?),
                &task.origin.file,
                &task.context,
            ),
        }
        .map_err(|error| error.or_at(&task.origin))
    }

    /// Reads what an include names. `item` holds the variables of its loop, and `condition` is put on
    /// every task that it brings.
    pub fn include(
        &self,
        play: &Play,
        task: &Task,
        args: &Map,
        item: &Map,
        condition: Option<Value>,
    ) -> Result<Included> {
        let context = included_context(task, item, condition)?;
        let mut draft = Draft::new(self, vec![play.vars.clone()]);
        let (what, steps) = if let Kind::IncludeRole(_) = task.action.kind {
            let request = RoleRequest::read(args, false)?;
            let steps = draft.requested_role(&request, &context, task.context.vars.clone(), &task.origin);
            (request.name, steps)
        } else {
            let file = self.locate(task, args)?;
            (file.display().to_string(), draft.task_file(&file, &context))
        };
        let steps = steps.map_err(|error| error.or_at(&task.origin))?;
        Ok(Included { what, steps, handlers: draft.handlers, roles: draft.roles })
    }
}

/// Tasks inherit from what encloses the include, and from its `apply`, but not from the include itself.
fn included_context(task: &Task, item: &Map, condition: Option<Value>) -> Result<Arc<Context>> {
    let mut params = task.context.vars.as_deref().cloned().unwrap_or_default();
    params.extend(item.clone());
    let context = Arc::new(Context {
        keywords: condition.map(|condition| (Keyword::When, condition)).into_iter().collect(),
        vars: None,
        params: Some(Arc::new(params)),
        ..(*task.context).clone()
    });
    let (Kind::IncludeTasks(Some(apply)) | Kind::IncludeRole(Some(apply))) = &task.action.kind else {
        return Ok(context);
    };
    let mut entries = Entries::of(apply, "`apply`")?;
    let applied = context.read(&mut entries, Level::Block)?;
    entries.take("name");
    entries.finish("a block").map(|()| Arc::new(applied))
}
