//! `moorline check`.

use std::process::ExitCode;

use moorline_engine::{Checked, Project};

use super::{
    options,
    sources::{SourceArgs, print_warnings},
};

/// List what Moorline can't run in a repository and what needs Python, without connecting to a host
#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "PLAYBOOK", default_value = "site.yml")]
    playbooks: Vec<String>,
    #[command(flatten)]
    sources: SourceArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let sources = options::sources(args.sources.load()?, args.playbooks);
    let files = sources.files.clone();
    let Checked { problems, native, foreign, vars_plugins } = Project::survey(sources);
    print_warnings(files.take_warnings());
    let counts: Vec<_> = native
        .iter()
        .map(|(name, count)| format!("{} {count}", name.trim_start_matches("ansible.builtin.")))
        .collect();
    if !counts.is_empty() {
        println!("Native tasks: {}\n", counts.join(", "));
    }
    if !foreign.is_empty() || !vars_plugins.is_empty() {
        println!("These need Python, or their own interpreter:");
        vars_plugins.iter().for_each(|name| println!("  every host: vars plugin {name}"));
        foreign.iter().for_each(|(origin, what)| println!("  {origin}: {what}"));
        println!();
    }
    problems.iter().for_each(|problem| println!("{problem}\n"));
    match problems.len() {
        0 => println!("Moorline can run all that it found. Files whose names are templates were not read."),
        1 => println!("1 problem"),
        count => println!("{count} problems"),
    }
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
