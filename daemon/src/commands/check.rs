//! `moorline check`.

use std::process::ExitCode;

use moorline_engine::Project;

use super::{
    options,
    sources::{SourceArgs, print_warnings},
};

/// List all that Moorline can't run in a repository, without connecting to a host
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
    let problems = Project::survey(sources);
    print_warnings(files.take_warnings());
    problems.iter().for_each(|problem| println!("{problem}\n"));
    match problems.len() {
        0 => println!("Moorline can run all that it found. Files whose names are templates were not read."),
        1 => println!("1 problem"),
        count => println!("{count} problems"),
    }
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
