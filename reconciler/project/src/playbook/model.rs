//! Plays, steps and roles as they were written. Values here are not rendered.

use std::{path::PathBuf, sync::Arc};

use moorline_template::{Map, Origin, Text, Value};

use super::{Context, Module};

#[derive(Debug)]
pub struct Play {
    pub origin: Origin,
    pub name: Option<Value>,
    /// The name as written, or else the host pattern.
    pub label: Text,
    pub hosts: Value,
    pub context: Arc<Context>,
    pub vars: Arc<Map>,
    /// Each is a file, or a list of which the first that exists counts.
    pub vars_files: Vec<Value>,
    pub prompts: Vec<Prompt>,
    pub gather_facts: Option<Value>,
    pub serial: Option<Value>,
    pub order: Option<Value>,
    pub strategy: Option<Value>,
    pub max_fail_percentage: Option<Value>,
    pub force_handlers: Option<Value>,
    /// The task that gathers facts, if they are wanted.
    pub gather: Arc<Task>,
    /// Handlers run after each: `pre_tasks`; roles and `tasks`; `post_tasks`.
    pub sections: [Vec<Step>; 3],
    /// In the order in which they run, one group for each file or role.
    pub handlers: Vec<Vec<Arc<Task>>>,
    /// The roles that are known before the play runs.
    pub roles: Vec<Arc<Role>>,
}

#[derive(Debug)]
pub struct Prompt {
    pub name: Text,
    pub question: Option<Value>,
    pub default: Option<Value>,
    pub private: bool,
    pub confirm: bool,
    pub is_unsafe: bool,
    /// The hash scheme to store the answer in, with its salt.
    pub encrypt: Option<Value>,
    pub salt: Option<Value>,
}

#[derive(Clone, Debug)]
pub enum Step {
    Task(Arc<Task>),
    Block(Arc<Block>),
    /// The role's own tasks. Its dependencies are steps before it.
    Role(Arc<Role>, Arc<[Step]>),
}

#[derive(Debug)]
pub struct Block {
    pub body: Vec<Step>,
    pub rescue: Vec<Step>,
    pub always: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Task {
    pub origin: Origin,
    pub name: Option<Value>,
    /// The name as written, or else the module's.
    pub label: Text,
    /// How many tasks with that label come before it in its file.
    pub occurrence: u32,
    pub action: Action,
    pub context: Arc<Context>,
    pub looping: Option<Loop>,
    /// Each variable with the expression that gives it; with none, it is the task's result.
    pub register: Vec<(Text, Option<Text>)>,
    pub listen: Vec<Text>,
    /// Added by the play or role, not written in it.
    pub is_implicit: bool,
}

#[derive(Clone, Debug)]
pub struct Action {
    /// The module's name, as written.
    pub written: Text,
    pub kind: Kind,
    /// Lowest precedence first. Each is a mapping, or a template that gives one.
    pub args: Vec<Value>,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Module(Module),
    /// The module's name is a template.
    Templated(Value),
    Meta,
    /// With the block of keywords under `apply`, if any.
    IncludeTasks(Option<Arc<crate::Node>>),
    IncludeRole(Option<Arc<crate::Node>>),
}

#[derive(Clone, Debug)]
pub struct Loop {
    /// The lookup of a `with_` keyword.
    pub lookup: Option<Text>,
    pub items: Value,
    pub control: LoopControl,
}

#[derive(Clone, Debug, Default)]
pub struct LoopControl {
    pub variable: Option<Value>,
    pub index_variable: Option<Value>,
    pub label: Option<Value>,
    pub pause: Option<Value>,
    pub extended: Option<Value>,
    pub extended_allitems: Option<Value>,
    pub break_when: Option<Value>,
}

/// One use of a role.
#[derive(Debug)]
pub struct Role {
    pub name: Text,
    /// With its collection, if it is in one.
    pub full_name: Text,
    pub collection: Option<Text>,
    pub path: PathBuf,
    /// The role that includes it or depends on it.
    pub parent: Option<Arc<Role>>,
    pub is_dependency: bool,
    /// The full names of all that it depends on.
    pub dependencies: Vec<Text>,
    /// What its tasks see, with what comes from its parents and dependencies.
    pub defaults: Arc<Map>,
    pub vars: Arc<Map>,
    pub params: Arc<Map>,
    /// The defaults and variables that the rest of the play sees, unless it is private.
    pub exports: Option<(Arc<Map>, Arc<Map>)>,
    /// Uses with the same key run once on a host in a play, unless they allow duplicates.
    pub key: Text,
    pub allows_duplicates: bool,
}

impl Action {
    /// The arguments that are written out, merged. Those that a template gives as a whole are not among them.
    pub fn named_args(&self) -> Map {
        self.args.iter().filter_map(Value::as_map).flat_map(Map::clone).collect()
    }
}

impl Role {
    /// The role, then its parents.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |role| role.parent.as_deref())
    }
}

impl Step {
    /// Every task in `steps`, in the order written.
    pub fn tasks(steps: &[Self]) -> Vec<&Arc<Task>> {
        let mut tasks = Vec::new();
        for step in steps {
            match step {
                Self::Task(task) => tasks.push(task),
                Self::Role(_, steps) => tasks.extend(Self::tasks(steps)),
                Self::Block(block) => {
                    tasks.extend(
                        [&block.body, &block.rescue, &block.always]
                            .into_iter()
                            .flat_map(|part| Self::tasks(part)),
                    );
                }
            }
        }
        tasks
    }
}
