//! An error that says where, what and what next.

use std::fmt;

use moorline_template::Origin;

pub type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub origin: Option<Origin>,
    pub message: String,
    pub hint: Option<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { origin: None, message: message.into(), hint: None }
    }

    pub fn at(origin: &Origin, message: impl Into<String>) -> Self {
        Self::new(message).or_at(origin)
    }

    /// Gives it a place, unless it has a more exact one already.
    pub fn or_at(mut self, origin: &Origin) -> Self {
        self.origin.get_or_insert_with(|| origin.clone());
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Hints at the candidate nearest to a mistyped `word`, if any is near.
    pub fn suggest<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        let nearest =
            candidates.into_iter().map(|name| (strsim::damerau_levenshtein(word, name), name)).min();
        match nearest {
            Some((distance, name)) if distance <= word.len().div_ceil(4) => {
                self.hint(format!("did you mean `{name}`?"))
            }
            _ => self,
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.origin.iter().try_for_each(|origin| write!(f, "{origin}: "))?;
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "\n  hint: {hint}"))
    }
}

impl std::error::Error for Diagnostic {}
