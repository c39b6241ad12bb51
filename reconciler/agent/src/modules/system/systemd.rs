//! `systemd_service`: a unit's mask, its start at boot, and whether it runs.

use moorline_protocol::{Effect, Fields};
use moorline_pyregex::has_wildcards;
use serde::Deserialize;

use super::service::{State, missing};
use crate::facts::system::is_chroot;
use crate::{
    Change, Depth, Host, Listing, Module, Operation, Plan, Program, Result, Watched, fail, register,
};

register!(Listing::of::<Systemd>("ansible.builtin.systemd_service", &["ansible.builtin.systemd"]));

#[derive(Deserialize)]
pub struct Systemd {
    #[serde(alias = "service", alias = "unit")]
    name: Option<String>,
    state: Option<State>,
    enabled: Option<bool>,
    masked: Option<bool>,
    #[serde(default)]
    force: bool,
    #[serde(default)]
    no_block: bool,
    #[serde(default, alias = "daemon-reload")]
    daemon_reload: bool,
    #[serde(default, alias = "daemon-reexec")]
    daemon_reexec: bool,
    #[serde(default)]
    scope: Scope,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Scope {
    #[default]
    System,
    User,
    Global,
}

/// A unit as it was found.
#[derive(Default)]
struct Unit {
    /// What `systemctl show` lists; nothing for a template, or where systemd is not running.
    properties: Fields,
    /// What `systemctl is-enabled` says. Unlike the property, it is read from disk each time.
    file_state: String,
    /// Whether disabling it would remove any link.
    linked: bool,
}

impl Unit {
    fn property(&self, name: &str) -> &str {
        self.properties.get(name).and_then(|value| value.as_str()).unwrap_or_default()
    }

    fn exists(&self) -> bool {
        !matches!(self.property("LoadState"), "" | "not-found")
            || !matches!(&*self.file_state, "" | "not-found")
    }

    fn is_enabled(&self) -> bool {
        match &*self.file_state {
            "alias" | "indirect" => self.linked,
            state => matches!(state, "enabled" | "static" | "generated" | "transient"),
        }
    }

    /// It has failed and waits to be restarted, which systemd calls `activating`.
    fn is_crashing(&self) -> bool {
        self.property("SubState").starts_with("auto-restart") && self.property("Result") != "success"
    }

    /// A one-shot job that went well is meant to be inactive, so starting it again repairs nothing.
    fn is_finished_job(&self) -> bool {
        ["Type", "RemainAfterExit", "ActiveState"].map(|name| self.property(name))
            == ["oneshot", "no", "inactive"]
    }
}

impl Module for Systemd {
    fn plan(self, host: &Host) -> Result<Plan> {
        match &self.name {
            Some(name) if has_wildcards(name) => fail!("`{name}` is a pattern; name one unit"),
            None if self.state.is_some() || self.enabled.or(self.masked).is_some() => {
                fail!("`state`, `enabled` and `masked` need `name`")
            }
            _ if host.find_program("systemctl").is_none() => fail!("this host has no systemctl"),
            _ => {}
        }
        let verbs = [("daemon-reload", self.daemon_reload), ("daemon-reexec", self.daemon_reexec)];
        let asked = verbs.into_iter().filter(|(_, asked)| *asked && !is_offline(host));
        let mut reloads = Plan::new();
        for (verb, _) in asked {
            reloads.push(Change::run(self.systemctl(host).arg(verb)).effect(Effect::Unreported));
        }
        let foreseen = self.converge(host)?;
        if reloads.changes.is_empty() {
            return Ok(foreseen);
        }
        // A preview can't reload, so it shows what is found now. A real run looks again afterwards.
        reloads.changes.extend(foreseen.changes.into_iter().map(Change::implied));
        Ok(Plan { fields: foreseen.fields, foretold: foreseen.foretold, ..reloads }.then(move |host, _| {
            let mut plan = self.converge(host)?.overruling();
            plan.push(Change::from(Operation::Implied).effect(Effect::Unreported));
            Ok(plan)
        }))
    }

    fn watched(&self, host: &Host) -> Watched {
        self.name.iter().flat_map(|name| unit_links(host, name)).collect()
    }
}

impl Systemd {
    fn systemctl(&self, host: &Host) -> Program {
        let program = Program::new("systemctl").flag("--global", self.scope == Scope::Global).c_locale();
        if self.scope != Scope::User {
            return program;
        }
        // sudo leaves this unset, and without it the user's manager can't be found.
        let usual = || format!("/run/user/{}", rustix::process::geteuid().as_raw());
        program.arg("--user").env("XDG_RUNTIME_DIR", host.env("XDG_RUNTIME_DIR").unwrap_or_else(usual))
    }

