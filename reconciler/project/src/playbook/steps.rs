//! Reading lists of tasks: blocks, imports and task files.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use moorline_template::{Map, Value};

use super::{
    Block, Context, RoleRequest, Step, Task,
    action::Written,
    draft::Draft,
    include::file_argument,
    keywords::{Entries, Level},
};
use crate::{Diagnostic, Node, Result, search::normalize, yaml::list};

/// Far more than a retry by recursion needs.
pub(super) const MAX_INCLUDE_DEPTH: usize = 256;

impl Draft<'_> {
    pub(super) fn steps(&mut self, node: Option<&Node>, context: &Arc<Context>) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for node in list(node, "a list of tasks")? {
            self.tally.add(1).map_err(|error| error.or_at(&node.origin))?;
            let is_block = ["block", "rescue", "always"].iter().any(|part| node.get(part).is_some());
            let read = if is_block {
                self.block(node, context).map(|block| vec![block])
            } else {
                self.task(node, context)
            };
            steps.extend(self.loader.tolerate(read)?);
        }
        Ok(steps)
    }

    fn block(&mut self, node: &Node, parent: &Arc<Context>) -> Result<Step> {
        let mut entries = Entries::of(node, "a block")?;
        let context = Arc::new(parent.read(&mut entries, Level::Block)?);
        entries.take("name");
        let [body, rescue, always] = ["block", "rescue", "always"].map(|part| entries.take_any(part));
        entries.finish("a block")?;
        if body.is_none() {
            return Err(Diagnostic::at(&node.origin, "`rescue` and `always` need a `block` beside them"));
        }
        Ok(Step::Block(Arc::new(Block {
            body: self.steps(body, &context)?,
            rescue: self.steps(rescue, &context)?,
            always: self.steps(always, &context)?,
        })))
    }

    /// Handlers are a flat list, even where they are written in blocks.
    pub(super) fn handlers(&mut self, node: Option<&Node>, context: &Arc<Context>) -> Result<Vec<Arc<Task>>> {
        let mut context = context.child();
        Arc::make_mut(&mut context.place).is_handler = true;
        let steps = self.steps(node, &Arc::new(context))?;
        Ok(Step::tasks(&steps).into_iter().cloned().collect())
    }

    pub(super) fn import(
        &mut self,
        is_role: bool,
        written: &Written,
        context: &Arc<Context>,
    ) -> Result<Vec<Step>> {
        let mut args = Map::new();
        for layer in &written.args {
            for (name, value) in self.render(layer, context)?.as_map().into_iter().flatten() {
                args.insert(name.clone(), self.render(value, context)?);
            }
        }
        args.retain(|_, value| !matches!(value, Value::Omit));
        if args.contains_key("apply") {
            return Err(
                Diagnostic::new("an import has no `apply`").hint("put the keywords on the import itself")
            );
        }
        if is_role {
            if context.place.is_handler {
                return Err(Diagnostic::new("a handler can't import a role"));
            }
            let request = RoleRequest::read(&args, !self.loader.config.private_role_vars)?;
            return self.requested_role(&request, context, context.vars.clone(), written.origin);
        }
        let file = find_task_file(&file_argument(&args)?, &written.origin.file, context)?;
        self.task_file(&file, context)
    }

    pub(super) fn task_file(&mut self, file: &Path, parent: &Arc<Context>) -> Result<Vec<Step>> {
        if self.importing.iter().any(|open| **open == *file) {
            return Err(Diagnostic::new(format!("{} imports itself", file.display())));
        }
        if parent.place.files.len() >= MAX_INCLUDE_DEPTH {
            return Err(Diagnostic::new(format!("includes go more than {MAX_INCLUDE_DEPTH} deep")));
        }
        let mut context = parent.child();
        Arc::make_mut(&mut context.place).files.push(file.into());
        let node = self.loader.files.yaml(file)?;
        self.importing.push(file.into());
        let steps = self.steps(Some(&node), &Arc::new(context));
        self.importing.pop();
        steps
    }
}

/// Looks beside `from`, beside the files that lead to it, in the role, and beside the playbook.
pub(super) fn find_task_file(name: &str, from: &Path, context: &Context) -> Result<PathBuf> {
    let place = &context.place;
    let enclosing = std::iter::once(from).chain(place.files.iter().rev().map(|file| &**file));
    let mut dirs: Vec<PathBuf> = enclosing.filter_map(Path::parent).map(Path::to_owned).collect();
    if let Some(role) = &place.role {
        dirs.extend([role.path.join(if place.is_handler { "handlers" } else { "tasks" }), role.path.clone()]);
        dirs.extend([role.path.join("tasks"), place.playbook_dir.join("tasks")]);
    }
    dirs.push(place.playbook_dir.to_path_buf());
    dirs.extend(from.parent().map(|dir| dir.join("tasks")));
    dirs.retain(|dir| dir.is_absolute());
    dirs.iter().map(|dir| normalize(&dir.join(name))).find(|path| path.is_file()).ok_or_else(|| {
        let nearest = dirs.first().map(|dir| dir.display().to_string()).unwrap_or_default();
        Diagnostic::new(format!("there is no task file `{name}`"))
            .hint(format!("it was looked for in {nearest}, and on out to the playbook's folder"))
    })
}
