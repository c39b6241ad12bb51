//! The shapes in which an inventory is shown.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use moorline_engine::VarsPlugins;
use moorline_project::merge_vars;
use moorline_template::{Key, Map, Text, Value};

use crate::commands::sources::Loaded;

pub struct View<'a> {
    pub loaded: &'a Loaded,
    pub vars: VarsPlugins,
    pub playbook_dir: Option<PathBuf>,
    /// Whether variables stay with the group that sets them.
    pub export: bool,
    pub limit: Option<HashSet<Text>>,
}

/// A host or group with several parents is spelled out only where it comes first.
#[derive(Default)]
struct Seen {
    hosts: HashSet<Text>,
    groups: HashSet<Text>,
}

impl View<'_> {
    pub fn host_vars(&self, host: &str) -> Result<Map> {
        let Loaded { config, inventory, extra_vars, .. } = self.loaded;
        let dir = self.playbook_dir.as_deref();
        if self.export {
            return Ok(self.merged(&inventory.own_host_vars(host, dir, &self.vars)?));
        }
        let mut vars =
            self.merged(&inventory.host_vars(host, dir.unwrap_or(&config.base_dir), &self.vars)?);
        merge_vars(&mut vars, extra_vars, config.hash_behaviour);
        Ok(vars)
    }

    fn group_vars(&self, group: &str) -> Result<Map> {
        Ok(self.merged(&self.loaded.inventory.own_group_vars(
            group,
            self.playbook_dir.as_deref(),
            &self.vars,
        )?))
    }

    fn exported_vars(&self, group: &str) -> Result<Map> {
        if self.export { self.group_vars(group) } else { Ok(Map::new()) }
    }

    fn merged(&self, layers: &[Arc<Map>]) -> Map {
        let mut vars = Map::new();
        layers.iter().for_each(|layer| merge_vars(&mut vars, layer, self.loaded.config.hash_behaviour));
        vars.retain(|name, _| !matches!(name.as_str(), Some("inventory_file" | "inventory_dir")));
        vars
    }

    fn is_shown(&self, host: &Text) -> bool {
        self.limit.as_ref().is_none_or(|limit| limit.contains(host))
    }

    /// Hosts that are directly in `all` show under `ungrouped` or another group.
    fn hosts(&self, group: &str) -> impl Iterator<Item = &Text> {
        self.loaded.inventory.own_hosts(group).filter(move |host| group != "all" && self.is_shown(host))
    }

    fn group_names(&self) -> Vec<Text> {
        let groups = self.loaded.inventory.groups();
        groups.as_map().into_iter().flat_map(Map::keys).filter_map(Key::as_str).map(Text::from).collect()
    }

    /// As an inventory script prints it.
    pub fn listing(&self) -> Result<Value> {
        let inventory = &self.loaded.inventory;
        let mut groups = Map::new();
        for group in self.group_names() {
            let body = filled([
                ("hosts", self.hosts(&group).cloned().collect()),
                ("children", inventory.children(&group).cloned().collect()),
                ("vars", self.exported_vars(&group)?.into()),
            ]);
            groups.insert(group.into(), body);
        }
        let hosts = inventory.hosts().filter(|host| self.is_shown(host));
        let hostvars =
            hosts.map(|host| Ok((host.clone(), self.host_vars(host)?.into()))).collect::<Result<Vec<_>>>()?;
        let meta =
            Map::from([("hostvars".into(), filled(hostvars)), ("profile".into(), "inventory_legacy".into())]);
        groups.insert("_meta".into(), meta.into());
        Ok(filled(groups))
    }

    /// As a YAML inventory is written.
    pub fn tree(&self) -> Result<Value> {
        Ok(Map::from([("all".into(), self.branch("all", &mut Seen::default())?)]).into())
    }

    fn branch(&self, group: &str, seen: &mut Seen) -> Result<Value> {
        let mut children = Map::new();
        for child in self.loaded.inventory.children(group) {
            let is_new = seen.groups.insert(child.clone());
            let body = if is_new { self.branch(child, seen)? } else { Map::new().into() };
            if !is_new || !is_empty(&body) {
                children.insert(child.clone().into(), body);
            }
        }
        let hosts = self.host_entries(group, seen)?;
        Ok(filled([
            ("children", children.into()),
            ("hosts", hosts),
            ("vars", self.exported_vars(group)?.into()),
        ]))
    }

    fn host_entries(&self, group: &str, seen: &mut Seen) -> Result<Value> {
        let entry = |host: &Text| {
            let vars = if seen.hosts.insert(host.clone()) { self.host_vars(host)? } else { Map::new() };
            Ok((host.clone().into(), vars.into()))
        };
        Ok(self.hosts(group).map(entry).collect::<Result<Map>>()?.into())
    }

    /// As a TOML inventory is written.
    pub fn tables(&self) -> Result<Value> {
        let (mut tables, mut seen) = (Map::new(), Seen::default());
        for group in self.group_names() {
            let children = self.loaded.inventory.children(&group).filter(|_| &*group != "all");
            let body = filled([
                ("children", children.cloned().collect()),
                ("hosts", self.host_entries(&group, &mut seen)?),
                ("vars", self.exported_vars(&group)?.into()),
            ]);
            tables.insert(group.into(), body);
        }
        Ok(filled(tables))
    }

    pub fn graph(&self, group: &str, with_vars: bool) -> Result<String> {
        let mut text = String::new();
        self.draw(group, 0, with_vars, &mut text)?;
        Ok(text)
    }

    fn draw(&self, group: &str, depth: usize, with_vars: bool, text: &mut String) -> Result<()> {
        writeln!(text, "{}@{group}:", stem(depth))?;
        for child in self.loaded.inventory.children(group) {
            self.draw(child, depth + 1, with_vars, text)?;
        }
        for host in self.hosts(group) {
            writeln!(text, "{}{host}", stem(depth + 1))?;
            if with_vars {
                draw_vars(self.host_vars(host)?, depth + 2, text)?;
            }
        }
        if with_vars {
            draw_vars(self.group_vars(group)?, depth + 1, text)?;
        }
        Ok(())
    }
}

fn stem(depth: usize) -> String {
    if depth == 0 { String::new() } else { "  |".repeat(depth) + "--" }
}

fn draw_vars(mut vars: Map, depth: usize, text: &mut String) -> Result<()> {
    vars.sort_by_cached_key(|name, _| name.to_string());
    for (name, value) in vars {
        writeln!(text, "{}{{{name} = {}}}", stem(depth), opened(&value)?)?;
    }
    Ok(())
}

/// The value with its vaults decrypted, and its templates as text.
fn opened(value: &Value) -> Result<Value> {
    Ok(match value {
        Value::Sealed(sealed) => sealed.open().map_err(|reason| anyhow!(reason))?,
        Value::Marked(marked) => opened(&marked.value)?,
        Value::Template(template) => template.source().clone().into(),
        Value::List(items) => items.iter().map(opened).collect::<Result<_>>()?,
        Value::Map(map) => {
            map.iter().map(|(key, value)| Ok((key.clone(), opened(value)?))).collect::<Result<Map>>()?.into()
        }
        plain => plain.clone(),
    })
}

fn is_empty(value: &Value) -> bool {
    value.as_list().is_some_and(<[_]>::is_empty) || value.as_map().is_some_and(Map::is_empty)
}

/// A mapping of those entries that hold something.
fn filled(entries: impl IntoIterator<Item = (impl Into<Key>, Value)>) -> Value {
    let entries = entries.into_iter().filter(|(_, value)| !is_empty(value));
    entries.map(|(key, value)| (key.into(), value)).collect::<Map>().into()
}
