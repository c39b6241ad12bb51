//! Extracts an archive. Each member is made under another name, and then takes its place.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read};
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::fs::{CWD, Mode};

use super::write_behind::WriteBehind;
use super::{Applier, FEW, TEMPORARY_PREFIX, attributes, link};
use crate::archive::{Kind, Placed, Unpacking};
use crate::files::{self, Moment, Times};
use crate::{Context, Result};

impl Applier<'_> {
    pub(super) fn unpack(&mut self, unpacking: &Unpacking) -> Result<()> {
        let (host, mut count, mut directories) = (self.host, 0, Vec::new());
        unpacking.each(host, |placed, content| {
            if placed.kept {
                return Ok(());
            }
            count += 1;
            let parent = files::parent(&placed.path);
            if !parent.is_dir() {
                fs::create_dir_all(parent).cannot("make", parent)?;
            }
            make(&placed, content, count <= FEW)?;
            if count <= FEW {
                self.unsynced.extend(
                    parent.ancestors().take_while(|it| it.starts_with(&unpacking.dest)).map(Into::into),
                );
            }
            match placed.kind {
                // A directory may be read-only, and its time moves while it is filled.
                Kind::Directory => directories.push(placed),
                Kind::HardLink(_) | Kind::Symlink(_) if placed.path.is_symlink() => {
                    attributes::set(host, &placed.path, &placed.attributes)?;
                }
                Kind::HardLink(_) => {}
                _ => self.finish_member(&placed)?,
            }
            Ok(())
        })?;
        directories.iter().rev().try_for_each(|placed| self.finish_member(placed))?;
        unpacking.implied.iter().try_for_each(|top| attributes::set(host, top, &unpacking.attributes))?;
        if count > FEW {
            let synced = File::open(&unpacking.dest).and_then(|dest| Ok(rustix::fs::syncfs(dest)?));
            synced.cannot("sync", &unpacking.dest)?;
        }
        Ok(())
    }

    fn finish_member(&self, placed: &Placed) -> Result<()> {
        let modified = placed.modified.map(|seconds| Moment::At { seconds, nanoseconds: 0 });
        attributes::set_times(&placed.path, Times { accessed: None, modified })?;
        attributes::set(self.host, &placed.path, &placed.attributes)
    }
}

fn make(placed: &Placed, content: &mut dyn Read, sync: bool) -> Result<()> {
    let path = &placed.path;
    match &placed.kind {
        Kind::Directory if path.is_dir() => Ok(()),
        Kind::Directory => {
            // What is in the way, if anything, is no directory.
            fs::remove_file(path).ok();
            let mode = super::first_mode(&placed.attributes, 0o777) | 0o700;
            rustix::fs::mkdir(path, Mode::from_raw_mode(mode)).cannot("make", path)
        }
        Kind::Symlink(target) => link(path, |at| symlink(target, at)),
        Kind::HardLink(target) => link(path, |at| fs::hard_link(target, at)),
        Kind::Special(kind, device) => {
            link(path, |at| Ok(rustix::fs::mknodat(CWD, at, *kind, Mode::empty(), *device)?))
        }
        Kind::File { size } => {
            let draft = write_draft(path, content, *size, sync).cannot("write", path)?;
            attributes::set_ownership(&draft, &placed.attributes)?;
            draft.persist(path).map_err(|failed| failed.error).cannot("replace", path)
        }
    }
}

fn write_draft(path: &Path, content: &mut dyn Read, size: u64, sync: bool) -> io::Result<tempfile::TempPath> {
    let draft = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempfile_in(files::parent(path))?;
    let capacity = size.clamp(1 << 13, 1 << 17) as usize;
    let mut output = BufWriter::with_capacity(capacity, WriteBehind::new(draft.as_file()));
    io::copy(content, &mut output)?;
    output.into_inner()?;
    if sync {
        draft.as_file().sync_all()?;
    }
    Ok(draft.into_temp_path())
}
