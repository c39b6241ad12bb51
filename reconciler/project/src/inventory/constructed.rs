//! The `constructed` plugin: variables and groups that are worked out from the hosts read so far.

use std::sync::Arc;

use moorline_template::{
    ErrorKind, Map, Marks, PluginKind, RenderError, Renderer, SourceKind, Templar, Value,
};

use super::{HostId, Inventory, sanitized};
use crate::{Diagnostic, Files, LookupPolicy, NativeLookups, Node, NodeKind, Result, merge_vars, yaml};

struct Plugin<'a> {
    root: &'a Node,
    files: &'a Files,
    templar: Templar,
    /// Whether an expression that fails is an error, and not just passed over.
    is_strict: bool,
}

pub fn read(inventory: &mut Inventory, root: &Node, files: &Files) -> Result<()> {
    let config = inventory.config.clone();
    if config.fact_cache.is_some() {
        files.warn(Diagnostic::at(&root.origin, "these expressions do not see the cached facts"));
    }
    let is_cleared = config.inventory_options.allow_scripts;
    let policy = LookupPolicy { run_commands: is_cleared, write_files: is_cleared, kept: None };
    let lookups = NativeLookups::new(Files::configured(files.vault().clone(), &config), &config, policy);
    let plugin = Plugin {
        root,
        files,
        templar: Templar::new(Arc::new(lookups)),
        is_strict: flag(root, "strict", false)?,
    };
    let keys = keyed_groups(root)?.iter().filter_map(|entry| entry.get("key"));
    let named = [entries(root, "compose")?, entries(root, "groups")?]
        .into_iter()
        .flatten()
        .map(|(_, expression)| expression);
    inventory.settle()?;
    named.chain(keys).try_for_each(|expression| plugin.check(expression, inventory))?;
    for host in (0..inventory.hosts.len()).map(HostId) {
        plugin.compose(inventory, host)?;
        plugin.group(inventory, host)?;
    }
    Ok(())
}

