//! `set_fact` and `set_stats`.

use std::sync::Arc;

use moorline_project::check_variable_name;
use moorline_template::{Map, Marks, Value};

use super::{Answer, Request, Work};
use crate::{
    effects::Change,
    fault::{Fault, Result},
    map,
    task::flag,
};

pub(super) fn set_fact(request: &Request) -> Result<Work> {
    let (mut facts, mut is_cacheable, mut marks) = (Map::new(), false, Marks::empty());
    for (name, written) in &request.written {
        // Each keeps the marks of its own sources, so that one secret does not make all of them secret.
        let own = request.renderer.unmarked();
        let rendered = own.render(written).map_err(Fault::from);
        marks |= own.marks();
        let value = match rendered {
            Err(Fault::Unknown(unknown)) if request.is_preview() => Value::Unknown(unknown),
            rendered => rendered.inspect_err(|_| request.renderer.mark(marks))?,
        };
        match (name.as_str(), value) {
            (_, Value::Omit) => {}
            (Some("cacheable"), value) => is_cacheable = flag("cacheable", &value)?,
            (_, value) => {
                check_variable_name(&name.to_string())?;
                facts.insert(name.clone(), value.with_marks(own.marks()));
            }
        }
    }
    request.renderer.mark(marks & Marks::SECRET);
    if facts.is_empty() {
        return Err(Fault::failed("there is no variable to set"));
    }
    let mut changes: Vec<_> =
        facts.iter().map(|(name, value)| Change::Set(name.to_string().into(), value.clone())).collect();
    changes.extend(is_cacheable.then(|| Change::Facts(Arc::new(facts.clone()))));
    Ok(Answer { changes, ..Answer::default() }.with("ansible_facts", facts).into())
}

pub(super) fn set_stats(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    let Value::Map(data) = args.require("data")? else {
        return Err(Fault::failed("`data` must be a mapping"));
    };
    data.keys().try_for_each(|name| check_variable_name(&name.to_string()))?;
    let (per_host, aggregate) =
        (args.take_flag("per_host")?.unwrap_or(false), args.take_flag("aggregate")?.unwrap_or(true));
    args.finish()?;
    let about = map([
        ("data", Value::Map(data.clone())),
        ("per_host", per_host.into()),
        ("aggregate", aggregate.into()),
    ]);
    let data = if request.renderer.marks().contains(Marks::SECRET) {
        Arc::new(data.keys().map(|name| (name.clone(), "(withheld)".into())).collect())
    } else {
        data
    };
    Ok(Answer { changes: vec![Change::Statistics { data, per_host, aggregate }], ..Answer::default() }
        .with("ansible_stats", about)
        .into())
}
