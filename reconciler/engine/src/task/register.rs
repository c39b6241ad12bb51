//! A task's result as variables, and as a memory for later previews.

use std::sync::Arc;

use moorline_project::playbook::Keyword;
use moorline_template::{Marks, Renderer, SourceKind, Text, Value};

use super::{Errand, Progress, preview::Basis, turn::Turn};
use crate::{
    Mode, Probe, Remembered, Status,
    actions::{self, Answer},
    effects::Change,
    fault::Fault,
    map,
};

impl Errand {
    /// Renders as if the turn were over.
    pub(super) fn after(&self, turn: &Turn, progress: &Progress) -> Renderer {
        let (mut variables, result) = (progress.variables.clone(), turn.marked_result());
        self.changes(turn).iter().for_each(|change| variables.apply(change));
        let task = task_variable(&result, self.loop_so_far(turn, &progress.turns).as_ref());
        self.registered(&result, &task, &turn.renderer).iter().for_each(|change| variables.apply(change));
        let mut vars = turn.loop_vars.clone();
        vars.insert("_task".into(), task);
        turn.renderer.with_scope(Arc::new(variables)).with_vars(vars)
    }

    /// What an item of a loop registers for the items after it.
    pub(super) fn registered_by(&self, turn: &Turn, earlier: &[Turn]) -> Vec<Change> {
        let asks = self.task.context.values(Keyword::When).any(|when| when.to_string().contains("_task"));
        if self.task.register.is_empty() && !asks {
            return Vec::new();
        }
        let result = if turn.has_result() { turn.marked_result() } else { self.unknown() };
        let task = task_variable(&result, self.loop_so_far(turn, earlier).as_ref());
        let mut changes = self.registered(&result, &task, &turn.renderer);
        changes.extend(asks.then(|| Change::Set("_task".into(), task)));
        changes
    }

    /// It grows with each item, so it is made only for a task that names it.
    fn loop_so_far(&self, turn: &Turn, earlier: &[Turn]) -> Option<Value> {
        let control = &self.task.looping.as_ref()?.control;
        let keywords = [Keyword::When, Keyword::ChangedWhen, Keyword::FailedWhen, Keyword::Until];
        let conditions = keywords
            .into_iter()
            .flat_map(|keyword| self.task.context.values(keyword))
            .chain(&control.break_when);
        let projections =
            self.task.register.iter().filter_map(|(_, expression)| Some(expression.as_ref()?.to_string()));
        let mut sources = conditions.map(Value::to_string).chain(projections);
        let results = || earlier.iter().chain([turn]).map(Turn::marked_result).collect();
        sources.any(|source| source.contains("_result")).then(|| map([("results", results())]).into())
    }

    fn registered(&self, result: &Value, task: &Value, renderer: &Renderer) -> Vec<Change> {
        self.projected(result, task, renderer).0
    }

    /// What `register` sets: `result` for a plain name, and for an expression, its value with `task` as `_task`.
    /// The fault is that of the first expression that gives none.
    pub(super) fn projected(
        &self,
        result: &Value,
        task: &Value,
        renderer: &Renderer,
    ) -> (Vec<Change>, Option<Fault>) {
        let (mut known, mut changes, mut first_fault) = (map([("_task", task.clone())]), Vec::new(), None);
        let mut pending: Vec<_> = self.task.register.iter().collect();
        while !pending.is_empty() {
            // An expression may use the other names, in any order.
            let waits = |expression: &Text| {
                let uses = renderer.templar().inspect(expression, SourceKind::Expression);
                pending.iter().any(|(name, _)| uses.variables.iter().any(|used| **used == **name))
            };
            let ready = pending.iter().position(|(_, expression)| !expression.as_ref().is_some_and(waits));
            let (name, expression) = pending.remove(ready.unwrap_or(0));
            let value = match expression {
                None => Ok(result.clone()),
                Some(_) if ready.is_none() => {
                    Err(Fault::failed(format!("`{name}` under `register` needs its own value")))
                }
                Some(expression) => project(expression, &renderer.with_vars(known.clone())),
            };
            let value = value.unwrap_or_else(|fault| {
                first_fault.get_or_insert(fault);
                // Reading it says so, and never finds an older value.
                Value::trusted(
                    "{{ undef('the expression under `register` gave no value') }}",
                    Some(&self.task.origin),
                )
            });
            known.insert(name.clone().into(), value.clone());
            changes.push(Change::Set(name.clone(), value));
        }
        (changes, first_fault)
    }

    fn probe(&self, turn: &Turn) -> Option<Probe> {
        let is_probe =
            turn.module.as_ref().is_some_and(actions::is_command) && !self.task.register.is_empty();
        Some(Probe {
            host: self.host.clone(),
            task: self.id.clone(),
            arguments: turn.asked.filter(|_| is_probe)?,
        })
    }

    /// A real run keeps the result of a command that changed nothing, and a preview uses it.
    pub(super) fn consult_memory(&self, turn: &mut Turn) {
        let Some(probe) = self.probe(turn) else { return };
        let answer = &turn.answer;
        match self.run.options.mode {
            Mode::Apply if answer.status != Status::Unreachable => {
                let holds = !answer.changed
                    && (answer.status == Status::Ok || self.ignores(Keyword::IgnoreErrors, turn));
                let result = holds.then(|| Remembered { result: Value::from(answer.result()).to_json() });
                self.run.supervisor.remember(&probe, result);
            }
            Mode::Preview(_)
                if matches!(turn.basis, Basis::NotRun | Basis::Offline) && !self.info.is_handler =>
            {
                let Some(Value::Map(fields)) =
                    self.run.supervisor.recall(&probe).map(|it| Value::from_json(it.result))
                else {
                    return;
                };
                turn.answer = Answer { fields: Arc::unwrap_or_clone(fields), ..Answer::default() };
                turn.basis = Basis::Remembered;
                turn.renderer.mark(Marks::ASSUMED);
            }
            _ => {}
        }
    }
}

fn project(expression: &str, renderer: &Renderer) -> Result<Value, Fault> {
    match renderer.evaluate(expression).map_err(Fault::from) {
        Ok(value) => Ok(value.with_marks(renderer.marks() | Marks::UNTRUSTED | Marks::REGISTERED)),
        Err(Fault::Unknown(unknown)) => Ok(Value::Unknown(unknown)),
        Err(fault) => Err(fault),
    }
}

/// The value of `_task`. `whole` is the result of the loop, if `result` is that of an item.
pub(super) fn task_variable(result: &Value, whole: Option<&Value>) -> Value {
    let mut task = map([("result", result.clone()), ("polymorphic_result", whole.unwrap_or(result).clone())]);
    task.extend(whole.map(|whole| ("loop_result".into(), whole.clone())));
    task.into()
}
