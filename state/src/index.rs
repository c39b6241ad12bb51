//! The ledger's queryable view in sled: entries by sequence number, and those numbers by host and revision.

use std::path::Path;

use moorline_rollout::{Baseline, Event, Host};
use serde::{Deserialize, Serialize};

use crate::journal::{Reader, json};
use crate::{Entry, Error, Opaque, Result, opaque};

const ENTRY: &[u8] = b"e";
const BY_HOST: &[u8] = b"h";
const BY_REVISION: &[u8] = b"r";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Query {
    pub host: Option<Host>,
    /// The start of a commit id.
    pub revision: Option<String>,
    /// Whether to include what matters only for recovery.
    pub all: bool,
    /// Only the newest so many.
    pub limit: Option<usize>,
}

pub(crate) struct Index(Opaque<sled::Tree>);

impl Index {
    pub fn new(tree: sled::Tree) -> Self {
        Self(opaque(tree))
    }

    /// Makes it hold the journal's entries and no others.
    pub fn mirror(&self, journal: &Path) -> Result<()> {
        if self.agrees_with(journal)? {
            return Ok(());
        }
        self.0.clear()?;
        Reader::open(journal)?.1.try_for_each(|entry| self.add(&[entry?]))
    }

    /// sled can lose records without a word, so all are compared.
    fn agrees_with(&self, journal: &Path) -> Result<bool> {
        let mut stored = self.0.scan_prefix(ENTRY).values();
        for entry in Reader::open(journal)?.1 {
            let view = view(&entry?);
            if !matches!(stored.next(), Some(Ok(value)) if *value == *view.as_bytes()) {
                return Ok(false);
            }
        }
        Ok(stored.next().is_none())
    }

    pub fn add(&self, entries: &[Entry]) -> Result<()> {
        let mut batch = sled::Batch::default();
        for entry in entries {
            let seq = entry.seq.to_be_bytes();
            batch.insert([ENTRY, &seq].concat(), view(entry).as_bytes());
            if let Some(revision) = entry.event.revision() {
                batch.insert([BY_REVISION, revision.as_str().as_bytes(), &seq].concat(), &seq);
            }
            for host in entry.event.hosts() {
                batch.insert([&host_prefix(host), &seq[..]].concat(), &seq);
            }
        }
        Ok(self.0.apply_batch(batch)?)
    }

    /// Oldest first.
    pub fn find(&self, query: &Query) -> Result<Vec<Entry>> {
        let by_revision = |name: &String| [BY_REVISION, name.to_ascii_lowercase().as_bytes()].concat();
        let listing = query.host.as_deref().map(host_prefix).or(query.revision.as_ref().map(by_revision));
        let mut found = Vec::new();
        for value in self.0.scan_prefix(listing.as_deref().unwrap_or(ENTRY)).values().rev() {
            if Some(found.len()) == query.limit {
                break;
            }
            let value = match listing {
                Some(_) => self.0.get([ENTRY, &value?].concat())?.unwrap_or_default(),
                None => value?,
            };
            let entry: Entry =
                serde_json::from_slice(&value).map_err(|error| Error::Index(error.to_string()))?;
            let named =
                |name: &String| entry.event.revision().is_some_and(|revision| revision.is_named_by(name));
            if query.revision.as_ref().is_none_or(named) && (query.all || !entry.event.is_bookkeeping()) {
                found.push(entry);
            }
        }
        found.sort_by_key(|entry| entry.seq);
        Ok(found)
    }
}

fn host_prefix(host: &str) -> Vec<u8> {
    [BY_HOST, host.as_bytes(), b"\0"].concat()
}

/// An entry without its fingerprints and sealed results, which are large and tell a reader nothing.
fn view(entry: &Entry) -> String {
    let mut entry = entry.clone();
    if let Event::HostInSync { baseline, .. } | Event::HostApplied { baseline, .. } = &mut entry.event {
        *baseline =
            Baseline { desired: Default::default(), probes: Default::default(), ..std::mem::take(baseline) };
    }
    json(&entry)
}
