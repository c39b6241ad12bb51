//! Hosts, groups and their variables.

mod address;
mod constructed;
mod ini;
mod literal;
mod pattern;
mod plugin;
mod script;
mod source;
mod toml;
mod tree;
mod vars;

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use indexmap::{IndexMap, IndexSet};
use moorline_template::{Key, Map, Text, Value};
pub use pattern::Selection;
pub use vars::{Entities, VarsSource};

use crate::{Config, Diagnostic, Result, merge_vars};

/// The most hosts that an inventory may hold.
pub const MAX_HOSTS: usize = 1_000_000;
const MAX_GROUP_DEPTH: usize = 100;
const LOCALHOST_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
const PRIORITY: &str = "ansible_group_priority";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct HostId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct GroupId(usize);

const ALL: GroupId = GroupId(0);
const UNGROUPED: GroupId = GroupId(1);

#[derive(Clone, Debug, Default, PartialEq)]
struct Host {
    /// `inventory_file` and `inventory_dir`, shared by all hosts of one file.
    source: Arc<Map>,
    vars: Arc<Map>,
    groups: Vec<GroupId>,
    /// The implicit localhost has an entry only once a run has put it in a group.
    is_implicit: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Group {
    vars: Arc<Map>,
    hosts: IndexSet<HostId>,
    children: IndexSet<GroupId>,
    parents: Vec<GroupId>,
    /// The longest way down to it.
    depth: usize,
    priority: i64,
}

/// A run changes its own clone with `add_host` and `add_to_group`.
#[derive(Clone, Debug)]
pub struct Inventory {
    config: Arc<Config>,
    sources: Vec<String>,
    /// The folders that may hold `group_vars` and `host_vars`.
    dirs: Vec<PathBuf>,
    hosts: IndexMap<Text, Host>,
    groups: IndexMap<Text, Group>,
    /// The `source` of the hosts that are added next.
    source: Arc<Map>,
    is_dynamic: bool,
    groups_variable: OnceLock<Value>,
}

impl Inventory {
    /// An inventory with no host but the implicit localhost.
    pub fn empty(config: &Config) -> Self {
        let all = Group { children: [UNGROUPED].into(), priority: 1, ..Group::default() };
        let ungrouped = Group { parents: vec![ALL], depth: 1, priority: 1, ..Group::default() };
        Self {
            config: Arc::new(config.clone()),
            sources: Vec::new(),
            dirs: Vec::new(),
            hosts: IndexMap::new(),
            groups: [("all".into(), all), ("ungrouped".into(), ungrouped)].into(),
            source: source::variables(None),
            is_dynamic: false,
            groups_variable: OnceLock::new(),
        }
    }

    /// The inventory that a value of the variable `groups` describes, for matching patterns.
    pub(crate) fn from_groups(groups: &Map, config: &Config) -> Result<Self> {
        let mut inventory = Self::empty(config);
        for (name, hosts) in groups {
            let group = inventory.group(&name.to_string())?;
            for name in hosts.as_list().unwrap_or_default() {
                let host = inventory.host(&name.to_string(), None)?;
                inventory.join(host, group);
            }
        }
        Ok(inventory)
    }

    /// Whether it has the same hosts, groups and variables, with hosts and groups in the same order.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.hosts.iter().eq(&other.hosts)
            && self.groups.iter().eq(&other.groups)
            && self.groups() == other.groups()
    }

    /// `ansible_inventory_sources`: absolute paths and host lists.
    pub fn sources(&self) -> &[String] {
        &self.sources
    }

    /// Whether a script or a plugin made part of it, so that it can change while the repository does not.
    pub fn is_dynamic(&self) -> bool {
        self.is_dynamic
    }

    /// Every host, in the order first named, which is that of `hostvars`. For a play's order, `select` `all`.
    pub fn hosts(&self) -> impl Iterator<Item = &Text> {
        self.hosts.iter().filter(|(_, host)| !host.is_implicit).map(|(name, _)| name)
    }

    /// Whether it is one of `hosts`, as the implicit localhost is not.
    pub fn contains(&self, name: &str) -> bool {
        self.hosts.get(name).is_some_and(|host| !host.is_implicit)
    }

    /// Whether the name means the controller, because the inventory has no host that it could mean.
    pub fn is_implicit_localhost(&self, name: &str) -> bool {
        LOCALHOST_NAMES.contains(&name) && !LOCALHOST_NAMES.iter().any(|name| self.contains(name))
    }

    /// The host that `hostvars[name]` or `delegate_to` means: `localhost` may be listed as `127.0.0.1`.
    pub fn resolve(&self, name: &str) -> Option<Text> {
        if let Some((name, _)) = self.hosts.get_key_value(name) {
            return Some(name.clone());
        }
        LOCALHOST_NAMES.contains(&name).then(|| {
            let listed = LOCALHOST_NAMES.iter().filter_map(|name| self.hosts.get_index_of(*name)).min();
            listed.map_or_else(|| name.into(), |index| self.host_name(HostId(index)).clone())
        })
    }

