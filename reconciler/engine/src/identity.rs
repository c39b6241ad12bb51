//! Names for plays and tasks that hold across revisions, whatever moves around them.

use std::fmt;

use moorline_template::Text;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PlayId {
    /// The play's name as written, or else its host pattern.
    pub name: Text,
    /// How many plays of that name come before it.
    pub occurrence: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TaskId {
    pub play: PlayId,
    pub role: Option<Text>,
    /// Relative to the repository, if it is inside it.
    pub file: Text,
    /// The task's name as written, or else its module's.
    pub name: Text,
    /// How many tasks of that name come before it in the file.
    pub occurrence: u32,
    /// How often the host has been through this same task before: a role or file can run twice.
    pub pass: u32,
}

/// A keyed hash, so it tells nothing of the secrets that went into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fingerprint(#[serde(with = "hex")] pub [u8; 16]);

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}
