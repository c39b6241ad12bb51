//! Delimiters and white space settings, and the `#jinja2:` header that changes them.

use super::{syntax_error, tag};
use crate::Result;

/// The fields are named as the options of the `template` module are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Syntax {
    pub block_start_string: String,
    pub block_end_string: String,
    pub variable_start_string: String,
    pub variable_end_string: String,
    pub comment_start_string: String,
    pub comment_end_string: String,
    pub line_statement_prefix: Option<String>,
    pub line_comment_prefix: Option<String>,
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub newline_sequence: String,
    pub keep_trailing_newline: bool,
}

impl Default for Syntax {
    fn default() -> Self {
        Self {
            block_start_string: "{%".into(),
            block_end_string: "%}".into(),
            variable_start_string: "{{".into(),
            variable_end_string: "}}".into(),
            comment_start_string: "{#".into(),
            comment_end_string: "#}".into(),
            line_statement_prefix: None,
            line_comment_prefix: None,
            trim_blocks: true,
            lstrip_blocks: false,
            newline_sequence: "\n".into(),
            keep_trailing_newline: false,
        }
    }
}

impl Syntax {
    /// Applies the header of `source`, if it has one, and returns the rest.
    pub(super) fn read_header<'a>(&mut self, source: &'a str) -> Result<&'a str> {
        let mut body = source;
        if let Some(rest) = source.strip_prefix("#jinja2:") {
            let invalid = |reason: &str| syntax_error(1, format!("in the `#jinja2:` header, {reason}"));
            let (header, rest) = rest.split_once('\n').ok_or_else(|| invalid("the line has no end"))?;
            for pair in header.split(',') {
                let (name, value) = pair.split_once(':').ok_or_else(|| invalid("write `name: value`"))?;
                self.set(name.trim(), value.trim()).map_err(|reason| invalid(&reason))?;
            }
            body = rest;
        }
        self.check().map_err(|reason| syntax_error(1, reason))?;
        Ok(body)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        let flag = || match value {
            "True" => Ok(true),
            "False" => Ok(false),
            _ => Err(format!("`{name}` must be True or False, without quotes")),
        };
        let text = || {
            let unquote = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
            tag::unescape(
                unquote('"').or_else(|| unquote('\'')).ok_or(format!("`{name}` must be in quotes"))?,
            )
        };
        let prefix = || if value == "None" { Ok(None) } else { text().map(Some) };
        match name {
            "block_start_string" => self.block_start_string = text()?,
            "block_end_string" => self.block_end_string = text()?,
            "variable_start_string" => self.variable_start_string = text()?,
            "variable_end_string" => self.variable_end_string = text()?,
            "comment_start_string" => self.comment_start_string = text()?,
            "comment_end_string" => self.comment_end_string = text()?,
            "line_statement_prefix" => self.line_statement_prefix = prefix()?,
            "line_comment_prefix" => self.line_comment_prefix = prefix()?,
            "trim_blocks" => self.trim_blocks = flag()?,
            "lstrip_blocks" => self.lstrip_blocks = flag()?,
            "newline_sequence" => self.newline_sequence = text()?,
            "keep_trailing_newline" => self.keep_trailing_newline = flag()?,
            _ => return Err(format!("`{name}` is not a setting")),
        }
        Ok(())
    }

    fn check(&self) -> Result<(), &'static str> {
        let [block, variable, comment] =
            [&self.block_start_string, &self.variable_start_string, &self.comment_start_string];
        let ends = [&self.block_end_string, &self.variable_end_string, &self.comment_end_string];
        let prefixes = self.line_statement_prefix.iter().chain(&self.line_comment_prefix);
        if [block, variable, comment].into_iter().chain(ends).chain(prefixes).any(String::is_empty) {
            Err("a delimiter must not be empty")
        } else if block == variable || block == comment || variable == comment {
            Err("blocks, variables and comments must start differently")
        } else if !matches!(self.newline_sequence.as_str(), "\n" | "\r" | "\r\n") {
            Err("`newline_sequence` must be \\n, \\r or \\r\\n")
        } else {
            Ok(())
        }
    }
}