    /// The variable `groups`: a map from each group to all the hosts in or below it. It is made once.
    pub fn groups(&self) -> Value {
        let entry = |(index, name): (usize, &Text)| {
            let hosts = self.members(GroupId(index)).into_iter().map(|host| self.host_name(host).clone());
            (Key::from(name.clone()), hosts.collect())
        };
        let make = || self.groups.keys().enumerate().map(entry).collect::<Map>().into();
        self.groups_variable.get_or_init(make).clone()
    }

    /// The variable `group_names`: sorted, and without `all`.
    pub fn group_names(&self, host: &str) -> Vec<Text> {
        let mut names: Vec<_> = self.ancestors(host).map(|group| self.group_name(group).clone()).collect();
        names.sort_unstable();
        names
    }

    /// The groups directly below a group.
    pub fn children(&self, group: &str) -> impl Iterator<Item = &Text> {
        let children = self.groups.get(group).into_iter().flat_map(|group| &group.children);
        children.map(|&child| self.group_name(child))
    }

    /// The hosts that are directly in a group.
    pub fn own_hosts(&self, group: &str) -> impl Iterator<Item = &Text> {
        self.groups.get(group).into_iter().flat_map(|group| &group.hosts).map(|&host| self.host_name(host))
    }

    /// Splits `name:port`.
    pub fn split_port(name: &str) -> (&str, Option<u16>) {
        address::split_port(name, false)
    }

    /// What the `add_host` task does. `name` may end in `:port`. Returns whether anything changed.
    pub fn add_host(&mut self, name: &str, groups: &[impl AsRef<str>], vars: &Map) -> Result<bool> {
        let (name, port) = address::split_port(name, false);
        let is_new = !self.contains(name);
        let host = self.host(name, None)?;
        if is_new {
            self.join(host, ALL);
        }
        let before = self.hosts[host.0].vars.clone();
        let mut vars = vars.clone();
        vars.extend(port.map(|port| ("ansible_ssh_port".into(), i64::from(port).into())));
        self.set_host_vars(host, &Arc::new(vars));
        let mut changed = is_new || before != self.hosts[host.0].vars;
        for name in groups {
            let group = self.group(name.as_ref())?;
            changed |= self.join(host, group);
            self.settle_group(group)?;
        }
        self.settle_host(host);
        Ok(changed)
    }

    /// What the `group_by` task does. Returns whether anything changed.
    pub fn add_to_group(&mut self, host: &str, group: &str, parents: &[impl AsRef<str>]) -> Result<bool> {
        if self.is_implicit_localhost(host) {
            self.hosts.entry(host.into()).or_insert_with(|| Host { is_implicit: true, ..Host::default() });
        }
        let unknown = || Diagnostic::new(format!("`{host}` is not in the inventory"));
        let host = HostId(self.hosts.get_index_of(host).ok_or_else(unknown)?);
        let group = self.group(group)?;
        let mut changed = self.join(host, group);
        for name in parents {
            let parent = self.group(name.as_ref())?;
            changed |= self.nest(group, parent)?;
            self.settle_group(parent)?;
        }
        self.settle_group(group)?;
        self.settle_host(host);
        Ok(changed)
    }

    fn host_name(&self, host: HostId) -> &Text {
        self.hosts.get_index(host.0).expect("hosts are never removed").0
    }

    fn group_name(&self, group: GroupId) -> &Text {
        self.groups.get_index(group.0).expect("groups are never removed").0
    }

    /// The hosts in and below a group, level by level.
    fn members(&self, top: GroupId) -> IndexSet<HostId> {
        let groups = self.reach([top], |group| group.children.iter().copied());
        let hosts = groups.iter().flat_map(|group| &self.groups[group.0].hosts);
        hosts.copied().filter(|host| top != ALL || !self.hosts[host.0].is_implicit).collect()
    }

    /// The groups that hold a host, at any remove, but for `all`.
    fn ancestors(&self, host: &str) -> impl Iterator<Item = GroupId> {
        let own = self.hosts.get(host).into_iter().flat_map(|host| host.groups.iter().copied());
        self.reach(own, |group| group.parents.iter().copied()).into_iter().filter(|&group| group != ALL)
    }

    /// A breadth-first walk.
    fn reach<'a, I: Iterator<Item = GroupId>>(
        &'a self,
        start: impl IntoIterator<Item = GroupId>,
        next: impl Fn(&'a Group) -> I,
    ) -> IndexSet<GroupId> {
        let mut found: IndexSet<_> = start.into_iter().collect();
        let mut done = 0;
        while let Some(group) = found.get_index(done) {
            found.extend(next(&self.groups[group.0]));
            done += 1;
        }
        found
    }

