//! Which package manager, service manager and Python the host has.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};

use super::{Distribution, exists, link_name, read};
use crate::{Host, Program, files};

/// Each manager's program, and the family to which it is native.
const PACKAGE_MANAGERS: &[(&str, &str, &str)] = &[
    ("apt", "/usr/bin/apt-get", "Debian"),
    ("dnf", "/usr/bin/dnf", "RedHat"),
    ("dnf", "/usr/bin/microdnf", "RedHat"),
    ("yum", "/usr/bin/yum", "RedHat"),
    ("zypper", "/usr/bin/zypper", "Suse"),
    ("pacman", "/usr/bin/pacman", "Archlinux"),
    ("apk", "/sbin/apk", "Alpine"),
    ("portage", "/usr/bin/emerge", "Gentoo"),
    ("xbps", "/usr/bin/xbps-install", "Void"),
];

pub fn package_manager() -> &'static str {
    let family = Distribution::of_this_host().family;
    let installed = || PACKAGE_MANAGERS.iter().filter(|(_, program, _)| exists(program));
    match installed().find(|(.., native)| *native == family).or_else(|| installed().next()) {
        Some(("dnf", program, _)) if is_dnf5(Path::new(program)) => "dnf5",
        Some((name, ..)) => name,
        None => "unknown",
    }
}

pub fn is_dnf5(program: &Path) -> bool {
    files::resolve(program).ends_with("dnf5")
}

pub fn runs_systemd() -> bool {
    exists("/run/systemd/system")
}

/// The name of the first process, unless that says nothing.
pub(super) fn service_manager(host: &Host) -> String {
    let first = read("/proc/1/comm").unwrap_or_default();
    let name = match first.as_str() {
        "procd" => "openwrt_init",
        "runit-init" => "runit",
        "svscan" => "svc",
        "openrc-init" => "openrc",
        name if !name.is_empty() && name != "init" && !name.ends_with("sh") => name,
        _ if runs_systemd() => "systemd",
        _ if host.find_program("initctl").is_some() && exists("/etc/init") => "upstart",
        _ if exists("/sbin/openrc") => "openrc",
        _ if link_name("/sbin/init").as_deref() == Some("systemd") => "systemd",
        _ if exists("/etc/init.d") => "sysvinit",
        _ => "service",
    };
    name.to_owned()
}

pub(super) fn systemd(host: &Host) -> Option<Value> {
    let text = version_of(host, &host.find_program("systemctl").filter(|_| runs_systemd())?)?;
    let version: u32 = text.split_whitespace().nth(1)?.parse().ok()?;
    Some(json!({"version": version, "features": text.lines().nth(1)}))
}

pub(super) struct Python {
    executable: PathBuf,
    pub version: String,
}

impl Python {
    pub fn find(host: &Host) -> Option<Self> {
        let usual = ["/usr/bin/python3", "/usr/libexec/platform-python"].into_iter().find(|it| exists(it));
        let executable = usual.map(PathBuf::from).or_else(|| host.find_program("python3"))?;
        let version = version_of(host, &executable)?.split_whitespace().nth(1)?.to_owned();
        Some(Self { executable, version })
    }

    pub fn describe(&self) -> Value {
        let mut numbers =
            self.version.split(|it: char| !it.is_ascii_digit()).map(|it| it.parse::<u32>().ok());
        let [major, minor, micro] = [(); 3].map(|()| numbers.next().flatten());
        json!({
            "version": {"major": major, "minor": minor, "micro": micro, "releaselevel": "final", "serial": 0},
            "version_info": [major, minor, micro, "final", 0],
            "executable": files::text(&self.executable), "has_sslcontext": true, "type": "cpython",
        })
    }
}

/// What `--version` prints. A program is asked again only when its file has changed.
fn version_of(host: &Host, program: &Path) -> Option<String> {
    static ANSWERS: Mutex<BTreeMap<(u64, u64, i64), String>> = Mutex::new(BTreeMap::new());
    let file = fs::metadata(program).ok()?;
    let identity = (file.dev(), file.ino(), file.ctime());
    let mut answers = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(answer) = answers.get(&identity) {
        return Some(answer.clone());
    }
    let answer = host.query(Program::new(program).arg("--version")).ok()?.stdout;
    answers.insert(identity, answer.clone());
    Some(answer)
}
