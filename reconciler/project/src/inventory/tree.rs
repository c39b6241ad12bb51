//! Inventories in YAML or JSON: a tree of groups.

use std::sync::Arc;

use moorline_template::Map;

use super::{GroupId, Inventory};
use crate::{Diagnostic, Files, Node, NodeKind, Result};

const SECTIONS: [&str; 3] = ["hosts", "vars", "children"];

pub struct Reader<'a> {
    pub inventory: &'a mut Inventory,
    pub files: &'a Files,
}

/// Whether a document has the shape of an inventory, as an INI file that happens to be valid YAML has not.
pub fn is_tree(root: &Node) -> bool {
    let is_group = |(_, group): &(Node, Node)| group.is_null() || matches!(group.kind, NodeKind::Map(_));
    matches!(&root.kind, NodeKind::Map(groups) if groups.is_empty() || groups.iter().any(is_group))
}

impl Reader<'_> {
    pub fn read(&mut self, root: &Node) -> Result<()> {
        entries(root, "an inventory")?
            .into_iter()
            .try_for_each(|(name, group)| self.group(name, group).map(drop))
    }

    fn group(&mut self, name: &Node, body: Option<&Node>) -> Result<GroupId> {
        let group =
            self.inventory.group(&name_of(name, "group")?).map_err(|error| error.or_at(&name.origin))?;
        let sections = match body.map(|body| &body.kind) {
            None => return Ok(group),
            Some(NodeKind::Map(sections)) => sections,
            Some(_) => {
                self.files.warn(
                    Diagnostic::at(&name.origin, "this group is not a mapping, so it stays empty")
                        .hint("list its hosts as keys under `hosts:`"),
                );
                return Ok(group);
            }
        };
        for (key, section) in sections {
            self.section(group, key, section).map_err(|error| error.or_at(&section.origin))?;
        }
        Ok(group)
    }

    fn section(&mut self, group: GroupId, key: &Node, section: &Node) -> Result<()> {
        match key.text().unwrap_or_default() {
            "vars" => {
                let vars = variables(section)?;
                self.inventory.set_group_vars(group, Arc::unwrap_or_clone(vars))?;
            }
            "children" => {
                for (name, body) in entries(section, "`children`")? {
                    let child = self.group(name, body)?;
                    self.inventory.nest(child, group).map_err(|error| error.or_at(&name.origin))?;
                }
            }
            "hosts" => {
                for (name, vars) in entries(section, "`hosts`")? {
                    let vars = vars.map(variables).transpose()?.unwrap_or_default();
                    self.inventory.add_range(
                        &name_of(name, "host")?,
                        group,
                        &vars,
                        &name.origin,
                        self.files,
                    )?;
                }
            }
            other => self.files.warn(
                Diagnostic::at(
                    &key.origin,
                    format!("`{other}` is not read: a group has only hosts, vars and children"),
                )
                .hint("check its indentation")
                .suggest(other, SECTIONS),
            ),
        }
        Ok(())
    }
}

/// The keys of a mapping, each with its value unless that is null. One name alone stands for `name:`.
fn entries<'a>(node: &'a Node, what: &str) -> Result<Vec<(&'a Node, Option<&'a Node>)>> {
    match &node.kind {
        NodeKind::Map(entries) => Ok(entries
            .iter()
            .map(|(key, value)| (key, Some(value).filter(|value| !value.is_null())))
            .collect()),
        _ if node.is_null() => Ok(Vec::new()),
        _ if node.text().is_some() => Ok(vec![(node, None)]),
        _ => Err(Diagnostic::at(&node.origin, format!("{what} must be a mapping"))
            .hint("write each entry as `name:`, with no `-` before it")),
    }
}

pub fn name_of(node: &Node, what: &str) -> Result<String> {
    let name = node.to_key().and_then(|key| key.as_str().map(str::to_owned));
    name.ok_or_else(|| Diagnostic::at(&node.origin, format!("a {what}'s name must be text")).hint("quote it"))
}

pub fn variables(node: &Node) -> Result<Arc<Map>> {
    let is_empty = node.is_blank() || node.text() == Some("");
    node.to_variables().or_else(|| is_empty.then(Arc::default)).ok_or_else(|| {
        Diagnostic::at(&node.origin, "variables must be a mapping")
            .hint("write each variable as `name: value`, on a line of its own")
    })
}
