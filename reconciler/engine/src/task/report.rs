//! Sums up an errand's turns: for `register`, for the stage, and, without secrets, for the supervisor.

use std::sync::Arc;

use moorline_project::playbook::{Keyword, Kind, Module};
use moorline_protocol::{Diff, Effect};
use moorline_template::{Map, Marks, Text, Value};

use super::{
    Errand, Hindsight, Performed, Progress,
    preview::{self, Basis, Declared, Evidence},
    register::task_variable,
    turn::Turn,
};
use crate::{
    BlindSpot, Event, Finding, Forgiven, Outcome, Reveal, Status, TaskReport,
    actions::Answer,
    effects::{Change, Edit},
    fault::Fault,
    map,
    vars::Variables,
};

/// They tell how a task ended, and nothing of its data.
const SAFE_FIELDS: [&str; 7] =
    ["changed", "failed", "skipped", "unreachable", "rc", "attempts", "skip_reason"];

impl Errand {
    pub(super) fn report(&self, progress: Progress, is_loop: bool) -> Performed {
        let Progress { variables, mut turns, mut edits, debts, .. } = progress;
        self.fail_by_projections(&mut turns, is_loop.then_some(&variables));
        let findings: Vec<Finding> =
            turns.iter().filter(|_| self.run.preview().is_some()).map(|turn| self.finding(turn)).collect();
        let finding = self.run.preview().map(|_| findings.iter().copied().max().unwrap_or(Finding::Inert));
        let hindsight = self.look_back(&turns, &findings);
        let summary = is_loop.then(|| summarize(&turns, variables.clone().renderer()));
        let Some(whole) = summary.as_ref().or(turns.last()) else {
            unreachable!("a task without a loop has one turn")
        };
        let (status, changed) = (whole.answer.status, whole.answer.changed);
        let forgiven = self
            .forgiveness(&turns, status)
            .filter(|_| finding.is_none_or(|_| !findings.iter().any(is_open_failure)));
        let is_open = status == Status::Failed && finding.is_some() && forgiven.is_none();
        let (changes, _) = self.leave_result(&turns, whole, is_loop, is_open, forgiven);
        edits.extend(changes.into_iter().map(|change| Edit { host: self.host.clone(), change }));
        let debts = debts.unwrap_or_default();
        // A preview takes an action to notify, as it would in the run that makes it.
        let notifies = (status == Status::Ok && changed)
            || turns.iter().any(|turn| turn.basis == Basis::NotRun && self.would_change(turn));
        let items: Vec<Outcome> =
            turns.iter().filter(|_| is_loop).map(|turn| self.outcome(turn, turn.result())).collect();
        let labels = if is_loop { items.iter().map(|item| item.label.clone()).collect() } else { vec![None] };
        let inclusions = turns.iter().zip(labels).filter(|_| status == Status::Ok);
        let inclusions: Vec<_> = inclusions
            .filter_map(|(turn, label)| Some(super::Inclusion { label, ..turn.answer.inclusion.clone()? }))
            .collect();
        let is_steering =
            !inclusions.is_empty() || (matches!(self.task.action.kind, Kind::Meta) && status == Status::Ok);
        if !is_steering {
            self.run.supervisor.event(Event::TaskFinished(Box::new(TaskReport {
                host: self.host.clone(),
                id: self.id.clone(),
                task: self.info.clone(),
                outcome: self.outcome(whole, whole.result()),
                items,
                forgiven,
                notified: debts.iter().filter(|_| notifies).map(crate::Debt::shown).collect(),
                marks: whole.renderer.marks(),
                fingerprint: finding.map(|_| self.fingerprint(&turns, &findings)),
                finding,
                probed: turns.iter().any(|turn| turn.is_probe && turn.basis == Basis::Host),
            })));
        }
        let (status, changed) = if notifies { (Status::Ok, true) } else { (status, changed) };
        let (host, id, is_certain) = (self.host.clone(), self.id.clone(), turns.iter().all(Turn::has_result));
        let counts_as_failure =
            turns.iter().any(|turn| turn.is_missing) && forgiven == Some(Forgiven::Rescued);
        Performed {
            host,
            id,
            status,
            changed,
            forgiven,
            counts_as_failure,
            is_certain,
            edits,
            debts,
            inclusions,
            hindsight,
        }
    }

