//! `copy`, and through it `template`.
//!
//! The source is `content`, a path on the host, or the call's offers: one file, or a tree whose
//! first offer is its root directory. A root or a file with no name stands for `dest` itself.

mod tree;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use moorline_protocol::{Offer, OfferKind};
use serde::Deserialize;

use crate::args::yes;
use crate::files::checksum::md5sum;
use crate::files::{self, Attributes, FileMode, FileOptions};
use crate::{
    Change, Content, Depth, Failure, FileWrite, Host, HostPath, Listing, Module, Plan, Result, Watched, fail,
    register,
};

register!(Listing::of::<Copy>("ansible.builtin.copy", &[]));

#[derive(Deserialize)]
pub struct Copy {
    dest: HostPath,
    src: Option<HostPath>,
    content: Option<String>,
    #[serde(default)]
    remote_src: bool,
    #[serde(default = "yes")]
    force: bool,
    #[serde(default)]
    follow: bool,
    #[serde(default)]
    backup: bool,
    validate: Option<String>,
    checksum: Option<String>,
    directory_mode: Option<FileMode>,
    #[serde(default)]
    local_follow: bool,
    /// The controller has seen to it.
    #[serde(rename = "decrypt")]
    _decrypt: Option<bool>,
    #[serde(rename = "..")]
    file: FileOptions,
}

/// One file to copy.
struct Source {
    name: PathBuf,
    content: Content,
    mode: u32,
}

impl Source {
    fn offered(offer: &Offer) -> Option<Self> {
        let OfferKind::File { sha1, size } = &offer.kind else { return None };
        let content = Content::Offered { sha1: sha1.clone(), size: *size };
        Some(Self { name: offer.path.clone().into(), content, mode: offer.mode })
    }
}

impl Module for Copy {
    fn plan(mut self, host: &Host) -> Result<Plan> {
        if self.dest.as_os_str().is_empty() {
            fail!("`dest` is empty");
        }
        let attributes = self.file.resolve(host)?;
        let source = match (host.offers().first(), self.content.take(), &self.src) {
            (Some(offer), ..) => match Source::offered(offer) {
                Some(source) => source,
                None => return self.offered_tree(host, &attributes),
            },
            (None, Some(_), Some(_)) => fail!("give `src` or `content`, not both"),
            (None, Some(text), None) => {
                Source { name: PathBuf::new(), content: Content::Bytes(text.into()), mode: 0o600 }
            }
            (None, None, Some(path)) if self.remote_src => match host.stat(path)? {
                None => fail!("the source {path} does not exist"),
                Some(found) if found.is_dir() => return self.remote_tree(host, path, &attributes),
                Some(found) => Source {
                    name: path.file_name().unwrap_or_default().into(),
                    content: Content::File(path.to_path_buf()),
                    mode: found.mode(),
                },
            },
            (None, None, _) => fail!("`src` or `content` is required"),
        };
        self.single(host, source, &attributes)
    }

    fn watched(&self, host: &Host) -> Watched {
        let is_tree =
            host.offers().iter().any(|offer| offer.kind == OfferKind::Directory) || self.dest.is_dir();
        let below = host.offers().iter().filter(|_| is_tree).map(|offer| self.dest.join(&offer.path));
        Depth::Content.of(below.chain([self.dest.to_path_buf()]))
    }
}

impl Copy {
    fn single(&self, host: &Host, source: Source, attributes: &Attributes) -> Result<Plan> {
        let mut plan = Plan::new();
        let mut path = self.dest.to_path_buf();
        if self.dest.has_trailing_slash() || path.is_dir() {
            if source.name.as_os_str().is_empty() {
                fail!("`dest` must name a file to hold `content`, and {} is a directory", self.dest);
            }
            plan.make_directories(host, &path, &self.for_directories(attributes))?;
            path.push(&source.name);
        } else if host.stat(files::parent(&path))?.is_none() {
            plan.push(Change::blocked(format!(
                "the directory {} does not exist",
                files::parent(&path).display()
            )));
        }
        self.place_and_describe(host, plan, &path, source, attributes)
    }

    fn place_and_describe(
        &self,
        host: &Host,
        mut plan: Plan,
        path: &Path,
        source: Source,
        attributes: &Attributes,
    ) -> Result<Plan> {
        let path = self.followed(path);
        plan.set("dest", files::text(&path));
        plan.set("src", self.src.as_ref().map_or_else(|| files::text(&source.name), ToString::to_string));
        if !self.force && path.exists() {
            return Ok(plan);
        }
        let checksum = source.content.sha1()?;
        if let Some(expected) =
            self.checksum.as_deref().filter(|given| !given.is_empty() && **given != checksum)
        {
            let failure = Failure::new("the source does not have the `checksum` given");
            return Err(failure.with("checksum", checksum).with("expected_checksum", expected));
        }
        plan.set("checksum", checksum);
        if !self.place(host, &mut plan, &path, source, attributes)? {
            return Ok(plan.with("path", files::text(&path)));
        }
        Ok(plan.then(move |_, _| Ok(Plan::new().with("md5sum", md5sum(&path)))))
    }

    /// Returns whether the content differs.
    fn place(
        &self,
        host: &Host,
        plan: &mut Plan,
        path: &Path,
        source: Source,
        attributes: &Attributes,
    ) -> Result<bool> {
        let mut attributes = match attributes.mode {
            Some(FileMode::Preserve) => attributes.clone().with_mode(source.mode & 0o7777),
            _ => attributes.clone(),
        };
        if path.is_symlink() {
            // The file that takes a link's place is a new one, and owes nothing to the link's target.
            let fresh = 0o666 & !files::umask();
            attributes.uid.get_or_insert(rustix::process::geteuid().as_raw());
            attributes.gid.get_or_insert(rustix::process::getegid().as_raw());
            attributes.mode =
                Some(FileMode::Bits(attributes.mode.map_or(fresh, |it| it.applied_to(fresh, false))));
        }
        let write = FileWrite {
            attributes,
            validate: self.validate.clone(),
            backup: self.backup,
            unsafe_writes: self.file.unsafe_writes,
            ..FileWrite::new(path, source.content)
        };
        plan.ensure_file(host, write)
    }

    fn followed(&self, path: &Path) -> PathBuf {
        if self.follow && path.is_symlink() { files::resolve(path) } else { path.to_owned() }
    }

    fn for_directories(&self, attributes: &Attributes) -> Attributes {
        Attributes { mode: self.directory_mode.clone(), ..attributes.clone() }
    }
}
