//! Tables of one entry a line, such as fstab or a crontab, which are read whole and written back.

use std::path::Path;

use crate::{Content, Context, FileWrite, Host, Result, fail};

/// A file's text, to be changed and written back; empty if there is no such file.
pub fn text_to_edit(host: &Host, path: &Path) -> Result<String> {
    String::from_utf8(host.read(path)?.unwrap_or_default()).cannot("edit", path)
}

/// Gives a file new text. A symbolic link to it stays one.
pub fn rewrite(path: &Path, text: String) -> FileWrite {
    FileWrite::new(super::resolve(path), Content::Bytes(text.into_bytes()))
}

/// As [`rewrite`], but with no diff if the old text or the new has one of the `signs` of a password.
pub fn rewrite_discreetly(host: &Host, path: &Path, text: String, signs: &[&str]) -> Result<FileWrite> {
    let old = host.read_text(path)?.unwrap_or_default();
    let conceal = signs.iter().any(|sign| old.contains(sign) || text.contains(sign));
    Ok(FileWrite { conceal, ..rewrite(path, text) })
}

pub fn join_lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines.into_iter().fold(String::new(), |text, line| text + line.as_ref() + "\n")
}

/// Refuses a value that would add lines of its own to a file.
pub fn one_line(parameter: &str, value: &str) -> Result<()> {
    if value.contains(['\n', '\r']) {
        fail!("`{parameter}` must not contain a line break");
    }
    Ok(())
}
