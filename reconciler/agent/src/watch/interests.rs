//! Where on a host the state that a call describes is kept.

use std::path::PathBuf;

use moorline_protocol::{Call, OfferKind};

use crate::Host;

/// How much of a path matters. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Depth {
    /// Whether it is there, its owner and its mode. A log file's content must prompt nothing.
    Attributes,
    Content,
    /// Everything directly in a directory.
    Entries,
}

/// Not the directory, since a mere query of rpm's database writes files beside it.
const PACKAGE_DATABASES: &[&str] =
    &["/var/lib/dpkg/status", "/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages"];
const UNIT_DIRECTORY: &str = "/etc/systemd/system";

pub(super) fn of(call: &Call, host: &Host) -> Vec<(PathBuf, Depth)> {
    let text = |names: &[&str]| names.iter().find_map(|&name| call.args.get(name)?.as_str());
    let path = |names: &[&str]| text(names).filter(|it| !it.is_empty()).map(|it| host.path(it));
    let path_or = |names: &[&str], default: &str| Some(path(names).unwrap_or_else(|| default.into()));
    let fixed = |paths: &[&str], depth| with(paths.iter().map(PathBuf::from), depth);
    match call.module.rsplit('.').next().unwrap_or_default() {
        "copy" => with(path(&["dest"]).into_iter().flat_map(|dest| copies(dest, call)), Depth::Content),
        "file" => with(path(&["path", "dest", "name"]), Depth::Attributes),
        "lineinfile" | "blockinfile" | "replace" | "ini_file" | "assemble" | "get_url" => {
            with(path(&["path", "dest", "destfile", "name"]), Depth::Content)
        }
        "command" | "shell" | "script" | "unarchive" => {
            with([path(&["creates"]), path(&["removes"])].into_iter().flatten(), Depth::Attributes)
        }
        "user" => fixed(&["/etc/passwd", "/etc/shadow", "/etc/group"], Depth::Content),
        "group" => fixed(&["/etc/group"], Depth::Content),
        "authorized_key" => {
            let standard = || Some(host.path(&format!("~{}/.ssh/authorized_keys", text(&["user"])?)));
            with(path(&["path"]).or_else(standard), Depth::Content)
        }
        "package" | "apt" | "dnf" | "dnf5" | "yum" | "dpkg_selections" => {
            fixed(PACKAGE_DATABASES, Depth::Content)
        }
        "apt_repository" | "deb822_repository" => {
            fixed(&["/etc/apt/sources.list", "/etc/apt/sources.list.d"], Depth::Entries)
        }
        "yum_repository" => with(path_or(&["reposdir"], "/etc/yum.repos.d"), Depth::Entries),
        "debconf" => fixed(&["/var/cache/debconf/config.dat"], Depth::Content),
        "service" | "systemd" | "systemd_service" => {
            let units = text(&["name", "service", "unit"]).map(|name| unit_files(name, host));
            with(units.unwrap_or_default(), Depth::Attributes)
        }
        "cron" => fixed(&["/etc/cron.d", "/var/spool/cron", "/var/spool/cron/crontabs"], Depth::Entries),
        "hostname" => fixed(&["/etc/hostname"], Depth::Content),
        "sysctl" => with(path_or(&["sysctl_file"], "/etc/sysctl.conf"), Depth::Content),
        "mount" => with(path_or(&["fstab"], "/etc/fstab"), Depth::Content),
        _ => Vec::new(),
    }
}

fn with(paths: impl IntoIterator<Item = PathBuf>, depth: Depth) -> Vec<(PathBuf, Depth)> {
    paths.into_iter().map(|path| (path, depth)).collect()
}

/// The destination, and where each offer would be if that is a directory.
fn copies(dest: PathBuf, call: &Call) -> Vec<PathBuf> {
    let is_tree = call.offers.iter().any(|offer| offer.kind == OfferKind::Directory) || dest.is_dir();
    let below = call.offers.iter().filter(|_| is_tree).map(|offer| dest.join(&offer.path));
    below.chain([dest.clone()]).collect()
}

/// The link that systemd keeps while a unit runs, and those that mask and enable it.
fn unit_files(name: &str, host: &Host) -> Vec<PathBuf> {
    let spellings = [name.to_owned(), format!("{name}.service")];
    let mut directories = host.list(UNIT_DIRECTORY).unwrap_or_default();
    directories.retain(|path| path.extension().is_some_and(|it| it == "wants" || it == "requires"));
    directories.push(UNIT_DIRECTORY.into());
    let links = directories.iter().flat_map(|directory| spellings.iter().map(|unit| directory.join(unit)));
    let running = spellings.iter().map(|unit| format!("/run/systemd/units/invocation:{unit}").into());
    links.chain(running).collect()
}
