//! `service`: hands the task to systemd, or to the init scripts where systemd is not running.

use moorline_protocol::{Call, Effect};
use serde::Deserialize;

use super::init_script::InitScript;
use super::systemd::{Systemd, unit_links};
use crate::facts::software;
use crate::registry::Dispatcher;
use crate::{Change, Host, Listing, Module, Plan, Result, Watched, args, fail, register};

register!(Listing::dispatcher::<Service>("ansible.builtin.service"));

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum State {
    Started,
    Stopped,
    Restarted,
    Reloaded,
}

impl State {
    /// The verb that brings a service here, if one is needed. One that is down is always a difference.
    pub fn step(self, runs: bool) -> Option<(&'static str, Effect)> {
        match (self, runs) {
            (Self::Started, true) | (Self::Stopped, false) => None,
            (Self::Stopped, true) => Some(("stop", Effect::Difference)),
            (Self::Restarted, true) => Some(("restart", Effect::Action)),
            (Self::Reloaded, true) => Some(("reload", Effect::Action)),
            (_, false) => Some(("start", Effect::Difference)),
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Stopped => "stopped",
            Self::Restarted => "restarted",
            Self::Reloaded => "reloaded",
        }
    }

    pub fn outcome(self) -> &'static str {
        if self == Self::Stopped { "stopped" } else { "started" }
    }
}

/// An earlier task may yet install a service that is wanted. One that is to be stopped or disabled
/// fails in a preview too, as roles expect that failure, look for these words in it, and go on.
pub(super) fn missing(
    name: &str,
    state: Option<State>,
    enabled: Option<bool>,
    mut plan: Plan,
) -> Result<Plan> {
    let message = format!("Could not find the requested service {name}: host");
    if state.is_none_or(|state| state == State::Stopped) && enabled != Some(true) {
        fail!("{message}");
    }
    plan.push(Change::blocked(message));
    Ok(plan)
}

pub struct Service;

impl Dispatcher for Service {
    fn parameters() -> Vec<&'static str> {
        args::union([vec!["use"], args::parameters::<Systemd>(), args::parameters::<InitScript>()])
    }

    fn plan(call: &Call, host: &Host) -> Result<Plan> {
        let mut given = call.args.clone();
        let with_systemd = match args::take_backend(&mut given).as_deref() {
            Some("systemd" | "systemd_service") => true,
            Some("sysvinit" | "openrc") => false,
            _ => software::runs_systemd(),
        };
        if !with_systemd {
            return args::read::<InitScript>("service", &given, host)?.plan(host);
        }
        let mut unused = vec!["pattern", "runlevel", "sleep", "arguments", "args"];
        unused.retain(|name| given.shift_remove(*name).is_some_and(|value| !value.is_null()));
        let mut plan = args::read::<Systemd>("service", &given, host)?.plan(host)?;
        plan.warnings.extend(unused.iter().map(|name| format!("`{name}` has no meaning under systemd")));
        Ok(plan)
    }

    fn watched(call: &Call, host: &Host) -> Watched {
        let name = call.args.get("name").and_then(|name| name.as_str());
        name.map(|name| unit_links(host, name)).unwrap_or_default()
    }
}
