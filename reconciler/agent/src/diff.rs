//! Derives the diff of a change, before it is made.

use std::fs;

use moorline_protocol::{Diff, DiffSide};

use crate::apply::Applier;
use crate::{Change, Content, FileWrite, Operation, Result, files};

/// Ansible's default `max_diff_size`.
const LARGEST_SHOWN: u64 = 104_448;

pub(crate) fn of(change: &mut Change, applier: &mut Applier) -> Result<Vec<Diff>> {
    let mut diffs = Vec::new();
    if let Operation::Write(write) = &mut change.operation
        && !write.conceal
    {
        diffs.push(of_content(write, applier)?);
    }
    diffs.append(&mut change.diffs);
    Ok(diffs)
}

fn of_content(write: &mut FileWrite, applier: &mut Applier) -> Result<Diff> {
    let header = files::text(&write.path);
    let left_out = |why: &str| Ok(Diff::Note(format!("{header}: no diff, as {why}")));
    let old_size = fs::metadata(&write.path).ok().filter(fs::Metadata::is_file).map(|old| old.len());
    if old_size.unwrap_or(0).max(write.content.size()) > LARGEST_SHOWN {
        return left_out(&format!("the file has more than {LARGEST_SHOWN} bytes"));
    }
    let Ok(old) = old_size.map_or(Ok(Vec::new()), |_| fs::read(&write.path)) else {
        return left_out("the file can't be read");
    };
    let mut new = Vec::new();
    applier.copy(&write.content, &mut new, &write.path)?;
    let binary = old.contains(&0) || new.contains(&0);
    let side =
        |bytes: &[u8]| DiffSide { header: header.clone(), text: String::from_utf8_lossy(bytes).into() };
    let diff = Diff::Text { before: side(&old), after: side(&new) };
    // Keeping what was pulled saves a second round trip for the write.
    write.content = Content::Bytes(new);
    if binary { left_out("the file is binary") } else { Ok(diff) }
}
