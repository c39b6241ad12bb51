//! dpkg's database, read without starting dpkg.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

pub const STATUS_FILE: &str = "/var/lib/dpkg/status";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Package<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub architecture: &'a str,
    pub section: &'a str,
    state: &'a str,
}

impl Package<'_> {
    pub fn is_installed(&self) -> bool {
        matches!(self.state, "installed" | "triggers-pending" | "triggers-awaited")
    }

    /// Whether a removal, or a purge, would have anything to take away.
    pub fn has_files(&self, counting_configuration: bool) -> bool {
        self.state != "not-installed" && (counting_configuration || self.state != "config-files")
    }
}

pub struct Database<'a> {
    by_name: HashMap<&'a str, Vec<Package<'a>>>,
}

impl<'a> Database<'a> {
    pub fn parse(status: &'a str) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        let mut package = Package::default();
        for line in status.lines().chain([""]).filter(|line| !line.starts_with(' ')) {
            let (field, value) = line.split_once(':').unwrap_or_default();
            let value = value.trim_ascii();
            match field {
                "Package" => package.name = value,
                "Version" => package.version = value,
                "Architecture" => package.architecture = value,
                "Section" => package.section = value,
                "Status" => package.state = value.rsplit(' ').next().unwrap_or_default(),
                "" if !package.name.is_empty() => {
                    by_name.entry(package.name).or_default().push(std::mem::take(&mut package));
                }
                _ => {}
            }
        }
        Self { by_name }
    }

    pub fn packages(&self) -> impl Iterator<Item = &Package<'a>> {
        self.by_name.values().flatten()
    }

    /// `name` or `name:architecture`. A bare name means the host's own architecture, as it does to apt.
    pub fn get(&self, name: &str) -> Option<&Package<'a>> {
        let (name, architecture) = name.split_once(':').unwrap_or((name, self.native_architecture()));
        let fits = |it: &&Package| {
            it.architecture == architecture || it.architecture == "all" || architecture == "any"
        };
        self.by_name.get(name)?.iter().find(fits)
    }

    pub fn installed(&self, name: &str) -> Option<&Package<'a>> {
        self.get(name).filter(|package| package.is_installed())
    }

    /// The name by which apt knows this very package.
    pub fn full_name(&self, package: &Package) -> String {
        match package.architecture {
            own if own == "all" || own == self.native_architecture() => package.name.to_owned(),
            foreign => format!("{}:{foreign}", package.name),
        }
    }

    pub fn native_architecture(&self) -> &'a str {
        self.by_name.get("dpkg").and_then(|it| it.first()).map_or("any", |dpkg| dpkg.architecture)
    }
}

/// The packages that apt's `extended_states` marks as installed only for the sake of others.
pub fn automatic_packages(states: &str) -> HashSet<&str> {
    let marked = states.split("\n\n").filter(|entry| entry.contains("Auto-Installed: 1"));
    marked.filter_map(|entry| entry.lines().find_map(|line| line.strip_prefix("Package: "))).collect()
}

/// Orders two versions as Debian's policy does.
pub fn compare_versions(left: &str, right: &str) -> Ordering {
    fn parts(version: &str) -> [&str; 3] {
        let (epoch, rest) = version.split_once(':').unwrap_or(("0", version));
        let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, "0"));
        [epoch, upstream, revision]
    }
    let mut orders = parts(left).into_iter().zip(parts(right)).map(|(left, right)| compare_part(left, right));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

fn compare_part(mut left: &str, mut right: &str) -> Ordering {
    /// Takes a run of other characters and a run of digits, as a key that sorts in the right order.
    fn take<'a>(text: &mut &'a str) -> (Vec<i32>, usize, &'a str) {
        let (word, rest) = text.split_at(text.find(|it: char| it.is_ascii_digit()).unwrap_or(text.len()));
        let (number, rest) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len()));
        *text = rest;
        let weight = |byte: u8| match byte {
            b'~' => -1,
            _ if byte.is_ascii_alphabetic() => i32::from(byte),
            _ => i32::from(byte) + 256,
        };
        let number = number.trim_start_matches('0');
        (word.bytes().map(weight).chain([0]).collect(), number.len(), number)
    }
    while !(left.is_empty() && right.is_empty()) {
        let order = take(&mut left).cmp(&take(&mut right));
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

#[cfg(test)]
mod tests {
    use super::*;

    const STATUS: &str = "\
        Package: dpkg\nStatus: install ok installed\nArchitecture: amd64\nVersion: 1.21\n\n\
        Package: mawk\nStatus: hold ok installed\nArchitecture: amd64\nVersion: 1.3-1\n\
        Description: one\n Package: two\n\n\
        Package: gone\nStatus: deinstall ok config-files\nArchitecture: all\nVersion: 1\n\n\
        Package: broken\nStatus: install ok half-configured\nArchitecture: all\nVersion: 1\n\n\
        Package: libz\nStatus: install ok installed\nArchitecture: i386\nVersion: 1";

    #[test]
    fn only_a_configured_package_of_the_right_architecture_is_installed() {
        let database = Database::parse(STATUS);
        let names = ["mawk", "mawk:amd64", "two", "gone", "broken", "libz", "libz:i386"];
        let installed: Vec<_> = names.into_iter().filter(|name| database.installed(name).is_some()).collect();
        assert_eq!(installed, ["mawk", "mawk:amd64", "libz:i386"]);
    }

    #[test]
    fn versions_sort_as_in_dpkg() {
        let rising =
            ["1.0~~", "1.0~rc1", "1.0", "1.0-1", "1.0-1+b1", "1.0a", "1.0+1", "1.9", "1.10", "1:0.1"];
        for pair in rising.windows(2) {
            assert_eq!(compare_versions(pair[0], pair[1]), Ordering::Less, "{pair:?}");
        }
        assert_eq!(compare_versions("0:1.01-0", "1.1"), Ordering::Equal);
    }
}
