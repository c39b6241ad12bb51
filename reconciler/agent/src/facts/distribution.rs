//! Which Linux distribution the host runs, under the names that playbooks compare with.

use std::collections::BTreeMap;

use moorline_protocol::Fields;
use serde_json::json;

use super::{put, read};

/// What stands for a value that the host does not state.
const UNKNOWN: &str = "NA";

/// An `os-release` ID, the name that playbooks know it by, and its family.
const KNOWN: &[(&str, &str, &str)] = &[
    ("almalinux", "AlmaLinux", "RedHat"),
    ("alpine", "Alpine", "Alpine"),
    ("amzn", "Amazon", "RedHat"),
    ("arch", "Archlinux", "Archlinux"),
    ("archarm", "Archlinux", "Archlinux"),
    ("centos", "CentOS", "RedHat"),
    ("cloudlinux", "CloudLinux", "RedHat"),
    ("debian", "Debian", "Debian"),
    ("devuan", "Devuan", "Debian"),
    ("fedora", "Fedora", "RedHat"),
    ("gentoo", "Gentoo", "Gentoo"),
    ("kali", "Kali", "Debian"),
    ("linuxmint", "Linux Mint", "Debian"),
    ("ol", "OracleLinux", "RedHat"),
    ("opensuse-leap", "openSUSE Leap", "Suse"),
    ("opensuse-tumbleweed", "openSUSE Tumbleweed", "Suse"),
    ("pop", "Pop!_OS", "Debian"),
    ("raspbian", "Debian", "Debian"),
    ("rhel", "RedHat", "RedHat"),
    ("rocky", "Rocky", "RedHat"),
    ("sled", "SLED", "Suse"),
    ("sles", "SLES", "Suse"),
    ("sles_sap", "SLES_SAP", "Suse"),
    ("suse", "SUSE", "Suse"),
    ("ubuntu", "Ubuntu", "Debian"),
];

#[derive(Debug)]
pub struct Distribution {
    pub name: String,
    pub family: String,
    pub version: String,
    pub release: String,
    minor: Option<String>,
    os_release: BTreeMap<String, String>,
}

impl Distribution {
    pub fn of_this_host() -> Self {
        Self::identify(&|path| read(path))
    }

    fn identify(read: &dyn Fn(&str) -> Option<String>) -> Self {
        let text = read("/etc/os-release").or_else(|| read("/usr/lib/os-release"));
        let os_release = assignments(&text.unwrap_or_default());
        let field = |key: &str| os_release.get(key).map(String::as_str);
        let id = field("ID").unwrap_or("linux");
        let known = |id: &str| KNOWN.iter().find(|(known, ..)| *known == id);
        let name = known(id).map_or_else(|| capitalised(id), |(_, name, _)| (*name).to_owned());
        let relative = known(id).or_else(|| field("ID_LIKE")?.split_whitespace().find_map(known));
        let family = relative.map_or_else(|| name.clone(), |(.., family)| (*family).to_owned());
        let mut version = field("VERSION_ID").unwrap_or(UNKNOWN).to_owned();
        let codename = field("VERSION_CODENAME").or_else(|| parenthesised(field("VERSION")?));
        let mut release = codename.unwrap_or(UNKNOWN).to_owned();
        let mut minor = None;
        match id {
            "debian" | "raspbian" => {
                let point_release = read("/etc/debian_version");
                minor = point_release.as_deref().and_then(second_number);
                version = point_release.filter(|_| id == "debian").unwrap_or(version);
            }
            "centos" if field("NAME") == Some("CentOS Stream") => release = "Stream".into(),
            "centos" => {
                let text = read("/etc/centos-release").unwrap_or_default();
                if let Some(full) = text.split(' ').find(|word| word.starts_with(&version)) {
                    version = full.split('.').take(2).collect::<Vec<_>>().join(".");
                }
            }
            "amzn" => minor = Some(second_number(&version).unwrap_or_else(|| UNKNOWN.into())),
            "opensuse-tumbleweed" => release.clear(),
            _ if family == "Suse" => release = second_number(&version).unwrap_or_else(|| "0".into()),
            _ => {}
        }
        Self { name, family, version, release, minor, os_release }
    }

    pub fn major_version(&self) -> &str {
        self.version.split('.').next().unwrap_or_default()
    }

