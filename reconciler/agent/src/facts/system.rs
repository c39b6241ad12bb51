//! The small facts about the kernel and its settings.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use moorline_protocol::Fields;
use serde_json::{Value, json};

use super::distribution::assignments;
use super::{list, put, read};

/// By bit number.
const CAPABILITIES: &str = "chown dac_override dac_read_search fowner fsetid kill setgid setuid setpcap \
    linux_immutable net_bind_service net_broadcast net_admin net_raw ipc_lock ipc_owner sys_module sys_rawio \
    sys_chroot sys_ptrace sys_pacct sys_admin sys_boot sys_nice sys_resource sys_time sys_tty_config mknod \
    lease audit_write audit_control setfcap mac_override mac_admin syslog wake_alarm block_suspend audit_read \
    perfmon bpf checkpoint_restore";

pub(super) fn kernel(facts: &mut Fields) {
    let uname = rustix::system::uname();
    let machine = uname.machine().to_string_lossy();
    let architecture = if matches!(&*machine, "i386" | "i486" | "i586" | "i686") { "i386" } else { &machine };
    put(facts, "system", uname.sysname().to_string_lossy());
    put(facts, "kernel", uname.release().to_string_lossy());
    put(facts, "kernel_version", uname.version().to_string_lossy());
    put(facts, "machine", &*machine);
    put(facts, "architecture", architecture);
    put(facts, "userspace_bits", usize::BITS.to_string());
    if matches!(architecture, "x86_64" | "i386") {
        put(facts, "userspace_architecture", architecture);
    }
    if let Some(id) = read("/etc/machine-id").filter(|id| !id.is_empty()) {
        put(facts, "machine_id", id);
    }
}

pub(super) fn selinux() -> Value {
    let Some(enforcing) = read("/sys/fs/selinux/enforce") else { return json!({"status": "disabled"}) };
    let config = assignments(&read("/etc/selinux/config").unwrap_or_default());
    let setting = |key| config.get(key).map_or("unknown", String::as_str);
    json!({
        "status": "enabled",
        "mode": if enforcing == "1" { "enforcing" } else { "permissive" },
        "config_mode": setting("SELINUX"),
        "type": setting("SELINUXTYPE"),
        "policyvers": read("/sys/fs/selinux/policyvers").and_then(|it| it.parse::<u32>().ok()),
    })
}

pub(super) fn apparmor() -> Value {
    json!({"status": if Path::new("/sys/kernel/security/apparmor").exists() { "enabled" } else { "disabled" }})
}

pub fn is_chroot() -> bool {
    let identity = |path| std::fs::metadata(path).ok().map(|it| (it.dev(), it.ino()));
    identity("/proc/1/root/.").is_some_and(|root| Some(root) != identity("/"))
}

pub(super) fn capabilities(facts: &mut Fields) {
    let Ok(sets) = rustix::thread::capabilities(None) else { return };
    let last = read("/proc/sys/kernel/cap_last_cap").and_then(|it| it.parse::<usize>().ok());
    let all: Vec<_> = CAPABILITIES.split(' ').take(last.map_or(usize::MAX, |last| last + 1)).collect();
    let held = all.iter().enumerate().filter(|(bit, _)| sets.effective.bits() & (1 << bit) != 0);
    let held: Vec<_> = held.map(|(_, name)| format!("cap_{name}")).collect();
    let enforced = held.len() < all.len();
    put(facts, "system_capabilities_enforced", if enforced { "True" } else { "False" });
    put(facts, "system_capabilities", if enforced { held } else { Vec::new() });
}

/// `cmdline` keeps the last value of a repeated key, and `proc_cmdline` all of them.
pub(super) fn cmdline(text: &str, facts: &mut Fields) {
    let (mut last, mut all) = (Fields::new(), Fields::new());
    for word in crate::program::split_words(text).unwrap_or_default() {
        let (key, value) = word.split_once('=').map_or((&*word, json!(true)), |(key, it)| (key, json!(it)));
        last.insert(key.to_owned(), value.clone());
        match all.get_mut(key) {
            Some(Value::Array(values)) => values.push(value),
            Some(first @ Value::String(_)) => *first = json!([first.take(), value]),
            _ => drop(all.insert(key.to_owned(), value)),
        }
    }
    put(facts, "cmdline", last);
    put(facts, "proc_cmdline", all);
}

pub(super) fn load() -> Value {
    let loads = rustix::system::sysinfo().loads.map(|load| load as f64 / 65536.0);
    ["1m", "5m", "15m"].into_iter().zip(loads).collect()
}

pub(super) fn ssh_keys(facts: &mut Fields) {
    for algorithm in ["dsa", "rsa", "ecdsa", "ed25519"] {
        let text = read(format!("/etc/ssh/ssh_host_{algorithm}_key.pub")).unwrap_or_default();
        let mut words = text.split_whitespace();
        if let (Some(kind), Some(key)) = (words.next(), words.next()) {
            put(facts, &format!("ssh_host_key_{algorithm}_public"), key);
            put(facts, &format!("ssh_host_key_{algorithm}_public_keytype"), kind);
        }
    }
}

pub(super) fn dns(resolv_conf: &str) -> Value {
    let mut dns = json!({});
    let mut nameservers = Vec::new();
    for line in resolv_conf.lines() {
        let mut words = line.split_whitespace();
        match words.next() {
            Some("nameserver") => nameservers.extend(words),
            Some("domain") => dns["domain"] = words.next().into(),
            Some(key @ ("search" | "sortlist")) => dns[key] = words.collect(),
            Some("options") => {
                let option =
                    |it| str::split_once(it, ':').map_or((it, json!(true)), |(key, it)| (key, json!(it)));
                dns["options"] = words.map(option).collect();
            }
            _ => {}
        }
    }
    if !nameservers.is_empty() {
        dns["nameservers"] = nameservers.into();
    }
    dns
}

pub(super) fn fibre_channel_names() -> Value {
    let port = |host| read(format!("/sys/class/fc_host/{host}/port_name"));
    list("/sys/class/fc_host").into_iter().filter_map(port).map(|it| it.replace("0x", "")).collect()
}

pub(super) fn iscsi_name() -> String {
    let text = read("/etc/iscsi/initiatorname.iscsi").unwrap_or_default();
    assignments(&text).remove("InitiatorName").unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_boot_parameters() {
        let mut facts = Fields::new();
        cmdline("ro console=tty0 console=ttyS0 root=UUID=1", &mut facts);
        assert_eq!(facts["ansible_cmdline"], json!({"ro": true, "console": "ttyS0", "root": "UUID=1"}));
        assert_eq!(facts["ansible_proc_cmdline"]["console"], json!(["tty0", "ttyS0"]));
    }

    #[test]
    fn resolver_settings() {
        let text = "# note\nnameserver ::1\nnameserver 127.0.0.53\nsearch a b\noptions edns0 ndots:2\n";
        let expected = json!({"nameservers": ["::1", "127.0.0.53"], "search": ["a", "b"], "options": {"edns0": true, "ndots": "2"}});
        assert_eq!(dns(text), expected);
    }
}
