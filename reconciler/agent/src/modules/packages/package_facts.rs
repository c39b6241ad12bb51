//! `package_facts`: the installed packages, from dpkg's or RPM's database.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::{Value, json};

use super::dpkg::{self, Database};
use super::rpm;
use crate::{Failure, Host, Listing, Module, Plan, Program, Result, register};

register!(Listing::of::<PackageFacts>("ansible.builtin.package_facts", &[]));

const ONLY: &str = "only the packages of apt and of RPM are listed";

#[derive(Deserialize)]
pub struct PackageFacts {
    manager: Option<Vec<Manager>>,
    #[serde(default)]
    strategy: Strategy,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Manager {
    Auto,
    #[serde(alias = "APT")]
    Apt,
    #[serde(alias = "RPM", alias = "dnf", alias = "dnf5", alias = "yum", alias = "zypper")]
    Rpm,
    #[serde(other)]
    Other,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Strategy {
    #[default]
    First,
    All,
}

impl Module for PackageFacts {
    fn plan(self, host: &Host) -> Result<Plan> {
        let mut managers = self.manager.unwrap_or(vec![Manager::Auto]);
        if managers.contains(&Manager::Auto) {
            managers.extend([Manager::Apt, Manager::Rpm]);
        }
        let mut packages = BTreeMap::<_, Vec<_>>::new();
        for (at, manager) in managers.iter().enumerate() {
            let found = match manager {
                _ if managers[..at].contains(manager) => continue,
                _ if self.strategy == Strategy::First && !packages.is_empty() => break,
                Manager::Apt if host.find_program("apt-cache").is_some() => debian(host)?,
                Manager::Rpm if host.find_program("rpm").is_some() => red_hat(host)?,
                Manager::Other => return Err(Failure::beyond_native(ONLY)),
                _ => continue,
            };
            for (name, package) in found {
                packages.entry(name).or_default().push(package);
            }
        }
        if packages.is_empty() {
            return Err(Failure::beyond_native(ONLY));
        }
        Ok(Plan::new().with("ansible_facts", json!({"packages": packages})))
    }
}

fn debian(host: &Host) -> Result<Vec<(String, Value)>> {
    let status = host.read_text(dpkg::STATUS_FILE)?.unwrap_or_default();
    let database = Database::parse(&status);
    let installed: Vec<_> =
        database.packages().filter(|it| it.has_files(false)).map(|it| (database.full_name(it), it)).collect();
    let policy = || Program::from_words(["apt-cache", "policy"]).c_locale();
    let lists = host.query(policy())?.stdout;
    let versions = host.query(policy().args(installed.iter().map(|(name, _)| name)))?.stdout;
    let origins = origins(&lists, &versions);
    let describe = |(name, it): (String, &dpkg::Package)| {
        let origin = origins.get(name.as_str()).unwrap_or(&"");
        let facts = json!({
            "name": name, "version": it.version, "arch": it.architecture, "category": it.section,
            "origin": origin, "source": "apt",
        });
        (name, facts)
    };
    Ok(installed.into_iter().map(describe).collect())
}

/// Who publishes the first list that has each installed version, from two outputs of `apt-cache policy`.
fn origins<'a>(lists: &'a str, versions: &'a str) -> HashMap<&'a str, &'a str> {
    let list = |line: &'a str| Some(line.trim().split_once(' ')?.1);
    let origin = |release: &'a str| {
        release.trim().strip_prefix("release ")?.split(',').find_map(|it| it.strip_prefix("o="))
    };
    let pairs = |text: &'a str| text.lines().zip(text.lines().skip(1));
    let by_list: HashMap<_, _> =
        pairs(lists).filter_map(|(line, next)| Some((list(line)?, origin(next)?))).collect();
    let (mut origins, mut name) = (HashMap::new(), "");
    for (line, next) in pairs(versions) {
        if !line.starts_with(' ') {
            name = line.trim_end_matches(':');
        } else if line.starts_with(" *** ") {
            origins.extend(list(next).and_then(|list| Some((name, *by_list.get(list)?))));
        }
    }
    origins
}

fn red_hat(host: &Host) -> Result<Vec<(String, Value)>> {
    let describe = |it: rpm::Package| {
        let facts = json!({
            "name": it.name, "version": it.version, "release": it.release, "arch": it.architecture,
            "epoch": it.epoch.as_deref().unwrap_or("None"), "source": "rpm",
        });
        (it.name, facts)
    };
    Ok(rpm::installed(host, None)?.into_iter().map(describe).collect())
}
