//! `add_host` and `group_by`.

use std::sync::Arc;

use moorline_project::Inventory;
use moorline_template::{Map, Text, Value};

use super::{Answer, Request, Work};
use crate::{
    effects::Change,
    fault::{Fault, Result},
    map,
};

pub(super) fn add_host(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    let names: Vec<_> =
        ["name", "hostname", "host"].into_iter().filter_map(|key| args.take_text(key)).collect();
    let name: Text = names.first().ok_or_else(|| Fault::failed("`name` is required"))?.as_str().into();
    let lists: Vec<_> =
        ["groupname", "groups", "group"].into_iter().filter_map(|key| args.take_list(key)).collect();
    let groups: Vec<Text> = lists
        .iter()
        .take(1)
        .flatten()
        .filter(|group| !group.is_empty())
        .map(|group| group.as_str().into())
        .collect();
    let marks = request.renderer.marks();
    let vars: Arc<Map> = Arc::new(
        args.0.iter().map(|(name, value)| (name.clone(), value.clone().with_marks(marks))).collect(),
    );
    let changed = Inventory::clone(&request.errand.run.world.inventory()).add_host(&name, &groups, &vars)?;
    let (bare_name, port) = Inventory::split_port(&name);
    port.into_iter().for_each(|port| args.set("ansible_ssh_port", i64::from(port)));
    let about = map([
        ("host_name", bare_name.into()),
        ("groups", groups.iter().cloned().collect()),
        ("host_vars", args.0.into()),
    ]);
    Ok(Answer { changed, changes: vec![Change::AddHost { name, groups, vars }], ..Answer::default() }
        .with("add_host", about)
        .into())
}

pub(super) fn group_by(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    let group = Text::from(args.require("key")?.to_string());
    let parents = args.take("parents").unwrap_or_else(|| "all".into());
    let parents: Vec<Text> =
        crate::one_or_many(&parents).iter().map(|parent| parent.to_string().into()).collect();
    args.finish()?;
    let known = request.errand.run.world.inventory().group_names(&request.errand.host);
    let changed = parents.iter().chain([&group]).any(|name| **name != *"all" && !known.contains(name));
    let answer = Answer { changed, ..Answer::default() }
        .with("add_group", group.replace(' ', "-"))
        .with("parent_groups", parents.iter().cloned().collect::<Value>());
    Ok(Answer { changes: vec![Change::Group { group, parents }], ..answer }.into())
}
