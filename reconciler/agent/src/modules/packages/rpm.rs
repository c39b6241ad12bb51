//! RPM's database, which only `rpm` can read.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use moorline_pyregex::{has_wildcards, wildcard};

use crate::{Host, Program, Result};

/// Of its sqlite, Berkeley DB and ndb back ends. Not the directory, where a mere query writes files.
pub(super) const DATABASES: [&str; 3] =
    ["/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages", "/var/lib/rpm/Packages.db"];
const FORMAT: &str = "--queryformat=%{NAME} %{EPOCH} %{VERSION} %{RELEASE} %{ARCH}\n";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Package {
    pub name: String,
    pub epoch: Option<String>,
    pub version: String,
    pub release: String,
    pub architecture: String,
}

impl Package {
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<_> = line.split(' ').map(str::to_owned).collect();
        let [name, epoch, version, release, architecture] = fields.try_into().ok()?;
        Some(Self {
            name,
            epoch: Some(epoch).filter(|epoch| epoch != "(none)"),
            version,
            release,
            architecture,
        })
    }

    /// Each way of naming it that dnf takes.
    fn names(&self) -> impl Iterator<Item = String> {
        let Self { name, version, release, architecture, .. } = self;
        let epoch = self.epoch.as_deref().unwrap_or("0");
        let versioned = [format!("{name}-{version}"), format!("{name}-{epoch}:{version}")].into_iter();
        let longer =
            move |it: String| [format!("{it}-{release}.{architecture}"), format!("{it}-{release}"), it];
        [name.clone(), format!("{name}.{architecture}")].into_iter().chain(versioned.flat_map(longer))
    }

    pub fn is_named(&self, spec: &str) -> bool {
        if !has_wildcards(spec) {
            return spec.starts_with(&self.name) && self.names().any(|name| name == spec);
        }
        let pattern = wildcard(spec);
        self.names().any(|name| pattern.matches(&name))
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let epoch = self.epoch.as_ref().filter(|epoch| *epoch != "0").map(|epoch| format!("{epoch}:"));
        write!(
            f,
            "{}-{}{}-{}.{}",
            self.name,
            epoch.unwrap_or_default(),
            self.version,
            self.release,
            self.architecture
        )
    }
}

fn query(root: Option<&str>) -> Program {
    query_as(root, FORMAT)
}

/// Checking each header's digest and signature would take most of a query's time.
fn query_as(root: Option<&str>, format: &str) -> Program {
    Program::from_words(["rpm", "--query", "--nodigest", "--nosignature", format])
        .option("--root", root)
        .c_locale()
}

fn packages(host: &Host, query: Program) -> Result<Vec<Package>> {
    Ok(host.query(query)?.stdout.lines().filter_map(Package::parse).collect())
}

pub(super) fn installed(host: &Host, root: Option<&str>) -> Result<Vec<Package>> {
    packages(host, query(root).arg("--all"))
}

/// Whether an installed package provides a capability or a file.
pub(super) fn is_provided(host: &Host, root: Option<&str>, capability: &str) -> Result<bool> {
    // dnf takes a pattern of capabilities, and rpm does not.
    if has_wildcards(capability) {
        let all = host.query(query_as(root, "--queryformat=[%{PROVIDENAME}\n]").arg("--all"))?.stdout;
        let pattern = wildcard(capability);
        return Ok(all.lines().any(|name| pattern.matches(name)));
    }
    Ok(host.query(query(root).args(["--whatprovides", "--", capability]).unchecked())?.succeeded())
}

/// Those of the capabilities that rpm, asked for all at once, says nothing provides.
pub(super) fn unprovided(host: &Host, root: Option<&str>, capabilities: &[&str]) -> Result<HashSet<String>> {
    if capabilities.is_empty() {
        return Ok(HashSet::new());
    }
    let said = host.query(query(root).args(["--whatprovides", "--"]).args(capabilities).unchecked())?.stdout;
    Ok(said.lines().filter_map(|line| line.strip_prefix("no package provides ")).map(str::to_owned).collect())
}

pub(super) fn in_file(host: &Host, file: &Path) -> Result<Option<Package>> {
    Ok(packages(host, query(None).args(["--package", "--"]).arg(file))?.pop())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_a_package_by_each_form_of_its_name() {
        let package = Package::parse("vim-minimal 2 9.1 3.el9 x86_64").unwrap();
        let own = [
            "vim-minimal",
            "vim-minimal.x86_64",
            "vim-minimal-9.1",
            "vim-minimal-2:9.1-3.el9",
            "vim-minimal-9*",
        ];
        assert_eq!(own.map(|spec| package.is_named(spec)), [true; 5]);
        assert_eq!(
            ["vim", "vim-minimal-9", "vim-minimal.i686"].map(|spec| package.is_named(spec)),
            [false; 3]
        );
        assert_eq!(package.to_string(), "vim-minimal-2:9.1-3.el9.x86_64");
    }
}
