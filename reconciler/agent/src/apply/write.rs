//! Replaces a file, so that a crash leaves either the old content or the new.

use std::fs::{self, File, FileTimes, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::XattrFlags;
use tempfile::NamedTempFile;

use super::write_behind::WriteBehind;
use super::{Applier, FEW, TEMPORARY_PREFIX, attributes};
use crate::files::{self, Attributes, FileMode, selinux};
use crate::program::split_words;
use crate::{Context, FileWrite, Program, Result, fail};

/// These vouch for the old content, so they must not pass to the new.
const CONTENT_XATTRS: [&[u8]; 3] = [b"security.capability", b"security.ima", b"security.evm"];

impl Applier<'_> {
    pub(super) fn write(&mut self, write: &FileWrite) -> Result<()> {
        let path = &write.path;
        let old = self.host.stat(path).ok().flatten().filter(Metadata::is_file);
        let draft = match draft_in(files::parent(path), write) {
            Err(_) if write.unsafe_writes => draft_in(self.host.scratch()?, write),
            other => other,
        }
        .cannot("write", path)?;
        self.copy(&write.content, &mut WriteBehind::new(draft.as_file()), path)?;
        let mode = self.dress(&draft, write, old.as_ref())?;
        // A new file has no old content to lose, so a great many of them can share one sync at the end.
        self.new_files += usize::from(old.is_none());
        if old.is_some() || self.new_files <= FEW {
            draft.as_file().sync_all().cannot("write", path)?;
        }
        // A file that is open for writing can't be executed, which a validator may want to do.
        let draft = draft.into_temp_path();
        if let Some(command) = write.validate.as_deref().filter(|command| !command.is_empty()) {
            self.validate(command, &draft)?;
        }
        if let Some(old) = old.filter(|_| write.backup) {
            self.applied.backups.push(back_up(path, &old)?);
        }
        match draft.persist(path) {
            Ok(()) => {}
            Err(failed) if write.unsafe_writes => overwrite(&failed.path, path).cannot("write", path)?,
            Err(failed) if failed.error.kind() == ErrorKind::ResourceBusy => {
                fail!("{} is a mount point, so only `unsafe_writes: true` can change it", path.display())
            }
            Err(failed) => return Err(failed.error).cannot("replace", path),
        }
        // A symbolic mode must not be applied twice.
        let mode = Some(FileMode::Bits(mode & 0o7777)).filter(|_| write.attributes.mode.is_some());
        attributes::set(self.host, path, &Attributes { mode, ..write.attributes.clone() })
    }

    /// Gives the draft the old file's attributes, or a new file's, and then the wanted ones. Returns its mode.
    fn dress(&self, draft: &NamedTempFile, write: &FileWrite, old: Option<&Metadata>) -> Result<u32> {
        let mode = old.map_or(0o666 & !files::umask(), MetadataExt::mode);
        let mode = write.attributes.mode.as_ref().map_or(mode, |wanted| wanted.applied_to(mode, false));
        match old {
            Some(old) => {
                inherit(draft.as_file(), &write.path, old).cannot("keep the owner of", &write.path)?
            }
            None => {
                if let Some(label) = selinux::default_label(self.host, &write.path)? {
                    attributes::set_label(draft.path(), &label)?;
                }
            }
        }
        fchown(draft, write.attributes.uid, write.attributes.gid)
            .cannot("change the owner of", &write.path)?;
        attributes::set_mode(draft.path(), mode).map(|()| mode)
    }

    fn validate(&self, command: &str, draft: &Path) -> Result<()> {
        if !command.contains("%s") {
            fail!("`validate` needs %s, where the file to check goes");
        }
        let draft = files::text(draft);
        let fill = |word: &String| {
            let pieces: Vec<_> = word.split("%%").map(|piece| piece.replace("%s", &draft)).collect();
            self.host.expand(&pieces.join("%"))
        };
        let output =
            self.host.query(Program::from_words(split_words(command)?.iter().map(fill)).unchecked())?;
        if !output.succeeded() {
            let message = format!("failed to validate the new content: {}", output.complaint());
            return Err(output.failure(message).with("exit_status", output.rc));
        }
        Ok(())
    }
}

fn draft_in(directory: &Path, write: &FileWrite) -> io::Result<NamedTempFile> {
    // Some validators go by the extension. Without one, no reader of `*.conf` sees the draft.
    let extension = write.path.extension().filter(|_| write.validate.is_some());
    let suffix = format!(".{}", extension.map_or("tmp".into(), |extension| extension.to_string_lossy()));
    tempfile::Builder::new().prefix(TEMPORARY_PREFIX).suffix(&suffix).tempfile_in(directory)
}

/// Copies the owner and the extended attributes, which hold ACLs and the SELinux label.
fn inherit(new: &File, old_path: &Path, old: &Metadata) -> io::Result<()> {
    match fchown(new, Some(old.uid()), Some(old.gid())) {
        // Only root can give a file away, though others may still be able to keep its group.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => drop(fchown(new, None, Some(old.gid()))),
        other => other?,
    }
    let (mut names, mut value) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let length = rustix::fs::listxattr(old_path, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !CONTENT_XATTRS.contains(name)) {
        let Ok(length) = rustix::fs::getxattr(old_path, name, &mut value[..]) else { continue };
        match rustix::fs::fsetxattr(new, name, &value[..length], XattrFlags::empty()) {
            Ok(()) | Err(rustix::io::Errno::NOTSUP | rustix::io::Errno::PERM) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

fn back_up(path: &Path, old: &Metadata) -> Result<PathBuf> {
    let stamp = jiff::ZonedDateTime::now().strftime("%Y-%m-%d@%H:%M:%S").to_string();
    // Ansible's name holds a process id. One agent may make many backups in a second, so it counts on.
    let name = |number| PathBuf::from(format!("{}.{number}.{stamp}~", path.display()));
    let backup = (std::process::id()..).map(name).find(|name| !name.exists()).unwrap_or_default();
    let copy = || {
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&backup)?;
        io::copy(&mut File::open(path)?, &mut file)?;
        inherit(&file, path, old)?;
        file.set_permissions(old.permissions())?;
        file.set_times(FileTimes::new().set_accessed(old.accessed()?).set_modified(old.modified()?))?;
        file.sync_all()
    };
    copy().cannot("back up", path)?;
    Ok(backup)
}

fn overwrite(draft: &Path, path: &Path) -> io::Result<()> {
    let mode = fs::metadata(draft)?.mode();
    let mut source = File::open(draft)?;
    let mut file = OpenOptions::new().write(true).create(true).truncate(true).mode(mode).open(path)?;
    io::copy(&mut source, &mut file)?;
    // Files in /proc and /sys can't be synced.
    file.sync_all().or_else(|error| if error.kind() == ErrorKind::InvalidInput { Ok(()) } else { Err(error) })
}
