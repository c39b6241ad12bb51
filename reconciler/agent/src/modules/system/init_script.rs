//! `service` without systemd: a script in /etc/init.d, under System V init or OpenRC.

use std::path::Path;

use moorline_protocol::Effect;
use serde::Deserialize;

use super::service::{State, missing};
use crate::args::any_path_matches;
use crate::program::split_words;
use crate::{Change, Host, Module, Plan, Program, Result, fail};

#[derive(Deserialize)]
pub(super) struct InitScript {
    name: String,
    state: Option<State>,
    enabled: Option<bool>,
    #[serde(default, alias = "args")]
    arguments: String,
    pattern: Option<String>,
    runlevel: Option<String>,
    sleep: Option<u32>,
}

impl Module for InitScript {
    fn plan(self, host: &Host) -> Result<Plan> {
        if self.state.is_none() && self.enabled.is_none() {
            fail!("give `state` or `enabled`");
        }
        let mut plan = Plan::new().with("name", &*self.name);
        if self.name.contains('/') || host.stat(Path::new("/etc/init.d").join(&self.name))?.is_none() {
            return missing(&self.name, self.state, self.enabled, plan);
        }
        if let Some(enabled) = self.enabled {
            plan.set("enabled", enabled);
            let change = |program| Change::run(program).property("enabled", !enabled, enabled);
            plan.changes.extend(self.at_boot(host, enabled)?.into_iter().map(change));
        }
        let Some(state) = self.state else { return Ok(plan) };
        plan.set("state", state.outcome());
        let runs = self.runs(host)?;
        let programs = match (state.step(runs), self.sleep) {
            (None, _) => return Ok(plan),
            (Some(("restart", _)), Some(seconds)) => {
                let pause = Program::new("sleep").arg(seconds.to_string());
                vec![self.control(host, "stop")?, pause, self.control(host, "start")?]
            }
            (Some((verb, _)), _) => vec![self.control(host, verb)?],
        };
        let effect = state.step(runs).map_or(Effect::Action, |(_, effect)| effect);
        plan.changes.extend(programs.into_iter().map(|program| Change::run(program).effect(effect)));
        let was = if runs { "started" } else { "stopped" };
        let last = plan.changes.pop().map(|change| change.property("state", was, state.word()));
        plan.changes.extend(last);
        Ok(plan)
    }
}

impl InitScript {
    fn control(&self, host: &Host, verb: &str) -> Result<Program> {
        // These give the script a clean environment.
        let program = match ["rc-service", "service"].into_iter().find(|it| host.find_program(it).is_some()) {
            Some(wrapper) => Program::new(wrapper).arg(&self.name),
            None => Program::new(Path::new("/etc/init.d").join(&self.name)),
        };
        Ok(program.arg(verb).args(split_words(&self.arguments)?))
    }

    fn runs(&self, host: &Host) -> Result<bool> {
        let Some(pattern) = &self.pattern else {
            return Ok(host.query(self.control(host, "status")?.unchecked())?.succeeded());
        };
        let command_line = |process: &Path| host.read_text(process.join("cmdline")).ok().flatten();
        let processes = host.list("/proc")?;
        Ok(processes
            .iter()
            .filter_map(|it| command_line(it))
            .any(|it| it.replace('\0', " ").contains(pattern)))
    }

    /// What makes the service start at boot, or not; nothing if that is so already.
    fn at_boot(&self, host: &Host, wanted: bool) -> Result<Vec<Program>> {
        let name = self.name.as_str();
        let level = self.runlevel.as_deref().unwrap_or("default");
        let linked = |kind| any_path_matches(format!("/etc/rc?.d/{kind}[0-9][0-9]{name}").as_ref());
        let has = |program| host.find_program(program).is_some();
        let enabled = match has("rc-update") {
            true => host.lstat(format!("/etc/runlevels/{level}/{name}"))?.is_some(),
            false => linked('S'),
        };
        let commands = match wanted {
            _ if enabled == wanted => vec![],
            true if has("rc-update") => vec![vec!["rc-update", "add", name, level]],
            false if has("rc-update") => vec![vec!["rc-update", "delete", name, level]],
            true if has("update-rc.d") => {
                vec![vec!["update-rc.d", name, if linked('K') { "enable" } else { "defaults" }]]
            }
            false if has("update-rc.d") => vec![vec!["update-rc.d", name, "disable"]],
            true => vec![vec!["chkconfig", "--add", name], vec!["chkconfig", name, "on"]],
            false => vec![vec!["chkconfig", name, "off"]],
        };
        Ok(commands.into_iter().map(Program::from_words).collect())
    }
}