    /// The file that Ansible would name as its source, and that file's variety.
    fn source(&self) -> (&str, &str) {
        match (self.name.as_str(), self.family.as_str()) {
            ("OracleLinux", _) => ("/etc/oracle-release", "OracleLinux"),
            ("CentOS", _) if self.release == "Stream" => ("/etc/centos-release", "CentOS"),
            ("Amazon", _) => ("/etc/os-release", "Amazon"),
            (_, "RedHat") => ("/etc/redhat-release", "RedHat"),
            (_, "Suse") => ("/etc/os-release", "SUSE"),
            (_, "Archlinux") => ("/etc/arch-release", "Archlinux"),
            (_, "Alpine") => ("/etc/alpine-release", "Alpine"),
            (_, family) => ("/etc/os-release", family),
        }
    }

    pub(super) fn facts(&self, facts: &mut Fields) {
        let (path, variety) = self.source();
        put(facts, "distribution", self.name.as_str());
        put(facts, "distribution_release", self.release.as_str());
        put(facts, "distribution_version", self.version.as_str());
        put(facts, "distribution_major_version", self.major_version());
        put(facts, "distribution_file_path", path);
        put(facts, "distribution_file_variety", variety);
        put(facts, "distribution_file_parsed", true);
        put(facts, "os_family", self.family.as_str());
        if let Some(minor) = &self.minor {
            put(facts, "distribution_minor_version", minor.as_str());
        }
    }

    /// What `lsb_release` would say, if the host has it or its file.
    pub(super) fn lsb(&self, file: Option<&str>, has_program: bool) -> serde_json::Value {
        let stated = assignments(file.unwrap_or_default());
        let own = |key| self.os_release.get(key).map_or("n/a", String::as_str);
        let [id, release, codename, description] = if stated.contains_key("DISTRIB_ID") {
            ["DISTRIB_ID", "DISTRIB_RELEASE", "DISTRIB_CODENAME", "DISTRIB_DESCRIPTION"]
                .map(|key| stated.get(key).cloned().unwrap_or_default())
        } else if has_program {
            let [release, codename, description] =
                ["VERSION_ID", "VERSION_CODENAME", "PRETTY_NAME"].map(|key| own(key).to_owned());
            [capitalised(own("ID")), release, codename, description]
        } else {
            return json!({});
        };
        let major = release.split('.').next();
        json!({"id": id, "release": release, "codename": codename, "description": description, "major_release": major})
    }
}

/// The `KEY="value"` lines of a file that a shell could source.
pub(super) fn assignments(text: &str) -> BTreeMap<String, String> {
    let pairs = text.lines().filter_map(|line| line.trim().split_once('='));
    pairs.map(|(key, value)| (key.to_owned(), value.trim_matches(['"', '\'']).to_owned())).collect()
}

fn parenthesised(text: &str) -> Option<&str> {
    Some(text.split_once('(')?.1.split_once(')')?.0)
}

fn second_number(version: &str) -> Option<String> {
    version.split('.').nth(1).map(str::to_owned)
}

fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(serde::Deserialize)]
    struct Case {
        etc: BTreeMap<String, String>,
        facts: Fields,
    }

    /// Each case holds a distribution's release files and the facts that ansible-core gave for them.
    #[test]
    fn agrees_with_ansible() {
        let cases: BTreeMap<String, Case> = serde_json::from_str(include_str!("distributions.json")).unwrap();
        for (name, case) in cases {
            let read = |path: &str| Some(case.etc.get(path.strip_prefix("/etc/")?)?.trim().to_owned());
            let distribution = Distribution::identify(&read);
            let mut facts = Fields::new();
            distribution.facts(&mut facts);
            put(&mut facts, "lsb", distribution.lsb(read("/etc/lsb-release").as_deref(), false));
            facts.remove("ansible_distribution_file_parsed");
            assert_eq!(facts, case.facts, "{name}");
        }
    }

    #[test]
    fn an_unlisted_derivative_joins_its_parents_family() {
        let found = Distribution::identify(&|_| Some("ID=eurolinux\nID_LIKE=\"rhel fedora\"".into()));
        assert_eq!((found.name.as_str(), found.family.as_str()), ("Eurolinux", "RedHat"));
    }
}
