//! The `moorline` command.

mod agents;
mod commands;
mod config;
mod git;
mod output;
mod report;
mod runtime;
mod service;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

/// Keeps Linux hosts in the state that an Ansible repository describes.
#[derive(Parser)]
#[command(name = "moorline", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let matches = command_line().get_matches_from(arguments());
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    runtime::on_large_stack(move || cli.command.run()).unwrap_or_else(|error| {
        // A diagnostic brings its own prefix.
        let message = format!("{error:#}");
        eprintln!("error: {}", message.strip_prefix("error: ").unwrap_or(&message));
        ExitCode::FAILURE
    })
}

fn command_line() -> clap::Command {
    commands::examples::add_to(Cli::command())
}

/// The command line, with a link's name (`ansible-playbook`) turned into the command that it stands for.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    let command = match arguments.first().and_then(|program| Path::new(program).file_name()?.to_str()) {
        Some("ansible-playbook") => "playbook",
        Some("ansible") => "adhoc",
        Some("ansible-inventory") => "inventory",
        Some("ansible-vault") => "vault",
        _ => return arguments,
    };
    arguments.splice(..1, ["moorline".into(), command.into()]);
    arguments
}
