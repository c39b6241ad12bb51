//! Putting packages from the cache into a search path, as copies or as links.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use moorline_project::{Diagnostic, Result};
use rustix::fs::{CWD, RenameFlags, renameat_with};

use crate::{Doing, Kind, Package, collection, fetch::Found, roles, tree};

/// A file in each copy, that holds the package's digest.
const MARKER: &str = ".moorline-digest";

/// Where a package is, and whether it had to be put there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placed {
    Installed(PathBuf),
    Kept(PathBuf),
}

pub fn is_marked(dir: &Path) -> bool {
    dir.join(MARKER).is_file()
}

pub fn decide(found: &Found, target: PathBuf, force: bool) -> Result<Placed> {
    if !found.is_cached {
        return Ok(Placed::Kept(found.dir.clone()));
    }
    if !force && fs::read_to_string(target.join(MARKER)).is_ok_and(|digest| digest == found.package.digest) {
        return Ok(Placed::Kept(target));
    }
    let has = |name| target.join(name).exists();
    let is_a_copy = [MARKER, collection::MANIFEST, roles::INSTALL_INFO].into_iter().any(has) && !has(".git");
    if force || !(target.is_symlink() || target.exists() && !is_a_copy) {
        return Ok(Placed::Installed(target));
    }
    Err(Diagnostic::new(format!(
        "{} is in the way of the {}, and no installer made it",
        target.display(),
        found.package
    ))
    .hint("move it away, or replace it with --force"))
}

pub fn copy(Found { package, dir, .. }: &Found, target: &Path) -> Result<()> {
    replace(target, |new| {
        tree::copy(dir, new)?;
        if package.kind == Kind::Role {
            fs::create_dir_all(new.join("meta"))?;
            let version = serde_json::to_string(&package.version)?;
            write_new(&new.join(roles::INSTALL_INFO), &format!("version: {version}\n"))?;
        }
        write_new(&new.join(MARKER), &package.digest)
    })
}

/// Makes `dir` a folder with `roles` and `collections`, that links to the cached ones among `found`.
pub fn link(found: &[Found], dir: &Path) -> Result<()> {
    let name = |package: &Package| {
        Path::new(if package.kind == Kind::Role { "roles" } else { "collections" })
            .join(package.relative_path())
    };
    let links: Vec<_> = found
        .iter()
        .filter(|found| found.is_cached)
        .map(|found| (name(&found.package), &found.dir))
        .collect();
    replace(dir, |new| {
        fs::create_dir(new)?;
        for (name, target) in &links {
            // Written through the link of another, it would change a package.
            if links.iter().any(|(other, _)| other != name && name.starts_with(other)) {
                return Err(io::Error::other(format!("{} would be inside another role", name.display())));
            }
            let link = new.join(name);
            fs::create_dir_all(link.parent().unwrap_or(&link))?;
            symlink(target, link)?;
        }
        Ok(())
    })
}

/// The old folder goes only once the new one is complete, and a run that is reading it never finds a gap.
fn replace(target: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let replace = || {
        let parent = target.parent().unwrap_or(target);
        fs::create_dir_all(parent)?;
        let scratch = tempfile::tempdir_in(parent)?;
        let new = scratch.path().join("new");
        make(&new)?;
        // Not every file system can swap two names.
        if target.symlink_metadata().is_ok() {
            if renameat_with(CWD, &new, CWD, target, RenameFlags::EXCHANGE).is_ok() {
                return Ok(());
            }
            fs::rename(target, scratch.path().join("old"))?;
        }
        fs::rename(new, target)
    };
    replace().doing(format!("write {}", target.display()))
}

/// The package may have a link by that name.
fn write_new(file: &Path, text: &str) -> io::Result<()> {
    if file.is_symlink() {
        fs::remove_file(file)?;
    }
    fs::write(file, text)
}
