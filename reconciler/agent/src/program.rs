//! Describes a program to run, and what it printed.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use crate::{Failure, Result, fail};

/// Run it with [`Host::query`](crate::Host::query) if it only reads, and otherwise as a
/// [`Change::run`](crate::Change::run).
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub argv: Vec<OsString>,
    pub environment: Vec<(String, String)>,
    pub directory: Option<PathBuf>,
    pub input: Option<Vec<u8>>,
    pub time_limit: Option<Duration>,
    pub checked: bool,
}

impl Program {
    /// A bare name is looked for on `PATH`, and then in the `sbin` directories.
    pub fn new(name: impl AsRef<OsStr>) -> Self {
        Self { checked: true, ..Self::default() }.arg(name)
    }

    /// The program that a command line names, with no shell involved.
    pub fn from_words(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self { checked: true, ..Self::default() }.args(words)
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.argv.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    pub fn flag(self, name: &str, given: bool) -> Self {
        self.args(given.then_some(name))
    }

    pub fn option(self, name: &str, value: Option<impl ToString>) -> Self {
        self.args(value.into_iter().flat_map(|value| [name.to_owned(), value.to_string()]))
    }

    pub fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.environment.push((name.to_owned(), value.into()));
        self
    }

    /// Keeps its output untranslated, for parsing.
    pub fn c_locale(self) -> Self {
        self.env("LC_ALL", "C").env("LANGUAGE", "C")
    }

    pub fn directory(mut self, directory: impl Into<PathBuf>) -> Self {
        self.directory = Some(directory.into());
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = Some(input.into());
        self
    }

    /// A limit besides that of the call.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }

    /// Any exit status will do: the caller looks at [`Output::rc`].
    pub fn unchecked(mut self) -> Self {
        self.checked = false;
        self
    }

    /// Messages leave the arguments out, since they may hold a password's hash or a token.
    pub fn name(&self) -> String {
        self.argv.first().map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    /// The exit status, or minus the number of the signal that ended it.
    pub rc: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.rc == 0
    }

    /// A failure that carries `rc`, `stdout` and `stderr`.
    pub fn failure(&self, message: impl Into<String>) -> Failure {
        Failure::new(message).with("rc", self.rc).with("stdout", &*self.stdout).with("stderr", &*self.stderr)
    }

    /// What the program had to say about an error.
    pub fn complaint(&self) -> &str {
        if self.stderr.trim().is_empty() { self.stdout.trim() } else { self.stderr.trim() }
    }
}

/// Makes one word of any text, for a shell.
pub fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Splits a command line at spaces, minding quotes and backslashes. Unlike in a shell, and in the
/// `shlex` crate, `#` starts no comment and a backslash in double quotes escapes only `"` and itself.
pub fn split_words(line: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None, ' ' | '\t' | '\r' | '\n') => words.extend(word.take()),
            (None, '\'' | '"') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (None, '\\') => match characters.next() {
                Some(escaped) => word.get_or_insert_default().push(escaped),
                None => fail!("the command ends in a backslash"),
            },
            (Some('"'), '\\') => {
                let escaped = characters.next_if(|next| matches!(next, '"' | '\\'));
                word.get_or_insert_default().push(escaped.unwrap_or('\\'));
            }
            (Some(open), _) if open == character => quote = None,
            _ => word.get_or_insert_default().push(character),
        }
    }
    if let Some(open) = quote {
        fail!("the command has a {open} that is never closed");
    }
    words.extend(word);
    Ok(words)
}
