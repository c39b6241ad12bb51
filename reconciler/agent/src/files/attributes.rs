//! The parameters that set a file's owner, mode, label and flags.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::Deserialize;

use super::flags::{self, FlagChange};
use super::selinux::{self, LabelParts};
use super::{FileMode, octal};
use crate::{Change, Context, Host, Operation, Result};

/// Take these in with `#[serde(rename = "..")] file: FileOptions`.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct FileOptions {
    pub owner: Option<String>,
    pub group: Option<String>,
    pub mode: Option<FileMode>,
    seuser: Option<String>,
    serole: Option<String>,
    setype: Option<String>,
    selevel: Option<String>,
    #[serde(alias = "attr")]
    attributes: Option<FlagChange>,
    #[serde(default)]
    pub unsafe_writes: bool,
}

/// What a file should have. `None` leaves that part alone.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub mode: Option<FileMode>,
    pub label: LabelParts,
    pub flags: Option<FlagChange>,
    /// Why they can't be set yet: the owner or the group does not exist.
    pub obstacle: Option<String>,
}

impl FileOptions {
    /// Looks up the owner and the group.
    pub fn resolve(&self, host: &Host) -> Result<Attributes> {
        let mut obstacle = None;
        let mut id = |kind: &str, name: &Option<String>, look_up: &dyn Fn(&str) -> Result<Option<u32>>| {
            let Some(name) = name.as_deref().filter(|name| !name.is_empty()) else { return Ok(None) };
            let id = name.parse().map_or_else(|_| look_up(name), |id| Ok(Some(id)))?;
            if id.is_none() {
                obstacle.get_or_insert(format!("there is no {kind} `{name}`"));
            }
            Result::<_>::Ok(id)
        };
        Ok(Attributes {
            uid: id("user", &self.owner, &|name| Ok(host.user(name)?.map(|user| user.uid)))?,
            gid: id("group", &self.group, &|name| Ok(host.group(name)?.map(|group| group.gid)))?,
            mode: self.mode.clone(),
            label: [&self.seuser, &self.serole, &self.setype, &self.selevel].map(Clone::clone),
            flags: self.attributes,
            obstacle,
        })
    }
}

impl Attributes {
    pub fn owned_by(uid: u32, gid: u32) -> Self {
        Self { uid: Some(uid), gid: Some(gid), ..Self::default() }
    }

    /// Whether they ask for nothing.
    pub fn is_empty(&self) -> bool {
        let Self { uid, gid, mode, label, flags, obstacle } = self;
        let labelled = label.iter().any(Option::is_some);
        uid.or(*gid).is_none() && mode.is_none() && !labelled && flags.is_none() && obstacle.is_none()
    }

    pub fn with_mode(self, bits: u32) -> Self {
        Self { mode: Some(FileMode::Bits(bits)), ..self }
    }

    /// The change that gives these to the file that was `found` at `path`, if it lacks any.
    pub fn change(&self, host: &Host, path: &Path, found: &Metadata) -> Result<Option<Change>> {
        let mut differences = Vec::new();
        if let Some(uid) = self.uid.filter(|uid| *uid != found.uid()) {
            differences.push(("owner", found.uid().into(), uid.into()));
        }
        if let Some(gid) = self.gid.filter(|gid| *gid != found.gid()) {
            differences.push(("group", found.gid().into(), gid.into()));
        }
        if let Some(mode) = self.new_mode(found) {
            differences.push(("mode", octal(found.mode()).into(), octal(mode).into()));
        }
        if let Some((old, new)) = selinux::difference(host, path, &self.label)? {
            differences.push(("secontext", old.into(), new.into()));
        }
        if let Some((old, new)) = self.new_flags(path, found)? {
            differences.push(("attributes", flags::letters(old).into(), flags::letters(new).into()));
        }
        if differences.is_empty() && self.obstacle.is_none() {
            return Ok(None);
        }
        let change =
            Change::from(Operation::SetAttributes { path: path.to_owned(), attributes: self.clone() });
        let shown = |change: Change, (name, old, new): (_, serde_json::Value, serde_json::Value)| {
            change.property(name, old, new)
        };
        Ok(Some(differences.into_iter().fold(change, shown)))
    }

    /// The permission bits to set, if they differ. Linux gives symbolic links none.
    pub(crate) fn new_mode(&self, found: &Metadata) -> Option<u32> {
        let mode = self.mode.as_ref()?.applied_to(found.mode(), found.is_dir());
        (mode != found.mode() & 0o7777 && !found.is_symlink()).then_some(mode)
    }

    /// The present flags and the wanted ones, if they differ.
    pub(crate) fn new_flags(&self, path: &Path, found: &Metadata) -> Result<Option<(u32, u32)>> {
        let Some(change) = self.flags.filter(|_| found.is_file() || found.is_dir()) else { return Ok(None) };
        let old = flags::read(path).cannot("read the attributes of", path)?;
        Ok(Some((old, change.applied_to(old))).filter(|(old, new)| old != new))
    }
}
