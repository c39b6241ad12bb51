//! From a task as written to work that is ready to send. Nothing here touches a host.

use std::sync::Arc;

use futures::future::BoxFuture;
use moorline_project::playbook::{Keyword, Kind, Module};
use moorline_protocol::{Effect, Mode as CallMode, Referral};
use moorline_template::{Marks, Renderer, Text, Value};
use moorline_transport::Job;

use super::{
    Connection, Errand, Inclusion, Keywords,
    preview::{Basis, Declared},
    seconds,
    turn::Turn,
};
use crate::{
    Mode, Status,
    actions::{self, Answer, Request, Steps, Work},
    desired::{Reading, Tap},
    fault::{Fault, Result},
    map,
};

#[allow(clippy::large_enum_variant, reason = "most are calls, and none is stored")]
pub(super) enum Dispatch {
    Done(Answer),
    Here(BoxFuture<'static, Result<Answer>>),
    Call(Connection, Job),
    Steps(Connection, Steps),
}

impl Errand {
    pub(super) fn prepare(&self, turn: &mut Turn) -> Result<Dispatch> {
        let renderer = turn.renderer.clone();
        let keywords = Keywords { context: &self.task.context, renderer: &renderer };
        match keywords.first_false(&keywords.conditions(Keyword::When)) {
            Ok(None) => {}
            Ok(Some(condition)) => return Ok(Dispatch::Done(Answer::excused(condition))),
            Err(Fault::Unknown(unknown)) if self.run.preview().is_some() => turn.doubt = Some(unknown),
            Err(fault) => return Err(fault),
        }
        // The stage has used these already, and leaves it to each host to fail if they do not render.
        [Keyword::RunOnce, Keyword::AnyErrorsFatal]
            .into_iter()
            .try_for_each(|keyword| keywords.flag(keyword).map(drop))?;
        keywords.number(Keyword::Throttle)?;
        let limit = keywords.number(Keyword::Timeout)?.unwrap_or(self.run.project.config.task_timeout as f64);
        if limit < 0.0 {
            return Err(Fault::failed("`timeout` can't be less than 0"));
        }
        turn.time_limit = (limit > 0.0).then(|| seconds(limit));
        turn.delegate = keywords.text(Keyword::DelegateTo)?.map(|name| self.delegate(&name)).transpose()?;
        if let Some(delegate) = &turn.delegate {
            let variables = Value::Scope(Arc::new(self.view.for_task(&self.task, Some(delegate))?));
            turn.renderer =
                renderer.with_vars(map([("ansible_delegated_vars", map([(delegate, variables)]).into())]));
        }
        let renderer = turn.renderer.clone();
        let module = match &self.task.action.kind {
            Kind::Meta => return Ok(Dispatch::Done(Answer::default())),
            Kind::IncludeTasks(_) | Kind::IncludeRole(_) => return self.inclusion(turn).map(Dispatch::Done),
            Kind::Module(module) => module.clone(),
            Kind::Templated(name) => {
                let name = renderer.render(name)?.to_string();
                self.run.project.loader.modules.resolve(name.trim(), &self.task.context.place.collections)?
            }
        };
        turn.module = Some(module.clone());
        let target = self.on_target(turn)?;
        let request = self.request(turn, module, (&renderer, &target))?;
        let work = actions::prepare(&request);
        turn.sources = request.take_sources();
        self.dispatch(turn, work?, &request)
    }

    /// The turn's work for the module that the agent referred it to, if there is one.
    pub(super) fn refer(&self, turn: &mut Turn, referral: &Referral) -> Result<Option<Dispatch>> {
        let (Some(module), renderer) = (turn.module.clone(), turn.renderer.clone()) else { return Ok(None) };
        let target = self.on_target(turn)?;
        let request = self.request(turn, module, (&renderer, &target))?;
        let Some(work) = actions::refer(&request, referral)? else { return Ok(None) };
        // What the task asks for is the same, whichever module does it.
        let asked = turn.asked;
        let dispatch = self.dispatch(turn, work, &request)?;
        turn.asked = asked;
        Ok(Some(dispatch))
    }

