//! `moorline init`.

mod layout;
mod origin;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use layout::Layout;
use origin::Origin;

use crate::config::Config;
use crate::git::Remote;
use crate::output::{paint, print};

/// The package makes one of this name in /etc/moorline.
const TOKEN_FILE: &str = "api-token";

/// Look at a repository and write a configuration for it, which only reports until you change it
#[derive(clap::Args)]
pub struct Args {
    /// A clone's folder, or the repository's address
    #[arg(default_value = ".")]
    repository: String,
    /// The file to write. One that exists is never replaced
    #[arg(short, long, value_name = "FILE", env = "MOORLINE_CONFIG", default_value = "moorline.yml")]
    config: PathBuf,
    /// The branch to follow, in place of the repository's default
    #[arg(short, long)]
    branch: Option<String>,
    /// The playbook, from the repository's root, in place of the one that it finds
    #[arg(short, long)]
    playbook: Option<String>,
    /// The inventory, from the repository's root or absolute, in place of those that it finds
    #[arg(short, long)]
    inventory: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let file = std::path::absolute(&args.config)?;
    ensure!(!file.exists(), "{} exists already; remove it, or name another with -c", args.config.display());
    let origin = Origin::find(&args.repository, args.branch)?;
    let layout = Layout::find(origin.files(), args.playbook, args.inventory)?;
    layout.paths().try_for_each(|path| origin.ensure_committed(path))?;
    let text = draft(&origin, &layout, &file);
    Config::parse(&text, &file)?;
    let write = || {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        File::create_new(&file)?.write_all(text.as_bytes())
    };
    write().with_context(|| format!("cannot write {}", file.display()))?;

    let names = Vec::from_iter(layout.inventories.keys().map(String::as_str)).join(", ");
    let mut lines = vec![
        format!(
            "Wrote {}: {} of {} ({}), for {names}.",
            args.config.display(),
            layout.playbook,
            origin.url,
            origin.branch
        ),
        "It only reports: no host is changed until you set `on_commit` and `on_drift` there.".to_owned(),
    ];
    if layout.needs_vault_password {
        lines.push(format!("The repository has vault data. Put its password in {}.", vault_file(&file)));
    }
    if is_for_service(&file) && Remote::is_path(&origin.url) {
        lines.push(
            "The service reads a local repository only if it owns it, outside /home and /root.".to_owned(),
        );
    }
    lines.push("Next, `moorline plan` shows what differs.".to_owned());
    print(&[paint(None, lines.join("\n"))]);
    Ok(ExitCode::SUCCESS)
}

/// A configuration in /etc is a service's. Any other may lie in a clone, where no secret or state belongs.
fn is_for_service(file: &Path) -> bool {
    file.starts_with("/etc")
}

fn vault_file(file: &Path) -> String {
    match is_for_service(file) {
        true => file.with_file_name("vault-password").display().to_string(),
        false => "~/.config/moorline/vault-password".to_owned(),
    }
}

fn draft(origin: &Origin, layout: &Layout, file: &Path) -> String {
    let commented = |is_set: bool| if is_set { "" } else { "# " };
    let environments = layout.inventories.iter().map(|(name, inventory)| {
        format!(
            include_str!("environment.yml.in"),
            name = scalar(name),
            repo = scalar(&origin.url),
            branch = scalar(&origin.branch),
            playbook = scalar(&layout.playbook),
            inventory = scalar(inventory),
            vault = commented(layout.needs_vault_password),
            vault_file = scalar(&vault_file(file)),
        )
    });
    format!(
        include_str!("top.yml.in"),
        state_dir = if is_for_service(file) { "/var/lib/moorline" } else { "~/.local/state/moorline" },
        token = commented(file.with_file_name(TOKEN_FILE).exists()),
        token_file = TOKEN_FILE,
        environments = Vec::from_iter(environments).join("\n"),
    )
}

/// Quoted, unless YAML can take it for nothing but that text.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-@:".contains(c))
        && !text.ends_with(':')
        && !["null", "true", "false", "yes", "no", "on", "off"].contains(&&*text.to_lowercase());
    if is_plain { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}
