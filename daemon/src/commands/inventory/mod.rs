//! `moorline inventory`: what `ansible-inventory` does.

mod json;
mod view;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use json::Sorted;
use moorline_engine::VarsPlugins;
use moorline_project::{Diagnostic, Selection};
use moorline_template::Value;
use view::View;

use super::sources::{self, BadOptions, SourceArgs, print_warnings};

/// Show an inventory's hosts, groups and variables, as ansible-inventory does
#[derive(clap::Args)]
pub struct Args {
    /// With --graph, the group to start from
    #[arg(default_value = "all")]
    group: String,
    /// Print every group and host, as an inventory script would
    #[arg(long)]
    list: bool,
    /// Print one host's variables
    #[arg(long)]
    host: Option<String>,
    /// Draw the groups and their hosts as a tree
    #[arg(long)]
    graph: bool,
    /// With --list, only the hosts that match this pattern
    #[arg(short, long, value_name = "PATTERN")]
    limit: Option<String>,
    /// Print YAML, not JSON
    #[arg(short, long)]
    yaml: bool,
    /// Print TOML, not JSON
    #[arg(long, conflicts_with = "yaml")]
    toml: bool,
    /// With --graph, show variables too
    #[arg(long)]
    vars: bool,
    /// Leave each variable with the group or host that sets it
    #[arg(long)]
    export: bool,
    /// Write here, not to standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also read the group_vars and host_vars in this folder
    #[arg(long, value_name = "DIR")]
    playbook_dir: Option<String>,
    /// Accepted for scripts that pass it: inventories are never cached.
    #[arg(long, hide = true)]
    flush_cache: bool,
    #[arg(short, long, action = clap::ArgAction::Count, hide = true)]
    verbose: u8,
    #[command(flatten)]
    sources: SourceArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    sources::exit_code(show(&args))
}

fn show(args: &Args) -> Result<()> {
    if [args.list, args.graph, args.host.is_some()].iter().filter(|&&is_given| is_given).count() != 1 {
        bail!(BadOptions("give one of --list, --host and --graph".into()));
    }
    let loaded = args.sources.load()?;
    let config = &loaded.config;
    let playbook_dir =
        args.playbook_dir.as_ref().map(|dir| config.resolve(dir)).or(config.playbook_dir.clone());
    let dir = playbook_dir.as_ref().unwrap_or(&config.base_dir);
    let mut view = View {
        loaded: &loaded,
        vars: VarsPlugins::beside(dir, config, &loaded.files),
        playbook_dir,
        export: args.export || config.inventory_options.export,
        limit: None,
    };
    if let Some(limit) = args.limit.as_ref().filter(|_| args.list) {
        view.limit = Some(hosts_of(loaded.inventory.select_limit(limit)?).into_iter().collect());
    }
    let text = text(args, &view);
    print_warnings(loaded.files.take_warnings());
    let text = text?;
    let output: Box<dyn Write> = match &args.output {
        Some(file) => {
            Box::new(File::create(file).with_context(|| format!("cannot write {}", file.display()))?)
        }
        None => Box::new(io::stdout()),
    };
    let mut output = BufWriter::new(output);
    writeln!(output, "{}", text.trim_end_matches('\n'))?;
    Ok(output.flush()?)
}

fn text(args: &Args, view: &View) -> Result<String> {
    let inventory = &view.loaded.inventory;
    if args.graph {
        if inventory.groups().get(&args.group).is_none() {
            bail!(BadOptions(format!("there is no group `{}`", args.group)));
        }
        return view.graph(&args.group, args.vars);
    }
    let data: Value = match &args.host {
        Some(pattern) => match &hosts_of(inventory.select(pattern)?)[..] {
            [host] => view.host_vars(host)?.into(),
            hosts => {
                bail!(BadOptions(format!("--host takes one host, and `{pattern}` names {}", hosts.len())))
            }
        },
        None if args.yaml => view.tree()?,
        None if args.toml => view.tables()?,
        None => view.listing()?,
    };
    if args.yaml {
        Ok(data.to_yaml(2)?)
    } else if args.toml {
        toml::to_string(&Sorted { data: &data, labels_unsafe: false })
            .context("TOML can't hold this inventory")
    } else {
        Sorted { data: &data, labels_unsafe: args.list }.to_json()
    }
}

fn hosts_of(Selection { hosts, unmatched }: Selection) -> Vec<moorline_template::Text> {
    print_warnings(
        unmatched.iter().map(|term| Diagnostic::new(format!("no host or group matches `{term}`"))),
    );
    hosts
}
