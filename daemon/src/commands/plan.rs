use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::Result;
use moorline_controller::Plan;

use super::target::ConfigArg;
use crate::service::Request;
use crate::{output, report};

const DIFFERENCES: u8 = 2;

/// Preview a commit on the hosts, with diffs. Exits with 0 if all are in sync, 2 if not, and 1 on an error
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigArg,
    /// Only this environment
    #[arg(value_name = "ENV")]
    environment: Option<String>,
    /// A commit, branch, tag or other reference, in place of the environment's branch
    #[arg(long)]
    rev: Option<String>,
    /// Ask no host: tell from cached facts which hosts the commit touches
    #[arg(long)]
    offline: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let target = args.config.target()?;
    let mut plans = BTreeMap::new();
    for name in target.chosen(args.environment.as_deref())? {
        let plan: Plan = target.ask(Request::Plan {
            environment: name.clone(),
            revision: args.rev.clone(),
            offline: args.offline,
            by: Some(super::orders::operator()),
        })?;
        if !args.json {
            let lines = if args.markdown { report::plan::markdown(&plan) } else { report::plan::text(&plan) };
            output::print(&[Vec::from_iter((!plans.is_empty()).then(String::new)), lines].concat());
        }
        plans.insert(name, plan);
    }
    if args.json {
        report::print_json(&serde_json::json!({"environments": plans}))?;
    }
    let mut hosts = plans.values().flat_map(|plan| plan.hosts.values());
    Ok(if hosts.clone().any(|host| host.error.is_some()) {
        ExitCode::FAILURE
    } else if hosts.any(|host| host.cause.is_some()) {
        DIFFERENCES.into()
    } else {
        ExitCode::SUCCESS
    })
}
