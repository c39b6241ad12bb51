//! Says what each member should be on disk, and which ones are not that yet.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::FileType;

use super::{Archive, Kind, Member, Rules};
use crate::files::{self, Attributes, FileMode};
use crate::{Context, Host, Result, fail};

const MOST_MEMBERS: usize = 1_000_000;

#[derive(Debug)]
pub struct Unpacking {
    archive: Archive,
    pub rules: Rules,
    pub dest: PathBuf,
    /// The task's own, which override the archive's.
    pub attributes: Attributes,
    /// Top directories that the archive implies but does not list. They get the task's attributes too.
    pub implied: BTreeSet<PathBuf>,
}

/// A member as it is to be on disk.
pub struct Placed {
    pub path: PathBuf,
    pub kind: Kind,
    pub attributes: Attributes,
    pub modified: Option<i64>,
    /// What is there is to be left as it is.
    pub kept: bool,
    found: Option<Metadata>,
    name: String,
    listed_as: PathBuf,
}

#[derive(Default)]
pub struct Survey {
    pub differences: BTreeMap<PathBuf, &'static str>,
    pub names: Vec<String>,
}

impl Unpacking {
    pub fn new(archive: Archive, rules: Rules, dest: PathBuf, attributes: Attributes) -> Self {
        Self { archive, rules, dest, attributes, implied: BTreeSet::new() }
    }

    /// Visits the members that are to be extracted. None leads out of the destination, be it through a
    /// link that the archive itself holds.
    pub fn each(
        &self,
        host: &Host,
        mut visit: impl FnMut(Placed, &mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        let (mut links, umask) = (HashSet::new(), files::umask());
        self.archive.each(host, &mut |member, content| {
            host.check_time()?;
            let Some(placed) = self.place(host, member, umask)? else { return Ok(()) };
            let through_link = |path: &Path, own| path.ancestors().skip(own).any(|it| links.contains(it));
            let (own, target) = match &placed.kind {
                Kind::Directory => (0, None),
                Kind::HardLink(target) => (1, Some(target)),
                _ => (1, None),
            };
            if through_link(&placed.path, own) || target.is_some_and(|target| through_link(target, 1)) {
                fail!("the archive's member {} lies behind one of its own symbolic links", placed.name);
            }
            if matches!(placed.kind, Kind::Symlink(_)) || target.is_some_and(|target| links.contains(target))
            {
                links.insert(placed.path.clone());
            }
            visit(placed, content)
        })
    }

    fn place(&self, host: &Host, member: Member, umask: u32) -> Result<Option<Placed>> {
        let (name, is_directory) = (files::text(&member.name), matches!(member.kind, Kind::Directory));
        if !self.rules.selects(&name) || is_directory && self.rules.flattens() {
            return Ok(None);
        }
        let Some(listed_as) = self.rules.rename(&member.name)? else { return Ok(None) };
        let path: PathBuf = self.dest.join(&listed_as).components().collect();
        if path == self.dest && !is_directory {
            fail!("the archive's member {name} would replace the destination");
        }
        let kind = match member.kind {
            Kind::HardLink(target) => match self.rules.rename(&target)? {
                Some(target) => Kind::HardLink(self.dest.join(target).components().collect()),
                None => fail!("the archive's member {name} is a link to one that is left out"),
            },
            other => other,
        };
        let mut attributes = self.attributes.clone();
        if self.rules.same_owner {
            let by_name = |name: &&String| !name.is_empty() && !self.rules.numeric_owner;
            if let (None, Some((name, id))) = (attributes.uid, &member.owner) {
                let known = Some(name).filter(by_name).map(|name| host.user(name)).transpose()?.flatten();
                attributes.uid = Some(known.map_or(*id, |user| user.uid));
            }
            if let (None, Some((name, id))) = (attributes.gid, &member.group) {
                let known = Some(name).filter(by_name).map(|name| host.group(name)).transpose()?.flatten();
                attributes.gid = Some(known.map_or(*id, |group| group.gid));
            }
        }
        let mode = if self.rules.same_mode { member.mode } else { member.mode & 0o777 & !umask };
        let mode = self.attributes.mode.as_ref().map_or(mode, |own| own.applied_to(mode, is_directory));
        attributes.mode = Some(FileMode::Bits(mode));
        let found = host.lstat(&path)?;
        let kept = found.as_ref().is_some_and(|found| match is_directory {
            // Replacing such a link, as /bin often is, would break the host.
            true => {
                path.is_dir()
                    && (found.is_symlink() || self.rules.keep_directories || self.rules.keep_existing)
            }
            false => self.rules.keep_existing || self.rules.keep_newer && found.mtime() > member.modified,
        });
        let modified = self.rules.same_time.then_some(member.modified);
        Ok(Some(Placed { path, kind, attributes, modified, kept, found, name, listed_as }))
    }

    /// Reads the whole archive, so that a damaged one fails before anything is written.
    pub fn survey(&mut self, host: &Host, list: bool) -> Result<Survey> {
        let mut survey = Survey::default();
        let mut unseen: BTreeSet<_> = self.rules.asked_for().map(str::to_owned).collect();
        let (mut tops, mut listed_tops, mut count) = (BTreeSet::new(), BTreeSet::new(), 0);
        let mut room = Room::at(&self.dest)?;
        self.each(host, |placed, content| {
            count += 1;
            if count > MOST_MEMBERS {
                fail!("the archive has more than {MOST_MEMBERS} members");
            }
            room.take(&placed)?;
            for name in self.rules.asking_for(&placed.name) {
                unseen.remove(name);
            }
            let mut parts = placed.listed_as.components().filter(|part| *part != Component::CurDir);
            let top = parts.next().map(|top| self.dest.join(top));
            if parts.next().is_some() { &mut tops } else { &mut listed_tops }.extend(top);
            if list {
                let slash = if matches!(placed.kind, Kind::Directory) { "/" } else { "" };
                survey.names.push(format!("{}{slash}", placed.listed_as.display()));
            }
            // Of two members with one name, the later counts.
            match self.difference(host, &placed, content)? {
                Some(how) => survey.differences.insert(placed.path, how),
                None => survey.differences.remove(&placed.path),
            };
            Ok(())
        })?;
        if let Some(name) = unseen.first() {
            fail!("the archive has no member {name}");
        }
        if count == 0 {
            fail!("the archive has nothing to extract");
        }
        self.implied = tops.difference(&listed_tops).filter(|top| !top.is_symlink()).cloned().collect();
        for top in &self.implied {
            if let Some(found) = host.lstat(top)?
                && self.attributes.change(host, top, &found)?.is_some()
            {
                survey.differences.insert(top.clone(), "its attributes differ");
            }
        }
        Ok(survey)
    }

    fn difference(
        &self,
        host: &Host,
        placed: &Placed,
        content: &mut dyn Read,
    ) -> Result<Option<&'static str>> {
        let (Some(found), path) = (&placed.found, &placed.path) else { return Ok(Some("missing")) };
        if placed.kept {
            return Ok(None);
        }
        let mut attributes = placed.attributes.clone();
        if !found.is_file() {
            // As with tar, the archive's owners count for files alone.
            (attributes.uid, attributes.gid) = (self.attributes.uid, self.attributes.gid);
        }
        let same = match &placed.kind {
            Kind::Directory => found.is_dir(),
            Kind::Symlink(target) => fs::read_link(path).is_ok_and(|it| it.as_os_str() == target.as_os_str()),
            Kind::Special(kind, device) => {
                FileType::from_raw_mode(found.mode()) == *kind && found.rdev() == *device
            }
            Kind::HardLink(target) => {
                let linked =
                    host.lstat(target)?.is_some_and(|it| (it.dev(), it.ino()) == (found.dev(), found.ino()));
                return Ok((!linked).then_some("it is not the link that it should be"));
            }
            Kind::File { size } if found.is_file() && found.len() == *size => {
                if placed.modified.is_some_and(|time| time != found.mtime()) {
                    return Ok(Some("its time differs"));
                }
                same_content(content, path).cannot("compare", path)?
            }
            Kind::File { .. } => false,
        };
        if !same {
            return Ok(Some("its content differs"));
        }
        Ok(attributes.change(host, path, found)?.map(|_| "its attributes differ"))
    }
}

