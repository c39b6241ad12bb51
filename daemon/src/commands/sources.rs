//! The flags that say where hosts, variables and vault passwords come from.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use moorline_project::{Config, Diagnostic, Files, Inventory, Result, Vault};
use moorline_template::Map;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Vault passwords")]
pub struct VaultArgs {
    /// A vault password, as LABEL@SOURCE or SOURCE: a file, a script, or `prompt`
    #[arg(long = "vault-id", value_name = "ID")]
    pub vault_ids: Vec<String>,
    /// A file that holds a vault password, or a script that prints one
    #[arg(long = "vault-password-file", visible_alias = "vault-pass-file", value_name = "FILE")]
    pub vault_password_files: Vec<PathBuf>,
    /// Ask for the vault password
    #[arg(short = 'J', long, visible_alias = "ask-vault-password", conflicts_with = "vault_password_files")]
    pub ask_vault_pass: bool,
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct SourceArgs {
    /// An inventory file, folder or script, or a list of hosts with commas
    #[arg(short, long, alias = "inventory-file", value_name = "SOURCE")]
    pub inventory: Vec<String>,
    /// Variables that win over all others: key=value, YAML, JSON or @file
    #[arg(short, long, value_name = "VARS")]
    pub extra_vars: Vec<String>,
    #[command(flatten)]
    pub vault: VaultArgs,
}

/// What the flags name, read. Later warnings gather in `files`; print them with `print_warnings`.
pub struct Loaded {
    pub config: Config,
    pub files: Arc<Files>,
    pub inventory: Inventory,
    pub extra_vars: Map,
}

impl VaultArgs {
    pub fn load(&self, config: &Config) -> Result<Arc<Vault>> {
        let mut config = config.clone();
        config.ask_vault_pass |= self.ask_vault_pass;
        Vault::load(&config, &self.vault_ids, &self.vault_password_files, Some(&ask_password))
    }
}

impl SourceArgs {
    pub fn load(&self) -> anyhow::Result<Loaded> {
        let mut config = load_config()?;
        let files = Files::configured(self.vault.load(&config)?, &config);
        let extra_vars = moorline_project::extra_vars(&self.extra_vars, &config, &files)?;
        config.inventory_options.extra_vars = extra_vars.clone();
        let inventory = Inventory::load(&self.inventory, &config, &files);
        print_warnings(files.take_warnings());
        Ok(Loaded { inventory: inventory?, config, files, extra_vars })
    }
}

/// The configuration for this process's folder and environment.
pub fn load_config() -> anyhow::Result<Config> {
    let dir = std::env::current_dir().context("cannot find the working directory")?;
    let env: BTreeMap<_, _> = std::env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()))
        .collect();
    let mut config = Config::load(&dir, &env)?;
    print_warnings(std::mem::take(&mut config.warnings));
    Ok(config)
}

pub fn print_warnings(warnings: impl IntoIterator<Item = Diagnostic>) {
    warnings.into_iter().for_each(|warning| crate::output::print_error(format_args!("warning: {warning}")));
}

/// Asks at the terminal, without echo. Where there is no terminal, the answer is a line of standard input.
pub fn ask_password(question: &str) -> io::Result<String> {
    if File::open("/dev/tty").is_ok() {
        return rpassword::prompt_password(question);
    }
    io::stderr().write_all(question.as_bytes())?;
    let answer = io::stdin().lines().next().unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()));
    eprintln!();
    answer
}

/// Flags that are each valid, and make no sense together. Ansible's commands exit with 5 for these.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadOptions(pub String);

/// A command's exit code, unless it failed for another reason than `BadOptions`.
pub fn exit_code(outcome: anyhow::Result<()>) -> anyhow::Result<ExitCode> {
    match outcome {
        Err(error) if error.is::<BadOptions>() => {
            eprintln!("error: {error}");
            Ok(ExitCode::from(5))
        }
        // The reader has seen enough, as `head` does.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => {
            Ok(ExitCode::SUCCESS)
        }
        outcome => outcome.map(|()| ExitCode::SUCCESS),
    }
}
