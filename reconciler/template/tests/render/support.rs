//! Variables and lookups for the tests.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use moorline_template::{FileOptions, Lookups, Map, RenderError, Renderer, Templar, Value};

struct SimpleLookups;

impl Lookups for SimpleLookups {
    fn has(&self, name: &str) -> bool {
        matches!(name, "list" | "vars")
    }

    fn lookup(
        &self,
        name: &str,
        terms: &[Value],
        _: &Map,
        renderer: &Renderer,
    ) -> Result<Vec<Value>, RenderError> {
        match name {
            "vars" => terms.iter().map(|term| renderer.variable(&term.to_string())).collect(),
            _ => Ok(terms.to_vec()),
        }
    }

    fn parse_yaml(&self, text: &str) -> Result<Value, String> {
        serde_yaml::from_str(text).map_err(|error| error.to_string())
    }
}

pub fn cases_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")
}

pub fn templar() -> Templar {
    Templar::new(Arc::new(SimpleLookups))
}

/// The value as if it were written in a repository.
pub fn trusted(value: &Value) -> Value {
    match value {
        Value::Text(text) => Value::trusted(text, None),
        Value::List(items) => items.iter().map(trusted).collect(),
        Value::Map(map) => {
            map.iter().map(|(key, value)| (key.clone(), trusted(value))).collect::<Map>().into()
        }
        other => other.clone(),
    }
}

pub fn render_file(renderer: &Renderer, source: &str) -> Result<Value, RenderError> {
    let options = FileOptions { search_path: vec![cases_folder()], ..FileOptions::default() };
    // Any file that exists will do for the variables that describe it.
    renderer.render_file(&cases_folder().join("templates/part.j2"), source, &options)
}

pub fn map<const N: usize>(entries: [(&str, Value); N]) -> Map {
    entries.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

pub fn template(source: &str) -> Value {
    Value::trusted(source, None)
}

pub fn renderer(vars: Map) -> Renderer {
    templar().renderer(Arc::new(vars))
}
