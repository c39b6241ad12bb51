//! A loop's items, and sending as many of them together as can go.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use moorline_project::{
    Diagnostic, check_variable_name,
    playbook::{Keyword, Kind, Loop},
};
use moorline_template::{Key, Map, Marks, Renderer, Scope, Text, Value};
use moorline_transport::Job;

use super::{Connection, Errand, Keywords, Progress, flag, number, prepare::Dispatch, seconds, turn::Turn};
use crate::{
    RunError, Status,
    actions::{Answer, sets_variables},
    fault::{Fault, Result},
    map, one_or_many,
    vars::Variables,
};

/// So that a long loop shows progress, and one message stays small.
pub(super) const MAX_GROUP: usize = 256;

pub(super) struct Items {
    values: Vec<Value>,
    marks: Marks,
    variable: Text,
    index_variable: Option<Text>,
    is_extended: bool,
    /// Set if `ansible_loop` is to have it.
    all: Option<Value>,
    pause: f64,
}

/// Turns that wait to go in one round trip, with those between them that need none.
#[derive(Default)]
struct Group {
    connection: Option<Connection>,
    turns: Vec<(Turn, Option<Result<Answer>>)>,
    jobs: Vec<Job>,
}

impl Errand {
    /// Returns whether the turns are a loop's items, and not the task's one outcome.
    pub(super) async fn take_turns(&self, progress: &mut Progress) -> Result<bool, RunError> {
        let mut turn = Turn::new(progress.variables.clone().renderer(), Map::new());
        let Some(looping) = &self.task.looping else {
            let dispatch = self.prepare(&mut turn);
            return self.play_out(turn, dispatch, progress).await.map(|()| false);
        };
        match self.items(looping, &turn.renderer) {
            Ok(items) => self.go_over(looping, &items, progress).await.map(|()| true),
            Err(fault) => {
                // A condition that is false without the item excuses a list that is not there.
                let keywords = Keywords { context: &self.task.context, renderer: &turn.renderer };
                let answer = match (&fault, keywords.first_false(&keywords.conditions(Keyword::When))) {
                    (Fault::Undefined(_) | Fault::Unknown(_), Ok(Some(condition))) => {
                        Ok(Answer::excused(condition))
                    }
                    (Fault::Undefined(_), Err(unknown @ Fault::Unknown(_))) => Err(unknown),
                    _ => Err(fault),
                };
                self.play_out(turn, answer.map(Dispatch::Done), progress).await.map(|()| false)
            }
        }
    }

    pub(super) fn items(&self, looping: &Loop, renderer: &Renderer) -> Result<Items> {
        let values = match &looping.lookup {
            Some(lookup) => self.look_up(lookup, &looping.items, renderer)?,
            None => match renderer.render(&looping.items)? {
                Value::List(items) => Arc::unwrap_or_clone(items),
                other => {
                    let error =
                        Diagnostic::new(format!("`loop` needs a list, and this is a {}", other.type_name()));
                    return Err(error
                        .hint("for a mapping use `dict2items`, and for a lookup use `query`")
                        .into());
                }
            },
        };
        let marks = renderer.marks();
        let control = &looping.control;
        let render = |value: &Option<Value>| -> Result<Option<Value>> {
            Ok(value
                .as_ref()
                .map(|value| renderer.render(value))
                .transpose()?
                .filter(|it| !matches!(it, Value::Omit | Value::Null)))
        };
        let name = |value| -> Result<Option<Text>> {
            let name = render(value)?.map(|name| Text::from(name.to_string()));
            name.iter().try_for_each(|name| check_variable_name(name))?;
            Ok(name)
        };
        let is_on = |value, key, default| render(value)?.map_or(Ok(default), |value| flag(key, &value));
        let is_extended = is_on(&control.extended, "extended", false)?;
        Ok(Items {
            marks,
            variable: name(&control.variable)?.unwrap_or_else(|| "item".into()),
            index_variable: name(&control.index_variable)?,
            is_extended,
            all: (is_extended && is_on(&control.extended_allitems, "extended_allitems", true)?)
                .then(|| values.clone().into()),
            pause: render(&control.pause)?.map_or(Ok(0.0), |value| number("pause", &value))?,
            values,
        })
    }

