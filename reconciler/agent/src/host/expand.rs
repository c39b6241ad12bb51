//! `~` and `$VAR` in paths and arguments.

use std::path::PathBuf;

use super::Host;

impl Host {
    /// Expands a path, and joins it to the call's working directory.
    pub fn path(&self, text: &str) -> PathBuf {
        let path = PathBuf::from(self.expand(text));
        match &self.work_dir {
            Some(directory) if !text.is_empty() => directory.join(path),
            _ => path,
        }
    }

    /// Replaces `$VAR`, `${VAR}`, and a leading `~` or `~user`. What is unknown stays as it is.
    pub fn expand(&self, text: &str) -> String {
        let text = self.expand_variables(text);
        let Some(rest) = text.strip_prefix('~') else { return text };
        let (name, below) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        match self.home_of(name) {
            Some(home) if below.is_empty() => home,
            Some(home) => format!("{}{below}", home.trim_end_matches('/')),
            None => text,
        }
    }

    fn home_of(&self, name: &str) -> Option<String> {
        if !name.is_empty() {
            return Some(self.user(name).ok()??.home);
        }
        self.env("HOME").or_else(|| Some(self.user_by_id(rustix::process::getuid().as_raw()).ok()??.home))
    }

    fn expand_variables(&self, text: &str) -> String {
        let mut pieces = text.split('$');
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = match piece.strip_prefix('{') {
                Some(braced) => braced.split_once('}').unwrap_or_default(),
                None => piece.split_at(
                    piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len()),
                ),
            };
            match self.env(name) {
                Some(value) => expanded.extend([&value, rest]),
                None => expanded.extend(["$", piece]),
            }
        }
        expanded
    }
}
