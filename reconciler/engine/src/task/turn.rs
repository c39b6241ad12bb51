//! Sending one turn's work, and judging its answer by the task's conditions.

use std::{sync::Arc, time::Duration};

use moorline_project::{
    Diagnostic,
    playbook::{Keyword, Module},
};
use moorline_protocol::Mode as CallMode;
use moorline_template::{Map, Marks, Origin, Renderer, Text, Unknown, Value};

use super::{
    Errand, Keywords, Progress, background, connection::sole, prepare::Dispatch, preview::Basis, seconds,
};
use crate::{
    Event, Fingerprint, Mode, RunError, Status,
    actions::{Answer, is_gathering},
    effects::{Change, Edit},
    fault::{Fault, Result},
    map,
};

const DEFAULT_RETRIES: f64 = 3.0;
const DEFAULT_DELAY: f64 = 5.0;

pub(super) struct Turn {
    /// It gathers the marks of all that the turn reads.
    pub renderer: Renderer,
    pub loop_vars: Map,
    pub label: Option<Value>,
    pub module: Option<Module>,
    pub delegate: Option<Text>,
    pub time_limit: Option<Duration>,
    /// The template files that it read.
    pub sources: Vec<String>,
    /// Set once its work is ready, if anyone needs it.
    pub asked: Option<Fingerprint>,
    pub basis: Basis,
    /// What its condition needs and a preview does not know.
    pub doubt: Option<Arc<Unknown>>,
    pub is_probe: bool,
    pub is_pretence: bool,
    /// It is an include of something that is not there.
    pub is_missing: bool,
    pub answer: Answer,
    /// Why it failed, in words that can be shown even if it read a secret.
    pub safe_message: Option<String>,
}

impl Turn {
    pub fn new(renderer: Renderer, loop_vars: Map) -> Self {
        Self {
            renderer,
            loop_vars,
            label: None,
            module: None,
            delegate: None,
            time_limit: None,
            sources: Vec::new(),
            asked: None,
            basis: Basis::Controller,
            doubt: None,
            is_probe: false,
            is_pretence: false,
            is_missing: false,
            answer: Answer::default(),
            safe_message: None,
        }
    }

    pub fn fail(&mut self, fault: Fault, origin: &Origin) {
        let message = if let Fault::Unreachable(message) = fault {
            self.answer.status = Status::Unreachable;
            self.safe_message = Some(message.clone());
            message
        } else {
            let names_only =
                matches!(&fault, Fault::Undefined(error) if error.message.ends_with("is undefined"));
            let diagnostic = fault.into_diagnostic().or_at(origin);
            let withheld = Diagnostic {
                message: "the reason is withheld, as it may quote a secret".into(),
                hint: None,
                ..diagnostic.clone()
            };
            self.answer.status = Status::Failed;
            self.safe_message = Some(if names_only { &diagnostic } else { &withheld }.to_string());
            diagnostic.to_string()
        };
        self.answer.inclusion = None;
        self.answer.fields.insert("msg".into(), message.into());
    }

    pub fn result(&self) -> Map {
        let mut result = self.answer.result();
        result.extend(self.loop_vars.iter().map(|(name, value)| (name.clone(), value.unmarked().clone())));
        result
    }

    pub fn marked_result(&self) -> Value {
        Value::from(self.result()).with_marks(self.marks())
    }

    /// The marks that its result passes on.
    pub fn marks(&self) -> Marks {
        self.renderer.marks() | Marks::UNTRUSTED | Marks::REGISTERED
    }

    /// Whether a host has just given it facts, as `setup` does.
    pub fn has_gathered(&self) -> bool {
        matches!(self.basis, Basis::Host | Basis::Pretence)
            && self.answer.status == Status::Ok
            && self.module.as_ref().is_some_and(is_gathering)
    }

    /// Whether a preview knows what the turn's result would be.
    pub fn has_result(&self) -> bool {
        self.basis.has_result() && self.doubt.is_none()
    }
}