    fn look_up(&self, lookup: &str, terms: &Value, renderer: &Renderer) -> Result<Vec<Value>> {
        if lookup.rsplit('.').next() == Some("first_found") {
            // It passes over the terms that are undefined, so it renders them itself.
            return Ok(renderer.lookup(lookup, one_or_many(terms), &Map::new())?);
        }
        let terms = renderer.render(terms)?;
        Ok(renderer.lookup(lookup, terms.as_list().unwrap_or(std::slice::from_ref(&terms)), &Map::new())?)
    }

    async fn go_over(&self, looping: &Loop, items: &Items, progress: &mut Progress) -> Result<(), RunError> {
        let is_plain = items.pause <= 0.0 && looping.control.break_when.is_none();
        let mut group = Group::default();
        for index in 0..items.values.len() {
            if index > 0 && items.pause > 0.0 && self.run.preview().is_none() {
                tokio::time::sleep(seconds(items.pause)).await;
            }
            let (mut turn, mut dispatch, needs_earlier) = self.begin(items, index, &progress.variables);
            if group.connection.is_some() && (needs_earlier || !group.accepts(&dispatch)) {
                self.send_group(std::mem::take(&mut group), progress).await?;
                (turn, dispatch, _) = self.begin(items, index, &progress.variables);
            }
            match dispatch {
                Ok(Dispatch::Call(connection, job))
                    if is_plain && self.can_share_a_trip(&turn, &connection) =>
                {
                    group.connection = Some(connection);
                    group.jobs.push(job);
                    group.turns.push((turn, None));
                }
                Ok(Dispatch::Done(answer)) if group.connection.is_some() => {
                    group.turns.push((turn, Some(Ok(answer))))
                }
                dispatch => {
                    self.send_group(std::mem::take(&mut group), progress).await?;
                    self.play_out(turn, dispatch, progress).await?;
                }
            }
            if self.is_loop_over(looping, progress) {
                return Ok(());
            }
        }
        self.send_group(group, progress).await
    }

    /// The flag says whether the turn read what the turn before it registers.
    fn begin(&self, items: &Items, index: usize, variables: &Variables) -> (Turn, Result<Dispatch>, bool) {
        let scope =
            Tripwire::new(variables.clone(), self.task.registered_names().chain(["_task".into()]).collect());
        let vars = items.variables(index);
        let renderer = self.run.project.loader.templar.renderer(scope.clone()).with_vars(vars.clone());
        renderer.mark(items.marks);
        let mut turn = Turn::new(renderer, vars);
        turn.label = Some(items.values[index].clone());
        let dispatch = self.prepare(&mut turn);
        (turn, dispatch, scope.is_tripped())
    }

    /// On the controller's own machine a lookup may read what the item before wrote, and a trip is free.
    fn can_share_a_trip(&self, turn: &Turn, connection: &Connection) -> bool {
        let is_native = |name: &str| self.run.project.native.contains_key(name);
        let steering = [Keyword::Until, Keyword::Retries, Keyword::Async];
        !connection.is_local()
            && turn.time_limit.is_none()
            && matches!(&self.task.action.kind, Kind::Module(module) if is_native(&module.name) && !sets_variables(module))
            && steering.iter().all(|keyword| self.task.context.values(*keyword).next().is_none())
    }

    async fn send_group(&self, group: Group, progress: &mut Progress) -> Result<(), RunError> {
        let Some(connection) = group.connection else { return Ok(()) };
        let sent = group.turns.iter().filter(|(_, answer)| answer.is_none());
        self.incur_debts(&Vec::from_iter(sent.map(|(turn, _)| turn)), progress).await?;
        let mut replies = self.exchange(&connection, group.jobs).await.map(Vec::into_iter);
        for (mut turn, answer) in group.turns {
            let answer = answer.unwrap_or_else(|| match &mut replies {
                Ok(replies) => {
                    replies.next().map(Answer::from).ok_or_else(|| Fault::failed("the agent gave no reply"))
                }
                Err(fault) => Err(fault.clone()),
            });
            let answer = self.follow_referral(&mut turn, answer).await;
            self.judge(&mut turn, answer, progress);
            self.end(turn, progress);
        }
        Ok(())
    }