    fn request<'a>(
        &'a self,
        turn: &mut Turn,
        module: Module,
        (renderer, target): (&'a Renderer, &'a Renderer),
    ) -> Result<Request<'a>> {
        let keywords = Keywords { context: &self.task.context, renderer };
        let mode = self.mode(turn, &module, keywords)?;
        let diff = keywords.flag(Keyword::Diff)?.unwrap_or(self.run.options.diff);
        Ok(Request::new(
            self,
            self.arguments(Some(&module), renderer)?,
            module,
            (renderer, target),
            mode,
            diff,
        ))
    }

    fn delegate(&self, name: &str) -> Result<Text> {
        if name.is_empty() {
            return Err(Fault::failed("`delegate_to` is empty"));
        }
        Ok(self.run.world.inventory().resolve(name).unwrap_or_else(|| name.into()))
    }

    fn inclusion(&self, turn: &mut Turn) -> Result<Answer> {
        let mut written = self.arguments(None, &turn.renderer)?;
        written.shift_remove("apply");
        let args = turn.renderer.render(&written.into())?.as_map().cloned().unwrap_or_default();
        // If it is not `rescuable`, the stage comes to the same error, which then ends the run.
        if args.get("rescuable").and_then(Value::to_bool) != Some(false) {
            self.run.project.loader.locate(&self.task, &args).inspect_err(|_| turn.is_missing = true)?;
        }
        self.refuse_assumptions(&turn.renderer)?;
        let condition = turn.doubt.clone().map(Value::Unknown);
        // What the include rests on, the tasks that it brings rest on too.
        let marks = turn.renderer.marks() & (Marks::ASSUMED | Marks::EXTERNAL);
        let condition =
            condition.or_else(|| (!marks.is_empty()).then(|| Value::from(true).with_marks(marks)));
        let inclusion = Inclusion { args, item: turn.loop_vars.clone(), condition, label: None };
        Ok(Answer { inclusion: Some(inclusion), ..Answer::default() })
    }

    fn mode(&self, turn: &mut Turn, module: &Module, keywords: Keywords) -> Result<CallMode> {
        let check_mode = keywords.flag(Keyword::CheckMode)?;
        let is_check = match self.run.options.mode {
            Mode::Apply => check_mode.unwrap_or(false),
            Mode::Check => check_mode.unwrap_or(true),
            Mode::Preview(preview) => {
                turn.is_pretence = check_mode == Some(true);
                // A real run would never get to a command after a failure, nor perhaps to a doubtful one.
                let is_reached = turn.doubt.is_none() && !self.hindsight.has_failure && !self.info.is_handler;
                let is_allowed =
                    Declared::of(&self.task.context).allows(preview.commands, check_mode == Some(false));
                turn.is_probe = actions::is_command(module) && is_reached && is_allowed && !turn.is_pretence;
                !turn.is_probe
            }
        };
        Ok(if is_check { CallMode::Check } else { CallMode::Apply })
    }

    fn dispatch(&self, turn: &mut Turn, work: Work, request: &Request) -> Result<Dispatch> {
        let preview = self.run.preview();
        if matches!(work, Work::Here(_) | Work::Steps(_)) {
            self.run.keep_no_desired();
        }
        let wants_fingerprint =
            preview.is_some() || (actions::is_command(&request.module) && !self.task.register.is_empty());
        let mut work = match work {
            Work::Done(answer) if answer.effect.is_none() => return Ok(Dispatch::Done(answer)),
            Work::Here(task) => return Ok(Dispatch::Here(task)),
            work => work,
        };
        let connection = self.connection(turn, request.target)?;
        self.refuse_assumptions(&turn.renderer)?;
        if wants_fingerprint {
            turn.asked = Some(self.asked(turn, Some((&work, request, &connection))));
        }
        if let (Work::Call(job), true) = (&mut work, connection.is_local()) {
            job.call.work_dir = Some(self.task.context.place.playbook_dir.to_string_lossy().into_owned());
        }
        turn.basis = if turn.is_pretence { Basis::Pretence } else { Basis::Host };
        let unrun =
            |effect| Ok(Dispatch::Done(Answer { status: Status::Skipped, effect, ..Answer::default() }));
        let is_offline =
            preview.is_some_and(|it| it.offline || (self.hindsight.is_down && turn.delegate.is_none()));
        match work {
            Work::Done(answer) => Ok(Dispatch::Done(answer)),
            Work::Here(task) => Ok(Dispatch::Here(task)),
            _ if preview.is_some() && self.info.is_handler => unrun(Some(Effect::Action)),
            Work::Call(_) if is_offline && actions::is_gathering(&request.module) => {
                turn.basis = Basis::Offline;
                Ok(Dispatch::Done(Answer { fields: self.cached_result(turn), ..Answer::default() }))
            }
            _ if is_offline => {
                (turn.basis, turn.is_probe) = (Basis::Offline, false);
                unrun(None)
            }
            // There is nothing to ask the other host, so a preview does not depend on its being up.
            Work::Call(job)
                if preview.is_some() && turn.delegate.is_some() && actions::is_bare_command(&job.call) =>
            {
                unrun(Some(Effect::Action))
            }
            Work::Call(job) => Ok(Dispatch::Call(connection, job)),
            Work::Steps(steps) => Ok(Dispatch::Steps(connection, steps)),
        }
    }

    fn connection(&self, turn: &Turn, target: &Renderer) -> Result<Connection> {
        let keywords = Keywords { context: &self.task.context, renderer: &turn.renderer };
        let name = turn.delegate.as_ref().unwrap_or(&self.host);
        let mut connection = Connection::resolve(&self.run, name, keywords, target)?;
        let has_own_limit = turn.time_limit.is_some() || keywords.number(Keyword::Timeout)?.is_some();
        connection.time_limit = self.run.options.task_limit.filter(|_| !has_own_limit);
        connection.tap = self.tap();
        Ok(connection)
    }

    fn tap(&self) -> Option<Tap> {
        let (recorder, step) = (self.run.recorder.clone()?, self.run.recording.as_ref()?.lock().length);
        let task = &self.task;
        let conditions = [Keyword::ChangedWhen, Keyword::FailedWhen, Keyword::Until];
        let reads_whole = !task.register.is_empty()
            || conditions.into_iter().any(|keyword| task.context.values(keyword).next().is_some())
            || task.looping.as_ref().is_some_and(|looping| looping.control.break_when.is_some());
        Some(Tap { recorder, step, reading: if reads_whole { Reading::Whole } else { Reading::Outcome } })
    }

    /// Has the variables of the host that the turn runs on.
    fn on_target(&self, turn: &Turn) -> Result<Renderer> {
        let Some(delegate) = &turn.delegate else { return Ok(turn.renderer.clone()) };
        let variables = Arc::new(self.view.for_task(&self.task, Some(delegate))?);
        let mut kept = turn.loop_vars.clone();
        kept.insert("inventory_hostname".into(), self.host.clone().into());
        Ok(turn.renderer.with_scope(variables).with_vars(kept))
    }

    fn refuse_assumptions(&self, renderer: &Renderer) -> Result<()> {
        if self.run.preview().is_none() && renderer.marks().contains(Marks::ASSUMED) {
            return Err(Fault::failed(
                "it needs a result from a host that is not in this run, and has only a remembered one",
            ));
        }
        Ok(())
    }
}
