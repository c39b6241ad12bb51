//! Folders of files: their digests, their copies and their links.

use std::{
    fs::{self, File, Permissions},
    io::{self, Read},
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, symlink},
    },
    path::{Component, Path},
};

use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

/// What tools leave in a folder, and is no part of a package.
const LITTER: [&str; 2] = [".git", "__pycache__"];

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Each entry below `root` with its relative path, in order. Links are not followed.
pub fn walk(root: &Path) -> impl Iterator<Item = io::Result<(DirEntry, Box<Path>)>> {
    let entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    entries.filter_entry(|entry| !LITTER.iter().any(|name| entry.file_name() == *name)).map(move |entry| {
        let entry = entry?;
        let relative = entry.path().strip_prefix(root).map_err(io::Error::other)?.into();
        Ok((entry, relative))
    })
}

pub fn digest(root: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    for found in walk(root) {
        let (entry, relative) = found?;
        let content = match entry.file_type() {
            kind if kind.is_symlink() => {
                format!("link {}", sha256(fs::read_link(entry.path())?.as_os_str().as_bytes()))
            }
            kind if kind.is_file() => {
                format!(
                    "{:o} {}",
                    plain_mode(entry.metadata()?.permissions().mode()),
                    sha256(fs::read(entry.path())?)
                )
            }
            _ => continue,
        };
        [relative.as_os_str().as_bytes(), b"\0", content.as_bytes(), b"\0"]
            .iter()
            .for_each(|part| hasher.update(part));
    }
    Ok(hex::encode(hasher.finalize()))
}

pub fn copy(from: &Path, into: &Path) -> io::Result<()> {
    fs::create_dir_all(into)?;
    for found in walk(from) {
        let (entry, relative) = found?;
        let path = into.join(relative);
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir(path)?,
            kind if kind.is_symlink() => symlink(fs::read_link(entry.path())?, path)?,
            kind if kind.is_file() => {
                write_file(&path, entry.metadata()?.permissions().mode(), &mut File::open(entry.path())?)?
            }
            _ => {}
        }
    }
    Ok(())
}

pub fn write_file(path: &Path, mode: u32, content: &mut impl Read) -> io::Result<()> {
    let mut file = File::create(path)?;
    io::copy(content, &mut file)?;
    file.set_permissions(Permissions::from_mode(plain_mode(mode)))
}

fn plain_mode(mode: u32) -> u32 {
    if mode & 0o100 == 0 { 0o644 } else { 0o755 }
}

/// A link may climb as far as `root`, and then only descend: after a name that is a link, `..` could go anywhere.
pub fn check_links(root: &Path) -> io::Result<()> {
    for found in walk(root) {
        let (entry, relative) = found?;
        if !entry.path_is_symlink() {
            continue;
        }
        let target = fs::read_link(entry.path())?;
        let parts: Vec<_> = target.components().filter(|part| *part != Component::CurDir).collect();
        let climbs = parts.iter().take_while(|part| **part == Component::ParentDir).count();
        if climbs >= entry.depth() || !parts[climbs..].iter().all(|part| matches!(part, Component::Normal(_)))
        {
            return Err(io::Error::other(format!("the link {} leads out of its folder", relative.display())));
        }
    }
    Ok(())
}
