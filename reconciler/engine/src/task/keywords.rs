//! A task's keywords, rendered.

use std::{collections::BTreeMap, time::Duration};

use moorline_project::playbook::{Context, Keyword};
use moorline_template::{Map, Marks, Renderer, Text, Value};

use crate::{
    fault::{Fault, Result},
    one_or_many,
};

#[derive(Clone, Copy)]
pub(crate) struct Keywords<'a> {
    pub context: &'a Context,
    pub renderer: &'a Renderer,
}

impl Keywords<'_> {
    /// The innermost value that is not `omit`.
    pub fn value(&self, keyword: Keyword) -> Result<Option<Value>> {
        for value in self.context.values(keyword) {
            match self.renderer.render(value)? {
                Value::Omit => {}
                value => return Ok(Some(value).filter(|value| !matches!(value, Value::Null))),
            }
        }
        Ok(None)
    }

    pub fn text(&self, keyword: Keyword) -> Result<Option<String>> {
        Ok(self.value(keyword)?.map(|value| value.to_string()))
    }

    pub fn flag(&self, keyword: Keyword) -> Result<Option<bool>> {
        self.value(keyword)?.map(|value| flag(keyword.name(), &value)).transpose()
    }

    pub fn number(&self, keyword: Keyword) -> Result<Option<f64>> {
        self.value(keyword)?.map(|value| number(keyword.name(), &value)).transpose()
    }

    /// Outermost first, as they are to be tried.
    pub fn conditions(&self, keyword: Keyword) -> Vec<Value> {
        let mut levels: Vec<&Value> = self.context.values(keyword).collect();
        levels.reverse();
        levels.into_iter().flat_map(one_or_many).cloned().collect()
    }

    /// The first of `conditions` that is false. One that is unknown counts only if none is false.
    pub fn first_false(&self, conditions: &[Value]) -> Result<Option<Value>> {
        let mut unknown = None;
        for condition in conditions {
            let own = self.renderer.unmarked();
            let verdict = own.condition(condition).map_err(Fault::from);
            // A boolean shows nothing of what went into it, but an error may quote it.
            let hidden = if verdict.is_ok() { Marks::SECRET | Marks::VOLATILE } else { Marks::empty() };
            self.renderer.mark(own.marks() - hidden);
            match verdict {
                Ok(true) => {}
                Ok(false) => return Ok(Some(condition.clone())),
                Err(fault @ Fault::Unknown(_)) => unknown = unknown.or(Some(fault)),
                // The unknown condition may be there to guard this one.
                Err(fault) => return Err(unknown.unwrap_or(fault)),
            }
        }
        unknown.map_or(Ok(None), Err)
    }

    /// Also says whether they were rendered from a secret.
    pub fn notifications(&self) -> Result<(Vec<Text>, bool)> {
        let mut names: Vec<Text> = Vec::new();
        let own = self.renderer.unmarked();
        let written = Keywords { renderer: &own, ..*self }.value(Keyword::Notify);
        self.renderer.mark(own.marks());
        let written = written?.unwrap_or_default();
        for name in
            one_or_many(&written).iter().flat_map(one_or_many).map(|name| Text::from(name.to_string()))
        {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        Ok((names, own.marks().contains(Marks::SECRET)))
    }

    /// Inner levels add to outer ones. `may_lack_facts` is for the task that gathers them.
    pub fn environment(&self, may_lack_facts: bool) -> Result<BTreeMap<String, String>> {
        let mut environment = BTreeMap::new();
        // Each entry is rendered alone, so that one which lacks a fact does not take the others with it.
        let apart = |written: Value| match written.as_map() {
            Some(vars) => {
                vars.iter().map(|(name, value)| Map::from([(name.clone(), value.clone())]).into()).collect()
            }
            None => vec![written],
        };
        for written in self.conditions(Keyword::Environment).into_iter().flat_map(apart) {
            let rendered = match self.renderer.render(&written).map_err(Fault::from) {
                Err(Fault::Undefined(_) | Fault::Unknown(_)) if may_lack_facts => continue,
                rendered => rendered?,
            };
            for layer in one_or_many(&rendered).iter().filter(|layer| layer.is_truthy()) {
                let vars = layer
                    .as_map()
                    .ok_or_else(|| Fault::failed("`environment` must be a mapping, or a list of them"))?;
                environment.extend(vars.iter().map(|(name, value)| (name.to_string(), value.to_string())));
            }
        }
        Ok(environment)
    }
}

pub(crate) fn flag(name: &str, value: &Value) -> Result<bool> {
    value.to_bool().ok_or_else(|| Fault::failed(format!("`{name}` must be true or false, not `{value}`")))
}

pub(crate) fn number(name: &str, value: &Value) -> Result<f64> {
    let parsed = value.to_string().trim().parse().ok().filter(|number: &f64| number.is_finite());
    parsed.ok_or_else(|| Fault::failed(format!("`{name}` must be a number, not `{value}`")))
}

/// Less than none is none, and more than any run lasts is for ever.
pub(crate) fn seconds(count: f64) -> Duration {
    Duration::from_secs_f64(count.clamp(0.0, f64::from(u32::MAX)))
}
