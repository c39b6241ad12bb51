//! The host's names, and the user whom the agent runs as.

use std::time::Duration;

use moorline_protocol::Fields;
use rustix::process::{getegid, geteuid, getgid, getuid};

use super::{put, read};
use crate::net::hosts_file;
use crate::{Host, Program, Result};

pub fn node_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub fn names(host: &Host, node: &str, timeout: Duration, facts: &mut Fields) {
    let fqdn = fqdn(host, node, timeout);
    put(facts, "hostname", node.split('.').next());
    put(facts, "domain", fqdn.split_once('.').map_or("", |(_, domain)| domain));
    put(facts, "fqdn", fqdn);
    put(facts, "nodename", node);
}

/// The first name with a dot among those of the node's address. The resolver is asked only about a
/// node that the hosts file lacks.
fn fqdn(host: &Host, node: &str, timeout: Duration) -> String {
    let ask = |database, key: &str| {
        let answer = host.query(Program::new("getent").args([database, "--", key]).time_limit(timeout));
        answer.ok().map(|answer| answer.stdout)
    };
    let resolved = || {
        let addresses = ask("ahosts", node)?;
        let address = addresses.split_whitespace().next()?;
        best_name(&ask("hosts", address)?, address)
    };
    let table = read(hosts_file::PATH).unwrap_or_default();
    from_table(&table, node).or_else(resolved).unwrap_or_else(|| node.to_owned())
}

fn from_table(table: &str, node: &str) -> Option<String> {
    best_name(table, hosts_file::addresses_of(table, node).next()?)
}

fn best_name(table: &str, address: &str) -> Option<String> {
    let (_, names) = hosts_file::entries(table).find(|(listed, _)| *listed == address)?;
    names.iter().find(|name| name.contains('.')).or(names.first()).map(|name| (*name).to_owned())
}

pub(super) fn environment(host: &Host) -> Fields {
    let own = std::env::vars_os();
    let own = own.map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into_owned()));
    own.chain(host.added_environment().clone()).map(|(name, value)| (name, value.into())).collect()
}

pub(super) fn user(host: &Host, facts: &mut Fields) -> Result<()> {
    if let Some(user) = host.user_by_id(getuid().as_raw())? {
        put(facts, "user_id", user.name);
        put(facts, "user_uid", user.uid);
        put(facts, "user_gid", user.gid);
        put(facts, "user_gecos", user.comment);
        put(facts, "user_dir", user.home);
        put(facts, "user_shell", user.shell);
    }
    put(facts, "real_user_id", getuid().as_raw());
    put(facts, "effective_user_id", geteuid().as_raw());
    put(facts, "real_group_id", getgid().as_raw());
    put(facts, "effective_group_id", getegid().as_raw());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_full_name_is_that_of_the_nodes_address() {
        let table = "127.0.0.1 localhost\n127.0.0.1 vm\n#10.0.0.9 web\n10.0.0.1 web web.example.com # note\n";
        let found = ["web", "vm", "db"].map(|node| from_table(table, node));
        assert_eq!(found, [Some("web.example.com".into()), Some("localhost".into()), None]);
    }
}
