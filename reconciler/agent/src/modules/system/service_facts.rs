//! `service_facts`: the services that systemd and the init scripts know.

use std::collections::BTreeMap;

use moorline_protocol::Fields;
use serde::Deserialize;
use serde_json::json;

use crate::facts::software;
use crate::{Failure, Host, Listing, Module, Plan, Program, Result, register};

register!(Listing::of::<ServiceFacts>("ansible.builtin.service_facts", &[]));

#[derive(Deserialize)]
pub struct ServiceFacts {}

impl Module for ServiceFacts {
    fn plan(self, host: &Host) -> Result<Plan> {
        let mut services = Fields::new();
        // Red Hat's `service` has no listing that can be read.
        if host.find_program("service").is_some() && host.find_program("chkconfig").is_none() {
            let listing = host.query(Program::from_words(["service", "--status-all"]).unchecked())?;
            for line in listing.stdout.lines().chain(listing.stderr.lines()) {
                if let ["[", mark @ ("+" | "-"), "]", name] = words(line)[..] {
                    let state = if mark == "+" { "running" } else { "stopped" };
                    services.insert(name.into(), json!({"name": name, "state": state, "source": "sysv"}));
                }
            }
        }
        if software::runs_systemd() {
            units(host, &mut services)?;
        }
        if services.is_empty() || (!software::runs_systemd() && host.find_program("rc-status").is_some()) {
            return Err(Failure::beyond_native(
                "only the services of systemd and of System V init are listed",
            ));
        }
        Ok(Plan::new().with("ansible_facts", json!({"services": services})))
    }
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

fn units(host: &Host, services: &mut Fields) -> Result<()> {
    let systemctl = |verb| Program::new("systemctl").args([verb, "--no-pager", "--full"]).c_locale();
    let list = |verb| host.query(systemctl(verb).args(["--type=service", "--all", "--plain", "--no-legend"]));
    let (loaded, files) = (list("list-units")?.stdout, list("list-unit-files")?.stdout);
    let is_bad = |status: &str| matches!(status, "not-found" | "masked" | "failed");
    let mut units = BTreeMap::new();
    for line in loaded.lines() {
        if let [name, load, active, sub, ..] = words(line)[..] {
            let state = if sub == "running" { "running" } else { "stopped" };
            units.insert(name, (state, if is_bad(load) { load } else { active }));
        }
    }
    let mut unloaded = Vec::new();
    for line in files.lines() {
        let [name, file_state, ..] = words(line)[..] else { continue };
        let (state, status) = units.entry(name).or_insert(("unknown", file_state));
        if !is_bad(status) {
            *status = file_state;
        }
        if *state == "unknown" && !name.contains("@.") {
            unloaded.push(name);
        }
    }
    let shown =
        host.query(systemctl("show").args(["--property=ActiveState", "--"]).args(&unloaded).unchecked())?;
    let states = shown.stdout.lines().filter_map(|line| line.strip_prefix("ActiveState="));
    for (name, activity) in unloaded.into_iter().zip(states) {
        units.entry(name).and_modify(|(state, _)| *state = activity);
    }
    for (name, (state, status)) in units {
        services.insert(
            name.into(),
            json!({"name": name, "state": state, "status": status, "source": "systemd"}),
        );
    }
    Ok(())
}
