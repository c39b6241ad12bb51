//! Lookups of variables, hosts and settings.

use std::sync::Arc;

use moorline_pyregex::Regex;
use moorline_template::{Map, Marks, Value};

use super::{Call, Found, Outcome, failed, files::path_value, from_diagnostic};
use crate::{Diagnostic, Inventory};

pub fn vars(call: &Call) -> Found {
    let value = |name: &str| {
        let found = call.renderer.scope().get(name).or_else(|| call.options.get("default").cloned());
        // Only this item is undefined, and its name must not be read as Jinja.
        let shown = || name.replace(|c: char| !c.is_alphanumeric() && c != '_', "?");
        found.unwrap_or_else(|| {
            Value::trusted(&format!("{{{{ undef(\"'{}' is undefined\") }}}}", shown()), None)
        })
    };
    Ok(call.texts()?.into_iter().map(value).collect())
}

pub fn varnames(call: &Call) -> Found {
    let (names, mut all) = (call.renderer.scope().names(), Vec::new());
    for pattern in call.texts()? {
        let regex = Regex::new(pattern)?;
        for name in &names {
            all.extend(regex.is_found_in(name)?.then(|| name.clone().into()));
        }
    }
    Ok(all)
}

pub fn inventory_hostnames(call: &Call) -> Found {
    let mut patterns = Vec::new();
    for term in call.terms {
        patterns.extend(term.as_list().unwrap_or(std::slice::from_ref(term)).iter().map(Value::to_string));
    }
    // Here, a pattern that is wrong names no host.
    let selection = inventory(call)?.select_all(&patterns).unwrap_or_default();
    Ok(selection.hosts.into_iter().map(Value::from).collect())
}

/// The hosts and groups as they are now, which a run may have added to.
fn inventory(call: &Call) -> Outcome<Arc<Inventory>> {
    let groups = match call.variable("groups")? {
        Some(Value::Map(groups)) => groups,
        _ => Arc::new(Map::new()),
    };
    let mut known = call.inventory.lock();
    if let Some((_, inventory)) =
        known.as_ref().filter(|(old, _)| Arc::ptr_eq(old, &groups) || *old == groups)
    {
        return Ok(inventory.clone());
    }
    let inventory = Arc::new(Inventory::from_groups(&groups, &call.config).map_err(from_diagnostic)?);
    *known = Some((groups, inventory.clone()));
    Ok(inventory)
}

pub fn config(call: &Call) -> Found {
    call.renderer.mark(Marks::EXTERNAL);
    let unsupported =
        ["plugin_type", "plugin_name"].into_iter().find(|name| call.options.get(name).is_some());
    if let Some(name) = unsupported.or(call.options.flag("show_origin", false)?.then_some("show_origin")) {
        return Err(failed(format!("its option `{name}` is not supported")));
    }
    let mut all = Vec::new();
    for name in call.texts()? {
        let missing = format!("the setting `{name}` does not exist, or is not one that Moorline reads");
        match (call.config.setting(name), call.options.text("on_missing").as_deref()) {
            _ if name == "CONFIG_FILE" => {
                all.push(call.config.file.as_deref().map_or(Value::Null, path_value))
            }
            (Some(value), _) => all.push(value.clone()),
            (None, Some("skip")) => {}
            (None, Some("warn")) => call.files.warn(Diagnostic::new(missing)),
            (None, _) => return Err(failed(missing)),
        }
    }
    Ok(all)
}
