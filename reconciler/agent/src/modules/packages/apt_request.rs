//! One item of apt's `name`, compared with dpkg's database.

use std::collections::BTreeSet;
use std::fmt;

use moorline_pyregex::{has_wildcards, wildcard};

use super::dpkg::{Database, compare_versions};
use crate::{Result, fail};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Request {
    pub name: String,
    pub version: Version,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Version {
    Any,
    /// May hold wildcards.
    Exactly(String),
    AtLeast(String),
}

impl Request {
    pub fn parse(item: &str) -> Result<Self> {
        let (name, version) = match item.split_once('=') {
            None => (item, Version::Any),
            Some((_, version)) if version.contains('=') => fail!("`{item}` is not a valid package name"),
            Some((name, version)) => match name.strip_suffix('>') {
                Some(name) => (name, Version::AtLeast(version.trim().into())),
                None => (name, Version::Exactly(version.trim().into())),
            },
        };
        // apt-get would take `name-` as a removal, and `~` or `?` as the start of a search.
        let name = name.trim();
        if name.is_empty() || name.ends_with('-') || name.starts_with(['~', '-', '.', '/']) {
            fail!("`{item}` is not a valid package name");
        }
        Ok(Self { name: name.to_owned(), version })
    }

    pub fn accepts(&self, version: &str) -> bool {
        match &self.version {
            Version::Any => true,
            Version::Exactly(pattern) => wildcard(pattern).matches(version),
            Version::AtLeast(lowest) => compare_versions(version, lowest).is_ge(),
        }
    }

    /// The package's name, without the `/release` that it may be asked from.
    pub fn package(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    pub fn is_met(&self, database: &Database) -> bool {
        database.installed(self.package()).is_some_and(|found| self.accepts(found.version))
    }

    /// The packages that a removal would take away.
    pub fn present_in(&self, database: &Database, purge: bool) -> BTreeSet<String> {
        let named: Vec<_> = if has_wildcards(&self.name) {
            database.packages().filter(|it| wildcard(&self.name).matches(&database.full_name(it))).collect()
        } else {
            database.get(self.package()).into_iter().collect()
        };
        let present = named.into_iter().filter(|it| it.has_files(purge) && self.accepts(it.version));
        present.map(|package| database.full_name(package)).collect()
    }
}

/// As `apt-get install` takes it.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.version {
            Version::Exactly(version) => write!(f, "{}={version}", self.name),
            _ => f.write_str(&self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compares_names_and_versions() {
        let database =
            Database::parse("Package: mawk\nStatus: install ok installed\nArchitecture: all\nVersion: 1.3-1");
        let met = |item| Request::parse(item).map(|it| it.is_met(&database)).ok();
        assert_eq!(["mawk", "mawk=1.3*", "mawk >= 1.2", "mawk/stable"].map(met), [Some(true); 4]);
        assert_eq!(["gawk", "mawk=1.3", "mawk>=1.10"].map(met), [Some(false); 3]);
        assert_eq!(["mawk-", "~i", "mawk==1", ""].map(met), [None; 4]);
        assert_eq!(Vec::from_iter(Request::parse("*wk").unwrap().present_in(&database, false)), ["mawk"]);
    }
}
