//! What `stat` and `find` report of a file.

use std::fs::Metadata;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use moorline_protocol::Fields;
use serde_json::Value;

use crate::{Host, Result};

const PERMISSIONS: [(&str, u32); 11] = [
    ("wusr", 0o200),
    ("rusr", 0o400),
    ("xusr", 0o100),
    ("wgrp", 0o020),
    ("rgrp", 0o040),
    ("xgrp", 0o010),
    ("woth", 0o002),
    ("roth", 0o004),
    ("xoth", 0o001),
    ("isuid", 0o4000),
    ("isgid", 0o2000),
];

pub fn seconds(whole: i64, nanoseconds: i64) -> f64 {
    whole as f64 + nanoseconds as f64 * 1e-9
}

/// The name of an owner or a group that has none is left out.
pub fn status(host: &Host, path: &Path, file: &Metadata) -> Result<Fields> {
    let kind = file.file_type();
    let values: [(&str, Value); 20] = [
        ("path", super::text(path).into()),
        ("mode", super::octal(file.mode()).into()),
        ("isdir", kind.is_dir().into()),
        ("ischr", kind.is_char_device().into()),
        ("isblk", kind.is_block_device().into()),
        ("isreg", kind.is_file().into()),
        ("isfifo", kind.is_fifo().into()),
        ("islnk", kind.is_symlink().into()),
        ("issock", kind.is_socket().into()),
        ("uid", file.uid().into()),
        ("gid", file.gid().into()),
        ("size", file.len().into()),
        ("inode", file.ino().into()),
        ("dev", file.dev().into()),
        ("nlink", file.nlink().into()),
        ("atime", seconds(file.atime(), file.atime_nsec()).into()),
        ("mtime", seconds(file.mtime(), file.mtime_nsec()).into()),
        ("ctime", seconds(file.ctime(), file.ctime_nsec()).into()),
        ("blocks", file.blocks().into()),
        ("disk_usage_bytes", (file.blocks() * 512).into()),
    ];
    let permissions = PERMISSIONS.map(|(name, bit)| (name, (file.mode() & bit != 0).into()));
    let owner = host.user_by_id(file.uid())?.map(|user| ("pw_name", user.name.into()));
    let group = host.group_by_id(file.gid())?.map(|group| ("gr_name", group.name.into()));
    let all = values.into_iter().chain(permissions).chain(owner).chain(group);
    Ok(all.map(|(name, value)| (name.to_owned(), value)).collect())
}
