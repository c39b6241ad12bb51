//! Finds a name's addresses without the C library's resolver, which a static program can't load.

use std::net::IpAddr;
use std::time::Duration;

use crate::{Host, Program, Result, fail};

/// Asks /etc/hosts, and then the host's own resolver through `getent`.
pub fn addresses(host: &Host, name: &str, patience: Duration) -> Result<Vec<IpAddr>> {
    if let Ok(address) = name.trim_matches(['[', ']']).parse() {
        return Ok(vec![address]);
    }
    let mut found = listed(&host.read_text("/etc/hosts")?.unwrap_or_default(), name);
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

fn listed(table: &str, name: &str) -> Vec<IpAddr> {
    let address = |line: &str| {
        let mut words = line.split('#').next()?.split_whitespace();
        let address = words.next()?.parse().ok()?;
        words.any(|word| word.eq_ignore_ascii_case(name)).then_some(address)
    };
    table.lines().filter_map(address).collect()
}