    fn observe(&self, host: &Host, name: &str) -> Result<Unit> {
        let ask = |verb| host.query(self.systemctl(host).args([verb, "--full", "--", name]).unchecked());
        let shown = ask("show")?;
        let mut unit = Unit { properties: properties(&shown.stdout), ..Unit::default() };
        if self.enabled.or(self.masked).is_some() || !unit.exists() {
            let listing = ask("is-enabled")?;
            // This is no sign that the unit is missing, and so needs no unmasking or disabling.
            if listing.stderr.contains("Failed to connect to") && self.enabled != Some(true) {
                return Err(
                    listing.failure(format!("can't ask systemd about {name}: {}", listing.complaint()))
                );
            }
            let mut lines = listing.stdout.lines();
            unit.file_state = lines.next().unwrap_or_default().to_owned();
            unit.linked = lines.next().is_some();
        }
        if self.state.is_some() && !shown.succeeded() && !is_offline(host) {
            return Err(shown.failure(format!("can't tell whether {name} runs: {}", shown.complaint())));
        }
        Ok(unit)
    }

    fn converge(&self, host: &Host) -> Result<Plan> {
        let mut plan = Plan::new().with("name", self.name.clone()).with("status", Fields::new());
        let Some(name) = &self.name else { return Ok(plan) };
        let unit = self.observe(host, name)?;
        let run = |verb| {
            let systemctl =
                self.systemctl(host).flag("--force", self.force).flag("--no-block", self.no_block);
            Change::run(systemctl.args([verb, "--", name]))
        };
        let was_masked = unit.file_state.starts_with("masked");
        let unmasks = was_masked && self.masked == Some(false);
        if unmasks {
            // Plain `unmask` leaves a mask in /run, and says nothing.
            let systemctl = self.systemctl(host).flag("--runtime", unit.file_state == "masked-runtime");
            plan.push(Change::run(systemctl.args(["unmask", "--", name])).property("masked", true, false));
        } else if !was_masked && self.masked == Some(true) {
            plan.push(run("mask").property("masked", false, true));
        }
        if !unit.exists() && self.masked != Some(true) && (self.state.is_some() || self.enabled.is_some()) {
            return missing(name, self.state, self.enabled, plan);
        }
        if let Some(enabled) = self.enabled {
            plan.set("enabled", enabled);
            // A mask hides whether the unit is enabled.
            if enabled != unit.is_enabled() || unmasks {
                // These have no links to remove, so they are disabled anew at every run.
                let fixed = matches!(&*unit.file_state, "static" | "generated" | "transient");
                let change =
                    run(if enabled { "enable" } else { "disable" }).property("enabled", !enabled, enabled);
                plan.push(change.effect(if fixed { Effect::Action } else { Effect::Difference }));
            }
        }
        if let Some(state) = self.state {
            plan.set("state", state.outcome());
            let activity = unit.property("ActiveState");
            let runs = matches!(activity, "active" | "activating" | "reloading" | "refreshing")
                || (activity == "deactivating" && state == State::Stopped);
            if unit.is_crashing() && state != State::Stopped {
                plan.beyond_repair(format!("{name} has failed, and systemd is about to restart it"));
            }
            if activity.is_empty() {
                plan.warn(format!("systemd is offline here, so {name} was not {}", state.outcome()));
            } else if let Some((verb, effect)) = state.step(runs) {
                let change = run(verb).property("state", activity, state.word());
                plan.push(change.effect(if unit.is_finished_job() { Effect::Action } else { effect }));
            }
        }
        Ok(plan.with("status", unit.properties))
    }
}

/// The link that systemd keeps while a unit runs, and those that mask and enable it.
pub(super) fn unit_links(host: &Host, name: &str) -> Watched {
    const UNITS: &str = "/etc/systemd/system";
    let spellings = [name.to_owned(), format!("{name}.service")];
    let mut directories = host.list(UNITS).unwrap_or_default();
    directories.retain(|path| path.extension().is_some_and(|it| it == "wants" || it == "requires"));
    directories.push(UNITS.into());
    let links = directories.iter().flat_map(|directory| spellings.iter().map(|unit| directory.join(unit)));
    let running = spellings.iter().map(|unit| format!("/run/systemd/units/invocation:{unit}").into());
    Depth::Attributes.of(links.chain(running))
}

/// As when an image is built: unit files can be managed, but nothing runs.
fn is_offline(host: &Host) -> bool {
    host.env("SYSTEMD_OFFLINE").as_deref() == Some("1") || is_chroot()
}

/// A command in braces may go on over several lines.
fn properties(listing: &str) -> Fields {
    let mut properties = Fields::new();
    let mut lines = listing.lines();
    while let Some(line) = lines.next() {
        let Some((name, value)) = line.split_once('=') else { continue };
        let mut value = value.trim().to_owned();
        while name.starts_with("Exec") && value.starts_with('{') && !value.ends_with('}') {
            let Some(more) = lines.next() else { break };
            value.extend(["\n", more.trim_end()]);
        }
        properties.insert(name.to_owned(), value.into());
    }
    properties
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_in_a_unit_is_not_taken_for_properties() {
        let found =
            properties("ActiveState=failed\nExecStart={ argv[]=sh -c\nActiveState=active ; pid=0 }\nId=a");
        assert_eq!(Vec::from_iter(found.keys()), ["ActiveState", "ExecStart", "Id"]);
        assert_eq!(found["ActiveState"], "failed");
    }
}
