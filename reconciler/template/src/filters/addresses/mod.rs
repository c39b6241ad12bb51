//! The IP address filters and tests of the `ansible.utils` collection.

mod network;
mod queries;

use network::Network;
use num_bigint::BigInt;

use crate::{Result, args::Args, builtins::Table, error::failed, py::Py};

pub const FILTERS: Table = &[
    ("ansible.utils.ipaddr", |value, args| query(value, args, None)),
    ("ansible.utils.ipmath", add),
    ("ansible.utils.ipsubnet", subnet),
    ("ansible.utils.ipv4", |value, args| query(value, args, Some(false))),
    ("ansible.utils.ipv6", |value, args| query(value, args, Some(true))),
    ("ansible.utils.ipwrap", |value, _| wrap(value)),
    ("ansible.utils.network_in_network", |outer, args| {
        Ok(required(outer)?.contains(required(args.only("test")?)?).into())
    }),
    ("ansible.utils.network_in_usable", is_in_usable),
    ("ansible.utils.next_nth_usable", |value, args| nth_usable(value, args, 1)),
    ("ansible.utils.nthhost", nth_host),
    ("ansible.utils.previous_nth_usable", |value, args| nth_usable(value, args, -1)),
    ("ansible.utils.reduce_on_network", reduce),
];

pub const TESTS: Table = &[
    ("ansible.utils.in_any_network", |value, args| {
        is_in_any(value, &args.only("networks")?.checked_items()?)
    }),
    ("ansible.utils.in_network", |value, args| is_in_any(value, std::slice::from_ref(args.only("network")?))),
    ("ansible.utils.ip", |value, _| Ok(exact(value).is_some().into())),
    ("ansible.utils.ip_address", |value, _| Ok(bare(value).is_some().into())),
    ("ansible.utils.ipv4", |value, _| Ok(exact(value).is_some_and(|network| !network.is_v6).into())),
    ("ansible.utils.ipv4_address", |value, _| Ok(bare(value).is_some_and(|ip| ip.is_ipv4()).into())),
    ("ansible.utils.ipv6", |value, _| Ok(exact(value).is_some_and(|network| network.is_v6).into())),
    ("ansible.utils.ipv6_address", |value, _| Ok(bare(value).is_some_and(|ip| ip.is_ipv6()).into())),
    ("ansible.utils.loopback", |value, _| Ok(bare(value).is_some_and(|ip| ip.is_loopback()).into())),
];

fn required(value: &Py) -> Result<Network> {
    Network::read(value, false)
        .ok_or_else(|| failed!("{} is not an IP address", value.repr().unwrap_or_default()))
}

/// A lone address, or a network by its own address.
fn exact(value: &Py) -> Option<Network> {
    Network::parse(value.as_str()?).filter(|network| network.address == network.first())
}

fn bare(value: &Py) -> Option<std::net::IpAddr> {
    value.as_str()?.parse().ok()
}

fn is_in_any(value: &Py, networks: &[Py]) -> Result<Py> {
    Ok(exact(value)
        .is_some_and(|inner| networks.iter().filter_map(exact).any(|outer| outer.contains(inner)))
        .into())
}

/// Of a list, the answers that are true.
fn query(value: &Py, args: &Args, only_v6: Option<bool>) -> Result<Py> {
    let [query] = args.bind(["query"])?;
    let query = query.given().map(Py::text).transpose()?.unwrap_or_default();
    let answer = |value: &Py| match Network::read(value, only_v6 == Some(true)) {
        Some(network) if only_v6.is_none_or(|is_v6| is_v6 == network.is_v6) => {
            queries::answer(network, value, &query)
        }
        _ => Ok(false.into()),
    };
    match value {
        Py::List(_) => {
            let answers = value.checked_items()?.iter().map(answer).collect::<Result<Vec<_>>>()?;
            Ok(answers.into_iter().filter(|answer| answer.is_true() == Ok(true)).collect())
        }
        Py::None | Py::Dict(_) => Err(value.mismatch("an address or a list")),
        _ => answer(value),
    }
}