impl Errand {
    /// Sends the work until `until` holds or the tries run out.
    pub(super) async fn play_out(
        &self,
        mut turn: Turn,
        mut dispatch: Result<Dispatch>,
        progress: &mut Progress,
    ) -> Result<(), RunError> {
        let is_excused = matches!(&dispatch, Ok(Dispatch::Done(answer)) if answer.is_excused);
        let mut patience = None;
        if !is_excused && dispatch.is_ok() {
            self.incur_debts(&[&turn], progress).await?;
            match self.patience(&turn) {
                Ok(found) => patience = found,
                Err(fault) => dispatch = Err(fault),
            }
        }
        for attempt in 1.. {
            let mut answer = match dispatch {
                Ok(dispatch) => self.send(&turn, dispatch).await,
                Err(fault) => Err(fault),
            };
            answer = self.follow_referral(&mut turn, answer).await;
            let Some((retries, delay)) = patience else {
                self.judge(&mut turn, answer, progress);
                break;
            };
            answer.iter_mut().for_each(|answer| _ = answer.fields.insert("attempts".into(), attempt.into()));
            self.judge(&mut turn, answer, progress);
            if self.is_satisfied(&mut turn, progress) {
                break;
            }
            if attempt > retries || self.run.preview().is_some() {
                // `failed_when` has the last word.
                if !turn.answer.fields.contains_key("failed_when_result") {
                    turn.answer.status = Status::Failed;
                }
                turn.answer.fields.insert("attempts".into(), retries.into());
                break;
            }
            let attempts_left = (retries + 1 - attempt).unsigned_abs();
            self.run.supervisor.event(Event::Retrying {
                host: self.host.clone(),
                task: self.info.clone(),
                attempts_left,
            });
            tokio::time::sleep(delay).await;
            dispatch = self.prepare(&mut turn);
        }
        self.end(turn, progress);
        Ok(())
    }

    /// How many more tries the task gets, and the wait between them.
    fn patience(&self, turn: &Turn) -> Result<Option<(i64, Duration)>> {
        let keywords = Keywords { context: &self.task.context, renderer: &turn.renderer };
        let has_until = !keywords.conditions(Keyword::Until).is_empty();
        let retries = keywords.number(Keyword::Retries)?.or(has_until.then_some(DEFAULT_RETRIES));
        let Some(retries) = retries.filter(|retries| *retries >= 1.0) else { return Ok(None) };
        let delay = keywords.number(Keyword::Delay)?.unwrap_or(DEFAULT_DELAY);
        Ok(Some((retries as i64, seconds(if delay < 0.0 { 1.0 } else { delay }))))
    }

    fn is_satisfied(&self, turn: &mut Turn, progress: &Progress) -> bool {
        if turn.answer.status == Status::Unreachable
            || !turn.basis.has_result()
            || turn.basis == Basis::Remembered
        {
            return true;
        }
        match self.holds(Keyword::Until, turn, progress) {
            Ok(verdict) => verdict.unwrap_or(turn.answer.status != Status::Failed),
            Err(fault) => {
                self.take_fault(turn, fault);
                true
            }
        }
    }

    /// Has the intent to notify written down before anything can change.
    pub(super) async fn incur_debts(&self, turns: &[&Turn], progress: &mut Progress) -> Result<(), RunError> {
        for turn in turns {
            // A name that needs the task's own result is rendered, and written down, after it.
            let names = (Keywords { context: &self.task.context, renderer: &turn.renderer }).notifications();
            self.add_debts(names.unwrap_or_default(), progress.debts.get_or_insert_default());
        }
        self.declare_debts(progress).await
    }

    pub(super) async fn declare_debts(&self, progress: &mut Progress) -> Result<(), RunError> {
        let new = &progress.debts.as_deref().unwrap_or_default()[progress.declared..];
        if !new.is_empty() && self.run.options.mode == Mode::Apply {
            let refused = |reason| RunError::other(Diagnostic::new(reason));
            self.run.supervisor.before_notifying(new).await.map_err(refused)?;
        }
        progress.declared += new.len();
        Ok(())
    }

    pub(super) async fn follow_referral(&self, turn: &mut Turn, answer: Result<Answer>) -> Result<Answer> {
        let mut answer = answer?;
        let Some(referral) = answer.referral.take() else { return Ok(answer) };
        let explain = |fault| match (fault, answer.fields.get("msg")) {
            (Fault::Failed(error), Some(why)) => {
                Fault::Failed(Diagnostic { message: format!("{why}; {}", error.message), ..error })
            }
            (fault, _) => fault,
        };
        match self.refer(turn, &referral).map_err(explain)? {
            // Boxed, as few turns come here.
            Some(dispatch) => Box::pin(self.send(turn, dispatch)).await,
            None => Ok(answer),
        }
    }

    async fn send(&self, turn: &Turn, dispatch: Dispatch) -> Result<Answer> {
        let work = async {
            let answer = match dispatch {
                Dispatch::Done(answer) => return Ok(answer),
                Dispatch::Here(task) => task.await,
                Dispatch::Steps(connection, steps) => steps(connection).await,
                Dispatch::Call(connection, job) => {
                    let Some((limit, poll)) =
                        self.background(turn)?.filter(|_| job.call.mode == CallMode::Apply)
                    else {
                        return sole(self.exchange(&connection, vec![job]).await?).map(Answer::from);
                    };
                    background::run(&connection, job, limit, poll).await.map(Answer::from)
                }
            };
            self.run.lookahead.disturb();
            answer
        };
        let Some(limit) = turn.time_limit else { return work.await };
        tokio::time::timeout(limit, work).await.unwrap_or_else(|_| {
            let period = limit.as_secs() as usize;
            let timed_out = Answer::failed(format!("the task was stopped after its {period} seconds"));
            Ok(timed_out.with("timedout", map([("period", period.into())])))
        })
    }

