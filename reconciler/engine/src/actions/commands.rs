//! `command`, `shell`, `raw` and `gather_facts`.

use moorline_project::playbook::FREE_FORM;
use moorline_protocol::{Effect, Mode, Reply};
use moorline_template::Value;
use moorline_transport::RawCommand;

use super::{Answer, Request, Work};
use crate::fault::{Fault, Result};

pub(super) fn command(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    if let Some(line) = args.take(FREE_FORM) {
        if args.take("cmd").is_some() {
            return Err(Fault::failed("give the command as free text or as `cmd`, not both"));
        }
        args.set("cmd", line);
    }
    Ok(Work::Call(request.job(&request.module.name, args)?))
}

pub(super) fn raw(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    let line = args.take_text(FREE_FORM).ok_or_else(|| Fault::failed("there is no command to run"))?;
    let executable = args.take_text("executable");
    if request.mode == Mode::Check {
        return Ok(Answer::unpredictable(Effect::Action).into());
    }
    let work_dir = Some(request.errand.task.context.place.playbook_dir.to_path_buf());
    Ok(Work::steps(|connection| async move {
        let command = RawCommand { line, executable, work_dir };
        let ran = connection.pool.raw(&connection.endpoint, connection.become_as.as_ref(), command);
        let output = connection.in_time(ran).await?.map_err(|error| connection.fault(error))?;
        let mut reply =
            if output.rc == 0 { Reply::default() } else { Reply::failed("the command's exit code is not 0") };
        reply.effect = Some(Effect::Action);
        reply.fields.extend(
            [("rc", output.rc.into()), ("stdout", output.stdout.into()), ("stderr", output.stderr.into())]
                .map(|(name, value)| (name.to_owned(), value)),
        );
        Ok(reply.into())
    }))
}

pub(super) fn gather_facts(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    // There is one module to run.
    args.take_flag("parallel")?;
    if let Some(named) = request.target.scope().get("ansible_facts_modules") {
        let named = request.target.render(&named)?;
        let is_usual = |name: &Value| matches!(name.to_string().rsplit('.').next(), Some("smart" | "setup"));
        if !crate::one_or_many(&named).iter().all(is_usual) {
            return Err(Fault::failed(
                "Moorline gathers facts only with `setup`; remove `ansible_facts_modules`, and run the other modules as tasks",
            ));
        }
    }
    match request.project().loader.modules.resolve("ansible.legacy.setup", &[])? {
        own if own.builtin().is_none() => super::foreign::prepare(request, &own, args),
        setup => Ok(Work::Call(request.job(&setup.name, args)?)),
    }
}
