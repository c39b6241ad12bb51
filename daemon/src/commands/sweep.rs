use std::process::ExitCode;

use anyhow::Result;

use super::target::ConfigArg;
use crate::service::Request;
use crate::{output, report};

/// Have the daemon fetch and check every host now, and wait until all have answered
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigArg,
    /// Only this environment
    #[arg(value_name = "ENV")]
    environment: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let target = args.config.target()?;
    for name in target.chosen(args.environment.as_deref())? {
        let status = target.ask(Request::Sweep { environment: name.clone() })?;
        output::print(&report::status::summary(&name, &status));
    }
    Ok(ExitCode::SUCCESS)
}