/// The free space that extraction has yet to use. A member is weighed by its header, before it is read.
struct Room {
    /// `None` if the file system states no size.
    left: Option<u64>,
    device: u64,
}

impl Room {
    fn at(dest: &Path) -> Result<Self> {
        let disk = rustix::fs::statvfs(dest).cannot("look at", dest)?;
        let left = (disk.f_blocks > 0).then(|| disk.f_bfree.saturating_mul(disk.f_frsize));
        Ok(Self { left, device: fs::metadata(dest).cannot("look at", dest)?.dev() })
    }

    fn take(&mut self, placed: &Placed) -> Result<()> {
        let (Some(left), Kind::File { size }, false) = (self.left, &placed.kind, placed.kept) else {
            return Ok(());
        };
        let nearest = placed.path.ancestors().skip(1).find_map(|folder| fs::metadata(folder).ok());
        if nearest.is_some_and(|folder| folder.dev() != self.device) {
            return Ok(());
        }
        let growth = size.saturating_sub(placed.found.as_ref().map_or(0, Metadata::len));
        self.left = left.checked_sub(growth);
        if self.left.is_none() {
            fail!(
                "the archive expands to more than the free space of the disk, from its member {} on",
                placed.name
            );
        }
        Ok(())
    }
}

/// The two are known to be of one length.
fn same_content(content: &mut dyn Read, path: &Path) -> io::Result<bool> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut theirs = Vec::new();
    loop {
        let ours = file.fill_buf()?;
        theirs.resize(ours.len(), 0);
        content.read_exact(&mut theirs)?;
        if ours.is_empty() || ours != theirs {
            return Ok(ours.is_empty());
        }
        file.consume(theirs.len());
    }
}