    /// The host of that name, which is added if it is new. Only then does `port` count.
    fn host(&mut self, name: &str, port: Option<u16>) -> Result<HostId> {
        if let Some((index, _, host)) = self.hosts.get_full_mut(name) {
            if std::mem::take(&mut host.is_implicit) {
                host.source = self.source.clone();
            }
            return Ok(HostId(index));
        }
        if name.is_empty() {
            return Err(Diagnostic::new("a host needs a name"));
        }
        if self.hosts.len() >= MAX_HOSTS {
            return Err(address::too_many_hosts());
        }
        let vars = port.map(|port| ("ansible_port".into(), i64::from(port).into())).into_iter().collect();
        let host = Host { source: self.source.clone(), vars: Arc::new(vars), ..Host::default() };
        Ok(HostId(self.hosts.insert_full(name.into(), host).0))
    }

    fn find_group(&self, name: &str) -> Option<GroupId> {
        self.groups.get_index_of(&*self.group_spelling(name)).map(GroupId)
    }

    fn group_spelling(&self, name: &str) -> Text {
        if self.config.inventory_options.sanitize_group_names { sanitized(name).into() } else { name.into() }
    }

    /// The group of that name, which is added if it is new.
    fn group(&mut self, name: &str) -> Result<GroupId> {
        if name.is_empty() {
            return Err(Diagnostic::new("a group needs a name"));
        }
        let entry = self.groups.entry(self.group_spelling(name));
        let index = entry.index();
        entry.or_insert_with(|| {
            self.groups_variable.take();
            Group { priority: 1, ..Group::default() }
        });
        Ok(GroupId(index))
    }

    fn join(&mut self, host: HostId, group: GroupId) -> bool {
        let is_new = self.groups[group.0].hosts.insert(host);
        if is_new {
            self.hosts[host.0].groups.push(group);
            self.groups_variable.take();
        }
        is_new
    }

    fn nest(&mut self, child: GroupId, parent: GroupId) -> Result<bool> {
        if self.groups[parent.0].children.contains(&child) {
            return Ok(false);
        }
        if child == ALL || self.reach([parent], |group| group.parents.iter().copied()).contains(&child) {
            let (child, parent) = (self.group_name(child), self.group_name(parent));
            return Err(Diagnostic::new(format!(
                "`{child}` cannot be a child of `{parent}`, which it holds"
            )));
        }
        self.groups[parent.0].children.insert(child);
        self.groups[child.0].parents.push(parent);
        self.groups_variable.take();
        let mut deepened = vec![(child, self.groups[parent.0].depth + 1)];
        while let Some((id, depth)) = deepened.pop() {
            if depth > MAX_GROUP_DEPTH {
                return Err(Diagnostic::new(format!("groups are nested more than {MAX_GROUP_DEPTH} deep")));
            }
            let group = &mut self.groups[id.0];
            if depth > group.depth {
                group.depth = depth;
                deepened.extend(group.children.iter().map(|&below| (below, depth + 1)));
            }
        }
        Ok(true)
    }

    fn set_host_vars(&mut self, host: HostId, vars: &Arc<Map>) {
        let own = &mut self.hosts[host.0].vars;
        if own.is_empty() {
            *own = vars.clone();
        } else if !vars.is_empty() {
            merge_vars(Arc::make_mut(own), vars, self.config.hash_behaviour);
        }
    }

    fn set_group_vars(&mut self, group: GroupId, mut vars: Map) -> Result<()> {
        let group = &mut self.groups[group.0];
        if let Some(priority) = vars.shift_remove(PRIORITY) {
            group.priority = vars::whole_number(&priority)
                .ok_or_else(|| Diagnostic::new(format!("`{PRIORITY}` must be a whole number")))?;
        }
        merge_vars(Arc::make_mut(&mut group.vars), &vars, self.config.hash_behaviour);
        Ok(())
    }

    /// Puts each group without a parent in `all`, and just the hosts without a group in `ungrouped`.
    fn settle(&mut self) -> Result<()> {
        (0..self.groups.len()).try_for_each(|index| self.settle_group(GroupId(index)))?;
        // All at once, as removing hosts one by one would take quadratic time.
        let hosts = &self.hosts;
        self.groups[UNGROUPED.0].hosts.retain(|host| !hosts[host.0].is_grouped());
        (0..self.hosts.len()).for_each(|index| self.settle_host(HostId(index)));
        Ok(())
    }

    fn settle_group(&mut self, group: GroupId) -> Result<()> {
        if group != ALL && self.groups[group.0].parents.is_empty() {
            self.nest(group, ALL)?;
        }
        Ok(())
    }

    fn settle_host(&mut self, id: HostId) {
        let host = &mut self.hosts[id.0];
        if host.is_grouped() {
            host.groups.retain(|&group| group != UNGROUPED);
            self.groups[UNGROUPED.0].hosts.shift_remove(&id);
        } else if !host.is_implicit {
            self.join(id, UNGROUPED);
        }
    }
}

impl Host {
    fn is_grouped(&self) -> bool {
        self.groups.iter().any(|&group| group != ALL && group != UNGROUPED)
    }
}

/// A group's name as a valid variable name.
fn sanitized(name: &str) -> String {
    let is_valid = |at: usize, c: char| c == '_' || c.is_alphabetic() || (at > 0 && c.is_numeric());
    name.char_indices().map(|(at, c)| if is_valid(at, c) { c } else { '_' }).collect()
}
