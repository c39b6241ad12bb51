//! A task's arguments from all their sources, merged and not yet rendered.

use indexmap::IndexMap;
use moorline_project::playbook::{Keyword, Module, module_arguments};
use moorline_template::{Key, Map, Renderer, Template, Value};

use super::{Errand, Keywords};
use crate::fault::{Fault, Result};

impl Errand {
    /// `module` is `None` for an include, which has no defaults.
    pub(super) fn arguments(&self, module: Option<&Module>, renderer: &Renderer) -> Result<Map> {
        let defaults =
            module.map(|module| self.module_defaults(module, renderer)).transpose()?.unwrap_or_default();
        let mut args = Map::new();
        for layer in defaults.iter().chain(&self.task.action.args) {
            self.add_layer(&mut args, layer, renderer)?;
        }
        Ok(args)
    }

    fn add_layer(&self, args: &mut Map, layer: &Value, renderer: &Renderer) -> Result<()> {
        if let Value::Map(written) = layer {
            for (name, value) in written.iter() {
                let name = match name.as_str().filter(|name| Template::has_syntax(name)) {
                    Some(source) => Key::from(
                        renderer.render(&Value::trusted(source, Some(&self.task.origin)))?.to_string(),
                    ),
                    None => name.clone(),
                };
                args.insert(name, value.clone());
            }
            return Ok(());
        }
        let layers = match renderer.render(layer)? {
            Value::Omit | Value::Null => Vec::new(),
            rendered @ Value::Map(_) => vec![rendered],
            Value::Text(text) if text.trim().is_empty() => Vec::new(),
            // Marked, so that what the text holds is not taken for a template.
            text @ Value::Text(_) => {
                let text = text.with_marks(moorline_template::Marks::UNTRUSTED);
                module_arguments(&self.task.action.written, &text, &self.task.origin)?
            }
            other => {
                return Err(Fault::failed(format!(
                    "the arguments must be a mapping, not a {}",
                    other.type_name()
                )));
            }
        };
        for layer in &layers {
            let given = layer.as_map().ok_or_else(|| Fault::failed("the arguments must be a mapping"))?;
            args.extend(
                given.iter().map(|(name, value)| (name.clone(), value.clone().with_marks(renderer.marks()))),
            );
        }
        Ok(())
    }

    /// Those of groups come first. An inner level replaces an outer one's defaults for the same name.
    fn module_defaults(&self, module: &Module, renderer: &Renderer) -> Result<Vec<Value>> {
        let mut defaults: IndexMap<String, Value> = IndexMap::new();
        for level in (Keywords { context: &self.task.context, renderer }).conditions(Keyword::ModuleDefaults)
        {
            let level = level
                .as_map()
                .ok_or_else(|| Fault::failed("`module_defaults` must be a mapping of module names"))?;
            defaults.extend(level.iter().map(|(name, args)| (name.to_string(), args.clone())));
        }
        if defaults.is_empty() {
            return Ok(Vec::new());
        }
        let (modules, collections) = (&self.run.project.loader.modules, &self.task.context.place.collections);
        let fact =
            |name| renderer.evaluate(&format!("ansible_facts.{name}")).ok().map(|value| value.to_string());
        // These hand their work to another module, and take its defaults too.
        let behind = match module.builtin() {
            Some("gather_facts") => Some("setup".to_owned()),
            Some("package") => fact("pkg_mgr"),
            Some("service") => fact("service_mgr"),
            _ => None,
        };
        let behind = behind.and_then(|name| modules.resolve(&name, &[]).ok());
        let mut found: Vec<(u8, Value)> = Vec::new();
        for (name, args) in defaults {
            let rank = match name.strip_prefix("group/") {
                Some(group) => modules.is_in_group(module, group)?.then_some(0),
                None => match modules.resolve(&name, collections)? {
                    named if named == *module => Some(2),
                    named => (Some(named) == behind).then_some(1),
                },
            };
            found.extend(rank.map(|rank| (rank, args)));
        }
        found.sort_by_key(|(rank, _)| *rank);
        Ok(found.into_iter().map(|(_, args)| args).collect())
    }
}
