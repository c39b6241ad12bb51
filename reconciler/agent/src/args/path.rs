//! A parameter that names a file on the host.

use std::fmt;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde::Deserialize;

/// A path with `~` and `$VAR` expanded. A relative one is joined to the call's working directory.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct HostPath(pub PathBuf);

/// The name by which the deserializer recognises the type.
pub(super) const TYPE_NAME: &str = "HostPath";

impl HostPath {
    pub fn has_trailing_slash(&self) -> bool {
        self.0.as_os_str().as_encoded_bytes().ends_with(b"/")
    }
}

impl Deref for HostPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for HostPath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl fmt::Display for HostPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

impl From<&HostPath> for serde_json::Value {
    fn from(path: &HostPath) -> Self {
        path.to_string().into()
    }
}
