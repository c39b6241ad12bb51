//! Small files that carry over a restart what no decision rests on. One that is lost or damaged starts afresh.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::task::block_in_place;
use tracing::warn;

use super::Environment;

const VERIFIED: &str = "verified";
/// After a crash, hosts seem to have been verified up to this much earlier than they were.
const SAVE_VERIFIED_EVERY: Duration = Duration::from_secs(60);

impl Environment {
    pub(super) fn read_memo<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.memo_path(name)).ok()?).ok()
    }

    pub(super) fn write_memo(&self, name: &str, value: &impl Serialize) {
        let path = self.memo_path(name);
        let write = || -> Result<()> {
            let mut draft = tempfile::NamedTempFile::new_in(&self.dir)?;
            draft.write_all(&serde_json::to_vec(value)?)?;
            Ok(draft.persist(&path).map(drop)?)
        };
        block_in_place(write).unwrap_or_else(|error| warn!("cannot write {}: {error}", path.display()));
    }

    fn memo_path(&self, name: &str) -> PathBuf {
        self.dir.join(format!("{name}.json"))
    }

    pub(super) fn recall_verified(&self) {
        self.controller.recall_verified(self.read_memo(VERIFIED).unwrap_or_default());
    }

    pub(super) fn save_verified(&self) {
        let hosts = self.controller.status().hosts.into_iter();
        let times: BTreeMap<_, _> =
            hosts.filter_map(|(name, host)| Some((name, host.verified_at?))).collect();
        self.write_memo(VERIFIED, &times);
    }

    /// Never ends.
    pub(super) async fn keep_saving_verified(&self) {
        loop {
            tokio::time::sleep(SAVE_VERIFIED_EVERY).await;
            self.save_verified();
        }
    }
}
