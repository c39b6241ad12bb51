use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use moorline_state::{Entry, Query};

use super::target::{ConfigArg, Target};
use crate::report::revision::Story;
use crate::service::{HostReport, Request, Status};
use crate::{output, report};

/// Show one host, or what one commit did to the fleet
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigArg,
    /// It may be left out if there is only one
    #[arg(value_name = "ENV")]
    environment: Option<String>,
    /// By default, the newest commit accepted
    #[arg(value_name = "HOST|SHA")]
    subject: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let target = args.config.target()?;
    let (environment, subject) = match (args.environment, args.subject) {
        (Some(name), subject) if subject.is_some() || target.environments.contains(&name) => (name, subject),
        (subject, _) => match &target.chosen(None)?[..] {
            [only] => (only.clone(), subject),
            _ => bail!("name one of the environments: {}", target.environments.join(", ")),
        },
    };
    target.chosen(Some(&environment))?;
    let status = target.ask::<Status>(Request::Status)?.environments.remove(&environment);
    let status = status.with_context(|| format!("the daemon has no environment `{environment}`"))?;
    let subject = subject
        .or(status.revision.map(|revision| revision.as_str().to_owned()))
        .context("no commit has been accepted yet")?;
    if status.hosts.contains_key(subject.as_str()) {
        let host: HostReport = target.ask(Request::Host { environment, host: subject.clone() })?;
        if args.json {
            report::print_json(&host)?
        } else {
            output::print(&report::status::host(&subject, &host))
        }
    } else {
        let story = story(&target, environment, &subject)?;
        if args.json { report::print_json(&story)? } else { output::print(&story.lines()) }
    }
    Ok(ExitCode::SUCCESS)
}

fn story(target: &Target, environment: String, named: &str) -> Result<Story> {
    let query = Query { revision: Some(named.to_owned()), all: true, ..Query::default() };
    let entries: Vec<Entry> = target.ask(Request::History { environment, query })?;
    let mut revisions: BTreeSet<_> =
        entries.iter().filter_map(|entry| entry.event.revision().cloned()).collect();
    match (revisions.pop_first(), revisions.is_empty()) {
        (Some(revision), true) => Ok(Story::of(revision, entries)),
        (Some(_), false) => bail!("{named} is the start of several commits: give more of it"),
        (None, _) => bail!("`{named}` is neither a host of the fleet nor a commit in the ledger"),
    }
}
