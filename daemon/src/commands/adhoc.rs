//! `moorline adhoc`, in place of `ansible`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use moorline_engine::Project;
use moorline_project::yaml;
use serde_json::json;

use super::options::{RunArgs, execute, refuse};
use crate::output::{AdhocPrinter, paint, print};

/// Run one module on some hosts, as ansible does
#[derive(clap::Args)]
#[command(args_override_self = true, infer_long_args = true, version = super::options::VERSION.as_str())]
pub struct Args {
    /// The hosts
    pattern: String,
    /// The module [default: command]
    #[arg(short, long, value_name = "MODULE")]
    module_name: Option<String>,
    /// Its arguments: key=value, a command line, or JSON
    #[arg(short, long, allow_hyphen_values = true)]
    args: Option<String>,
    /// Give each host one line
    #[arg(short, long)]
    one_line: bool,
    /// Run in the background, for at most this long
    #[arg(short = 'B', long, value_name = "SECONDS")]
    background: Option<u64>,
    /// With -B, how often to ask after it; 0 does not wait
    #[arg(short = 'P', long, value_name = "SECONDS")]
    poll: Option<u64>,
    /// Stop the module after this long
    #[arg(long, value_name = "SECONDS")]
    task_timeout: Option<u64>,
    /// Where roles, files and group_vars are looked for
    #[arg(long, value_name = "DIR")]
    playbook_dir: Option<PathBuf>,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let sources = args.run.sources(Vec::new())?;
    let config = &sources.config;
    let module = args.module_name.unwrap_or_else(|| config.module_name.clone());
    let is_command = matches!(module.rsplit('.').next(), Some("command" | "shell" | "raw" | "script"));
    if is_command && args.args.is_none() && !args.run.list_hosts {
        eprintln!("error: `{module}` needs a command line: give it with -a");
        return Ok(ExitCode::from(5));
    }
    let as_json = args
        .args
        .as_deref()
        .and_then(|text| serde_json::from_str(text).ok())
        .filter(serde_json::Value::is_object);
    let task = json!({ &module: as_json.unwrap_or(json!(args.args)), "async": args.background, "poll": args.poll, "timeout": args.task_timeout });
    let play = json!([{ "hosts": args.pattern, "gather_facts": false, "tasks": [task] }]);
    let play = yaml::parse(&play.to_string(), Path::new("command line").into(), sources.files.vault())?;
    let dir = args
        .playbook_dir
        .or(config.playbook_dir.clone())
        .map_or(config.base_dir.clone(), |dir| config.base_dir.join(dir));
    let options = args.run.options(config);
    let project = match Project::inline(sources, &play, &moorline_project::search::normalize(&dir)) {
        Ok(project) => project,
        Err(error) => return Ok(refuse(&error.into())),
    };
    if args.run.list_hosts {
        for play in project.outline(&options)? {
            print(&[format!("  hosts ({}):", play.hosts.len())]);
            print(&Vec::from_iter(play.hosts.iter().map(|host| paint(None, format!("    {host}")))));
        }
        return Ok(ExitCode::SUCCESS);
    }
    execute(&project, options, Arc::new(AdhocPrinter { is_one_line: args.one_line }), |_| {})
}
