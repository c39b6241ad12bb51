//! Each host's latest facts. They may hold its environment variables, so they are encrypted.

use std::sync::Arc;

use jiff::Timestamp;
use moorline_rollout::Host;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Key, Opaque, Result, opaque};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredFacts {
    pub gathered_at: Timestamp,
    pub facts: Value,
    /// The names of those that the host has, and that were not stored.
    pub left_out: Vec<String>,
}

pub struct FactCache {
    tree: Opaque<sled::Tree>,
    key: Arc<Key>,
}

impl FactCache {
    pub(crate) fn new(tree: sled::Tree, key: Arc<Key>) -> Self {
        Self { tree: opaque(tree), key }
    }

    /// Facts that can't be read are as good as never gathered.
    pub fn all(&self) -> impl Iterator<Item = (Host, StoredFacts)> {
        self.tree.iter().map_while(|pair| pair.ok()).filter_map(|(host, sealed)| {
            Some((
                str::from_utf8(&host).ok()?.into(),
                serde_json::from_slice(&self.key.unseal(sealed)?).ok()?,
            ))
        })
    }

    pub fn put(&self, host: &str, facts: &StoredFacts) -> Result<()> {
        self.tree.insert(host, self.key.seal(serde_json::json!(facts).to_string().as_bytes()).as_bytes())?;
        Ok(())
    }

    pub fn remove(&self, host: &str) -> Result<()> {
        self.tree.remove(host)?;
        Ok(())
    }

    pub fn flush(&self) -> Result<()> {
        self.tree.flush()?;
        Ok(())
    }
}
