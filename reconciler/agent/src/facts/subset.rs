//! Which collectors `gather_subset` asks for.

use std::collections::BTreeSet;

/// A group of facts that are gathered together. A collector comes after those that it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Collector {
    Platform,
    Distribution,
    Lsb,
    Selinux,
    Apparmor,
    Chroot,
    Fips,
    Capabilities,
    PackageManager,
    ServiceManager,
    Systemd,
    Cmdline,
    DateTime,
    Env,
    Load,
    SshKeys,
    User,
    Python,
    Hardware,
    Dns,
    FibreChannel,
    Iscsi,
    Nvme,
    Network,
    Virtual,
    Local,
    /// Facts of other tools, which are not gathered.
    Foreign,
}

use Collector::*;

/// Each collector with the names that select it.
const NAMES: &[(Collector, &str)] = &[
    (Platform, "platform system kernel kernel_version machine python_version architecture machine_id"),
    (
        Distribution,
        "distribution distribution_version distribution_release distribution_major_version os_family",
    ),
    (Lsb, "lsb"),
    (Selinux, "selinux"),
    (Apparmor, "apparmor"),
    (Chroot, "chroot is_chroot"),
    (Fips, "fips"),
    (Capabilities, "caps system_capabilities system_capabilities_enforced"),
    (PackageManager, "pkg_mgr"),
    (ServiceManager, "service_mgr"),
    (Systemd, "systemd"),
    (Cmdline, "cmdline"),
    (DateTime, "date_time"),
    (Env, "env"),
    (Load, "loadavg"),
    (
        SshKeys,
        "ssh_pub_keys ssh_host_pub_keys ssh_host_key_dsa_public ssh_host_key_rsa_public \
        ssh_host_key_ecdsa_public ssh_host_key_ed25519_public",
    ),
    (
        User,
        "user user_id user_uid user_gid user_gecos user_dir user_shell \
        real_user_id effective_user_id effective_group_ids",
    ),
    (Python, "python"),
    (Hardware, "hardware processor processor_cores processor_count mounts devices"),
    (Dns, "dns"),
    (FibreChannel, "fibre_channel_wwn"),
    (Iscsi, "iscsi"),
    (Nvme, "nvme"),
    (Network, "network interfaces default_ipv4 default_ipv6 all_ipv4_addresses all_ipv6_addresses"),
    (
        Virtual,
        "virtual virtualization_type virtualization_role \
        virtualization_tech_guest virtualization_tech_host",
    ),
    (Local, "local"),
    (Foreign, "facter ohai"),
];

const MINIMAL: &[Collector] = &[
    Apparmor,
    Capabilities,
    Cmdline,
    DateTime,
    Distribution,
    Dns,
    Env,
    Fips,
    Local,
    Lsb,
    PackageManager,
    Platform,
    Python,
    Selinux,
    ServiceManager,
    SshKeys,
    User,
];

fn needs(collector: Collector) -> &'static [Collector] {
    match collector {
        Hardware => &[Platform],
        PackageManager => &[Distribution],
        Network | ServiceManager => &[Platform, Distribution],
        _ => &[],
    }
}

fn own_name(names: &str) -> &str {
    names.split(' ').next().unwrap_or_default()
}

/// A name that is asked for outright wins over any exclusion.
pub(super) fn select(subsets: &[String]) -> Result<BTreeSet<Collector>, String> {
    let everything = || NAMES.iter().map(|(collector, _)| *collector);
    let named = |name| NAMES.iter().find(|(_, names)| names.split(' ').any(|it| it == name)).map(|it| it.0);
    let mut chosen: BTreeSet<_> = MINIMAL.iter().copied().collect();
    let (mut excluded, mut outright) = (BTreeSet::new(), BTreeSet::new());
    for subset in subsets {
        match (subset.trim(), subset.trim().strip_prefix('!')) {
            ("min", _) => {}
            ("all", _) => chosen.extend(everything()),
            (_, Some("min")) => excluded.extend(MINIMAL),
            (_, Some("all")) => excluded.extend(everything().filter(|it| !MINIMAL.contains(it))),
            // Only a collector's own name, its first, leaves it out.
            (_, Some(name)) => excluded.extend(NAMES.iter().find(|it| own_name(it.1) == name).map(|it| it.0)),
            (name, None) => {
                let unknown = || {
                    let mut known: Vec<_> = NAMES.iter().map(|it| own_name(it.1)).collect();
                    known.sort_unstable();
                    format!("`{name}` is not a subset of facts; try all, min, {}", known.join(", "))
                };
                outright.insert(named(name).ok_or_else(unknown)?);
            }
        }
    }
    let wanted = chosen.difference(&excluded).chain(&outright);
    Ok(wanted.flat_map(|it| needs(*it).iter().chain([it])).copied().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selects_what_ansible_does() {
        let of =
            |text: &str| Vec::from_iter(select(&Vec::from_iter(text.split(',').map(String::from))).unwrap());
        assert_eq!(of("!all,!min"), []);
        assert_eq!(of("!all,!min,default_ipv4"), [Platform, Distribution, Network]);
        assert_eq!(of("!all").len(), MINIMAL.len());
        assert_eq!(of("!hardware"), of("min"));
        assert!(of("all,!hardware").contains(&Network) && !of("all,!hardware").contains(&Hardware));
        assert!(select(&["nope".into()]).unwrap_err().contains("`nope`"));
    }
}
