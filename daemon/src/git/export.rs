//! Writes a commit's files into a folder, with those of its submodules.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use git2::{Oid, Repository};

use super::Remote;
use super::remote::{damaged, plain};

const MAX_DEPTH: usize = 100;
/// Templates can read a file's time, so it is the same in every checkout: 2 January 1980.
const FILE_TIME: Duration = Duration::from_secs(315_619_200);
/// What these tools store in Git in place of a file's content. Such a file must never reach a host.
const STAND_INS: [(&[u8], &str); 2] =
    [(b"version https://git-lfs.github.com/spec/", "Git LFS"), (b"\0GITCRYPT\0", "git-crypt")];

const FOLDER: i32 = 0o040_000;
const PROGRAM: i32 = 0o100_755;
const LINK: i32 = 0o120_000;
const SUBMODULE: i32 = 0o160_000;

struct Export<'a> {
    repository: &'a Repository,
    root: &'a Path,
    submodules: Vec<(PathBuf, Oid)>,
}

pub(super) fn write(repository: &Repository, remote: &Remote, commit: Oid, into: &Path) -> Result<()> {
    write_at_depth(repository, remote, commit, into, 0)
}

fn write_at_depth(
    repository: &Repository,
    remote: &Remote,
    commit: Oid,
    into: &Path,
    depth: usize,
) -> Result<()> {
    let mut export = Export { repository, root: into, submodules: Vec::new() };
    fs::create_dir_all(into)?;
    export.tree(repository.find_commit(commit).map_err(damaged)?.tree_id(), Path::new(""), depth)?;
    for (path, commit) in export.submodules {
        let write = || {
            let remote = submodule_remote(remote, into, &path)?;
            let commit = remote.fetch_named(repository, &commit.to_string())?;
            write_at_depth(repository, &remote, commit, &into.join(&path), depth + path.iter().count())
        };
        write().with_context(|| format!("the submodule {}", path.display()))?;
    }
    Ok(())
}

impl Export<'_> {
    /// Nothing is written over anything else, so a name that a tree has twice can't lead through a link.
    fn tree(&mut self, tree: Oid, dir: &Path, depth: usize) -> Result<()> {
        ensure!(depth < MAX_DEPTH, "{} is more than {MAX_DEPTH} folders deep", dir.display());
        fs::set_permissions(self.root.join(dir), Permissions::from_mode(0o755))?;
        for entry in &self.repository.find_tree(tree).map_err(damaged)? {
            let name = entry.name_bytes();
            let path = dir.join(OsStr::from_bytes(name));
            ensure!(
                !matches!(name, b"" | b"." | b".." | b".git") && !name.contains(&b'/'),
                "{} is no name for a file",
                path.display()
            );
            match entry.filemode() {
                mode @ (FOLDER | SUBMODULE) => {
                    fs::create_dir(self.root.join(&path))
                        .with_context(|| format!("cannot check out {}", path.display()))?;
                    if mode == FOLDER {
                        self.tree(entry.id(), &path, depth + 1)?
                    } else {
                        self.submodules.push((path, entry.id()))
                    }
                }
                mode => self
                    .file(entry.id(), &path, mode)
                    .with_context(|| format!("cannot check out {}", path.display()))?,
            }
        }
        Ok(File::open(self.root.join(dir))?.set_modified(SystemTime::UNIX_EPOCH + FILE_TIME)?)
    }

    fn file(&self, blob: Oid, path: &Path, mode: i32) -> Result<()> {
        let (blob, path) = (self.repository.find_blob(blob).map_err(damaged)?, self.root.join(path));
        if mode == LINK {
            return Ok(symlink(OsStr::from_bytes(blob.content()), path)?);
        }
        if let Some((_, tool)) = STAND_INS.iter().find(|(start, _)| blob.content().starts_with(start)) {
            bail!("it is stored with {tool}, which Moorline does not read");
        }
        let mut file = File::create_new(path)?;
        file.write_all(blob.content())?;
        file.set_permissions(Permissions::from_mode(if mode == PROGRAM { 0o755 } else { 0o644 }))?;
        Ok(file.set_modified(SystemTime::UNIX_EPOCH + FILE_TIME)?)
    }
}

fn submodule_remote(parent: &Remote, root: &Path, path: &Path) -> Result<Remote> {
    let modules = git2::Config::open(&root.join(".gitmodules")).map_err(plain)?;
    let (mut entries, mut url) = (modules.entries(Some(r"^submodule\..*\.path$")).map_err(plain)?, None);
    while let Some(entry) = entries.next().transpose().map_err(plain)? {
        if entry.has_value() && Path::new(OsStr::from_bytes(entry.value_bytes())) == path {
            let name = String::from_utf8_lossy(entry.name_bytes());
            url = modules.get_string(&format!("{}url", name.trim_end_matches("path"))).ok();
        }
    }
    let remote = parent.other(&joined(&parent.url, &url.context(".gitmodules gives no address for it")?));
    ensure!(
        remote.local_path().is_none() || parent.local_path().is_some(),
        "a remote repository may not name the local {remote}"
    );
    Ok(remote)
}

/// An address that starts with `./` or `../` is relative to the parent's.
fn joined(parent: &str, url: &str) -> String {
    let parent = parent.trim_end_matches('/');
    match (url.strip_prefix("./"), url.strip_prefix("../"), parent.rfind(['/', ':'])) {
        (Some(rest), ..) if rest.starts_with("../") => joined(parent, rest),
        (Some(rest), ..) if parent.ends_with(':') => format!("{parent}{rest}"),
        (Some(rest), ..) => format!("{parent}/{rest}"),
        (_, Some(rest), Some(last)) => joined(&parent[..=last], &format!("./{rest}")),
        _ => url.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn relative_addresses() {
        let cases = [
            ("https://git.example/ops/infra.git", "../role.git", "https://git.example/ops/role.git"),
            ("git@git.example:ops/infra.git", "../../dev/role.git", "git@git.example:dev/role.git"),
            ("/srv/infra/", "./role", "/srv/infra/role"),
            ("/srv/infra", "https://git.example/role", "https://git.example/role"),
        ];
        cases.iter().for_each(|(parent, url, wanted)| assert_eq!(super::joined(parent, url), *wanted));
    }
}
