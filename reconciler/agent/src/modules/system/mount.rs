//! `mount`: a file system's line in fstab, and whether it is mounted.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use moorline_protocol::Effect;
use serde::Deserialize;

use super::fstab::{self, Entry};
use crate::args::yes;
use crate::files::lines::{rewrite_discreetly, text_to_edit};
use crate::files::{self, Attributes};
use crate::modules::attempt::Attempt;
use crate::mounts::{self, Mounted};
use crate::{
    Change, Depth, FileWrite, Host, HostPath, Listing, Module, Operation, Plan, Program, Result, Watched,
    fail, register,
};

register!(Listing::of::<Mount>("ansible.posix.mount", &["ansible.builtin.mount"]));

#[derive(Deserialize)]
pub struct Mount {
    /// Not a [`HostPath`], since a swap area's is the word `none`.
    #[serde(alias = "name")]
    path: String,
    state: State,
    src: Option<String>,
    fstype: Option<String>,
    opts: Option<String>,
    #[serde(default)]
    opts_no_log: bool,
    dump: Option<String>,
    passno: Option<String>,
    #[serde(default = "yes")]
    boot: bool,
    fstab: Option<HostPath>,
    #[serde(default)]
    backup: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Mounted,
    Present,
    Ephemeral,
    Remounted,
    Unmounted,
    Absent,
    AbsentFromFstab,
}

impl Module for Mount {
    fn plan(self, host: &Host) -> Result<Plan> {
        let entry = self.entry(host)?;
        let path = Path::new(&entry.path);
        let table = mounts::parse(&host.read_text(mounts::TABLE)?.unwrap_or_default());
        let place = files::text(&files::resolve(path));
        let mounted = table.iter().rfind(|mount| mount.path == place);
        let text = text_to_edit(host, self.fstab())?;
        let edit = |present| {
            fstab::edit(&text, &entry, present).map(|new| self.write(host, new, self.backup)).transpose()
        };
        let mut plan = self.describe(&entry);
        match self.state {
            State::Present | State::Mounted => {
                plan.make_directories(host, files::parent(self.fstab()), &Attributes::default())?;
                plan.changes.extend(edit(true)?);
                if self.state == State::Mounted {
                    return self.ensure_mounted(host, &entry, mounted, &text, plan);
                }
            }
            State::Ephemeral => return self.ensure_mounted(host, &entry, mounted, &text, plan),
            State::Remounted => plan.push(self.remount(&entry).effect(Effect::Action)),
            State::Unmounted => plan.changes.extend(mounted.map(|_| unmount(path))),
            State::AbsentFromFstab => plan.changes.extend(edit(false)?),
            // As in Ansible, what fstab does not list is left mounted.
            State::Absent => {
                if let Some(write) = edit(false)? {
                    // The line goes after the mount, so that a busy one is tried again at the next run.
                    plan.changes.extend(mounted.map(|_| unmount(path)).into_iter().chain([write]));
                    plan.changes.extend(path.is_absolute().then(|| remove_if_empty(path)));
                }
            }
        }
        Ok(plan)
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Content.of([self.fstab()])
    }
}

impl Mount {
    fn entry(&self, host: &Host) -> Result<Entry> {
        let given = |value: &Option<String>| value.clone().filter(|value| !value.is_empty());
        let describes = matches!(self.state, State::Mounted | State::Present | State::Ephemeral);
        if self.path.is_empty() || (describes && given(&self.src).and(given(&self.fstype)).is_none()) {
            fail!("this `state` needs `path`, `src` and `fstype`");
        }
        let mut options = given(&self.opts).unwrap_or("defaults".into());
        if !self.boot && self.state != State::Ephemeral && !options.split(',').any(|it| it == "noauto") {
            options.push_str(",noauto");
        }
        let [dump, passno] = [&self.dump, &self.passno].map(|it| given(it).unwrap_or("0".into()));
        let source = host.expand(self.src.as_deref().unwrap_or_default());
        Ok(Entry {
            source,
            path: host.expand(&self.path),
            fstype: given(&self.fstype).unwrap_or_default(),
            options,
            dump,
            passno,
        })
    }

    fn fstab(&self) -> &Path {
        self.fstab.as_deref().unwrap_or(Path::new("/etc/fstab"))
    }

    /// The lines around the edit may hold the passwords of other shares.
    fn write(&self, host: &Host, text: String, backup: bool) -> Result<Change> {
        let write = rewrite_discreetly(host, self.fstab(), text, &["pass", "secret="])?;
        Ok(Change::write(FileWrite { backup, conceal: write.conceal || self.opts_no_log, ..write }))
    }

