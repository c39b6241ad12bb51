//! How a module that is not native is asked for.

use serde::{Deserialize, Serialize};

use crate::Fields;

/// The arguments of a call of [`Foreign::MODULE`]. The call offers tar files of code: for a Python
/// module, ansible-core's library comes first. The module itself is in the last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Foreign {
    pub name: String,
    pub style: Style,
    /// The name to import, or a program's path in its tar file.
    pub entry: String,
    /// The command that runs Python, if it is not to be looked for.
    pub interpreter: Option<String>,
    pub args: Fields,
}

impl Foreign {
    pub const MODULE: &str = "moorline.foreign";
}

/// How a module takes its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Style {
    /// Through Ansible's library.
    Python,
    /// In a file of JSON.
    Json,
    /// In a file of `key=value` words.
    Pairs,
    /// As JSON in its own text, in place of [`Style::INLINE_MARK`].
    Inline,
}

impl Style {
    pub const INLINE_MARK: &str = "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>";
}
