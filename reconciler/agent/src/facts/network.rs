//! Interfaces from `/sys`, with their addresses and the default routes from netlink.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use moorline_protocol::Fields;
use serde_json::{Value, json};

use super::netlink::{Address, Netlink, Route};
use super::{link_name, list, put, read};

/// Public addresses whose route defines "default", the same that Ansible asks the kernel about.
const PUBLIC_V4: IpAddr = IpAddr::V4(Ipv4Addr::new(8, 8, 8, 8));
const PUBLIC_V6: IpAddr = IpAddr::V6(Ipv6Addr::new(0x2404, 0x6800, 0x400a, 0x800, 0, 0, 0, 0x1012));

pub(super) fn gather(facts: &mut Fields) -> io::Result<()> {
    let netlink = Netlink::open()?;
    let addresses = netlink.addresses()?;
    // `/sys` may show another network namespace, so the kernel names the indexes.
    let socket = std::os::unix::net::UnixDatagram::unbound()?;
    let name_of = |index| rustix::net::netdevice::index_to_name(&socket, index).unwrap_or_default();

    let mut interfaces: BTreeMap<String, Fields> =
        list("/sys/class/net").into_iter().filter_map(|name| Some((name.clone(), link(&name)?))).collect();
    for address in &addresses {
        let device = name_of(address.interface);
        let owner = address.label.clone().unwrap_or_else(|| device.clone());
        if address.secondary && owner != device {
            append(interfaces.entry(device).or_default(), "ipv4_secondaries", describe(address));
        }
        add_address(interfaces.entry(owner).or_default(), address);
    }
    for (fact, target) in [("default_ipv4", PUBLIC_V4), ("default_ipv6", PUBLIC_V6)] {
        let default = netlink.route_to(target).map(|route| {
            let name = name_of(route.interface);
            default_route(&route, &name, interfaces.get(&name), &addresses)
        });
        put(facts, fact, default.unwrap_or_default());
    }
    let all = |v4: bool| addresses.iter().filter(move |it| it.address.is_ipv4() == v4);
    let outward = |v4| all(v4).filter(|it| !it.address.is_loopback()).map(|it| it.address.to_string());
    put(facts, "all_ipv4_addresses", outward(true).collect::<Value>());
    put(facts, "all_ipv6_addresses", outward(false).collect::<Value>());
    let reachable = |v4| all(v4).flat_map(locally_reachable).collect::<Value>();
    put(facts, "locally_reachable_ips", json!({"ipv4": reachable(true), "ipv6": reachable(false)}));
    put(facts, "interfaces", interfaces.keys().map(|name| name.replace(':', "_")).collect::<Value>());
    for (name, interface) in interfaces {
        put(facts, &name.replace([':', '-'], "_"), interface);
    }
    Ok(())
}

fn link(name: &str) -> Option<Fields> {
    let path = |file: &str| format!("/sys/class/net/{name}/{file}");
    let number = |file| read(path(file))?.parse::<i64>().ok();
    let mut link = Fields::new();
    let mut set = |key: &str, value: Option<Value>| link.extend(value.map(|value| (key.to_owned(), value)));
    set("device", Some(name.into()));
    set("mtu", Some(number("mtu")?.into()));
    let address = read(path("address"));
    set("macaddress", address.filter(|it| !it.is_empty() && it != "00:00:00:00:00:00").map(Value::from));
    set("active", read(path("operstate")).map(|state| (state != "down").into()));
    set("module", link_name(path("device/driver/module")).map(Value::from));
    set("pciid", link_name(path("device")).map(Value::from));
    set("speed", number("speed").map(Value::from));
    let flags = read(path("flags")).and_then(|it| u32::from_str_radix(it.trim_start_matches("0x"), 16).ok());
    set("promisc", flags.map(|flags| (flags & 0x100 != 0).into()));
    let kind = if let Some(id) = read(path("bridge/bridge_id")) {
        set("id", Some(id.into()));
        set("interfaces", Some(list(path("brif")).into()));
        set("stp", Some((number("bridge/stp_state") == Some(1)).into()));
        "bridge"
    } else if let Some(slaves) = read(path("bonding/slaves")) {
        set("slaves", Some(slaves.split_whitespace().collect()));
        for key in ["mode", "miimon", "lacp_rate", "primary"] {
            let setting = read(path(&format!("bonding/{key}"))).unwrap_or_default();
            set(key, setting.split_whitespace().next().map(Value::from));
        }
        "bonding"
    } else {
        match number("type") {
            Some(1) => "ether",
            Some(32) => "infiniband",
            Some(512) => "ppp",
            Some(772) => "loopback",
            Some(65534) => "tunnel",
            _ => "unknown",
        }
    };
    set("type", Some(kind.into()));
    Some(link)
}

