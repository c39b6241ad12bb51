//! Trusted text that is Jinja source.

use crate::{Origin, Text};

/// Text from the repository that holds Jinja syntax. Nothing else is ever templated.
#[derive(Debug)]
pub struct Template {
    source: Text,
    origin: Option<Origin>,
}

impl Template {
    pub fn new(source: impl Into<Text>, origin: Option<Origin>) -> Self {
        Self { source: source.into(), origin }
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