fn wrap(value: &Py) -> Result<Py> {
    let one = |value: &Py| match Network::read(value, false) {
        Some(network) if network.is_v6 => queries::answer(network, value, "wrap"),
        _ => Ok(value.clone()),
    };
    if let Py::List(_) = value { value.checked_items()?.iter().map(one).collect() } else { one(value) }
}

/// These filters also take a number that is written as text.
fn number(value: &Py) -> Result<i64> {
    value.text()?.parse().map_err(|_| value.mismatch("an integer"))
}

fn add(value: &Py, args: &Args) -> Result<Py> {
    let sum = required(value)?.shifted(number(args.only("amount")?)?);
    Ok(sum.ok_or_else(|| failed!("the result is not an IP address"))?.bare().into())
}

fn nth_host(value: &Py, args: &Args) -> Result<Py> {
    let index = number(args.only("query")?)?;
    Ok(Network::read(value, false)
        .and_then(|network| network.nth(index))
        .map_or(false.into(), |host| host.bare().into()))
}

fn nth_usable(value: &Py, args: &Args, direction: i64) -> Result<Py> {
    let distance = number(args.only("offset")?)?.saturating_mul(direction);
    Ok(Network::read(value, false)
        .map_or(false.into(), |network| queries::neighbour(network, distance).into()))
}

fn is_in_usable(outer: &Py, args: &Args) -> Result<Py> {
    let (outer, inner) = (required(outer)?, required(args.only("test")?)?);
    Ok((outer.contains(inner)
        && [inner.first(), inner.last()].iter().all(|end| outer.usable().contains(end)))
    .into())
}

fn reduce(values: &Py, args: &Args) -> Result<Py> {
    let outer = required(args.only("network")?)?;
    let is_inside = |value: &Py| Network::read(value, false).is_some_and(|inner| outer.contains(inner));
    Ok(values.checked_items()?.into_iter().filter(is_inside).collect())
}

fn subnet(value: &Py, args: &Args) -> Result<Py> {
    let [query, index] = args.bind(["query", "index"])?;
    let Some(network) = Network::read(value, false).map(Network::subnet) else { return Ok(false.into()) };
    let query = query.given().map(Py::text).transpose()?.unwrap_or_default();
    if query.is_empty() {
        return Ok(network.cidr().into());
    }
    if let Some(outer) = Network::parse(&query) {
        let position =
            || (BigInt::from(network.first() - outer.first()) >> (network.bits() - network.prefix)) + 1_u8;
        let outside = || failed!("{} is not in {query}", network.cidr());
        return outer.contains(network).then(|| position().to_string().into()).ok_or_else(outside);
    }
    let resized =
        network.with_prefix(number(&query.into())?).ok_or_else(|| failed!("the prefix is out of range"))?;
    let found = match index.given().map(number).transpose()? {
        None if network.is_single() => Some(resized),
        // The networks around an address, from the widest.
        Some(index) if network.is_single() => {
            let count = (network.bits() - resized.prefix) as usize;
            crate::py::position(index, count)
                .and_then(|step| network.with_prefix(i64::from(resized.prefix) + step as i64))
        }
        _ if resized.prefix < network.prefix => {
            return Err(failed!("the subnets would be larger than the network"));
        }
        None => return Ok((BigInt::from(1) << (resized.prefix - network.prefix)).to_string().into()),
        Some(index) => {
            let steps = u128::from(if index < 0 { !index } else { index }.unsigned_abs());
            let offset = steps
                .checked_mul(resized.hostmask().saturating_add(1))
                .filter(|offset| *offset <= network.hostmask());
            offset.map(|offset| {
                resized.at(if index < 0 { network.last() - offset } else { network.first() + offset })
            })
        }
    };
    Ok(found.map_or(false.into(), |found| found.subnet().cidr().into()))
}
