//! Sets a file's owner, mode, label, flags and times.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT, XattrFlags};

use crate::files::{Attributes, Moment, Times, flags, selinux};
use crate::{Context, Host, Result};

pub(super) fn set(host: &Host, path: &Path, wanted: &Attributes) -> Result<()> {
    // An immutable file refuses all else, so flags are cleared first and added last.
    set_flags(path, wanted, |old, new| old & new)?;
    set_ownership(path, wanted)?;
    if let Some((_, label)) = selinux::difference(host, path, &wanted.label)? {
        set_label(path, &label)?;
    }
    set_flags(path, wanted, |_, new| new)
}

/// Sets the owner, the group and the mode.
pub(super) fn set_ownership(path: &Path, wanted: &Attributes) -> Result<()> {
    let look = || fs::symlink_metadata(path).cannot("look at", path);
    let mut found = look()?;
    let (uid, gid) = (wanted.uid.filter(|id| *id != found.uid()), wanted.gid.filter(|id| *id != found.gid()));
    if uid.is_some() || gid.is_some() {
        lchown(path, uid, gid).cannot("change the owner of", path)?;
        // That may have cleared the set-id bits.
        found = look()?;
    }
    wanted.new_mode(&found).map_or(Ok(()), |mode| set_mode(path, mode))
}

pub(super) fn set_mode(path: &Path, mode: u32) -> Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode & 0o7777)).cannot("change the mode of", path)
}

pub(super) fn set_label(path: &Path, label: &str) -> Result<()> {
    match rustix::fs::lsetxattr(path, selinux::XATTR, label.as_bytes(), XattrFlags::empty()) {
        // NFS, vfat and the like have one label for the whole mount.
        Err(rustix::io::Errno::NOTSUP) => Ok(()),
        other => other.cannot("set the SELinux label of", path),
    }
}

fn set_flags(path: &Path, wanted: &Attributes, choose: fn(u32, u32) -> u32) -> Result<()> {
    if wanted.flags.is_none() {
        return Ok(());
    }
    let found = fs::symlink_metadata(path).cannot("look at", path)?;
    let Some((old, new)) = wanted.new_flags(path, &found)? else { return Ok(()) };
    flags::write(path, choose(old, new)).cannot("set the attributes of", path)
}

pub(super) fn set_times(path: &Path, times: Times) -> Result<()> {
    let timespec = |moment| match moment {
        None => Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        Some(Moment::Now) => Timespec { tv_sec: 0, tv_nsec: UTIME_NOW },
        Some(Moment::At { seconds, nanoseconds }) => Timespec { tv_sec: seconds, tv_nsec: nanoseconds },
    };
    let stamps =
        Timestamps { last_access: timespec(times.accessed), last_modification: timespec(times.modified) };
    rustix::fs::utimensat(CWD, path, &stamps, AtFlags::empty()).cannot("set the times of", path)
}