    /// An expression under `register` that gives no value fails the task. A loop comes with its `variables`.
    fn fail_by_projections(&self, turns: &mut [Turn], variables: Option<&Variables>) {
        if self.task.register.iter().all(|(_, expression)| expression.is_none()) {
            return;
        }
        let summary = variables.map(|variables| summarize(turns, variables.clone().renderer()));
        let whole = summary.as_ref().or(turns.last());
        let whole = whole.filter(|whole| matches!(whole.answer.status, Status::Ok | Status::Skipped));
        let fault = whole.and_then(|whole| self.leave_result(turns, whole, summary.is_some(), false, None).1);
        if let (Some(fault), Some(last)) = (fault, turns.last_mut()) {
            last.fail(fault, &self.task.origin);
        }
    }

    /// What `register` sets, and what a rescue is told. `is_open` is for a failure that a preview goes past.
    fn leave_result(
        &self,
        turns: &[Turn],
        whole: &Turn,
        is_loop: bool,
        is_open: bool,
        forgiven: Option<Forgiven>,
    ) -> (Vec<Change>, Option<Fault>) {
        let is_rescued = forgiven == Some(Forgiven::Rescued);
        if self.task.register.is_empty() && !is_rescued {
            return (Vec::new(), None);
        }
        let mut result = whole.result();
        result.extend(is_loop.then(|| ("results".into(), turns.iter().map(Turn::result).collect())));
        let is_known = !is_open && turns.iter().all(Turn::has_result);
        let result = if is_known { Value::from(result).with_marks(whole.marks()) } else { self.unknown() };
        let last = turns.last().filter(|_| is_loop && is_known).map(Turn::marked_result);
        let task = task_variable(last.as_ref().unwrap_or(&result), is_loop.then_some(&result));
        let (mut changes, fault) = self.projected(&result, &task, &whole.renderer);
        if is_rescued {
            changes.push(Change::Set("ansible_failed_task".into(), self.described()));
            changes.push(Change::Set("ansible_failed_result".into(), result));
        }
        (changes, fault)
    }

    fn would_change(&self, turn: &Turn) -> bool {
        turn.answer.effect >= Some(Effect::Action)
            && matches!(Declared::of(&self.task.context), Declared::Nothing | Declared::Always)
    }

    fn forgiveness(&self, turns: &[Turn], status: Status) -> Option<Forgiven> {
        let any_ignores = |keyword| {
            turns.iter().filter(|turn| turn.answer.status == status).any(|turn| self.ignores(keyword, turn))
        };
        match status {
            Status::Failed if any_ignores(Keyword::IgnoreErrors) => Some(Forgiven::Ignored),
            Status::Failed if self.has_rescue => Some(Forgiven::Rescued),
            Status::Unreachable if any_ignores(Keyword::IgnoreUnreachable) => Some(Forgiven::Ignored),
            _ => None,
        }
    }

    fn finding(&self, turn: &Turn) -> Finding {
        let declared = Declared::of(&self.task.context);
        let is_remark =
            matches!(turn.module.as_ref().and_then(Module::builtin), Some("debug" | "pause" | "set_stats"));
        let is_idle = is_remark && declared == Declared::Nothing && turn.answer.status != Status::Failed;
        if self.info.is_handler || is_idle {
            return Finding::Inert;
        }
        // What it sets is unknown then, so a change to it can only be noticed here.
        let leaves_unknown = turn.basis == Basis::Controller
            && self.changes(turn).iter().any(|change| match change {
                Change::Set(_, value) => matches!(value.unmarked(), Value::Unknown(_)),
                _ => turn.doubt.is_some(),
            });
        preview::finding(Evidence {
            basis: if leaves_unknown { Basis::UnknownValue } else { turn.basis },
            status: turn.answer.status,
            effect: turn.answer.effect,
            changed: turn.answer.changed,
            declared,
            is_certain: turn.doubt.is_none(),
            is_forgivable: turn.doubt.is_none()
                && self.forgiveness(std::slice::from_ref(turn), turn.answer.status).is_some(),
            follows_difference: self.hindsight.has_difference,
        })
    }

    fn look_back(&self, turns: &[Turn], findings: &[Finding]) -> Hindsight {
        let mut hindsight = self.hindsight;
        for (turn, finding) in turns.iter().zip(findings) {
            let edits_groups =
                matches!(turn.module.as_ref().and_then(Module::builtin), Some("add_host" | "group_by"));
            hindsight.is_down |= turn.answer.status == Status::Unreachable && turn.delegate.is_none();
            hindsight.has_difference |= *finding == Finding::Differs;
            hindsight.has_failure |= turn.answer.status == Status::Failed && *finding != Finding::Inert;
            hindsight.is_blind |=
                self.hides_variables(turn) || (turn.answer.status == Status::Failed && turn.module.is_none());
            hindsight.has_blind_groups |= edits_groups && !turn.has_result();
        }
        hindsight
    }

