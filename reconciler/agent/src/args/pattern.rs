//! Parameters that are regular expressions or shell patterns.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use moorline_pyregex::{Error, Flags, Regex, has_wildcards, wildcard};
use serde::Deserialize;

use crate::Failure;

const MAX_COMPILED: usize = 64;

thread_local! {
    /// Each sweep brings the same patterns, and compiling one costs more than the rest of its call.
    static COMPILED: RefCell<HashMap<String, Arc<Regex>>> = RefCell::default();
}

/// A regular expression with Python's syntax.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(Arc<Regex>);

impl Pattern {
    /// With `^` and `$` matching at each line.
    pub fn multiline(source: &str) -> Result<Regex, Error> {
        Regex::with_flags(source, Flags::MULTILINE)
    }
}

impl TryFrom<String> for Pattern {
    type Error = Error;

    fn try_from(source: String) -> Result<Self, Error> {
        COMPILED.with_borrow_mut(|compiled| {
            if let Some(known) = compiled.get(&source) {
                return Ok(Self(known.clone()));
            }
            if compiled.len() >= MAX_COMPILED {
                compiled.clear();
            }
            let regex = Arc::new(Regex::new(&source)?);
            compiled.insert(source, regex.clone());
            Ok(Self(regex))
        })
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
