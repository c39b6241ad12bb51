//! What the modules that manage files share.

mod attributes;
pub mod checksum;
pub mod edit;
mod ensure;
pub mod flags;
pub mod lines;
mod mode;
pub mod selinux;
mod status;
mod tree;

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

pub use attributes::{Attributes, FileOptions};
pub use ensure::holds;
pub use mode::{FileMode, octal, umask};
use moorline_protocol::Fields;
pub use status::{seconds, status};

use crate::Host;

/// Times to give a file. `None` leaves one as it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Times {
    pub accessed: Option<Moment>,
    pub modified: Option<Moment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Unlike a stated time, this needs only permission to write.
    Now,
    At {
        seconds: i64,
        nanoseconds: i64,
    },
}

/// A path as a return value.
pub fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// The directory that holds `path`.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Follows symbolic links as far as they lead. The end need not exist.
pub fn resolve(path: &Path) -> PathBuf {
    fn walk(mut resolved: PathBuf, path: &Path, links_left: &mut u8) -> PathBuf {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(resolved.pop()),
                other => resolved.push(other),
            }
            if *links_left > 0
                && let Ok(target) = fs::read_link(&resolved)
            {
                *links_left -= 1;
                resolved.pop();
                resolved = walk(resolved, &target, links_left);
            }
        }
        resolved
    }
    walk(PathBuf::new(), &std::path::absolute(path).unwrap_or_else(|_| path.to_owned()), &mut 40)
}

/// Ansible's word for what is at a path.
pub fn state(found: Option<&Metadata>) -> &'static str {
    match found {
        None => "absent",
        Some(file) if file.is_symlink() => "link",
        Some(file) if file.is_dir() => "directory",
        Some(file) if file.nlink() > 1 => "hard",
        Some(_) => "file",
    }
}

/// The values that accompany a returned `path` or `dest`.
pub(crate) fn describe(host: &Host, path: &Path) -> Fields {
    let Some(file) = fs::symlink_metadata(path).ok().filter(|_| path.exists()) else { return Fields::new() };
    let values = [
        ("uid", file.uid().into()),
        ("gid", file.gid().into()),
        ("owner", host.user_label(file.uid()).into()),
        ("group", host.group_label(file.gid()).into()),
        ("mode", format!("0{:03o}", file.mode() & 0o7777).into()),
        ("state", state(Some(&file)).into()),
        ("size", file.len().into()),
    ];
    let label = selinux::label(path).map(|label| ("secontext", label.into()));
    values.into_iter().chain(label).map(|(name, value)| (name.to_owned(), value)).collect()
}
