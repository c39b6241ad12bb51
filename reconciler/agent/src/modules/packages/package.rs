//! `package`: hands the task to the module of the host's package manager.

use moorline_protocol::Call;

use super::apt::Apt;
use crate::facts::software;
use crate::{Host, Module, Plan, Result, args, fail};

pub fn parameters() -> Vec<&'static str> {
    let mut names = [vec!["use"], args::parameters::<Apt>()].concat();
    names.sort_unstable();
    names.dedup();
    names
}

pub fn plan(call: &Call, host: &Host) -> Result<Plan> {
    let mut given = call.args.clone();
    let chosen = given.shift_remove("use");
    let manager = match chosen.as_ref().and_then(|name| name.as_str()) {
        None | Some("auto") => software::package_manager(),
        Some(name) => name.trim_start_matches("ansible.builtin.").trim_start_matches("ansible.legacy."),
    };
    match manager {
        "apt" => args::read::<Apt>(manager, &given, host)?.plan(host),
        "unknown" => fail!("this host has no package manager that `package` knows; name one with `use`"),
        other => fail!("`package` can't drive {other}; call that package manager's own module"),
    }
}
