//! What a turn leaves behind: variables, facts, and the names that it notifies.

use std::sync::Arc;

use moorline_project::{
    Diagnostic,
    playbook::{Keyword, Module},
};
use moorline_template::{Map, Marks, Text, Value};

use super::{Errand, Keywords, Progress, preview::Basis, turn::Turn};
use crate::{
    Debt, Event, Status,
    actions::{self, GATHERED},
    effects::Change,
    fault::Fault,
    vars::is_volatile,
};

impl Errand {
    /// Renders the keywords that wait for the result, and reports warnings.
    pub(super) fn complete(&self, turn: &mut Turn, progress: &mut Progress) {
        if self.is_no_log(turn) {
            turn.renderer.mark(Marks::SECRET);
        }
        let label = self.task.looping.as_ref().and_then(|looping| looping.control.label.as_ref());
        if let Some(label) = label.filter(|_| turn.label.is_some()) {
            turn.label = turn.renderer.render(label).ok().or(turn.label.take());
        }
        if turn.answer.changed
            && turn.answer.status == Status::Ok
            && self.task.context.values(Keyword::Notify).next().is_some()
        {
            let renderer = self.after(turn, progress);
            match (Keywords { context: &self.task.context, renderer: &renderer }).notifications() {
                Ok(names) => self.add_debts(names, progress.debts.get_or_insert_default()),
                Err(Fault::Unknown(_)) if self.run.preview().is_some() => {}
                Err(fault) => turn.fail(fault, &self.task.origin),
            }
        }
        let is_secret = turn.renderer.marks().contains(Marks::SECRET);
        if !turn.answer.warnings.is_empty() {
            turn.answer
                .fields
                .insert("warnings".into(), turn.answer.warnings.iter().map(String::as_str).collect());
        }
        for warning in turn.answer.warnings.drain(..).filter(|_| !is_secret) {
            self.run.warn(Diagnostic::new(warning));
        }
        if turn.answer.status == Status::Unreachable
            && self.run.preview().is_some()
            && turn.delegate.is_none()
        {
            turn.basis = Basis::Offline;
            if turn.module.as_ref().is_some_and(actions::is_gathering) {
                turn.answer.fields.extend(self.cached_result(turn));
            }
        }
        if turn.has_gathered()
            && let Some(facts) = turn.answer.fields.get_mut("ansible_facts")
        {
            self.run.specimen.share_with(facts);
        }
    }

    pub(super) fn add_debts(&self, (names, is_secret): (Vec<Text>, bool), debts: &mut Vec<Debt>) {
        for notification in names {
            if debts.iter().all(|debt| debt.notification != notification) {
                debts.push(Debt { host: self.host.clone(), task: self.id.clone(), notification, is_secret });
            }
        }
    }

    /// If it does not render, nobody can say that the result is fit to show.
    pub(super) fn is_no_log(&self, turn: &Turn) -> bool {
        let keywords = Keywords { context: &self.task.context, renderer: &turn.renderer };
        keywords.flag(Keyword::NoLog).map_or(true, |flag| flag.unwrap_or(self.run.project.config.no_log))
    }

    fn cached_facts(&self, turn: &Turn) -> Option<&Arc<Map>> {
        self.run.options.facts.as_ref()?.get(turn.delegate.as_ref().unwrap_or(&self.host))
    }

    /// What `setup` gives for a host that can't be asked.
    pub(super) fn cached_result(&self, turn: &Turn) -> Map {
        Map::from_iter(
            self.cached_facts(turn).map(|facts| ("ansible_facts".into(), Value::Map(facts.clone()))),
        )
    }

    /// Hands the supervisor what the turn has gathered, if it keeps facts.
    pub(super) fn announce_facts(&self, turn: &Turn, facts: &Arc<Map>) {
        let is_own = turn.delegate.is_none() || self.ignores(Keyword::DelegateFacts, turn);
        if !is_own || !turn.has_gathered() || self.run.options.facts.is_none() {
            return;
        }
        // Hosts then start with the facts of the preview before, so the next one would start otherwise.
        if self.run.project.config.fact_cache.is_some() {
            let cached = |name| self.cached_facts(turn)?.get(name);
            let mut steady = facts.iter().filter(|(name, _)| !is_volatile(&name.to_string()));
            if steady.any(|(name, value)| cached(name) != Some(value)) {
                self.run.keep_no_desired();
            }
        }
        if !turn.renderer.marks().contains(Marks::SECRET) {
            let host = turn.delegate.as_ref().unwrap_or(&self.host).clone();
            let facts = self.run.roster.lock().member(&host).add_gathered(facts);
            self.run.supervisor.event(Event::FactsGathered { host, facts });
        }
    }

    /// The facts in a module's result.
    fn facts(&self, turn: &Turn) -> Option<Arc<Map>> {
        let is_from_module = turn.basis != Basis::Controller && turn.answer.status != Status::Failed;
        let Value::Map(facts) = turn.answer.fields.get("ansible_facts").filter(|_| is_from_module)? else {
            return None;
        };
        let (mut facts, marks) = (facts.clone(), turn.renderer.marks() & Marks::SECRET);
        if !marks.is_empty() {
            Arc::make_mut(&mut facts).values_mut().for_each(|value| *value = value.clone().with_marks(marks));
        }
        if turn.module.as_ref().and_then(Module::builtin) == Some("gather_facts") {
            let facts = Arc::make_mut(&mut facts);
            // The daemon keeps one for each host, and a map that grows by itself doubles.
            facts.reserve_exact(1);
            facts.insert(GATHERED.into(), true.into());
        }
        Some(facts)
    }

    pub(super) fn changes(&self, turn: &Turn) -> Vec<Change> {
        let module = turn.module.as_ref();
        let inherited = turn.renderer.marks() & (Marks::ASSUMED | Marks::REGISTERED | Marks::EXTERNAL);
        let inherited = if self.is_no_log(turn) { inherited | Marks::SECRET } else { inherited };
        let adjusted = |value: &Value| match value {
            Value::Marked(marked) if turn.doubt.is_none() => {
                marked.value.clone().with_marks(marked.marks | inherited)
            }
            _ if turn.doubt.is_none() => value.clone().with_marks(inherited),
            _ => self.unknown(),
        };
        let all = |vars: &Map| {
            Arc::new(vars.iter().map(|(name, value)| (name.clone(), adjusted(value))).collect::<Map>())
        };
        let own =
            turn.answer.changes.iter().filter(|_| turn.answer.status == Status::Ok).map(
                |change| match change {
                    Change::Set(name, value) => Change::Set(name.clone(), adjusted(value)),
                    Change::Include(vars) if !inherited.is_empty() || turn.doubt.is_some() => {
                        Change::Include(all(vars))
                    }
                    Change::Facts(vars) => Change::Facts(all(vars)),
                    other => other.clone(),
                },
            );
        let facts = match (self.facts(turn), self.unknown()) {
            (Some(facts), _) => Some(Change::Facts(facts)),
            (None, Value::Unknown(unknown))
                if turn.basis == Basis::Offline && module.is_some_and(actions::is_gathering) =>
            {
                Some(Change::FactsUnknown(unknown))
            }
            _ => None,
        };
        own.chain(facts).collect()
    }

    /// Whether a turn that a preview passed over could have set variables that it knows nothing of.
    pub(super) fn hides_variables(&self, turn: &Turn) -> bool {
        let could = |module: &Module| {
            let is_native = self.run.project.native.contains_key(&*module.name);
            actions::sets_variables(module) || (!is_native && module.builtin().is_none())
        };
        !turn.basis.has_result() && turn.module.as_ref().is_none_or(could)
    }
}
