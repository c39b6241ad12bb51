//! What `setup` reports, read from `/proc`, `/sys` and `/etc`.

mod clock;
mod distribution;
mod hardware;
mod identity;
mod ini;
mod local;
mod netlink;
mod network;
pub mod software;
mod storage;
mod subset;
pub mod system;
mod virtualization;

use std::fs;
use std::path::Path;
use std::time::Duration;

pub use distribution::Distribution;
pub use identity::{names, node_name};
use moorline_protocol::Fields;
use serde_json::Value;
use subset::Collector;

use crate::{Context, Failure, Host, Program, Result};

pub struct Request<'a> {
    pub subsets: &'a [String],
    /// For each thing that may hang: a name server, a network file system, a local fact's program.
    pub timeout: Duration,
    pub local_folder: &'a Path,
}

/// Every name starts with `ansible_`.
pub fn gather(host: &Host, request: &Request, warnings: &mut Vec<String>) -> Result<Fields> {
    let mut facts = Fields::new();
    for collector in subset::select(request.subsets).map_err(Failure::new)? {
        collect(collector, host, request, &mut facts, warnings)?;
    }
    Ok(facts)
}

fn collect(
    collector: Collector,
    host: &Host,
    request: &Request,
    facts: &mut Fields,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let text = |path| read(path).unwrap_or_default();
    match collector {
        Collector::Platform => {
            system::kernel(facts);
            names(host, &node_name(), request.timeout, facts);
            if let Some(python) = software::Python::find(host) {
                put(facts, "python_version", python.version);
            }
        }
        Collector::Distribution => Distribution::of_this_host().facts(facts),
        Collector::Lsb => {
            let has_program = host.find_program("lsb_release").is_some();
            let file = read("/etc/lsb-release");
            put(facts, "lsb", Distribution::of_this_host().lsb(file.as_deref(), has_program));
        }
        Collector::Selinux => {
            put(facts, "selinux", system::selinux());
            // Playbooks read this as "SELinux labels can be managed here".
            put(facts, "selinux_python_present", true);
        }
        Collector::Apparmor => put(facts, "apparmor", system::apparmor()),
        Collector::Chroot => put(facts, "is_chroot", system::is_chroot()),
        Collector::Fips => put(facts, "fips", text("/proc/sys/crypto/fips_enabled") == "1"),
        Collector::Capabilities => system::capabilities(facts),
        Collector::PackageManager => put(facts, "pkg_mgr", software::package_manager()),
        Collector::ServiceManager => put(facts, "service_mgr", software::service_manager(host)),
        Collector::Systemd => software::systemd(host).into_iter().for_each(|it| put(facts, "systemd", it)),
        Collector::Cmdline => system::cmdline(&text("/proc/cmdline"), facts),
        Collector::DateTime => put(facts, "date_time", clock::now()),
        Collector::Env => put(facts, "env", identity::environment(host)),
        Collector::Load => put(facts, "loadavg", system::load()),
        Collector::SshKeys => system::ssh_keys(facts),
        Collector::User => identity::user(host, facts)?,
        Collector::Python => {
            software::Python::find(host).into_iter().for_each(|it| put(facts, "python", it.describe()));
        }
        Collector::Hardware if host.spares_hardware => {}
        Collector::Hardware => {
            hardware::gather(facts);
            storage::gather(request.timeout, facts, warnings);
            put(facts, "lvm", storage::logical_volumes(host, request.timeout));
        }
        Collector::Dns => put(facts, "dns", system::dns(&text("/etc/resolv.conf"))),
        Collector::FibreChannel => put(facts, "fibre_channel_wwn", system::fibre_channel_names()),
        Collector::Iscsi => put(facts, "iscsi_iqn", system::iscsi_name()),
        Collector::Nvme => put(facts, "hostnqn", text("/etc/nvme/hostnqn")),
        Collector::Network => network::gather(facts).context(|| "can't list the addresses".into())?,
        Collector::Virtual => virtualization::gather(facts),
        Collector::Local => {
            let run = |path: &Path| {
                let output = host.query(Program::new(path).time_limit(request.timeout));
                output.map(|output| output.stdout).map_err(|failure| failure.message)
            };
            put(facts, "local", local::gather(request.local_folder, run, warnings));
        }
        Collector::Foreign => {}
    }
    Ok(())
}

fn put(facts: &mut Fields, name: &str, value: impl Into<Value>) {
    facts.insert(format!("ansible_{name}"), value.into());
}

/// A file's trimmed text. What can't be read is a fact that the host does not state.
fn read(path: impl AsRef<Path>) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).trim().to_owned())
}

/// The names in a folder, sorted.
fn list(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort_unstable();
    names
}

/// The last part of a symbolic link's target.
fn link_name(path: impl AsRef<Path>) -> Option<String> {
    Some(fs::read_link(path).ok()?.file_name()?.to_string_lossy().into_owned())
}

fn exists(path: &str) -> bool {
    Path::new(path).exists()
}
