//! What `ipaddr` can say about one address.

use std::net::IpAddr;

use num_bigint::BigInt;

use super::network::Network;
use crate::{Result, error::failed, py::Py};

/// `written` is the value that `network` was read from. `None` means that the query does not apply to it.
pub fn answer(network: Network, written: &Py, query: &str) -> Result<Py> {
    let has_prefix = written.text()?.contains('/');
    let tidy = || Py::from(if has_prefix { network.cidr() } else { network.bare() });
    let as_given =
        if Network::parse(&written.text()?).is_some() { written.clone() } else { network.cidr().into() };
    let only_if = |holds: bool| Py::from(holds.then(|| as_given.clone()));
    Ok(match query {
        "" => tidy(),
        "bool" => true.into(),
        "int" if has_prefix => format!("{}/{}", network.address, network.prefix).into(),
        "int" => BigInt::from(network.address).into(),
        "link-local" => only_if(network.is_in("169.254.0.0/16") || network.is_in("fe80::/10")),
        "loopback" | "lo" => only_if(network.ip().is_loopback()),
        "multicast" => only_if(network.ip().is_multicast()),
        "unicast" => only_if(!network.ip().is_multicast()),
        "private" => only_if(!network.is_global()),
        "public" => only_if(network.is_global() && !network.ip().is_multicast()),
        "ipv4" | "v4" if !network.is_v6 => as_given,
        "ipv6" | "v6" if network.is_v6 => as_given,
        "ipv4" | "v4" | "ipv6" | "v6" => {
            other_family(network).map_or(false.into(), |other| other.cidr().into())
        }
        "wrap" if !network.is_v6 => as_given,
        "wrap" if has_prefix => format!("[{}]/{}", network.bare(), network.prefix).into(),
        "wrap" => format!("[{}]", network.bare()).into(),
        _ if let Some(found) = address(network, query).or_else(|| extent(network, query)) => found,
        _ if let Some(found) = usable(network, query)? => found,
        _ if let Ok(index) = query.parse() => match network.nth(index) {
            _ if network.is_single() => tidy(),
            found => found.map_or(false.into(), |found| found.cidr().into()),
        },
        _ if let Some(outer) = Network::parse(query) => only_if(outer.contains(network)),
        _ => return Err(failed!("`{query}` is not a query that it knows")),
    })
}

fn other_family(network: Network) -> Option<Network> {
    Some(match network.ip() {
        IpAddr::V4(ip) => {
            Network { address: ip.to_ipv6_mapped().to_bits(), prefix: network.prefix + 96, is_v6: true }
        }
        IpAddr::V6(ip) => Network {
            address: ip.to_ipv4()?.to_bits().into(),
            prefix: network.prefix.checked_sub(96)?,
            is_v6: false,
        },
    })
}

/// Queries about the address itself.
fn address(network: Network, query: &str) -> Option<Py> {
    let is_host = !network.is_network() || network.hostmask() == 1;
    let is_host_among_others = is_host && !network.is_single();
    Some(match query {
        "address" | "ip" => (is_host || network.is_v6).then(|| network.bare()).into(),
        "address/prefix" | "host/prefix" | "gateway" | "gw" | "hostnet" | "router" => {
            if network.usable().contains(&network.address) { network.cidr().into() } else { false.into() }
        }
        "cidr" => network.cidr().into(),
        "host" => is_host.then(|| network.cidr()).into(),
        "ip/prefix" => is_host_among_others.then(|| network.cidr()).into(),
        "ip_netmask" => is_host_among_others
            .then(|| format!("{} {}", network.bare(), network.show(network.netmask())))
            .into(),
        "revdns" => match network.ip() {
            IpAddr::V4(ip) => {
                ip.octets().iter().rev().map(|octet| format!("{octet}.")).collect::<String>()
                    + "in-addr.arpa."
            }
            IpAddr::V6(_) => {
                format!("{:032x}", network.address).chars().rev().flat_map(|c| [c, '.']).collect::<String>()
                    + "ip6.arpa."
            }
        }
        .into(),
        "type" => if network.is_network() { "network" } else { "address" }.into(),
        "version" => Py::Int(if network.is_v6 { 6 } else { 4 }),
        _ => return None,
    })
}

/// Queries about the network around the address.
fn extent(network: Network, query: &str) -> Option<Py> {
    let show = |address| network.show(address);
    Some(match query {
        "broadcast" => (network.hostmask() > 1).then(|| show(network.last())).into(),
        "hostmask" | "wildcard" => show(network.hostmask()).into(),
        "net" => network.is_network().then(|| network.cidr()).into(),
        "netmask" => show(network.netmask()).into(),
        "network" | "network_id" => show(network.first()).into(),
        "network/prefix" | "subnet" => network.subnet().cidr().into(),
        "network_netmask" => format!("{} {}", show(network.first()), show(network.netmask())).into(),
        "network_wildcard" => format!("{} {}", show(network.first()), show(network.hostmask())).into(),
        "prefix" => Py::Int(network.prefix.into()),
        "size" => (BigInt::from(network.hostmask()) + 1_u8).into(),
        "size_usable" if network.is_single() => Py::Int(0),
        "size_usable" => BigInt::from(network.usable().end() - network.usable().start() + 1).into(),
        _ => return None,
    })
}

/// Queries about the addresses that hosts can have, which need a network.
fn usable(network: Network, query: &str) -> Result<Option<Py>> {
    let (first, last) = network.usable().into_inner();
    let found = match query {
        "first_usable" => Some(network.show(first)),
        "last_usable" => Some(network.show(last)),
        "range_usable" => Some(format!("{}-{}", network.show(first), network.show(last))),
        "next_usable" => neighbour(network, 1),
        "previous_usable" => neighbour(network, -1),
        "peer" if network.hostmask() <= 3 && (first..=last).contains(&network.address) => {
            Some(network.show(network.address ^ network.hostmask()))
        }
        "peer" => return Err(failed!("{} is no end of a point-to-point network", network.cidr())),
        _ => return Ok(None),
    };
    if network.is_single() {
        Err(failed!("`{query}` needs an address with a prefix"))
    } else {
        Ok(Some(found.into()))
    }
}

pub fn neighbour(network: Network, distance: i64) -> Option<String> {
    network.shifted(distance).filter(|other| network.usable().contains(&other.address)).map(Network::bare)
}