fn add_address(interface: &mut Fields, address: &Address) {
    if address.address.is_ipv6() {
        append(interface, "ipv6", describe(address));
    } else if interface.contains_key("ipv4") {
        append(interface, "ipv4_secondaries", describe(address));
    } else {
        interface.insert("ipv4".into(), describe(address));
    }
}

fn append(interface: &mut Fields, key: &str, value: Value) {
    if let Value::Array(values) = interface.entry(key).or_insert_with(|| json!([])) {
        values.push(value);
    }
}

fn netmask(prefix: u8) -> Ipv4Addr {
    u32::MAX.checked_shl(32u32.saturating_sub(prefix.into())).unwrap_or(0).into()
}

fn describe(address: &Address) -> Value {
    let prefix = address.prefix.to_string();
    match address.address {
        IpAddr::V4(v4) => json!({
            "address": v4,
            "broadcast": address.broadcast.map(|it| it.to_string()).unwrap_or_default(),
            "netmask": netmask(address.prefix),
            "network": v4 & netmask(address.prefix),
            "prefix": prefix,
        }),
        IpAddr::V6(v6) => {
            let scope = match address.scope {
                200 => "site",
                253 => "link",
                254 => "host",
                _ => "global",
            };
            json!({"address": v6, "prefix": prefix, "scope": scope})
        }
    }
}

fn locally_reachable(address: &Address) -> Vec<String> {
    let mut reachable = vec![address.address.to_string()];
    if let IpAddr::V4(v4) = address.address
        && v4.is_loopback()
    {
        reachable.insert(0, format!("{}/{}", v4 & netmask(address.prefix), address.prefix));
    }
    reachable
}

fn default_route(route: &Route, name: &str, link: Option<&Fields>, addresses: &[Address]) -> Fields {
    let mut default = Fields::new();
    default.insert("interface".into(), name.into());
    default.insert("address".into(), json!(route.source));
    default.extend(route.gateway.map(|gateway| ("gateway".into(), json!(gateway))));
    if let Some(address) = addresses.iter().find(|it| it.address == route.source) {
        if let Value::Object(details) = describe(address) {
            default.extend(details);
        }
        default.extend(address.label.clone().map(|label| ("alias".into(), label.into())));
    }
    for key in ["macaddress", "mtu", "type"] {
        default.extend(link.and_then(|link| link.get(key)).map(|value| (key.into(), value.clone())));
    }
    default
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernel_lists_the_loopback_interface() {
        let mut facts = Fields::new();
        gather(&mut facts).unwrap();
        let expected = json!({"address": "127.0.0.1", "broadcast": "", "netmask": "255.0.0.0", "network": "127.0.0.0", "prefix": "8"});
        assert_eq!(facts["ansible_lo"]["ipv4"], expected);
        assert_eq!(facts["ansible_lo"]["type"], "loopback");
    }

    #[test]
    fn netmasks_cover_both_ends() {
        assert_eq!(
            [0, 20, 32].map(|it| netmask(it).to_string()),
            ["0.0.0.0", "255.255.240.0", "255.255.255.255"]
        );
    }
}
