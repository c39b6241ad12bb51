//! Each host's latest facts. They hold its environment variables, so they are encrypted.

use std::sync::Arc;

use moorline_rollout::Host;
use serde_json::Value;

use crate::{Key, Opaque, Result, opaque};

pub struct FactCache {
    tree: Opaque<sled::Tree>,
    key: Arc<Key>,
}

impl FactCache {
    pub(crate) fn new(tree: sled::Tree, key: Arc<Key>) -> Self {
        Self { tree: opaque(tree), key }
    }

    /// Facts that can't be read are as good as never gathered.
    pub fn all(&self) -> impl Iterator<Item = (Host, Value)> {
        self.tree.iter().map_while(|pair| pair.ok()).filter_map(|(host, sealed)| {
            Some((
                str::from_utf8(&host).ok()?.into(),
                serde_json::from_slice(&self.key.unseal(sealed)?).ok()?,
            ))
        })
    }

    pub fn put(&self, host: &str, facts: &Value) -> Result<()> {
        self.tree.insert(host, self.key.seal(facts.to_string().as_bytes()).as_bytes())?;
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
