//! Copying packages from the cache into a search path.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use moorline_project::{Diagnostic, Result};

use crate::{Doing, Kind, collection, fetch::Found, roles, tree};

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

/// The old folder goes only once the new one is complete.
pub fn copy(found: &Found, target: &Path) -> Result<()> {
    let replace = || -> io::Result<()> {
        let parent = target.parent().unwrap_or(target);
        fs::create_dir_all(parent)?;
        let scratch = tempfile::tempdir_in(parent)?;
        let new = scratch.path().join("new");
        tree::copy(&found.dir, &new)?;
        write_new(&new.join(MARKER), &found.package.digest)?;
        if found.package.kind == Kind::Role {
            fs::create_dir_all(new.join("meta"))?;
            write_new(
                &new.join(roles::INSTALL_INFO),
                &format!("version: {}\n", serde_json::to_string(&found.package.version)?),
            )?;
        }
        if target.symlink_metadata().is_ok() {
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
