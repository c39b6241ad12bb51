//! What gathers while a play, or something that it includes, is read.

use std::{cell::Cell, collections::HashMap, path::Path, rc::Rc, sync::Arc};

use moorline_template::{Map, Origin, Text, Value};

use super::{Context, Loader, Role, Task};
use crate::{Diagnostic, Result};

const MAX_TASKS: usize = 500_000;
/// How many tasks a play, or one use of a role, counts as.
pub(super) const LARGE: usize = 20;

/// Counts what one playbook or include expands to, since a few files that each import the next twice have no end.
#[derive(Clone, Default)]
pub(super) struct Tally(Rc<Cell<usize>>);

impl Tally {
    pub fn add(&self, tasks: usize) -> Result<()> {
        self.0.set(self.0.get() + tasks);
        if self.0.get() > MAX_TASKS {
            return Err(Diagnostic::new(format!("imports and roles expand to more than {MAX_TASKS} tasks")));
        }
        Ok(())
    }
}

pub(super) struct Draft<'a> {
    pub tally: Tally,
    pub loader: &'a Loader,
    /// The play's own variables, lowest precedence first.
    pub play_vars: Vec<Arc<Map>>,
    pub roles: Vec<Arc<Role>>,
    pub handlers: Vec<Vec<Arc<Task>>>,
    /// The files being imported, to catch one that imports itself.
    pub importing: Vec<Arc<Path>>,
    /// The places of the tasks with each label, in each file.
    seen: HashMap<(Arc<Path>, Text), Vec<Origin>>,
}

impl<'a> Draft<'a> {
    pub fn new(loader: &'a Loader, play_vars: Vec<Arc<Map>>) -> Self {
        let (roles, handlers, importing) = (Vec::new(), Vec::new(), Vec::new());
        Self { tally: Tally::default(), loader, play_vars, roles, handlers, importing, seen: HashMap::new() }
    }

    /// The same however often the file is read.
    pub fn occurrence(&mut self, label: &Text, origin: &Origin) -> u32 {
        let places = self.seen.entry((origin.file.clone(), label.clone())).or_default();
        let index = places.iter().rposition(|known| known == origin).unwrap_or_else(|| {
            places.push(origin.clone());
            places.len() - 1
        });
        index as u32
    }

    /// Renders the name of something imported, from the variables that need no host.
    pub fn render(&self, value: &Value, context: &Context) -> Result<Value> {
        if !matches!(value, Value::Template(_) | Value::Marked(_) | Value::Sealed(_)) {
            return Ok(value.clone());
        }
        let role = context.place.role.as_ref();
        let exports = || self.roles.iter().filter_map(|role| role.exports.as_ref());
        let mut layers: Vec<&Map> = exports().map(|(defaults, _)| &**defaults).collect();
        layers.extend(role.map(|role| &*role.defaults));
        layers.extend(self.play_vars.iter().chain(exports().map(|(_, vars)| vars)).map(|vars| &**vars));
        layers.extend(role.map(|role| &*role.vars));
        layers.extend(context.vars().collect::<Vec<_>>().into_iter().rev());
        layers.extend(role.map(|role| &*role.params));
        layers.extend(context.params().collect::<Vec<_>>().into_iter().rev());
        layers.push(&self.loader.extra_vars);
        let mut vars: Map =
            layers.into_iter().flatten().map(|(name, value)| (name.clone(), value.clone())).collect();
        let path = |path: &Path| Value::from(path.display().to_string());
        vars.insert("playbook_dir".into(), path(&context.place.playbook_dir));
        vars.extend(role.into_iter().flat_map(|role| {
            [("role_path".into(), path(&role.path)), ("role_name".into(), role.name.clone().into())]
        }));
        self.loader.templar.renderer(Arc::new(vars)).render(value).map_err(|error| {
            Diagnostic::from(error)
                .hint("an import is read before any host is known; to use a host's variables, use an include")
        })
    }
}