    fn describe(&self, entry: &Entry) -> Plan {
        let mut plan = Plan::new()
            .with("name", &*entry.path)
            .with(
                "opts",
                if self.opts_no_log { "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER" } else { &entry.options },
            )
            .with("dump", &*entry.dump)
            .with("passno", &*entry.passno)
            .with("fstab", files::text(self.fstab()))
            .with("boot", if self.boot { "yes" } else { "no" })
            .with("backup_file", "");
        for (name, value) in [("src", &entry.source), ("fstype", &entry.fstype)] {
            plan.fields.extend((!value.is_empty()).then(|| (name.to_owned(), value.as_str().into())));
        }
        plan
    }

    fn mount(&self) -> Program {
        Program::new("mount").option("-T", self.fstab.as_ref().filter(|_| self.state != State::Ephemeral))
    }

    /// Options that fstab holds are left to be read there, as any user can read a command line.
    fn remount(&self, entry: &Entry) -> Change {
        let own = self.opts.is_some() && self.state != State::Mounted;
        let options = if own { format!("remount,{}", entry.options) } else { "remount".into() };
        Change::run(self.mount().args(["-o", &options, "--", &entry.path]))
    }

    /// `plan` holds the edit of fstab, if one is needed. A failure undoes it, so that the host still boots.
    fn ensure_mounted(
        &self,
        host: &Host,
        entry: &Entry,
        mounted: Option<&Mounted>,
        old: &str,
        mut plan: Plan,
    ) -> Result<Plan> {
        let path = Path::new(&entry.path);
        let ephemeral = self.state == State::Ephemeral;
        let edited = !plan.changes.is_empty();
        let listed = fstab::find(old, entry);
        let mut undo = Vec::from_iter(edited.then(|| self.write(host, old.to_owned(), false)).transpose()?);
        let identity = |path: &str| host.stat(path).ok().flatten().map(|found| (found.dev(), found.ino()));
        let in_place =
            mounted.filter(|_| !entry.is_bind() || identity(&entry.source) == identity(&entry.path));
        let other_source =
            in_place.is_some_and(|it| !entry.is_bind() && !is_same_source(&it.source, &entry.source));
        if ephemeral && mounted.is_some() && (other_source || in_place.is_none()) {
            fail!("{} has something else mounted on it; unmount that first", entry.path);
        }
        if let Some(found) = in_place.filter(|_| other_source) {
            let warning =
                format!("{} is mounted from {}, not from {}", entry.path, found.source, entry.source);
            if names_its_source(found) { plan.beyond_repair(warning) } else { plan.warn(warning) }
        }
        let change = match in_place {
            Some(_) if ephemeral => self.remount(entry).effect(Effect::Action),
            Some(_) if edited => self.remount(entry),
            Some(_) => return Ok(plan),
            None => {
                // A mount on top of a shared bind mount would cover that one's source too.
                plan.changes.extend(mounted.and(listed.filter(Entry::is_bind)).map(|_| unmount(path)));
                let mut making = Plan::new();
                if host.stat(path)?.is_none() {
                    making.make_directories(host, path, &Attributes::default())?;
                }
                for change in making.changes.iter().rev() {
                    if let Operation::MakeDirectory { path, .. } = &change.operation {
                        undo.push(remove_if_empty(path));
                    }
                }
                plan.changes.append(&mut making.changes);
                let spelt_out = ["-t", &entry.fstype, "-o", &entry.options, "--source", &entry.source];
                let mount =
                    self.mount().args(spelt_out.iter().filter(|_| ephemeral)).arg("--target").arg(path);
                Change::run(mount).property("mounted", false, true)
            }
        };
        Ok(Attempt::new(change).undoing(undo).end(plan, |_, _| Ok(Plan::new())))
    }
}

/// Whether the source is one device or export. That of tmpfs is any word, and btrfs names any of its devices.
fn names_its_source(mount: &Mounted) -> bool {
    let is_loose = ["btrfs", "ceph", "autofs", "fuse"].iter().any(|kind| mount.fstype.starts_with(kind));
    !is_loose && (mount.source.starts_with('/') || mount.source.contains(":/"))
}

/// Whether the kernel's name for a source fits the given one, which may be a link or a tag.
fn is_same_source(mounted: &str, given: &str) -> bool {
    let given = match given.split_once('=') {
        Some((tag, value)) => format!("/dev/disk/by-{}/{}", tag.to_lowercase(), value.trim_matches('"')),
        None => given.to_owned(),
    };
    // A tag without a link, an image file and the root device can't be told from here.
    let unknowable = given.starts_with("/dev/disk/") && !Path::new(&given).exists();
    unknowable
        || mounted.starts_with("/dev/loop")
        || mounted == "/dev/root"
        || files::resolve(mounted.as_ref()) == files::resolve(given.as_ref())
}

fn unmount(path: &Path) -> Change {
    Change::run(Program::new("umount").arg("--").arg(path)).property("mounted", true, false)
}

fn remove_if_empty(path: &Path) -> Change {
    Change::run(Program::new("rmdir").arg("--").arg(path).unchecked())
}
