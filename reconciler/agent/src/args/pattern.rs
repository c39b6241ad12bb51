//! Parameters that are regular expressions or shell patterns.

use std::ops::Deref;
use std::path::Path;

use moorline_pyregex::{Error, Flags, Regex, has_wildcards, wildcard};
use serde::Deserialize;

use crate::Failure;

/// A regular expression with Python's syntax.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(Regex);

impl Pattern {
    /// With `^` and `$` matching at each line.
    pub fn multiline(source: &str) -> Result<Regex, Error> {
        Regex::with_flags(source, Flags::MULTILINE)
    }
}

impl TryFrom<String> for Pattern {
    type Error = Error;

    fn try_from(source: String) -> Result<Self, Error> {
        Regex::new(&source).map(Self)
    }
}

impl Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        &self.0
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(error.to_string())
    }
}

/// Whether anything exists that a path with wildcards names.
pub fn any_path_matches(pattern: &Path) -> bool {
    let text = pattern.to_string_lossy();
    if !has_wildcards(&text) {
        return pattern.symlink_metadata().is_ok();
    }
    let whole = wildcard(&text);
    let visible = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    // With that option the search itself would skip hidden names, even where the pattern spells the dot.
    let spelt = |path: &Path| {
        let mut names = path.iter().rev().zip(pattern.iter().rev());
        names.all(|(name, part)| {
            wildcard(&part.to_string_lossy()).matches_with(&name.to_string_lossy(), visible)
        })
    };
    glob::glob(whole.as_str()).is_ok_and(|paths| paths.flatten().any(|path| spelt(&path)))
}
