//! Steps of a plan that bring a file or directory to a state, and add nothing if it is there.

use std::fs::Metadata;
use std::path::Path;

use super::{Attributes, checksum};
use crate::{Change, Content, FileWrite, Host, Operation, Plan, Result, fail};

impl Plan {
    /// Writes the file if its content differs, and otherwise only sets attributes that differ.
    /// Returns whether the content differs.
    pub fn ensure_file(&mut self, host: &Host, write: FileWrite) -> Result<bool> {
        let found = host.lstat(&write.path)?;
        if found.as_ref().is_some_and(Metadata::is_dir) {
            fail!("{} is a directory", write.path.display());
        }
        let found = found.filter(Metadata::is_file);
        let attributes = match &found {
            Some(found) => write.attributes.change(host, &write.path, found)?,
            None => None,
        };
        if holds(host, &write.path, &write.content)? {
            self.changes.extend(attributes);
            return Ok(false);
        }
        // The write sets the attributes too, so that the new content never has the old ones.
        let diffs = attributes.map(|change| change.diffs).unwrap_or_default();
        self.push(Change { diffs, ..Change::write(write) });
        Ok(true)
    }

    /// Sets the attributes that differ on what is at `path`, if anything is. Returns whether any do.
    pub fn ensure_attributes(&mut self, host: &Host, path: &Path, attributes: &Attributes) -> Result<bool> {
        let Some(found) = host.lstat(path)? else { return Ok(false) };
        let change = attributes.change(host, path, &found)?;
        Ok(change.map(|change| self.push(change)).is_some())
    }

    /// Makes `path` and those of its parents that are missing, each with `attributes`.
    /// Returns whether any is.
    pub fn make_directories(&mut self, host: &Host, path: &Path, attributes: &Attributes) -> Result<bool> {
        let mut missing = Vec::new();
        for directory in path.ancestors().filter(|directory| directory.file_name().is_some()) {
            match host.stat(directory)? {
                Some(found) if found.is_dir() => break,
                Some(_) => fail!("{} is not a directory", directory.display()),
                None => missing.push(directory),
            }
        }
        self.changes.extend(missing.iter().rev().map(|directory| {
            Operation::MakeDirectory { path: directory.into(), attributes: attributes.clone() }.into()
        }));
        Ok(!missing.is_empty())
    }
}

/// Whether `path` is a file, and no link, with just this content.
pub fn holds(host: &Host, path: &Path, content: &Content) -> Result<bool> {
    let Some(found) = host.lstat(path)?.filter(Metadata::is_file) else { return Ok(false) };
    Ok(match content {
        // The kernel's files state no true size.
        Content::Bytes(bytes) if found.len() <= 4096 => host.read(path)?.as_ref() == Some(bytes),
        _ => found.len() == content.size() && checksum::sha1(path)? == content.sha1()?,
    })
}
