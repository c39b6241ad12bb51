use std::process::ExitCode;

use anyhow::Result;
use moorline_state::{Entry, Query};
use serde::Serialize;

use super::target::ConfigArg;
use crate::service::Request;
use crate::{output, report};

const NEWEST: usize = 1000;

/// List what the ledger has recorded, oldest first
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigArg,
    /// Only this environment
    #[arg(value_name = "ENV")]
    environment: Option<String>,
    /// Only what concerns this host, even if it has left
    #[arg(long)]
    host: Option<String>,
    /// Only what concerns this commit
    #[arg(long, value_name = "SHA")]
    rev: Option<String>,
    /// Only the newest entries; by default 1000, or with --all every one
    #[arg(short = 'n', long, value_name = "COUNT")]
    limit: Option<usize>,
    /// Include the entries that matter only for recovery
    #[arg(long)]
    all: bool,
    /// Print JSON; with --all, this is the ledger's export
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Line {
    environment: String,
    #[serde(flatten)]
    entry: Entry,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let target = args.config.target()?;
    let names = target.chosen(args.environment.as_deref())?;
    let limit = args.limit.or((!args.all).then_some(NEWEST));
    let query = Query { host: args.host.map(Into::into), revision: args.rev, all: args.all, limit };
    let mut lines = Vec::new();
    for name in &names {
        let entries: Vec<Entry> =
            target.ask(Request::History { environment: name.clone(), query: query.clone() })?;
        lines.extend(entries.into_iter().map(|entry| Line { environment: name.clone(), entry }));
    }
    if names.len() > 1 {
        lines.sort_by_key(|line| line.entry.at);
        lines.drain(..lines.len().saturating_sub(limit.unwrap_or(usize::MAX)));
    }
    if args.json {
        report::print_json(&lines)?;
    } else {
        let text =
            |line: &Line| report::entry_line(&line.entry, (names.len() > 1).then_some(&line.environment));
        let mut texts: Vec<_> = lines.iter().map(text).collect();
        // A handler that ran once has an entry for each task that notified it.
        texts.dedup();
        output::print(&texts);
    }
    Ok(ExitCode::SUCCESS)
}
