//! `moorline playbook`, in place of `ansible-playbook`.

use std::{process::ExitCode, sync::Arc};

use moorline_engine::{Options, Project, RunError, Sources};

use super::options::{RunArgs, execute, refuse};
use crate::output::{Listing, PlaybookPrinter, list};

/// Run playbooks once, as ansible-playbook does
#[derive(clap::Args)]
#[command(args_override_self = true, infer_long_args = true, version = super::options::VERSION.as_str())]
pub struct Args {
    #[arg(required = true, value_name = "PLAYBOOK")]
    playbooks: Vec<String>,
    /// Run only the tasks with these tags
    #[arg(short, long)]
    tags: Vec<String>,
    /// Leave out the tasks with these tags
    #[arg(long, value_name = "TAGS")]
    skip_tags: Vec<String>,
    /// Leave out the tasks before the one with this name
    #[arg(long, value_name = "NAME")]
    start_at_task: Option<String>,
    /// Ask before each task
    #[arg(long)]
    step: bool,
    /// Run handlers on hosts that have failed, too
    #[arg(long)]
    force_handlers: bool,
    /// Read the playbooks, and run nothing
    #[arg(long)]
    syntax_check: bool,
    /// List the tasks, and run nothing
    #[arg(long)]
    list_tasks: bool,
    /// List the tags, and run nothing
    #[arg(long)]
    list_tags: bool,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut sources = args.run.sources(args.playbooks.clone())?;
    sources.config.force_handlers |= args.force_handlers;
    let is_path = |name: &&String| name.contains('/') || name.matches('.').count() < 2;
    if let Some(missing) =
        args.playbooks.iter().filter(is_path).find(|name| !sources.config.resolve(name).exists())
    {
        anyhow::bail!("there is no playbook {missing}");
    }
    let options = Options {
        tags: args.tags,
        skip_tags: args.skip_tags,
        start_at_task: args.start_at_task,
        step: args.step,
        ..args.run.options(&sources.config)
    };
    let listing = Listing { hosts: args.run.list_hosts, tasks: args.list_tasks, tags: args.list_tags };
    if args.syntax_check || listing.hosts || listing.tasks || listing.tags {
        return Ok(
            describe(&sources, &options, listing).map_or_else(|error| refuse(&error), |()| ExitCode::SUCCESS)
        );
    }
    let project = match Project::load(sources) {
        Ok(project) => project,
        Err(error) => return Ok(refuse(&error.into())),
    };
    let printer = Arc::new(PlaybookPrinter::new(&project.config, options.verbosity));
    execute(&project, options, printer.clone(), |report| printer.recap(report))
}

fn describe(sources: &Sources, options: &Options, listing: Listing) -> Result<(), RunError> {
    for name in &sources.playbooks {
        let project = Project::load(Sources { playbooks: vec![name.clone()], ..sources.clone() })?;
        let plays = if listing.hosts || listing.tasks || listing.tags {
            project.outline(options)?
        } else {
            Vec::new()
        };
        super::sources::print_warnings(project.files.take_warnings());
        plays
            .iter()
            .flat_map(|play| &play.unmatched)
            .for_each(|pattern| eprintln!("warning: no host or group matches `{pattern}`"));
        list(name, &plays, listing);
    }
    Ok(())
}
