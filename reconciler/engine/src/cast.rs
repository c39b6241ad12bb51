//! The hosts of a play, in its order.

use std::collections::HashSet;

use moorline_project::{Diagnostic, Inventory, playbook::Play};
use moorline_template::{Renderer, Text, Value};

use crate::{RunError, one_or_many};

pub(crate) struct Cast {
    pub patterns: Vec<String>,
    pub hosts: Vec<Text>,
    /// The patterns that match nothing.
    pub unmatched: Vec<String>,
}

impl Cast {
    pub fn of(
        play: &Play,
        renderer: &Renderer,
        inventory: &Inventory,
        limit: Option<&HashSet<Text>>,
    ) -> Result<Self, RunError> {
        let render =
            |value| renderer.render(value).map_err(|error| Diagnostic::from(error).or_at(&play.origin));
        let patterns = render(&play.hosts)?;
        let patterns: Vec<String> =
            one_or_many(&patterns).iter().flat_map(one_or_many).map(Value::to_string).collect();
        let mut selection =
            inventory.select_all(&patterns).map_err(|error| RunError::other(error.or_at(&play.origin)))?;
        selection.hosts.retain(|host| limit.is_none_or(|limit| limit.contains(host)));
        if let Some(how) =
            play.order.as_ref().map(render).transpose()?.filter(|it| !matches!(it, Value::Omit))
        {
            order(&mut selection.hosts, &how.to_string())
                .map_err(|error| Diagnostic::at(&play.origin, error))?;
        }
        let unmatched = selection.unmatched.iter().map(ToString::to_string).collect();
        Ok(Self { patterns, hosts: selection.hosts, unmatched })
    }
}

fn order(hosts: &mut [Text], order: &str) -> Result<(), String> {
    match order {
        "inventory" => {}
        "reverse_inventory" => hosts.reverse(),
        "sorted" => hosts.sort(),
        "reverse_sorted" => hosts.sort_by(|one, other| other.cmp(one)),
        "shuffle" => fastrand::shuffle(hosts),
        _ => {
            return Err(format!(
                "`order` is inventory, reverse_inventory, sorted, reverse_sorted or shuffle, not `{order}`"
            ));
        }
    }
    Ok(())
}
