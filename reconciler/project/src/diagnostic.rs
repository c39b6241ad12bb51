//! An error that says where, what and what next.

use std::{fmt, fs, io, path::Path};

use moorline_template::{Origin, RenderError};

/// A line with one of these in it may hold a credential, and diagnostics end up in logs.
const SENSITIVE_WORDS: [&str; 6] = ["pass", "secret", "token", "_key", "credential", "authorization"];
const MAX_EXCERPT_CHARS: usize = 200;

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

    pub fn unreadable(path: &Path, error: &io::Error) -> Self {
        Self::new(format!("cannot read {}: {error}", path.display()))
    }

    /// The text of the line that it points at, unless that could be secret.
    pub fn excerpt(&self) -> Option<String> {
        let origin =
            self.origin.as_ref().filter(|origin| origin.file.is_absolute() && origin.file.is_file())?;
        let bytes = fs::read(&origin.file).ok().filter(|bytes| !moorline_vault::is_encrypted(bytes))?;
        let text = String::from_utf8_lossy(&bytes);
        let line = text.lines().nth(origin.line.checked_sub(1)? as usize)?.trim();
        let lowercase = line.to_lowercase();
        let is_safe = !line.is_empty() && !SENSITIVE_WORDS.iter().any(|word| lowercase.contains(word));
        let visible = line.chars().map(|c| if c.is_control() { ' ' } else { c });
        is_safe.then(|| visible.take(MAX_EXCERPT_CHARS).collect())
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
        self.excerpt().iter().try_for_each(|line| write!(f, "\n  | {line}"))?;
        self.hint.iter().try_for_each(|hint| write!(f, "\n  hint: {hint}"))
    }
}

impl From<RenderError> for Diagnostic {
    fn from(error: RenderError) -> Self {
        Self { origin: error.origin, message: error.message, hint: None }
    }
}

impl std::error::Error for Diagnostic {}
