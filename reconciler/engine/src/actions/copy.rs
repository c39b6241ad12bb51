//! `copy`: text, a file or a folder from the controller.

use std::{fs, os::unix::fs::MetadataExt, path::Path};

use moorline_project::Diagnostic;
use moorline_protocol::OfferKind;
use moorline_template::Value;

use super::{
    Request, Work,
    offers::{Offering, entries, metadata, name_of},
};
use crate::fault::Result;

pub(super) const MODULE: &str = "ansible.builtin.copy";

pub(super) fn prepare(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    if let Some(content) = args.take("content") {
        let is_data = matches!(content.unmarked(), Value::List(_) | Value::Map(_));
        let as_json = || {
            request
                .renderer
                .with_vars(crate::map([("content", content.clone())]))
                .evaluate("content | to_json")
        };
        args.set("content", if is_data { as_json()?.to_string() } else { content.to_string() });
    }
    if args.0.contains_key("content") || args.peek_flag("remote_src")? == Some(true) {
        return Ok(Work::Call(request.job(MODULE, args)?));
    }
    let source = args.require("src")?.to_string();
    let follows_links = args.take_flag("local_follow")?.unwrap_or(true);
    let path = request.find("files", &source)?;
    let mut offering = Offering::new(request, MODULE, args)?;
    if path.is_dir() {
        let name =
            if source.ends_with('/') || source.ends_with("/.") { String::new() } else { name_of(&path)? };
        Tree { offering: &mut offering, follows_links, above: Vec::new() }.add_folder(&name, &path)?;
    } else {
        offering.add_file(name_of(&path)?, &path)?;
    }
    Ok(offering.into())
}

struct Tree<'a, 'r> {
    offering: &'a mut Offering<'r>,
    follows_links: bool,
    /// The folders that lead to the one in hand, by device and inode.
    above: Vec<(u64, u64)>,
}

impl Tree<'_, '_> {
    fn add_folder(&mut self, name: &str, folder: &Path) -> Result<()> {
        self.offering.request.project().files.consulted.note(folder);
        let found = metadata(folder)?;
        self.offering.add(name.to_owned(), OfferKind::Directory, &found);
        self.above.push((found.dev(), found.ino()));
        for path in entries(folder)? {
            let own = name_of(&path)?;
            self.add_entry(if name.is_empty() { own } else { format!("{name}/{own}") }, &path)?;
        }
        self.above.pop();
        Ok(())
    }

    fn add_entry(&mut self, name: String, path: &Path) -> Result<()> {
        let unreadable = |error| Diagnostic::unreadable(path, &error);
        let own = fs::symlink_metadata(path).map_err(unreadable)?;
        // A link that leads nowhere, or in a circle, can only stay a link.
        let followed = || fs::metadata(path).ok().filter(|end| !self.above.contains(&(end.dev(), end.ino())));
        match if own.is_symlink() { followed().filter(|_| self.follows_links) } else { Some(own.clone()) } {
            Some(found) if found.is_dir() => self.add_folder(&name, path),
            Some(_) => self.offering.add_file(name, path),
            None => {
                let target = fs::read_link(path).map_err(unreadable)?.to_string_lossy().into_owned();
                self.offering.add(name, OfferKind::Link { target }, &own);
                Ok(())
            }
        }
    }
}
