//! The running daemon, with a real Git repository and hosts that are folders on this machine.

mod api;
mod approvals;
mod basics;
mod brakes;
mod conformance;
mod drift;
mod faults;
mod forge;
mod gates;
mod partial;
mod plan;
mod plugins;
mod recovery;
mod requirements;
mod secrets;
mod source;
mod sweeps;
mod uncleared;
mod upgrades;
mod verdicts;
mod watches;

use crate::support::APP;

/// The app's playbook, with more tasks at its end. They are written without indentation.
fn app_with(tasks: &str) -> String {
    APP.to_owned() + &tasks.trim().lines().map(|line| format!("    {line}\n")).collect::<String>()
}