    /// The job's time limit, and the longest wait between polls.
    fn background(&self, turn: &Turn) -> Result<Option<(Duration, Duration)>> {
        let keywords = Keywords { context: &self.task.context, renderer: &turn.renderer };
        let Some(limit) =
            keywords.number(Keyword::Async)?.filter(|limit| *limit > 0.0 && self.run.preview().is_none())
        else {
            return Ok(None);
        };
        let poll = keywords.number(Keyword::Poll)?.unwrap_or(self.run.project.config.poll_interval as f64);
        Ok(Some((seconds(limit), seconds(poll))))
    }

    /// Applies `changed_when` and `failed_when`.
    pub(super) fn judge(&self, turn: &mut Turn, answer: Result<Answer>, progress: &Progress) {
        turn.answer = Answer::default();
        match answer {
            Ok(answer) => turn.answer = answer,
            Err(fault) => return self.take_fault(turn, fault),
        }
        if self.run.preview().is_some() && turn.basis == Basis::Host && turn.answer.is_unknown() {
            turn.basis = Basis::NotRun;
        }
        if turn.is_probe {
            turn.answer.effect = None;
        }
        if turn.answer.status == Status::Skipped
            || !turn.basis.has_result()
            || turn.answer.inclusion.is_some()
        {
            return;
        }
        for keyword in [Keyword::ChangedWhen, Keyword::FailedWhen] {
            match self.holds(keyword, turn, progress) {
                Ok(None) => {}
                Ok(Some(holds)) => turn.answer.overrule(keyword, holds),
                // A difference is one, whatever else a preview can't tell.
                Err(Fault::Unknown(unknown))
                    if self.run.preview().is_some() && turn.answer.effect.is_some() =>
                {
                    turn.answer.fields.insert("changed".into(), Value::Unknown(unknown));
                }
                Err(fault) => {
                    turn.answer.suppress_failure(keyword.name());
                    self.take_fault(turn, fault);
                    return turn.answer.blame(keyword.name());
                }
            }
        }
    }

    fn take_fault(&self, turn: &mut Turn, fault: Fault) {
        let is_blind = matches!(fault, Fault::Unknown(_))
            || (self.hindsight.is_blind && matches!(fault, Fault::Undefined(_)));
        if self.run.preview().is_some() && is_blind {
            turn.basis = Basis::UnknownValue;
            turn.answer = Answer { status: Status::Skipped, ..Answer::default() }
                .with("msg", fault.into_diagnostic().message);
        } else {
            turn.fail(fault, &self.task.origin);
        }
    }

    /// Whether all of a keyword's conditions hold, with the turn's result registered. `None` if it has none.
    fn holds(&self, keyword: Keyword, turn: &Turn, progress: &Progress) -> Result<Option<bool>> {
        let conditions =
            (Keywords { context: &self.task.context, renderer: &turn.renderer }).conditions(keyword);
        if conditions.is_empty() {
            return Ok(None);
        }
        let renderer = self.after(turn, progress);
        Ok(Some(
            (Keywords { context: &self.task.context, renderer: &renderer })
                .first_false(&conditions)?
                .is_none(),
        ))
    }

    /// Keeps what the turn leaves, for the turns after it and for the stage.
    pub(super) fn end(&self, mut turn: Turn, progress: &mut Progress) {
        self.consult_memory(&mut turn);
        self.complete(&mut turn, progress);
        let keywords = Keywords { context: &self.task.context, renderer: &turn.renderer };
        let delegate = turn
            .delegate
            .as_ref()
            .filter(|_| keywords.flag(Keyword::DelegateFacts).ok().flatten() == Some(true));
        for change in self.changes(&turn) {
            if let Change::Facts(facts) = &change {
                self.announce_facts(&turn, facts);
            }
            let host = delegate.filter(|_| change.is_to_variables()).unwrap_or(&self.host).clone();
            if host == self.host && self.task.looping.is_some() {
                progress.variables.apply(&change);
            }
            progress.edits.push(Edit { host, change });
        }
        if self.task.looping.is_some() {
            self.registered_by(&turn, &progress.turns)
                .iter()
                .for_each(|change| progress.variables.apply(change));
        }
        progress.turns.push(turn);
    }

    pub(super) fn ignores(&self, keyword: Keyword, turn: &Turn) -> bool {
        (Keywords { context: &self.task.context, renderer: &turn.renderer })
            .flag(keyword)
            .ok()
            .flatten()
            .unwrap_or(false)
    }

    pub(super) fn unknown(&self) -> Value {
        Value::Unknown(Arc::new(Unknown { host: self.host.clone(), task: self.id.name.clone() }))
    }
}
