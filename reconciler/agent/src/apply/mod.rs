//! Makes changes. Nothing here decides whether one is needed.

mod attributes;
mod unpack;
mod write;
mod write_behind;

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use moorline_protocol::{Contents, OfferKind};

use crate::files::{self, Attributes, FileMode};
use crate::host::process;
use crate::{Applied, Content, Context, Host, Operation, Result, fail};

/// Hidden, so that a pattern such as `conf.d/*` never picks one up.
const TEMPORARY_PREFIX: &str = ".moorline-";

/// Up to this many files are synced one by one. For more, it is quicker to sync the whole filesystem.
const FEW: usize = 32;

pub(crate) struct Applier<'a> {
    host: &'a Host,
    contents: &'a mut dyn Contents,
    applied: Applied,
    /// Directories whose entries changed. Each is synced once, however many files it got.
    unsynced: BTreeSet<PathBuf>,
    /// New files written since the last sync.
    new_files: usize,
}

impl<'a> Applier<'a> {
    pub fn new(host: &'a Host, contents: &'a mut dyn Contents) -> Self {
        Self { host, contents, applied: Applied::default(), unsynced: BTreeSet::new(), new_files: 0 }
    }

    pub fn apply(&mut self, operation: Operation) -> Result<()> {
        let entry = match operation {
            Operation::Write(write) => self.write(&write).map(|()| write.path)?,
            Operation::MakeDirectory { path, attributes } => {
                let made = DirBuilder::new().mode(first_mode(&attributes, 0o777)).create(&path);
                // Several hosts may delegate the same task to this one at once.
                made.or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
                    .cannot("make", &path)?;
                attributes::set(self.host, &path, &attributes).map(|()| path)?
            }
            Operation::MakeFile { path, attributes } => {
                let mode = first_mode(&attributes, 0o666);
                OpenOptions::new()
                    .write(true)
                    .create_new(true)
                    .mode(mode)
                    .open(&path)
                    .cannot("make", &path)?;
                // A file with the wrong owner must not stay.
                attributes::set(self.host, &path, &attributes).inspect_err(|_| _ = fs::remove_file(&path))?;
                path
            }
            Operation::Symlink { path, target } => link(&path, |at| symlink(&target, at)).map(|()| path)?,
            Operation::HardLink { path, target } => {
                link(&path, |at| fs::hard_link(&target, at)).map(|()| path)?
            }
            Operation::Remove { path } => remove(&path).cannot("remove", &path).map(|()| path)?,
            Operation::SetAttributes { path, attributes } => {
                return attributes::set(self.host, &path, &attributes);
            }
            Operation::SetTimes { path, times } => return attributes::set_times(&path, times),
            Operation::Run(program) => {
                let output = process::run(self.host, &program);
                self.host.forget_accounts();
                return output.map(|output| self.applied.outputs.push(output));
            }
            Operation::Unpack(unpacking) => return self.unpack(&unpacking),
            Operation::Blocked(reason) => fail!("{reason}"),
            Operation::Implied => return Ok(()),
        };
        self.unsynced.insert(files::parent(&entry).to_owned());
        Ok(())
    }

    /// Makes the changes so far durable, and hands over what they produced.
    pub fn finish(&mut self) -> Result<Applied> {
        let (wholesale, mut devices) = (std::mem::take(&mut self.new_files) > FEW, BTreeSet::new());
        let mut sync = |directory: File| match wholesale {
            true if devices.insert(directory.metadata()?.dev()) => Ok(rustix::fs::syncfs(directory)?),
            true => Ok(()),
            false => directory.sync_all(),
        };
        for path in std::mem::take(&mut self.unsynced) {
            // A directory may be gone again or closed to reading, and some filesystems can't sync one.
            match File::open(&path).map(&mut sync) {
                Ok(Err(error))
                    if !matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) =>
                {
                    return Err(error).cannot("sync", &path);
                }
                _ => {}
            }
        }
        Ok(std::mem::take(&mut self.applied))
    }

    /// Pulls the offered files into the call's scratch directory.
    pub fn stage_offers(&mut self) -> Result<()> {
        for offer in self.host.offers() {
            if let OfferKind::File { sha1, size } = &offer.kind {
                let path = self.host.staged(offer)?;
                let file = OpenOptions::new().write(true).create_new(true).mode(0o700).open(&path);
                let content = Content::Offered { sha1: sha1.clone(), size: *size };
                self.copy(&content, &mut file.cannot("write", &path)?, &path)?;
            }
        }
        Ok(())
    }

    pub fn copy(&mut self, content: &Content, output: &mut dyn Write, destination: &Path) -> Result<()> {
        content.copy_to(output, Some(self.contents)).cannot("write", destination)
    }
}

/// Something new is never more open than it is meant to be, even for a moment.
fn first_mode(attributes: &Attributes, default: u32) -> u32 {
    match attributes.mode {
        Some(FileMode::Bits(bits)) => bits & default,
        _ => default,
    }
}

fn link(path: &Path, make: impl Fn(&Path) -> io::Result<()>) -> Result<()> {
    let replace = || {
        let link = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(files::parent(path), &make)?;
        if fs::symlink_metadata(path).is_ok_and(|found| found.is_dir()) {
            fs::remove_dir(path)?;
        }
        // Renaming a hard link over another of the same file leaves both names, so `link` stays to be dropped.
        fs::rename(link.path(), path)
    };
    replace().cannot("make the link", path)
}

fn remove(path: &Path) -> io::Result<()> {
    let removed = fs::symlink_metadata(path)
        .and_then(|found| if found.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) });
    removed.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
