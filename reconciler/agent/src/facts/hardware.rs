//! Processors, memory and firmware.

use std::collections::{BTreeMap, BTreeSet};

use moorline_protocol::Fields;
use serde_json::{Value, json};

use super::{put, read};

/// Each fact with its file in `/sys/class/dmi/id`.
const FIRMWARE: &[(&str, &str)] = &[
    ("bios_date", "bios_date"),
    ("bios_vendor", "bios_vendor"),
    ("bios_version", "bios_version"),
    ("board_asset_tag", "board_asset_tag"),
    ("board_name", "board_name"),
    ("board_serial", "board_serial"),
    ("board_vendor", "board_vendor"),
    ("board_version", "board_version"),
    ("chassis_asset_tag", "chassis_asset_tag"),
    ("chassis_serial", "chassis_serial"),
    ("chassis_vendor", "chassis_vendor"),
    ("chassis_version", "chassis_version"),
    ("product_name", "product_name"),
    ("product_serial", "product_serial"),
    ("product_uuid", "product_uuid"),
    ("product_version", "product_version"),
    ("system_vendor", "sys_vendor"),
];

/// SMBIOS chassis types, by number.
const FORM_FACTORS: &str = "Unknown,Other,Unknown,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,\
    Portable,Laptop,Notebook,Hand Held,Docking Station,All In One,Sub Notebook,Space-saving,Lunch Box,\
    Main Server Chassis,Expansion Chassis,Sub Chassis,Bus Expansion Chassis,Peripheral Chassis,RAID Chassis,\
    Rack Mount Chassis,Sealed-case PC,Multi-system,CompactPCI,AdvancedTCA,Blade,Blade Enclosure,Tablet,\
    Convertible,Detachable,IoT Gateway,Embedded PC,Mini PC,Stick PC";

pub(super) fn gather(facts: &mut Fields) {
    processors(&read("/proc/cpuinfo").unwrap_or_default(), facts);
    if let Ok(usable) = rustix::thread::sched_getaffinity(None) {
        put(facts, "processor_nproc", usable.count());
    }
    memory(&read("/proc/meminfo").unwrap_or_default(), facts);
    for (fact, file) in FIRMWARE {
        put(facts, fact, firmware(file).unwrap_or_else(|| "NA".into()));
    }
    let chassis = firmware("chassis_type").and_then(|kind| FORM_FACTORS.split(',').nth(kind.parse().ok()?));
    put(facts, "form_factor", chassis.unwrap_or("NA"));
    if let Some(seconds) = read("/proc/uptime").and_then(|it| it.split('.').next()?.parse::<u64>().ok()) {
        put(facts, "uptime_seconds", seconds);
    }
}

pub(super) fn firmware(file: &str) -> Option<String> {
    read(format!("/sys/class/dmi/id/{file}")).filter(|text| !text.is_empty())
}

fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| line.split_once(':')).map(|(key, value)| (key.trim(), value.trim()))
}

fn processors(cpuinfo: &str, facts: &mut Fields) {
    let values = |wanted: &'static str| pairs(cpuinfo).filter(move |(key, _)| *key == wanted).map(|it| it.1);
    let number = |key| values(key).next().and_then(|value| value.parse::<usize>().ok());
    let named = |key: &str| matches!(key, "processor" | "Processor" | "vendor_id" | "model name" | "cpu");
    let threads = values("processor").count().max(1);
    let sockets = match values("physical id").collect::<BTreeSet<_>>().len() {
        0 => threads,
        sockets => sockets,
    };
    let cores = number("cpu cores").unwrap_or(1).max(1);
    put(facts, "processor", pairs(cpuinfo).filter(|(key, _)| named(key)).map(|it| it.1).collect::<Value>());
    put(facts, "processor_count", sockets);
    put(facts, "processor_cores", cores);
    put(facts, "processor_threads_per_core", (number("siblings").unwrap_or(1) / cores).max(1));
    put(facts, "processor_vcpus", threads);
    if let Some(flags) = values("flags").next() {
        put(facts, "flags", flags.split_whitespace().collect::<Value>());
    }
}

fn memory(meminfo: &str, facts: &mut Fields) {
    let sizes: BTreeMap<_, _> = pairs(meminfo).collect();
    let mb =
        |key| sizes.get(key).and_then(|size| size.split(' ').next()?.parse::<i64>().ok()).unwrap_or(0) / 1024;
    let (total, free, swap, swap_free) = (mb("MemTotal"), mb("MemFree"), mb("SwapTotal"), mb("SwapFree"));
    let reclaimable = free + mb("Cached") + mb("Buffers");
    put(facts, "memtotal_mb", total);
    put(facts, "memfree_mb", free);
    put(facts, "swaptotal_mb", swap);
    put(facts, "swapfree_mb", swap_free);
    let summary = json!({
        "real": {"total": total, "used": total - free, "free": free},
        "nocache": {"free": reclaimable, "used": total - reclaimable},
        "swap": {"total": swap, "free": swap_free, "used": swap - swap_free, "cached": mb("SwapCached")},
    });
    put(facts, "memory_mb", summary);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_sockets_cores_and_threads() {
        let x86 =
            |n| format!("processor\t: {n}\nphysical id\t: {}\nsiblings\t: 4\ncpu cores\t: 2\n\n", n / 4);
        let arm = |n| format!("processor\t: {n}\nBogoMIPS\t: 50.00\n\n");
        let cases: [(String, _); 2] =
            [((0..8).map(x86).collect(), [2, 2, 2, 8]), ((0..4).map(arm).collect(), [4, 1, 1, 4])];
        for (cpuinfo, expected) in cases {
            let mut facts = Fields::new();
            processors(&cpuinfo, &mut facts);
            let found = ["count", "cores", "threads_per_core", "vcpus"];
            assert_eq!(found.map(|it| facts[&format!("ansible_processor_{it}")].as_u64().unwrap()), expected);
        }
    }
}
