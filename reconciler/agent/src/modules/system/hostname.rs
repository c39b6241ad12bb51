//! `hostname`: the host's name, now and after a boot.

use std::path::Path;
use std::time::Duration;

use moorline_protocol::Fields;
use serde::Deserialize;

use crate::facts::{self, software};
use crate::files::lines::rewrite;
use crate::{Change, Depth, Host, Listing, Module, Plan, Program, Result, Watched, fail, register};

register!(Listing::of::<Hostname>("ansible.builtin.hostname", &[]));

/// The kernel's limit.
const LONGEST: usize = 64;

#[derive(Deserialize)]
pub struct Hostname {
    name: String,
    #[serde(rename = "use")]
    strategy: Option<Strategy>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Strategy {
    #[serde(alias = "debian", alias = "redhat", alias = "sles")]
    Systemd,
    #[serde(alias = "generic")]
    Alpine,
}

impl Module for Hostname {
    fn plan(self, host: &Host) -> Result<Plan> {
        let name = self.name.as_str();
        let allowed = |it: char| it.is_ascii_alphanumeric() || matches!(it, '-' | '.' | '_');
        if name.is_empty()
            || name.len() > LONGEST
            || name.starts_with(['-', '.'])
            || !name.chars().all(allowed)
        {
            fail!("{name:?} can't be a host's name; use up to {LONGEST} letters, digits, dots and hyphens");
        }
        let file = host.read_text("/etc/hostname")?.unwrap_or_default();
        let stored = file.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
        let current = facts::node_name();
        let with_systemd = self.strategy != Some(Strategy::Alpine) && software::runs_systemd();
        let hostnamectl = |kind| Program::from_words(["hostnamectl", kind, "set-hostname", name]);
        let mut plan = Plan::new().with("name", name);
        if stored != Some(name) {
            plan.push(match with_systemd {
                true => Change::run(hostnamectl("--static")).property("static_hostname", stored, name),
                false => Change::write(rewrite(Path::new("/etc/hostname"), format!("{name}\n"))),
            });
        }
        if current != name {
            let set =
                if with_systemd { hostnamectl("--transient") } else { Program::new("hostname").arg(name) };
            plan.push(Change::run(set).property("hostname", current, name));
        }
        let mut names = Fields::new();
        facts::names(host, name, Duration::from_secs(10), &mut names);
        Ok(plan.with("ansible_facts", names))
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Content.of(["/etc/hostname"])
    }
}
