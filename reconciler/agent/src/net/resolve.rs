//! Finds a name's addresses without the C library's resolver, which a static program can't load.

use std::net::IpAddr;
use std::time::Duration;

use super::hosts_file;
use crate::{Host, Program, Result, fail};

/// Asks /etc/hosts, and then the host's own resolver through `getent`.
pub fn addresses(host: &Host, name: &str, patience: Duration) -> Result<Vec<IpAddr>> {
    if let Ok(address) = name.trim_matches(['[', ']']).parse() {
        return Ok(vec![address]);
    }
    let table = host.read_text(hosts_file::PATH)?.unwrap_or_default();
    let mut found: Vec<IpAddr> = hosts_file::addresses_of(&table, name).flat_map(str::parse).collect();
    if found.is_empty() {
        let question = Program::new("getent").args(["ahosts", name]).time_limit(patience).unchecked();
        let answer = host.query(question)?.stdout;
        found.extend(answer.lines().filter_map(|line| line.split(' ').next()?.parse::<IpAddr>().ok()));
        found.dedup();
    }
    if found.is_empty() {
        fail!("the name {name} does not resolve");
    }
    Ok(found)
}