impl Plugin<'_> {
    /// Without this, a filter or a cached fact that only Ansible has would be passed over like any failure.
    fn check(&self, expression: &Node, inventory: &Inventory) -> Result<()> {
        let uses = self.templar.inspect(expression.text().unwrap_or_default(), SourceKind::Expression);
        let kinds = [
            (PluginKind::Filter, uses.filters),
            (PluginKind::Test, uses.tests),
            (PluginKind::Lookup, uses.lookups),
        ];
        for (kind, names) in kinds {
            if let Some(name) = names.iter().find(|name| !self.templar.has(kind, name)) {
                return Err(Diagnostic::at(
                    &expression.origin,
                    format!("the {kind} `{name}` is not available in an inventory"),
                ));
            }
        }
        let may_be_fact =
            |name: &&String| inventory.config.fact_cache.is_some() && name.starts_with("ansible_");
        for name in uses.variables.iter().filter(may_be_fact) {
            if !self.is_set(name, inventory)? {
                let message = format!("no host has `{name}`, and an inventory does not see the cached facts");
                return Err(Diagnostic::at(&expression.origin, message)
                    .hint("group by a fact in a play, with `group_by`"));
            }
        }
        Ok(())
    }

    fn is_set(&self, name: &str, inventory: &Inventory) -> Result<bool> {
        for host in (0..inventory.hosts.len()).map(HostId) {
            if self.renderer(inventory, host)?.scope().get(name).is_some() {
                return Ok(true);
            }
        }
        Ok(inventory.hosts.is_empty()
            || entries(self.root, "compose")?.iter().any(|(made, _)| made.text() == Some(name)))
    }

    fn renderer(&self, inventory: &Inventory, host: HostId) -> Result<Renderer> {
        let name = inventory.host_name(host);
        let files =
            flag(self.root, "use_vars_plugins", false)?.then_some(self.files as &dyn super::VarsSource);
        let mut vars = Map::new();
        for layer in inventory.layers(name, None, files)? {
            merge_vars(&mut vars, &layer, inventory.config.hash_behaviour);
        }
        let config = &inventory.config;
        if flag(self.root, "use_extra_vars", config.setting("use_extra_vars").is_some_and(Value::is_truthy))?
        {
            merge_vars(&mut vars, &config.inventory_options.extra_vars, config.hash_behaviour);
        }
        let is_address = name.parse::<std::net::IpAddr>().is_ok();
        let short_name = name.split('.').next().filter(|_| !is_address).unwrap_or(name);
        vars.insert("inventory_hostname".into(), name.clone().into());
        vars.insert("inventory_hostname_short".into(), short_name.into());
        vars.insert("group_names".into(), inventory.group_names(name).into_iter().collect());
        Ok(self.templar.renderer(Arc::new(vars)))
    }

    /// `None` for a failure that is passed over.
    fn outcome<T>(
        &self,
        result: std::result::Result<T, RenderError>,
        node: &Node,
        host: &str,
    ) -> Result<Option<T>> {
        match result {
            Err(error) if self.is_strict || error.kind == ErrorKind::Unknown => {
                Err(Diagnostic::at(&node.origin, format!("for the host {host}: {error}")))
            }
            result => Ok(result.ok()),
        }
    }

    fn value(&self, renderer: &Renderer, expression: &Node, host: &str) -> Result<Option<Value>> {
        let value =
            expression.text().map_or_else(|| Ok(expression.to_value()), |text| renderer.evaluate(text));
        self.outcome(value, expression, host)
    }

    fn compose(&self, inventory: &mut Inventory, host: HostId) -> Result<()> {
        let (scope, mut vars) = (self.renderer(inventory, host)?.scope().clone(), Map::new());
        for (name, expression) in entries(self.root, "compose")? {
            let renderer = self.templar.renderer(scope.clone());
            let value = self.value(&renderer, expression, inventory.host_name(host))?;
            vars.extend(name.to_key().zip(
                value.map(|value| value.with_marks(renderer.marks() & (Marks::SECRET | Marks::UNTRUSTED))),
            ));
            inventory.is_dynamic |= renderer.marks().contains(Marks::EXTERNAL);
        }
        inventory.set_host_vars(host, &Arc::new(vars));
        Ok(())
    }

    fn group(&self, inventory: &mut Inventory, host: HostId) -> Result<()> {
        let (renderer, name) = (self.renderer(inventory, host)?, inventory.host_name(host).clone());
        for (group, condition) in entries(self.root, "groups")? {
            if self.outcome(renderer.condition(&condition.to_value()), condition, &name)? == Some(true) {
                let group = inventory.group(&sanitized(&group.to_value().to_string()))?;
                inventory.join(host, group);
            }
        }
        for entry in keyed_groups(self.root)? {
            let key = entry
                .get("key")
                .ok_or_else(|| Diagnostic::at(&entry.origin, "a keyed group needs a `key`"))?;
            let parent = entry
                .get("parent_group")
                .map_or(Ok(Value::Null), |parent| renderer.render(&parent.to_value()));
            let Some((value, parent)) =
                self.value(&renderer, key, &name)?.zip(self.outcome(parent, entry, &name)?)
            else {
                continue;
            };
            for name in self.group_names(entry, &value).map_err(|error| error.or_at(&entry.origin))? {
                let group = inventory.group(&name)?;
                inventory.join(host, group);
                if parent.is_truthy() {
                    let parent = inventory.group(&sanitized(&parent.to_string()))?;
                    inventory.nest(group, parent)?;
                }
            }
        }
        inventory.is_dynamic |= renderer.marks().contains(Marks::EXTERNAL);
        Ok(())
    }

    fn group_names(&self, entry: &Node, key: &Value) -> Result<Vec<String>> {
        let option =
            |name| entry.get(name).filter(|node| !node.is_null()).map(|node| node.to_value().to_string());
        let (prefix, default) = (option("prefix").unwrap_or_default(), option("default_value"));
        let separator = option("separator").unwrap_or_else(|| "_".to_owned());
        let is_empty = |value: &Value| matches!(value, Value::Null) || value.as_str() == Some("");
        let word =
            |value: &Value| default.clone().filter(|_| is_empty(value)).unwrap_or_else(|| value.to_string());
        let trails = flag(entry, "trailing_separator", true)? || default.is_some();
        let words = match key {
            _ if is_empty(key) && default.is_some() => vec![word(key)],
            _ if is_empty(key) && self.is_strict => {
                return Err(Diagnostic::new("this `key` is empty for a host"));
            }
            _ if !key.is_truthy() => Vec::new(),
            Value::Text(_) => vec![word(key)],
            Value::List(items) => items.iter().map(word).collect(),
            Value::Map(map) => map
                .iter()
                .map(|(name, value)| {
                    if is_empty(value) && !trails {
                        name.to_string()
                    } else {
                        format!("{name}{separator}{}", word(value))
                    }
                })
                .collect(),
            other => {
                return Err(Diagnostic::new(format!(
                    "`key` must give text, a list or a dict, not '{}'",
                    other.type_name()
                )));
            }
        };
        let separator =
            if prefix.is_empty() && !flag(self.root, "leading_separator", true)? { "" } else { &separator };
        Ok(words.iter().map(|word| sanitized(&format!("{prefix}{separator}{word}"))).collect())
    }
}

fn flag(parent: &Node, name: &str, default: bool) -> Result<bool> {
    let Some(node) = parent.get(name) else { return Ok(default) };
    node.to_value()
        .to_bool()
        .ok_or_else(|| Diagnostic::at(&node.origin, format!("`{name}` must be true or false")))
}

fn entries<'a>(root: &'a Node, name: &str) -> Result<&'a [(Node, Node)]> {
    match root.get(name).filter(|node| !node.is_null()) {
        None => Ok(&[]),
        Some(Node { kind: NodeKind::Map(entries), .. }) => Ok(entries),
        Some(other) => Err(Diagnostic::at(&other.origin, format!("`{name}` must be a mapping"))),
    }
}

fn keyed_groups(root: &Node) -> Result<&[Node]> {
    yaml::list(root.get("keyed_groups"), "`keyed_groups`")
}
