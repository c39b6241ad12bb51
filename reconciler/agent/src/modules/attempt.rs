//! Runs a program whose failure may pass, or must leave no trace.

use std::time::Duration;

use moorline_protocol::Effect;

use crate::{Change, Host, Operation, Output, Plan, Program, Result};

type Pause = Box<dyn FnMut(&Output) -> Option<Duration>>;

pub(super) struct Attempt {
    change: Change,
    pause: Pause,
    undo: Vec<Change>,
}

impl Attempt {
    /// `change` must be a program.
    pub fn new(change: Change) -> Self {
        Self { change, pause: Box::new(|_| None), undo: Vec::new() }
    }

    /// After a failure, `pause` says how long to wait before the next try, if there is to be one.
    pub fn retrying(self, pause: impl FnMut(&Output) -> Option<Duration> + 'static) -> Self {
        Self { pause: Box::new(pause), ..self }
    }

    /// Changes that take back the plan's earlier ones, if the last try fails.
    pub fn undoing(self, undo: Vec<Change>) -> Self {
        Self { undo, ..self }
    }

    /// Makes this the last change of `plan`. After a success, `next` plans what follows.
    pub fn end(self, mut plan: Plan, next: impl FnOnce(&Host, Output) -> Result<Plan> + 'static) -> Plan {
        let Self { mut change, mut pause, undo } = self;
        let mut program = Program::default();
        if let Operation::Run(own) = &mut change.operation {
            own.checked = false;
            program = own.clone();
        }
        let effect = change.effect;
        plan.push(change);
        plan.then(move |host, mut applied| {
            let output = applied.outputs.pop().unwrap_or_default();
            if output.succeeded() {
                return next(host, output);
            }
            if let Some(wait) = pause(&output) {
                host.sleep(wait)?;
                return Ok(
                    Self { change: Change::run(program).effect(effect), pause, undo }.end(Plan::new(), next)
                );
            }
            let mut retreat = Plan::new();
            retreat.changes.extend(undo.into_iter().map(|change| change.effect(Effect::Unreported)));
            let message = format!("`{}` failed: {}", program.name(), output.complaint());
            let failure = output.failure(message);
            Ok(retreat.then(|_, _| Ok(Plan::new().overruling().then(|_, _| Err(failure)))))
        })
    }
}