    fn outcome(&self, turn: &Turn, mut result: Map) -> Outcome {
        let (answer, is_no_log) = (&turn.answer, self.is_no_log(turn));
        let is_message = answer.is_always_shown
            || matches!(turn.module.as_ref().and_then(Module::builtin), Some("fail" | "assert"));
        let is_withheld = is_no_log
            || turn.renderer.marks().contains(Marks::SECRET)
                && match self.run.options.reveal {
                    Reveal::Nothing => true,
                    Reveal::Messages => !is_message,
                    Reveal::Everything => false,
                };
        let (mut diffs, mut label) = (answer.diffs.clone(), turn.label.clone());
        if is_withheld {
            let why = if is_no_log { "the task has `no_log`" } else { "the task reads a secret" };
            result.retain(|name, value| {
                SAFE_FIELDS.contains(&name.to_string().as_str()) && value.as_map().is_none()
            });
            result.insert("censored".into(), format!("the result is withheld, as {why}").into());
            if matches!(answer.status, Status::Failed | Status::Unreachable) {
                let message =
                    turn.safe_message.clone().filter(|_| !is_no_log || answer.status == Status::Unreachable);
                result.insert(
                    "msg".into(),
                    message.unwrap_or_else(|| format!("the reason is withheld, as {why}")).into(),
                );
            }
            diffs.truncate(1);
            diffs.fill(Diff::Note(format!("the difference is withheld, as {why}")));
            label = label.map(|_| "(withheld)".into());
        }
        Outcome {
            status: answer.status,
            changed: answer.changed,
            result: Arc::new(result),
            diffs,
            label,
            delegate: turn.delegate.clone().filter(|_| {
                !is_withheld
                    || self
                        .run
                        .world
                        .inventory()
                        .resolve(turn.delegate.as_deref().unwrap_or_default())
                        .is_some()
            }),
            always_shown: answer.is_always_shown,
        }
    }

    /// The value of `ansible_failed_task`.
    fn described(&self) -> Value {
        let name: Text = if self.task.name.is_some() {
            self.info.title.rsplit(" : ").next().unwrap_or_default().into()
        } else {
            "".into()
        };
        let args = self.task.action.named_args();
        let register = self.task.register.first().map(|(name, _)| name.clone().into()).unwrap_or_default();
        let delegate = self
            .task
            .context
            .values(Keyword::DelegateTo)
            .next()
            .map(|name| name.to_string().into())
            .unwrap_or_default();
        let source = |value: Value| Value::from_json(value.to_json());
        let marks =
            if crate::vars::holds_secret(&args.clone().into()) { Marks::SECRET } else { Marks::empty() };
        let fields = [
            ("name", name.into()),
            ("action", self.info.module.clone().into()),
            ("args", source(args.into()).with_marks(marks)),
            ("register", register),
            ("delegate_to", delegate),
        ];
        map(fields).into()
    }
}

/// A failure that a preview can't take at its word, so that neither a rescue nor `ignore_errors` applies.
fn is_open_failure(finding: &Finding) -> bool {
    matches!(
        finding,
        Finding::Fails | Finding::Unverified(BlindSpot::EarlierChange | BlindSpot::UnknownValue)
    )
}

/// A loop as one turn.
fn summarize(turns: &[Turn], renderer: moorline_template::Renderer) -> Turn {
    let has = |status| turns.iter().any(|turn| turn.answer.status == status);
    let (status, message) = match () {
        () if has(Status::Unreachable) => (Status::Unreachable, "the host was lost during the loop"),
        () if has(Status::Failed) => (Status::Failed, "One or more items failed"),
        () if has(Status::Ok) => (Status::Ok, "All items completed"),
        () => (Status::Skipped, "All items skipped"),
    };
    turns.iter().for_each(|turn| renderer.mark(turn.renderer.marks()));
    let mut whole = Turn::new(renderer, turns.last().map(|turn| turn.loop_vars.clone()).unwrap_or_default());
    whole.renderer = whole.renderer.with_vars(std::mem::take(&mut whole.loop_vars));
    whole.answer =
        Answer { status, changed: turns.iter().any(|turn| turn.answer.changed), ..Answer::default() };
    let lost = turns
        .iter()
        .find(|turn| turn.answer.status == Status::Unreachable)
        .and_then(|turn| turn.safe_message.clone());
    whole.safe_message = Some(lost.unwrap_or_else(|| message.to_owned()));
    let (key, text) = if turns.is_empty() {
        ("skipped_reason", Some("No items in the list".to_owned()))
    } else {
        ("msg", whole.safe_message.clone())
    };
    whole.answer.fields.insert(key.into(), text.unwrap_or_default().into());
    whole
}
