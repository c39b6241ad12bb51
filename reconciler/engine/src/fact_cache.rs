//! Ansible's `jsonfile` fact cache: one file for each host.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
};

use moorline_project::{Diagnostic, FactCacheConfig, Result};
use moorline_template::{Map, Value};

/// Ansible puts the version of its format before each name, and the facts under this key as JSON text.
const FORMAT: &str = "s1_";
const PAYLOAD: &str = "__payload__";

pub(crate) struct FactCache<'a>(pub &'a FactCacheConfig);

impl FactCache<'_> {
    fn path(&self, host: &str) -> PathBuf {
        self.0.dir.join(format!("{}{FORMAT}{}", self.0.prefix, host.replace('/', "%2F")))
    }

    /// `None` if there are none that are young enough and whole, and so they are gathered again.
    pub fn read(&self, host: &str) -> Option<Arc<Map>> {
        let path = self.path(host);
        let age = fs::metadata(&path).ok()?.modified().ok()?.elapsed().unwrap_or_default();
        if self.0.timeout > 0 && age.as_secs_f64() > self.0.timeout as f64 {
            return None;
        }
        let file: serde_json::Value = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        match untagged(serde_json::from_str(file.get(PAYLOAD)?.as_str()?).ok()?) {
            Value::Map(facts) => Some(facts),
            _ => None,
        }
    }

    pub fn write(&self, host: &str, facts: Arc<Map>) -> Result<()> {
        let path = self.path(host);
        let write = || -> io::Result<()> {
            if facts.is_empty() {
                return if path.exists() { fs::remove_file(&path) } else { Ok(()) };
            }
            fs::create_dir_all(&self.0.dir)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.0.dir)?;
            let text = serde_json::json!({ PAYLOAD: Value::Map(facts.clone()).to_json().to_string() });
            file.write_all(text.to_string().as_bytes())?;
            file.persist(&path)?;
            Ok(())
        };
        write().map_err(|error| {
            Diagnostic::new(format!("cannot write the fact cache {}: {error}", path.display()))
        })
    }
}

/// Ansible wraps a value that came from a playbook in a record of where it was written.
fn untagged(json: serde_json::Value) -> Value {
    match json {
        serde_json::Value::Object(mut object)
            if object.contains_key("__ansible_type") && object.contains_key("value") =>
        {
            untagged(object["value"].take())
        }
        serde_json::Value::Object(object) => {
            object.into_iter().map(|(name, value)| (name.into(), untagged(value))).collect::<Map>().into()
        }
        serde_json::Value::Array(items) => items.into_iter().map(untagged).collect(),
        scalar => Value::from_json(scalar),
    }
}
