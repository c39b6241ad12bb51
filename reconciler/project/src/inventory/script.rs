//! Inventories that a program prints.

use std::{collections::HashMap, path::Path, sync::Arc};

use indexmap::IndexSet;
use moorline_template::{Map, Marks};

use super::{
    GroupId, HostId, Inventory,
    tree::{name_of, variables},
};
use crate::{Config, Diagnostic, Files, Node, NodeKind, Result, program};

pub fn read(inventory: &mut Inventory, script: &Path, files: &Files) -> Result<()> {
    let what = format!("the inventory script {}", script.display());
    permit(inventory, &what)?;
    let ask = |config: &Config, arguments: &[&str]| {
        parse(program::stdout(program::command(script, config).args(arguments), &what)?, &what, files)
    };
    let listing = ask(&inventory.config, &["--list"])?;
    read_listing(inventory, &listing, |config, host| variables(&ask(config, &["--host", host])?))
}

/// Comes before a program is run.
pub fn permit(inventory: &mut Inventory, what: &str) -> Result<()> {
    if !inventory.config.inventory_options.allow_scripts {
        return Err(Diagnostic::new(format!("{what} may not run until this revision is cleared to apply")));
    }
    inventory.is_dynamic = true;
    Ok(())
}

pub fn parse(output: Vec<u8>, what: &str, files: &Files) -> Result<Node> {
    let text =
        String::from_utf8(output).map_err(|_| Diagnostic::new(format!("{what} did not print UTF-8")))?;
    files.parse_text(&text, Path::new(&format!("the output of {what}")), Marks::empty())
}

/// `ask` gives a host's variables, if the listing has no `_meta.hostvars`.
pub fn read_listing(
    inventory: &mut Inventory,
    listing: &Node,
    ask: impl Fn(&Config, &str) -> Result<Arc<Map>>,
) -> Result<()> {
    let NodeKind::Map(groups) = &listing.kind else {
        return Err(Diagnostic::at(&listing.origin, "an inventory script must print a JSON object"));
    };
    let mut hosts = IndexSet::new();
    for (name, body) in groups.iter().filter(|(name, _)| name.text() != Some("_meta")) {
        read_group(inventory, name, body, &mut hosts).map_err(|error| error.or_at(&name.origin))?;
    }
    let given = listing.get("_meta").and_then(|meta| meta.get("hostvars")).map(by_host).transpose()?;
    for host in hosts {
        let name = inventory.host_name(host);
        let vars = match &given {
            Some(given) => given.get(&**name).map(|vars| variables(vars)).transpose()?.unwrap_or_default(),
            None => ask(&inventory.config, name)?,
        };
        inventory.set_host_vars(host, &vars);
    }
    Ok(())
}

fn by_host(hostvars: &Node) -> Result<HashMap<String, &Node>> {
    let NodeKind::Map(entries) = &hostvars.kind else {
        return Err(Diagnostic::at(&hostvars.origin, "`_meta.hostvars` must be an object"));
    };
    entries.iter().map(|(name, vars)| Ok((name_of(name, "host")?, vars))).collect()
}

fn read_group(
    inventory: &mut Inventory,
    name: &Node,
    body: &Node,
    hosts: &mut IndexSet<HostId>,
) -> Result<()> {
    let group: GroupId = inventory.group(&name_of(name, "group")?)?;
    let (members, vars, children) =
        match (&body.kind, body.get("hosts"), body.get("vars"), body.get("children")) {
            // An object with none of the three keys is a host of the group's name, and its variables.
            (NodeKind::Map(_), None, None, None) => (std::slice::from_ref(name), Some(body), &[][..]),
            (NodeKind::Map(_), members, vars, children) => (list(members)?, vars, list(children)?),
            _ => (list(Some(body))?, None, &[][..]),
        };
    for member in members {
        let host = inventory.host(&name_of(member, "host")?, None)?;
        inventory.join(host, group);
        hosts.insert(host);
    }
    if let Some(vars) = vars {
        inventory.set_group_vars(group, Arc::unwrap_or_clone(variables(vars)?))?;
    }
    for child in children {
        let child = inventory.group(&name_of(child, "group")?)?;
        inventory.nest(child, group)?;
    }
    Ok(())
}

fn list(node: Option<&Node>) -> Result<&[Node]> {
    match node {
        None => Ok(&[]),
        Some(Node { kind: NodeKind::List(items), .. }) => Ok(items),
        Some(other) => {
            Err(Diagnostic::at(&other.origin, "a group's hosts and children must be lists of names"))
        }
    }
}
