//! Block devices and mounted file systems.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use moorline_protocol::Fields;
use serde_json::{Value, json};

use super::{link_name, list, put, read};
use crate::mounts::{self, Mounted};
use crate::{Host, Program};

/// For each kind of link, the names that lead to each device.
struct Links([(&'static str, BTreeMap<String, Vec<String>>); 4]);

impl Links {
    fn of_this_host(devices: &[String]) -> Self {
        let by = |kind| {
            let mut found = BTreeMap::<_, Vec<_>>::new();
            for name in list(format!("/dev/disk/by-{kind}")) {
                if let Some(device) = link_name(format!("/dev/disk/by-{kind}/{name}")) {
                    found.entry(device).or_default().push(name);
                }
            }
            found
        };
        let mut masters = BTreeMap::<_, Vec<_>>::new();
        for master in devices.iter().filter(|name| name.starts_with("dm-") || name.starts_with("md")) {
            for slave in list(format!("/sys/block/{master}/slaves")) {
                masters.entry(slave).or_default().push(master.clone());
            }
        }
        Self([("ids", by("id")), ("uuids", by("uuid")), ("labels", by("label")), ("masters", masters)])
    }

    fn to(&self, device: &str) -> Value {
        self.0.iter().map(|(kind, links)| (*kind, links.get(device).cloned().unwrap_or_default())).collect()
    }

    fn uuid(&self, device: &str) -> Option<&str> {
        let (_, uuids) = &self.0[1];
        Some(uuids.get(device)?.first()?)
    }
}

pub(super) fn gather(timeout: Duration, facts: &mut Fields, warnings: &mut Vec<String>) {
    let names = list("/sys/block");
    let links = Links::of_this_host(&names);
    put(facts, "devices", names.iter().map(|name| (name, disk(name, &links))).collect::<Value>());
    put(facts, "device_links", links.0.iter().map(|(kind, all)| (*kind, json!(all))).collect::<Value>());

    let deadline = Instant::now() + timeout;
    let mut table = mounts::parse(&read(mounts::TABLE).unwrap_or_default());
    table
        .retain(|it| (it.source.starts_with(['/', '\\']) || it.source.contains(":/")) && it.fstype != "none");
    let uppermost: indexmap::IndexMap<_, _> = table.into_iter().map(|it| (it.path.clone(), it)).collect();
    let table: Vec<_> = uppermost.into_values().collect();
    // All are asked before any is waited for, so that dead servers cost one timeout between them.
    let asked: Vec<_> = table.iter().map(ask_usage).collect();
    let describe = |(mount, answer): (&Mounted, mpsc::Receiver<Fields>)| {
        let usage = answer.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        if usage == Err(mpsc::RecvTimeoutError::Timeout) {
            warnings
                .push(format!("{} did not answer within gather_timeout; its sizes are left out", mount.path));
        }
        mount_facts(mount, usage.unwrap_or_default(), &links)
    };
    put(facts, "mounts", table.iter().zip(asked).map(describe).collect::<Value>());
}

fn mount_facts(mount: &Mounted, usage: Fields, links: &Links) -> Value {
    let device = link_name(format!("/sys/dev/block/{}", mount.device));
    let uuid = device.as_deref().and_then(|device| links.uuid(device)).unwrap_or("N/A");
    let bind = if mount.root == "/" || mount.fstype == "btrfs" { "" } else { ",bind" };
    let mut facts = json!({
        "mount": mount.path, "device": mount.source, "fstype": mount.fstype,
        "options": format!("{}{bind}", mount.options), "dump": 0, "passno": 0, "uuid": uuid,
    });
    if let Some(facts) = facts.as_object_mut() {
        facts.extend(usage);
    }
    facts
}

/// A file system that depends on a server or a program may never answer, so it gets a thread.
fn ask_usage(mount: &Mounted) -> mpsc::Receiver<Fields> {
    let (sender, receiver) = mpsc::channel();
    let path = mount.path.clone();
    let ask = move || drop(usage(&path).map(|usage| sender.send(usage)));
    if mount.source.starts_with("/dev/") && !mount.fstype.starts_with("fuse") {
        ask();
    } else {
        drop(std::thread::Builder::new().spawn(ask));
    }
    receiver
}

fn usage(path: &str) -> Option<Fields> {
    let it = rustix::fs::statvfs(path).ok()?;
    let figures = [
        ("size_total", it.f_frsize.saturating_mul(it.f_blocks)),
        ("size_available", it.f_frsize.saturating_mul(it.f_bavail)),
        ("block_size", it.f_bsize),
        ("block_total", it.f_blocks),
        ("block_available", it.f_bavail),
        ("block_used", it.f_blocks.saturating_sub(it.f_bavail)),
        ("inode_total", it.f_files),
        ("inode_available", it.f_favail),
        ("inode_used", it.f_files.saturating_sub(it.f_favail)),
    ];
    Some(figures.into_iter().map(|(name, figure)| (name.to_owned(), figure.into())).collect())
}

fn disk(name: &str, links: &Links) -> Value {
    let folder = Path::new("/sys/block").join(name);
    let entries = list(&folder);
    let has_hardware = entries.iter().any(|entry| entry == "device");
    let file = |file: &str| read(folder.join(file));
    let hardware = |name: &str| has_hardware.then(|| file(&format!("device/{name}"))).flatten();
    let sector_size = file("queue/logical_block_size").unwrap_or_else(|| "512".into());
    let scheduler = file("queue/scheduler").unwrap_or_default();
    let partition = |part: &String| {
        let folder = folder.join(part);
        let sectors = sectors(&folder);
        let facts = json!({
            "start": read(folder.join("start")), "sectors": sectors, "size": human_size(sectors),
            "sectorsize": sector_size.parse::<u64>().ok(), "uuid": links.uuid(part),
            "links": links.to(part), "holders": holders(&folder),
        });
        (part.clone(), facts)
    };
    let sectors = sectors(&folder);
    let mut facts = json!({
        "virtual": 1, "host": "", "links": links.to(name), "holders": holders(&folder),
        "vendor": hardware("vendor"), "model": hardware("model"),
        "sas_address": hardware("sas_address"), "sas_device_handle": hardware("sas_device_handle"),
        "removable": file("removable"), "rotational": file("queue/rotational"),
        "support_discard": file("queue/discard_granularity"),
        "scheduler_mode": scheduler.split(['[', ']']).nth(1).unwrap_or_default(),
        "partitions": entries.iter().filter(|entry| entry.starts_with(name)).map(partition).collect::<Value>(),
        "sectors": sectors, "sectorsize": sector_size, "size": human_size(sectors),
    });
    if let Some(serial) = hardware("serial") {
        facts["serial"] = serial.into();
    }
    facts
}

/// Each of LVM's reports, its columns, and what the fact calls those after the first.
const LVM_REPORTS: [(&str, &str, &[&str]); 3] = [
    ("lvs", "lv_name,lv_size,vg_name", &["size_g", "vg"]),
    ("vgs", "vg_name,vg_size,vg_free,lv_count,pv_count", &["size_g", "free_g", "num_lvs", "num_pvs"]),
    ("pvs", "pv_name,pv_size,pv_free,vg_name", &["size_g", "free_g", "vg"]),
];

pub(super) fn logical_volumes(host: &Host, timeout: Duration) -> Value {
    if !rustix::process::geteuid().is_root() || host.find_program("vgs").is_none() {
        return "N/A".into();
    }
    let report = |(name, columns, keys): (&'static str, &str, &[&str])| {
        let options = ["--noheadings", "--nosuffix", "--units=g", "--separator=,", "-o", columns];
        let output = host.query(Program::new(name).args(options).c_locale().time_limit(timeout));
        let text = output.map(|output| output.stdout).unwrap_or_default();
        let rows = text.lines().filter_map(|row| row.trim().split_once(','));
        let details = |rest: &str| keys.iter().copied().zip(rest.split(',')).collect::<Value>();
        (name, rows.map(|(name, rest)| (name, details(rest))).collect::<Value>())
    };
    LVM_REPORTS.into_iter().map(report).collect()
}

fn sectors(folder: &Path) -> u64 {
    read(folder.join("size")).and_then(|size| size.parse().ok()).unwrap_or(0)
}

fn holders(folder: &Path) -> Vec<String> {
    let mapped_name = |name: String| read(format!("/sys/block/{name}/dm/name")).unwrap_or(name);
    list(folder.join("holders")).into_iter().map(mapped_name).collect()
}

/// `/sys` counts in sectors of 512 bytes whatever the device uses.
fn human_size(sectors: u64) -> String {
    let units = ["Bytes", "KB", "MB", "GB", "TB", "PB", "EB"];
    let bytes = sectors.saturating_mul(512);
    let power = bytes.checked_ilog2().unwrap_or(0) / 10;
    format!("{:.2} {}", bytes as f64 / (1u64 << (10 * power)) as f64, units[power as usize])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_as_in_ansible() {
        assert_eq!([0, 3, 536_870_912].map(human_size), ["0.00 Bytes", "1.50 KB", "256.00 GB"]);
    }
}
