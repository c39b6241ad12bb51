//! Runs a package manager again while its failure may pass.

use std::time::Duration;

use crate::{Change, Host, Operation, Output, Plan, Program, Result};

/// Adds `change`, which must be a program, as the last of a plan. After a failure, `pause` says how
/// long to wait before the next try, if there is to be one. After a success, `next` plans what follows.
pub(super) fn run_last(
    mut plan: Plan,
    mut change: Change,
    mut pause: impl FnMut(&Output) -> Option<Duration> + 'static,
    next: impl FnOnce(&Host, Output) -> Result<Plan> + 'static,
) -> Plan {
    let mut program = Program::default();
    if let Operation::Run(own) = &mut change.operation {
        own.checked = false;
        program = own.clone();
    }
    let (effect, diffs) = (change.effect, change.diffs.clone());
    plan.push(change);
    plan.then(move |host, mut applied| {
        let output = applied.outputs.pop().unwrap_or_default();
        if output.succeeded() {
            return next(host, output);
        }
        let afresh = Plan::new().overruling();
        let Some(wait) = pause(&output) else {
            let message = format!("`{}` failed: {}", program.name(), output.complaint());
            return Ok(afresh.then(move |_, _| Err(output.failure(message))));
        };
        host.sleep(wait)?;
        Ok(run_last(afresh, Change { diffs, ..Change::run(program).effect(effect) }, pause, next))
    })
}
