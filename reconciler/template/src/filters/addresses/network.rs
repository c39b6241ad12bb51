//! An IP address with the length of its network's prefix, as a number.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::py::Py;

#[derive(Clone, Copy, PartialEq)]
pub struct Network {
    pub address: u128,
    pub prefix: u32,
    pub is_v6: bool,
}

/// What IANA lists as not reachable from everywhere, with the exceptions first.
const SCOPES: &[(&str, bool)] = &[
    ("192.0.0.9/32", true),
    ("192.0.0.10/32", true),
    ("0.0.0.0/8", false),
    ("10.0.0.0/8", false),
    ("100.64.0.0/10", false),
    ("127.0.0.0/8", false),
    ("169.254.0.0/16", false),
    ("172.16.0.0/12", false),
    ("192.0.0.0/24", false),
    ("192.0.2.0/24", false),
    ("192.168.0.0/16", false),
    ("198.18.0.0/15", false),
    ("198.51.100.0/24", false),
    ("203.0.113.0/24", false),
    ("240.0.0.0/4", false),
    ("::/127", false),
    ("::ffff:0:0/96", false),
    ("64:ff9b:1::/48", false),
    ("100::/64", false),
    ("2001::/23", false),
    ("2001:db8::/32", false),
    ("fc00::/7", false),
    ("fe80::/10", false),
];

impl Network {
    /// An address, with or without a prefix or a mask.
    pub fn parse(text: &str) -> Option<Self> {
        let (address, suffix) =
            text.split_once('/').map_or((text, None), |(address, suffix)| (address, Some(suffix)));
        match address.parse().ok()? {
            IpAddr::V4(address) => Self::host(address.to_bits().into(), false),
            IpAddr::V6(address) => Self::host(address.to_bits(), true),
        }
        .with_suffix(suffix)
    }

    /// The same, or an address as one number, which is IPv6 if it must be or `prefers_v6`.
    pub fn read(value: &Py, prefers_v6: bool) -> Option<Self> {
        let text = Some(value).filter(|value| !matches!(value, Py::Int(0)))?.text().ok()?;
        Self::parse(&text).or_else(|| {
            let (number, suffix) =
                text.split_once('/').map_or((&*text, None), |(number, suffix)| (number, Some(suffix)));
            let number: u128 = number.parse().ok()?;
            let read = |is_v6| Self::host(number, is_v6).with_suffix(suffix);
            (!prefers_v6 && u32::try_from(number).is_ok())
                .then(|| read(false))
                .flatten()
                .or_else(|| read(true))
        })
    }

    fn host(address: u128, is_v6: bool) -> Self {
        Self { address, prefix: if is_v6 { 128 } else { 32 }, is_v6 }
    }

    fn with_suffix(self, suffix: Option<&str>) -> Option<Self> {
        let Some(suffix) = suffix else { return Some(self) };
        if let Ok(prefix) = suffix.parse() {
            return self.with_prefix(prefix);
        }
        let mask = Self::parse(suffix).filter(|mask| mask.is_v6 == self.is_v6)?.address;
        let mut candidates = (0..=self.bits()).map(|prefix| Self { prefix, ..self });
        let by_netmask = candidates.clone().find(|network| network.netmask() == mask);
        by_netmask.or_else(|| candidates.find(|network| network.hostmask() == mask))
    }

    pub fn with_prefix(self, prefix: i64) -> Option<Self> {
        Some(Self { prefix: u32::try_from(prefix).ok().filter(|prefix| *prefix <= self.bits())?, ..self })
    }

    pub fn at(self, address: u128) -> Self {
        Self { address, ..self }
    }

    pub fn bits(self) -> u32 {
        if self.is_v6 { 128 } else { 32 }
    }

    /// One less than the number of addresses in the network.
    pub fn hostmask(self) -> u128 {
        u128::MAX.checked_shr(128 - self.bits() + self.prefix).unwrap_or(0)
    }

    pub fn netmask(self) -> u128 {
        Self { prefix: 0, ..self }.hostmask() ^ self.hostmask()
    }

    pub fn first(self) -> u128 {
        self.address & self.netmask()
    }

    pub fn last(self) -> u128 {
        self.address | self.hostmask()
    }

    pub fn is_single(self) -> bool {
        self.hostmask() == 0
    }

    /// Whether the address is the network's own, in a network of several.
    pub fn is_network(self) -> bool {
        !self.is_single() && self.address == self.first()
    }

    /// The addresses that hosts can have.
    pub fn usable(self) -> std::ops::RangeInclusive<u128> {
        let reserved = u128::from(self.hostmask() > 1);
        self.first() + reserved..=self.last() - reserved
    }

    /// The address with this number in the network, from its end if negative.
    pub fn nth(self, index: i64) -> Option<Self> {
        let distance = u128::from(if index < 0 { !index } else { index }.unsigned_abs());
        (distance <= self.hostmask())
            .then(|| self.at(if index < 0 { self.last() - distance } else { self.first() + distance }))
    }

    pub fn shifted(self, by: i64) -> Option<Self> {
        let address = self.address.checked_add_signed(by.into())?;
        (self.is_v6 || u32::try_from(address).is_ok()).then(|| self.at(address))
    }

    pub fn contains(self, other: Self) -> bool {
        self.is_v6 == other.is_v6 && self.first() <= other.first() && other.last() <= self.last()
    }

    pub fn is_in(self, network: &str) -> bool {
        Self::parse(network).is_some_and(|network| network.contains(Self::host(self.address, self.is_v6)))
    }

    pub fn is_global(self) -> bool {
        SCOPES.iter().find(|(network, _)| self.is_in(network)).is_none_or(|(_, is_global)| *is_global)
    }

    pub fn ip(self) -> IpAddr {
        if self.is_v6 {
            Ipv6Addr::from_bits(self.address).into()
        } else {
            Ipv4Addr::from_bits(self.address as u32).into()
        }
    }

    /// Any address of this family as text.
    pub fn show(self, address: u128) -> String {
        match self.at(address).ip() {
            // The old IPv4-compatible form, as the C library prints it.
            IpAddr::V6(_) if (0x1_0000..=u32::MAX.into()).contains(&address) => {
                format!("::{}", Ipv4Addr::from_bits(address as u32))
            }
            ip => ip.to_string(),
        }
    }

    pub fn bare(self) -> String {
        self.show(self.address)
    }

    pub fn cidr(self) -> String {
        format!("{}/{}", self.bare(), self.prefix)
    }

    pub fn subnet(self) -> Self {
        self.at(self.first())
    }
}
