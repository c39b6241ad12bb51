//! Copies a directory.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use moorline_protocol::OfferKind;
use walkdir::WalkDir;

use super::{Copy, Source};
use crate::files::{self, Attributes};
use crate::{Change, Content, Context, FileWrite, Host, HostPath, Operation, Plan, Result, fail};

impl Copy {
    /// Directories that hold files get their attributes only when they are made, as in Ansible.
    pub(super) fn offered_tree(&self, host: &Host, attributes: &Attributes) -> Result<Plan> {
        let offers = host.offers();
        let mut plan = Plan::new().with("src", self.src.as_ref().map(ToString::to_string));
        let for_directories = self.for_directories(attributes);
        let files = || offers.iter().filter(|offer| matches!(offer.kind, OfferKind::File { .. }));
        let holding_files: HashSet<_> =
            files().flat_map(|offer| Path::new(&offer.path).ancestors()).collect();
        let only_file = files().next().filter(|_| files().count() == 1);
        if offers.len() > 1 {
            plan.make_directories(host, &self.dest.join(&offers[0].path), &for_directories)?;
        }
        for offer in &offers[1..] {
            let path = self.dest.join(&offer.path);
            match (&offer.kind, Source::offered(offer)) {
                (_, Some(_)) if only_file.is_some() || !self.force && path.exists() => {}
                (_, Some(source)) => {
                    self.place(host, &mut plan, &self.followed(&path), source, attributes)?;
                }
                (OfferKind::Link { target }, _) => link(host, &mut plan, path, target.into(), attributes)?,
                _ => {
                    let made = directory(host, &mut plan, &path, &for_directories)?;
                    if !made && !holding_files.contains(Path::new(&offer.path)) {
                        plan.ensure_attributes(host, &path, &for_directories)?;
                    }
                }
            }
        }
        match only_file.and_then(Source::offered) {
            Some(source) => {
                self.place_and_describe(host, plan, &self.dest.join(&source.name), source, attributes)
            }
            None => Ok(plan.with("dest", files::text(&self.dest.join("")))),
        }
    }

    /// What is copied keeps its own mode, and all in the destination gets the owner, as in Ansible.
    pub(super) fn remote_tree(&self, host: &Host, from: &HostPath, attributes: &Attributes) -> Result<Plan> {
        let name = from.file_name().filter(|_| !from.has_trailing_slash());
        let root = name.map_or_else(|| self.dest.to_path_buf(), |name| self.dest.join(name));
        let mut plan = Plan::new().with("src", from).with("dest", files::text(&root));
        let existed = host.stat(&root)?.is_some();
        if existed && !self.force {
            return Ok(plan);
        }
        let owned = Attributes { mode: None, ..attributes.clone() };
        plan.make_directories(host, files::parent(&root), &self.for_directories(attributes))?;
        for entry in WalkDir::new(from).follow_links(self.local_follow).sort_by_file_name() {
            let entry = entry.cannot("list", from)?;
            let found =
                fs::metadata(entry.path()).or_else(|_| entry.metadata()).cannot("look at", entry.path())?;
            let path: PathBuf =
                root.iter().chain(entry.path().strip_prefix(from).unwrap_or(entry.path())).collect();
            let alike = owned.clone().with_mode(found.mode() & 0o7777);
            if entry.depth() == 0 || entry.file_type().is_dir() {
                directory(host, &mut plan, &path, &alike)?;
            } else if entry.file_type().is_symlink() {
                let target = fs::read_link(entry.path()).cannot("read the link", entry.path())?;
                link(host, &mut plan, path, target, &owned)?;
            } else if !found.is_file() {
                fail!("{} is not a file, a link or a directory", entry.path().display());
            } else if !files::holds(host, &path, &Content::File(entry.path().into()))? {
                let write = FileWrite::new(path, Content::File(entry.into_path()));
                plan.push(Change::write(FileWrite { attributes: alike, backup: self.backup, ..write }));
            }
        }
        plan.set("checksum", ());
        plan.set("md5sum", ());
        let for_root = self.for_directories(attributes);
        if !existed {
            plan.push(Operation::SetAttributes { path: root, attributes: for_root }.into());
            return Ok(plan);
        }
        plan.ensure_attributes(host, &root, &for_root)?;
        plan.ensure_attributes_below(host, &root, &owned, false)
    }
}

/// Returns whether it has to be made.
fn directory(host: &Host, plan: &mut Plan, path: &Path, attributes: &Attributes) -> Result<bool> {
    match host.stat(path)? {
        Some(found) if found.is_dir() => return Ok(false),
        Some(_) => fail!("{} is not a directory", path.display()),
        None => {
            plan.push(Operation::MakeDirectory { path: path.into(), attributes: attributes.clone() }.into())
        }
    }
    Ok(true)
}

fn link(host: &Host, plan: &mut Plan, path: PathBuf, target: PathBuf, attributes: &Attributes) -> Result<()> {
    let attributes = Attributes { mode: None, ..attributes.clone() };
    if fs::read_link(&path).is_ok_and(|present| present == target) {
        return plan.ensure_attributes(host, &path, &attributes).map(drop);
    }
    plan.push(Operation::Symlink { path: path.clone(), target }.into());
    plan.push(Operation::SetAttributes { path, attributes }.into());
    Ok(())
}
