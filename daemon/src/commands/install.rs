//! `moorline install`: what `ansible-galaxy install -r` does.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use moorline_galaxy::{Install, Placed};

use super::sources::{load_config, print_warnings};
use crate::git::Remote;
use crate::output::{paint, print};

/// Install the roles and collections that requirements.yml names
#[derive(clap::Args)]
pub struct Args {
    /// The file to read [default: requirements.yml here, in collections/ and in roles/]
    #[arg(short, long, alias = "role-file", value_name = "FILE")]
    requirements_file: Vec<String>,
    /// Where roles go [default: the first folder of roles_path]
    #[arg(short = 'p', long, value_name = "DIR")]
    roles_path: Option<String>,
    /// Where collections go [default: the first folder of collections_path]
    #[arg(long, value_name = "DIR")]
    collections_path: Option<String>,
    /// The one Galaxy server to ask: a URL, or a name from server_list
    #[arg(short, long)]
    server: Option<String>,
    /// Move to the newest versions that are allowed
    #[arg(short = 'U', long)]
    upgrade: bool,
    /// Install everything again, even over a folder that no installer made
    #[arg(short, long)]
    force: bool,
    /// Use only what is installed or cached
    #[arg(long, conflicts_with = "upgrade")]
    offline: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut config = load_config()?;
    let mut files: Vec<_> = args.requirements_file.iter().map(|name| config.resolve(name)).collect();
    if files.is_empty() {
        files = moorline_galaxy::find_requirements(std::slice::from_ref(&config.base_dir));
    }
    ensure!(!files.is_empty(), "there is no requirements.yml here: name one with -r");
    if let Some(dir) = &args.roles_path {
        config.roles_path = vec![config.resolve(dir)];
    }
    if let Some(dir) = &args.collections_path {
        config.collections_path = vec![config.resolve(dir)];
    }
    let home = PathBuf::from(config.setting("ANSIBLE_HOME").map(ToString::to_string).unwrap_or_default());
    let Args { server, upgrade, force, offline, .. } = args;
    let install = Install { files, server, cache: home.join("moorline"), upgrade, force, offline };
    for (package, placed) in install.run(&mut config, &Remote::default())? {
        let (verb, dir) = match placed {
            Placed::Installed(dir) => ("installed", dir),
            Placed::Kept(dir) => ("kept", dir),
        };
        print(&[paint(None, format!("{verb} {package} in {}", dir.display()))]);
    }
    print_warnings(config.warnings);
    Ok(ExitCode::SUCCESS)
}
