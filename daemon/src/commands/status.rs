use std::process::ExitCode;

use anyhow::Result;

use super::target::ConfigArg;
use crate::service::{Request, Status};
use crate::{output, report};

/// Show the state of each environment and host
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigArg,
    /// Only this environment
    #[arg(value_name = "ENV")]
    environment: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let target = args.config.target()?;
    target.chosen(args.environment.as_deref())?;
    let mut status: Status = target.ask(Request::Status)?;
    status.environments.retain(|name, _| args.environment.as_ref().is_none_or(|only| only == name));
    if args.json {
        report::print_json(&status)?
    } else {
        output::print(&report::status::all(&status))
    }
    Ok(ExitCode::SUCCESS)
}
