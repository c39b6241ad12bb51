//! Asks the kernel for its addresses and routes, as `ip` does.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::fd::OwnedFd;

use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};

const HEADER: usize = 16;
const MESSAGE_ERROR: u16 = 2;
const MESSAGE_DONE: u16 = 3;
const GET_ADDRESS: u16 = 22;
const GET_ROUTE: u16 = 26;
const REQUEST: u16 = 1;
const DUMP: u16 = 0x300;

const ADDRESS_PEER: u16 = 1;
const ADDRESS_LOCAL: u16 = 2;
const ADDRESS_LABEL: u16 = 3;
const ADDRESS_BROADCAST: u16 = 4;
const ROUTE_DESTINATION: u16 = 1;
const ROUTE_INTERFACE: u16 = 4;
const ROUTE_GATEWAY: u16 = 5;
const ROUTE_SOURCE: u16 = 7;

#[derive(Clone, Debug)]
pub struct Address {
    pub interface: u32,
    pub address: IpAddr,
    pub prefix: u8,
    pub scope: u8,
    pub secondary: bool,
    pub broadcast: Option<IpAddr>,
    pub label: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Route {
    pub interface: u32,
    pub source: IpAddr,
    pub gateway: Option<IpAddr>,
}

pub struct Netlink(OwnedFd);

impl Netlink {
    pub fn open() -> io::Result<Self> {
        let socket =
            rustix::net::socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None);
        Ok(Self(socket?))
    }

    pub fn addresses(&self) -> io::Result<Vec<Address>> {
        let mut addresses = Vec::new();
        self.ask(GET_ADDRESS, REQUEST | DUMP, &[0; 8], |body| addresses.extend(parse_address(body)))?;
        Ok(addresses)
    }

    /// The route that a packet to `target` would take. No packet is sent.
    pub fn route_to(&self, target: IpAddr) -> Option<Route> {
        let (family, octets) = match target {
            IpAddr::V4(address) => (AddressFamily::INET, address.octets().to_vec()),
            IpAddr::V6(address) => (AddressFamily::INET6, address.octets().to_vec()),
        };
        let mut body = vec![0; 12];
        body[..2].copy_from_slice(&[family.as_raw() as u8, octets.len() as u8 * 8]);
        body.extend((octets.len() as u16 + 4).to_ne_bytes());
        body.extend(ROUTE_DESTINATION.to_ne_bytes());
        body.extend(octets);
        let mut route = None;
        self.ask(GET_ROUTE, REQUEST, &body, |body| route = parse_route(body)).ok()?;
        route
    }

    fn ask(&self, kind: u16, flags: u16, body: &[u8], mut each: impl FnMut(&[u8])) -> io::Result<()> {
        let length = (HEADER + body.len()) as u32;
        let request = [&length.to_ne_bytes()[..], &kind.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8], body];
        rustix::net::send(&self.0, &request.concat(), SendFlags::empty())?;
        let mut buffer = vec![0; 32 * 1024];
        loop {
            let (received, _) = rustix::net::recv(&self.0, &mut buffer[..], RecvFlags::empty())?;
            let mut rest = &buffer[..received];
            while let Some(length) = u32_at(rest, 0) {
                let body = rest.get(HEADER..length as usize).ok_or(io::ErrorKind::InvalidData)?;
                match u16_at(rest, 4) {
                    Some(MESSAGE_DONE) => return Ok(()),
                    Some(MESSAGE_ERROR) => {
                        let code = u32_at(body, 0).unwrap_or_default().cast_signed();
                        return Err(io::Error::from_raw_os_error(-code));
                    }
                    _ => each(body),
                }
                rest = rest.get((length as usize).next_multiple_of(4)..).unwrap_or_default();
            }
            if flags & DUMP == 0 {
                return Ok(());
            }
        }
    }
}

fn parse_address(body: &[u8]) -> Option<Address> {
    let (&[_, prefix, flags, scope, ..], attributes) = body.split_first_chunk::<8>()?;
    let find = |kind| attribute(attributes, kind);
    let address = ip(find(ADDRESS_LOCAL).or_else(|| find(ADDRESS_PEER))?)?;
    Some(Address {
        interface: u32_at(body, 4)?,
        address,
        prefix,
        scope,
        secondary: flags & 1 != 0,
        broadcast: find(ADDRESS_BROADCAST).and_then(ip),
        label: find(ADDRESS_LABEL).map(|label| String::from_utf8_lossy(label).trim_end_matches('\0').into()),
    })
}

fn parse_route(body: &[u8]) -> Option<Route> {
    let attributes = body.get(12..)?;
    let find = |kind| attribute(attributes, kind);
    Some(Route {
        interface: u32_at(find(ROUTE_INTERFACE)?, 0)?,
        source: ip(find(ROUTE_SOURCE)?)?,
        gateway: find(ROUTE_GATEWAY).and_then(ip),
    })
}

fn attribute(mut attributes: &[u8], kind: u16) -> Option<&[u8]> {
    loop {
        let length = usize::from(u16_at(attributes, 0)?);
        let value = attributes.get(4..length)?;
        if u16_at(attributes, 2)? == kind {
            return Some(value);
        }
        attributes = attributes.get(length.next_multiple_of(4)..)?;
    }
}

fn ip(octets: &[u8]) -> Option<IpAddr> {
    let v4 = <[u8; 4]>::try_from(octets).map(|octets| Ipv4Addr::from(octets).into());
    v4.or_else(|_| <[u8; 16]>::try_from(octets).map(|octets| Ipv6Addr::from(octets).into())).ok()
}

fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}
