//! `moorline check`.

use std::process::ExitCode;

use moorline_engine::{Checked, Project};

use super::{
    options,
    sources::{SourceArgs, print_warnings},
};
use crate::output::{paint, print};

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
    let mut lines =
        Vec::from_iter((!counts.is_empty()).then(|| format!("Native tasks: {}\n", counts.join(", "))));
    if !foreign.is_empty() || !vars_plugins.is_empty() {
        lines.push("These need Python, or their own interpreter:".into());
        lines.extend(vars_plugins.iter().map(|name| format!("  every host: vars plugin {name}")));
        lines.extend(foreign.iter().map(|(origin, what)| format!("  {origin}: {what}")));
        lines.push(String::new());
    }
    lines.extend(problems.iter().map(|problem| format!("{problem}\n")));
    lines.push(match problems.len() {
        0 => "Moorline can run all that it found. Files whose names are templates were not read.".into(),
        1 => "1 problem".into(),
        count => format!("{count} problems"),
    });
    print(&[paint(None, lines.join("\n"))]);
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
