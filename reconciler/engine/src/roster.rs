//! How each host stands in a run.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use moorline_template::{Map, Text, Value};

use crate::{Debt, Ending, Forgiven, Recap, Status, task::Hindsight};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Standing {
    #[default]
    Active,
    /// A task failed, and a `rescue` or `always` may yet run.
    Failing,
    Failed,
    Lost,
    /// It skips the rest of the play.
    Ended,
    /// It skips the rest of the role.
    LeftRole,
}

#[derive(Debug, Default)]
pub(crate) struct Member {
    pub standing: Standing,
    /// False if it is `Failed` only because others failed.
    pub is_at_fault: bool,
    /// How often `clear_host_errors` has applied to it.
    pub pardons: u32,
    /// Whether it has been through the last play that names it.
    pub is_finished: bool,
    pub recap: Option<Recap>,
    pub hindsight: Hindsight,
    /// From earlier runs, and not yet notified in this one.
    pub old_debts: Vec<Debt>,
    /// All that `setup` has found in this run.
    pub gathered: Option<Arc<Map>>,
}

#[derive(Debug, Default)]
pub(crate) struct Roster {
    members: HashMap<Text, Member>,
    pub statistics: BTreeMap<Option<Text>, Map>,
}

impl Roster {
    pub fn member(&mut self, host: &Text) -> &mut Member {
        self.members.entry(host.clone()).or_default()
    }

    pub fn standing(&self, host: &str) -> Standing {
        self.members.get(host).map_or(Standing::Active, |member| member.standing)
    }

    pub fn those(&self, hosts: &[Text], standing: Standing) -> Vec<Text> {
        hosts.iter().filter(|host| self.standing(host) == standing).cloned().collect()
    }

    /// Returns those that it moved.
    pub fn shift(&mut self, hosts: &[Text], from: Standing, to: Standing) -> Vec<Text> {
        let moved = self.those(hosts, from);
        moved.iter().for_each(|host| self.member(host).standing = to);
        moved
    }

    pub fn recaps(&self) -> BTreeMap<Text, Recap> {
        self.members.iter().filter_map(|(host, member)| Some((host.clone(), member.recap?))).collect()
    }

    /// The hosts that a preview could not reach.
    pub fn down(&self) -> impl Iterator<Item = &Text> {
        self.members.iter().filter(|(_, member)| member.hindsight.is_down).map(|(host, _)| host)
    }

    pub fn add_statistics(&mut self, host: Option<Text>, data: &Map, aggregate: bool) {
        let known = self.statistics.entry(host).or_default();
        for (name, new) in data {
            let total =
                known.get(name).filter(|_| aggregate).map_or_else(|| new.clone(), |old| sum(old, new));
            known.insert(name.clone(), total);
        }
    }
}

fn sum(old: &Value, new: &Value) -> Value {
    match (old, new) {
        (Value::Int(old), Value::Int(new)) => old.saturating_add(*new).into(),
        (Value::Float(old), Value::Float(new)) => (old + new).into(),
        (Value::Text(old), Value::Text(new)) => format!("{old}{new}").into(),
        (Value::List(old), Value::List(new)) => old.iter().chain(new.iter()).cloned().collect(),
        (Value::Map(old), Value::Map(new)) => {
            let mut merged = Map::clone(old);
            moorline_project::merge_vars(&mut merged, new, moorline_project::HashBehaviour::Merge);
            merged.into()
        }
        _ => old.clone(),
    }
}

impl Member {
    /// A later `setup` adds to an earlier one. Returns all that they have found.
    pub fn add_gathered(&mut self, facts: &Arc<Map>) -> Arc<Map> {
        let all = self.gathered.get_or_insert_with(|| facts.clone());
        if !Arc::ptr_eq(all, facts) {
            let all = Arc::make_mut(all);
            facts.iter().for_each(|(name, value)| _ = all.insert(name.clone(), value.clone()));
        }
        all.clone()
    }

    pub fn ending(&self, is_run_complete: bool) -> Ending {
        match self.standing {
            Standing::Lost => Ending::Unreachable,
            _ if self.hindsight.is_down => Ending::Unreachable,
            Standing::Failed | Standing::Failing if self.is_at_fault => Ending::Failed,
            Standing::Failed | Standing::Failing => Ending::Unfinished,
            _ if is_run_complete || self.is_finished => Ending::Finished,
            _ => Ending::Unfinished,
        }
    }

    pub fn count(&mut self, status: Status, changed: bool, forgiven: Option<Forgiven>) {
        let recap = self.recap.get_or_insert_default();
        match (status, forgiven) {
            (Status::Skipped, _) => recap.skipped += 1,
            (Status::Ok, _) | (_, Some(Forgiven::Ignored)) => {
                recap.ok += 1;
                recap.changed += u32::from(changed);
                recap.ignored += u32::from(forgiven.is_some());
            }
            (_, Some(Forgiven::Rescued)) => recap.rescued += 1,
            (Status::Failed, None) => recap.failed += 1,
            (Status::Unreachable, None) => recap.unreachable += 1,
        }
    }
}
