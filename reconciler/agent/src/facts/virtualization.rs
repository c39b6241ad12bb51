//! Whether the host is a container or a virtual machine, and whether it runs any.

use moorline_protocol::Fields;

use super::hardware::firmware;
use super::{exists, put, read};

/// A firmware file, how its text starts, and the hypervisor that this gives away.
const HYPERVISORS: &[(&str, &str, &str)] = &[
    ("sys_vendor", "oVirt", "oVirt"),
    ("product_name", "RHEV Hypervisor", "RHEV"),
    ("product_name", "KVM", "kvm"),
    ("product_name", "Bochs", "kvm"),
    ("product_name", "AHV", "kvm"),
    ("product_name", "VMware", "VMware"),
    ("product_name", "OpenStack", "openstack"),
    ("bios_vendor", "Xen", "xen"),
    ("bios_vendor", "innotek", "virtualbox"),
    ("sys_vendor", "Amazon EC2", "kvm"),
    ("sys_vendor", "DigitalOcean", "kvm"),
    ("sys_vendor", "Google", "kvm"),
    ("sys_vendor", "Hetzner", "kvm"),
    ("sys_vendor", "Nutanix", "kvm"),
    ("sys_vendor", "QEMU", "kvm"),
    ("sys_vendor", "Scaleway", "kvm"),
    ("sys_vendor", "KubeVirt", "KubeVirt"),
    ("sys_vendor", "Microsoft Corporation", "VirtualPC"),
    ("sys_vendor", "Parallels", "parallels"),
    ("sys_vendor", "OpenStack", "openstack"),
];

pub(super) fn gather(facts: &mut Fields) {
    let mut guest = containers();
    guest.extend(hypervisor().map(str::to_owned));
    let modules = [("kvm", "kvm"), ("vboxdrv", "virtualbox")];
    let loaded = modules.into_iter().filter(|(module, _)| exists(&format!("/sys/module/{module}/initstate")));
    let host: Vec<_> = loaded.map(|(_, technology)| technology).collect();
    let (kind, role) = match (guest.first(), host.first()) {
        (Some(kind), _) => (kind.as_str(), "guest"),
        (None, Some(kind)) => (*kind, "host"),
        (None, None) => ("NA", "NA"),
    };
    put(facts, "virtualization_type", kind);
    put(facts, "virtualization_role", role);
    put(facts, "virtualization_tech_guest", guest);
    put(facts, "virtualization_tech_host", host);
}

/// Every sign of a container, the most telling first.
fn containers() -> Vec<String> {
    let cgroups = read("/proc/1/cgroup").unwrap_or_default();
    let environment = read("/proc/1/environ").unwrap_or_default();
    let declared = environment.split('\0').find_map(|variable| variable.strip_prefix("container="));
    let manager = read("/run/systemd/container");
    let signs = [
        (cgroups.contains("/docker/") || cgroups.contains("/docker-") || exists("/.dockerenv"))
            .then_some("docker"),
        (cgroups.contains("/lxc/") || cgroups.contains("/machine-lxc")).then_some("lxc"),
        cgroups.contains("/containerd.service").then_some("containerd"),
        declared.map(|name| if matches!(name, "lxc" | "podman") { name } else { "container" }),
        (exists("/proc/vz") && !exists("/proc/bc")).then_some("openvz"),
        manager.as_deref(),
    ];
    let mut found: Vec<String> = Vec::new();
    for sign in signs.iter().flatten().copied().chain(signs.iter().flatten().map(|_| "container")) {
        if !found.iter().any(|known| known == sign) {
            found.push(sign.to_owned());
        }
    }
    found
}

fn hypervisor() -> Option<&'static str> {
    if exists("/proc/xen") {
        return Some("xen");
    }
    let stated = ["sys_vendor", "product_name", "bios_vendor"].map(|file| (file, firmware(file)));
    let says = |file, start| {
        stated
            .iter()
            .any(|(name, text)| *name == file && text.as_ref().is_some_and(|it| it.starts_with(start)))
    };
    HYPERVISORS.iter().find(|(file, start, _)| says(*file, *start)).map(|(.., name)| *name)
}