    fn is_loop_over(&self, looping: &Loop, progress: &mut Progress) -> bool {
        let Some(mut turn) = progress.turns.pop() else { return false };
        let may_go_on_lost =
            turn.delegate.is_some() || self.task.context.values(Keyword::IgnoreUnreachable).next().is_some();
        let is_over = (turn.answer.status == Status::Unreachable && !may_go_on_lost)
            || looping
                .control
                .break_when
                .as_ref()
                .is_some_and(|conditions| self.breaks(conditions, &mut turn, progress));
        progress.turns.push(turn);
        is_over
    }

    fn breaks(&self, conditions: &Value, turn: &mut Turn, progress: &Progress) -> bool {
        if !turn.has_result() {
            return false;
        }
        let renderer = self.after(turn, progress);
        match (Keywords { context: &self.task.context, renderer: &renderer })
            .first_false(one_or_many(conditions))
        {
            Ok(first_false) => {
                turn.answer.fields.insert("break_when_result".into(), first_false.is_none().into());
                first_false.is_none()
            }
            Err(Fault::Unknown(_)) if self.run.preview().is_some() => false,
            Err(fault) => {
                turn.answer.suppress_failure("break_when");
                turn.fail(fault, &self.task.origin);
                turn.answer.blame("break_when");
                true
            }
        }
    }
}

impl Group {
    fn accepts(&self, dispatch: &Result<Dispatch>) -> bool {
        match dispatch {
            Ok(Dispatch::Call(connection, _)) => {
                self.connection.as_ref() == Some(connection) && self.jobs.len() < MAX_GROUP
            }
            _ => true,
        }
    }
}

impl Items {
    /// Each item's variables, unless there are more than travel together.
    pub fn in_one_group(&self) -> Option<Vec<Map>> {
        let count = self.values.len();
        (count <= MAX_GROUP && self.pause <= 0.0)
            .then(|| (0..count).map(|index| self.variables(index)).collect())
    }

    fn variables(&self, index: usize) -> Map {
        let marked = |value: &Value| value.clone().with_marks(self.marks);
        let mut vars = map([("ansible_loop_var", self.variable.clone().into())]);
        vars.insert(Key::Text(self.variable.clone()), marked(&self.values[index]));
        if let Some(name) = &self.index_variable {
            vars.extend([
                ("ansible_index_var".into(), name.clone().into()),
                (Key::Text(name.clone()), index.into()),
            ]);
        }
        if self.is_extended {
            let length = self.values.len();
            let mut about = map([
                ("index", (index + 1).into()),
                ("index0", index.into()),
                ("first", (index == 0).into()),
                ("last", (index + 1 == length).into()),
                ("length", length.into()),
                ("revindex", (length - index).into()),
                ("revindex0", (length - index - 1).into()),
            ]);
            let previous = index.checked_sub(1).and_then(|before| self.values.get(before));
            let others = [
                ("allitems", self.all.as_ref()),
                ("nextitem", self.values.get(index + 1)),
                ("previtem", previous),
            ];
            about.extend(others.into_iter().filter_map(|(name, value)| Some((name.into(), marked(value?)))));
            vars.insert("ansible_loop".into(), about.into());
        }
        vars
    }
}

/// Notices when a variable is read that a task has yet to register.
#[derive(Debug)]
pub(super) struct Tripwire {
    below: Variables,
    unset: Vec<Text>,
    is_tripped: AtomicBool,
}

impl Tripwire {
    pub fn new(below: Variables, unset: Vec<Text>) -> Arc<Self> {
        Arc::new(Self { below, unset, is_tripped: false.into() })
    }

    pub fn is_tripped(&self) -> bool {
        self.is_tripped.load(Ordering::Relaxed)
    }
}

impl Scope for Tripwire {
    fn get(&self, name: &str) -> Option<Value> {
        if self.unset.iter().any(|unset| **unset == *name) {
            self.is_tripped.store(true, Ordering::Relaxed);
        }
        self.below.get(name)
    }

    fn names(&self) -> Vec<Text> {
        self.below.names()
    }
}
