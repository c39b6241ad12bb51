//! The variables that Ansible itself provides.

use std::{net::IpAddr, sync::Arc};

use moorline_project::{
    ANSIBLE_VERSION,
    playbook::{Keyword, Role},
    python, search,
};
use moorline_template::{Map, Text, Value};

use super::{
    Variables,
    scope::{Fleet, Setting},
};
use crate::{Mode, Options, Project, map, path_value, tags::TagFilter};

/// Those that a listing of all variables shows. `hostvars` is left out, as it holds itself.
pub(super) const NAMES: &str = "inventory_hostname inventory_hostname_short group_names groups playbook_dir \
    ansible_play_name ansible_play_hosts_all ansible_play_hosts ansible_play_batch play_hosts role_names \
    ansible_play_role_names ansible_dependent_role_names ansible_role_names ansible_search_path environment \
    role_name role_path ansible_role_name ansible_collection_name ansible_parent_role_names ansible_parent_role_paths";

pub(super) fn constants(project: &Project, options: &Options, tags: &TagFilter) -> Map {
    let config = &project.config;
    let mut version = map([("string", ANSIBLE_VERSION.into()), ("full", ANSIBLE_VERSION.into())]);
    let numbers = ANSIBLE_VERSION.split('.').filter_map(|part| part.parse::<i64>().ok()).map(Value::from);
    version.extend(["major", "minor", "revision"].map(Into::into).into_iter().zip(numbers));
    let mut constants = map([
        ("ansible_playbook_python", path_value(&python::interpreter(config))),
        ("ansible_config_file", config.file.as_deref().map(path_value).unwrap_or_default()),
        ("ansible_version", version.into()),
        // A preview asks what a real run would do, so it takes the branches that a real run takes.
        ("ansible_check_mode", (options.mode == Mode::Check).into()),
        ("ansible_diff_mode", (options.diff && options.facts.is_none()).into()),
        ("ansible_forks", config.forks.into()),
        ("ansible_inventory_sources", project.inventory.sources().iter().map(String::as_str).collect()),
        ("ansible_skip_tags", tags.skip.iter().map(String::as_str).collect()),
        ("ansible_run_tags", tags.only.iter().map(String::as_str).collect()),
        ("ansible_verbosity", i64::from(options.verbosity).into()),
    ]);
    constants.extend(options.limit.as_deref().map(|limit| ("ansible_limit".into(), limit.into())));
    constants
}

/// These outrank all other variables.
pub(super) fn get(variables: &Variables, name: &str) -> Option<Value> {
    let world = &variables.world;
    let host = || variables.host.as_ref().map(|host| &host.name);
    match name {
        "hostvars" => {
            Some(Value::Scope(Arc::new(Fleet { world: world.clone(), reader: variables.reader.clone() })))
        }
        "groups" => Some(world.inventory().groups()),
        "playbook_dir" => Some(path_value(&world.playbook_dir())),
        "inventory_hostname" => Some(host()?.clone().into()),
        "inventory_hostname_short" => Some(short_name(host()?).into()),
        "group_names" => Some(world.inventory().group_names(host()?).into_iter().collect()),
        _ => (variables.setting.as_ref().and_then(|setting| of_play(setting, host(), name)))
            .or_else(|| world.constants.get(name).cloned()),
    }
}

fn short_name(host: &str) -> &str {
    if host.parse::<IpAddr>().is_ok() { host } else { host.split('.').next().unwrap_or(host) }
}

fn of_play(setting: &Setting, host: Option<&Text>, name: &str) -> Option<Value> {
    let (view, role) = (&setting.view, setting.context.place.role.as_deref());
    let listed = || view.roles.iter().map(|role| role.full_name.clone());
    let depended_on = || view.roles.iter().flat_map(|role| role.dependencies.iter().cloned());
    let distinct =
        |names: Vec<Text>| names.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect();
    let includers = |part: fn(&Role) -> Value| {
        let role = role.filter(|role| role.parent.is_some() && !role.is_dependency)?;
        Some(role.lineage().skip(1).map(part).collect())
    };
    Some(match name {
        "ansible_play_name" => view.name.clone().into(),
        "ansible_play_hosts_all" => view.hosts.all.clone(),
        "ansible_play_hosts" => view.hosts.remaining.clone(),
        "ansible_play_batch" | "play_hosts" => {
            host.and_then(|host| view.hosts.batch_of.get(host)).unwrap_or(&view.hosts.batch).clone()
        }
        "role_names" | "ansible_play_role_names" => listed().collect(),
        "ansible_dependent_role_names" => distinct(depended_on().collect()),
        "ansible_role_names" => distinct(depended_on().chain(listed()).collect()),
        "ansible_search_path" => {
            setting.context.search_path(&setting.file).iter().map(|dir| path_value(dir)).collect()
        }
        search::SUBDIR_VARIABLE => setting.subdir.into(),
        "environment" => setting.context.values(Keyword::Environment).cloned().collect(),
        "role_name" => role?.name.clone().into(),
        "role_path" => path_value(&role?.path),
        "ansible_role_name" => role?.full_name.clone().into(),
        "ansible_collection_name" => role?.collection.clone().map_or(Value::Null, Value::from),
        "ansible_parent_role_names" => includers(|role| role.full_name.clone().into())?,
        "ansible_parent_role_paths" => includers(|role| path_value(&role.path))?,
        _ => return None,
    })
}

/// The connection's settings, for a task that reads one that no variable sets.
pub(super) fn default(variables: &Variables, name: &str) -> Option<Value> {
    let setting = name.strip_prefix("ansible_")?;
    let (context, config) = (&variables.setting.as_ref()?.context, &variables.world.project.config);
    let keyword = |keyword| context.values(keyword).next().cloned();
    let short = setting.strip_prefix("ssh_").unwrap_or(setting);
    let synonym =
        || variables.stored(&format!("ansible_{}{short}", if short == setting { "ssh_" } else { "" }));
    match short {
        "host" => synonym().or_else(|| Some(variables.host.as_ref()?.name.clone().into())),
        "user" => synonym()
            .or_else(|| keyword(Keyword::RemoteUser))
            .or_else(|| config.remote_user.clone().map(Value::from)),
        "port" => synonym()
            .or_else(|| keyword(Keyword::Port))
            .or_else(|| config.remote_port.map(|port| i64::from(port).into())),
        "connection" if short == setting => {
            keyword(Keyword::Connection).or_else(|| Some(config.transport.clone().into()))
        }
        _ => None,
    }
}
