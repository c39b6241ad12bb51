//! The options that apply to one host, in order of precedence.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(super) enum Origin {
    Arguments,
    File(Arc<Path>, usize),
}

#[derive(Clone, Debug)]
pub(super) struct Directive {
    /// As it was written.
    pub keyword: String,
    /// The rest of the line.
    pub value: String,
    pub origin: Origin,
}

impl Directive {
    /// Reads `Keyword value` or `Keyword=value`. `None` for a blank line or a comment.
    pub fn parse(line: &str, origin: Origin) -> Option<Self> {
        let line = Some(line.trim()).filter(|line| !line.is_empty() && !line.starts_with('#'))?;
        let (keyword, rest) = line.split_at(line.find([' ', '\t', '=']).unwrap_or(line.len()));
        let rest = rest.trim_start();
        let value = rest.strip_prefix('=').unwrap_or(rest).trim_start();
        Some(Self { keyword: keyword.to_owned(), value: value.to_owned(), origin })
    }

    pub fn is(&self, keyword: &str) -> bool {
        self.keyword.eq_ignore_ascii_case(keyword)
    }

    /// At least one.
    pub fn words(&self) -> Result<Vec<String>, String> {
        let words = shlex::split(&self.value).ok_or_else(|| format!("{self} has an unclosed quote"))?;
        if words.is_empty() { Err(format!("{self} needs a value")) } else { Ok(words) }
    }

    pub fn word(&self) -> Result<String, String> {
        let [word] = self.words()?.try_into().map_err(|_| format!("{self} takes one value"))?;
        Ok(word)
    }

    pub fn invalid(&self) -> String {
        format!("{self} can't be `{}`", self.value)
    }
}

impl fmt::Display for Directive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the SSH option {}", self.keyword)?;
        match &self.origin {
            Origin::Arguments => Ok(()),
            Origin::File(path, line) => write!(f, " ({}:{line})", path.display()),
        }
    }
}

/// As in OpenSSH, the first value of an option wins, unless the option is a list.
#[derive(Default)]
pub(super) struct Options(pub Vec<Directive>);

impl Options {
    pub fn all<'a>(&'a self, keyword: &'a str) -> impl Iterator<Item = &'a Directive> {
        self.0.iter().filter(move |directive| directive.is(keyword))
    }

    /// Of an option that goes by several names, or of options that exclude each other.
    pub fn first_of(&self, keywords: &[&str]) -> Option<&Directive> {
        self.0.iter().find(|directive| keywords.iter().any(|keyword| directive.is(keyword)))
    }

    pub fn word(&self, keyword: &str) -> Result<Option<String>, String> {
        self.first_of(&[keyword]).map(Directive::word).transpose()
    }

    pub fn read<T>(&self, keywords: &[&str], read: impl Fn(&str) -> Option<T>) -> Result<Option<T>, String> {
        let Some(directive) = self.first_of(keywords) else { return Ok(None) };
        read(&directive.word()?.to_lowercase()).map(Some).ok_or_else(|| directive.invalid())
    }

    pub fn number<T: FromStr>(&self, keyword: &str) -> Result<Option<T>, String> {
        self.read(&[keyword], |word| word.parse().ok())
    }

    pub fn flag(&self, keywords: &[&str]) -> Result<Option<bool>, String> {
        self.read(keywords, |word| match word {
            "yes" | "true" | "unbound" | "host-bound" => Some(true),
            "no" | "false" => Some(false),
            _ => None,
        })
    }

    /// A time such as `90` or `1m30s`.
    pub fn seconds(&self, keyword: &str) -> Result<Option<u32>, String> {
        self.read(&[keyword], |word| {
            if word == "none" {
                return Some(0);
            }
            word.split_inclusive(char::is_alphabetic).try_fold(0u32, |total, part| {
                let digits = part.trim_end_matches(char::is_alphabetic);
                let units = [("", 1), ("s", 1), ("m", 60), ("h", 3600), ("d", 86_400), ("w", 604_800)];
                let (_, unit) = units.into_iter().find(|(name, _)| *name == &part[digits.len()..])?;
                total.checked_add(digits.parse::<u32>().ok()?.checked_mul(unit)?)
            })
        })
    }
}
