//! Reads /etc/hosts.

pub const PATH: &str = "/etc/hosts";

/// Each line's address and names.
pub fn entries(table: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    table.lines().filter_map(|line| {
        let mut words = line.split('#').next()?.split_whitespace();
        Some((words.next()?, words.collect()))
    })
}

pub fn addresses_of<'a>(table: &'a str, name: &str) -> impl Iterator<Item = &'a str> {
    entries(table).filter(|(_, names)| names.iter().any(|it| it.eq_ignore_ascii_case(name))).map(|it| it.0)
}
