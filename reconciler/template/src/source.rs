//! Trusted text that is Jinja source.

use std::sync::{Arc, OnceLock};

use crate::{Origin, Text, vm::Program};

/// Text from the repository that holds Jinja syntax. Nothing else is ever templated.
#[derive(Debug)]
pub struct Template {
    source: Text,
    origin: Option<Origin>,
    /// Spares each render a search of the templar's cache.
    pub(crate) program: OnceLock<Arc<Program>>,
}

impl Template {
    pub fn new(source: impl Into<Text>, origin: Option<Origin>) -> Self {
        Self { source: source.into(), origin, program: OnceLock::new() }
    }

    pub fn source(&self) -> &Text {
        &self.source
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.origin.as_ref()
    }

    /// Whether rendering `text` could give anything but `text`.
    pub fn has_syntax(text: &str) -> bool {
        text.starts_with("#jinja2:") || ["{{", "{%", "{#"].iter().any(|opener| text.contains(opener))
    }
}
