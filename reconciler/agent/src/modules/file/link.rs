//! `state: link` and `state: hard`.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::File;
use crate::files::{self, Attributes};
use crate::{Change, Context, Host, Operation, Plan, Result, fail};

impl File {
    pub(super) fn symbolic_link(
        &self,
        host: &Host,
        found: Option<&Metadata>,
        attributes: &Attributes,
    ) -> Result<Plan> {
        let path = &*self.path;
        let is_link = found.is_some_and(Metadata::is_symlink);
        let present = is_link.then(|| fs::read_link(path).cannot("read the link", path)).transpose()?;
        let Some(target) = self.source(host).or_else(|| present.clone()) else {
            fail!("`src` is required to make a link")
        };
        let mut plan = Plan::new().with("dest", &self.path).with("src", files::text(&target));
        let reached = files::resolve(&files::parent(path).join(&target));
        let dangling = !reached.exists();
        if dangling && !self.force && self.source(host).is_some() {
            fail!("{} does not exist; `force: true` links to it all the same", reached.display());
        }
        // Paths that differ only in a trailing slash count as equal, though the links differ.
        let relinked = present.as_ref().is_none_or(|present| present.as_os_str() != target.as_os_str());
        if relinked {
            self.check_replaceable(host, path, found.filter(|_| !is_link))?;
            let change = Change::from(Operation::Symlink { path: path.into(), target: target.clone() });
            plan.push(match present {
                Some(present) => change.property("src", files::text(&present), files::text(&target)),
                None => change.property("state", files::state(found), "link"),
            });
        }
        if !self.follow && relinked {
            plan.push(Operation::SetAttributes { path: path.into(), attributes: attributes.clone() }.into());
        } else if !self.follow {
            plan.ensure_attributes(host, path, attributes)?;
        } else if !dangling {
            self.adjust(host, &mut plan, &reached, attributes)?;
        } else if !attributes.is_empty() {
            plan.warn(
                "the link leads nowhere, so no attributes are set; `follow: false` sets the link's own",
            );
        }
        Ok(plan)
    }

    pub(super) fn hard_link(&self, host: &Host, attributes: &Attributes) -> Result<Plan> {
        let source = self.src.as_deref().filter(|src| !src.is_empty()).map(|src| host.path(src));
        let path = match source.as_deref().and_then(Path::file_name) {
            Some(name) if self.path.is_dir() => self.path.join(name),
            _ => self.path.to_path_buf(),
        };
        let found = host.lstat(&path)?;
        let mut plan =
            Plan::new().with("dest", files::text(&path)).with("src", source.as_deref().map(files::text));
        let Some(source) = source else {
            if files::state(found.as_ref()) != "hard" {
                fail!("`src` is required to make a hard link");
            }
            return self.adjust(host, &mut plan, &path, attributes).map(|()| plan);
        };
        let source = if self.follow { files::resolve(&source) } else { source };
        let Some(original) = host.lstat(&source)? else { fail!("{} does not exist", source.display()) };
        if found.as_ref().is_none_or(|found| (found.dev(), found.ino()) != (original.dev(), original.ino())) {
            self.check_replaceable(host, &path, found.as_ref().filter(|found| !found.is_symlink()))?;
            let change = Change::from(Operation::HardLink { path, target: source.clone() });
            plan.push(change.property("state", files::state(found.as_ref()), "hard"));
        }
        self.adjust(host, &mut plan, &source, attributes).map(|()| plan)
    }

    fn check_replaceable(&self, host: &Host, path: &Path, found: Option<&Metadata>) -> Result<()> {
        let Some(found) = found else { return Ok(()) };
        if !self.force {
            let kind = if found.is_dir() { "directory" } else { "file" };
            fail!("{} is a {kind}; `force: true` replaces it with the link", path.display());
        }
        if found.is_dir() && !host.list(path)?.is_empty() {
            fail!("the directory {} is not empty, so it can't become a link", path.display());
        }
        Ok(())
    }
}
