//! Which passwords a vault command uses. Where none is named, it asks.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use moorline_project::vault::{Prompt, Secret};
use moorline_project::{Config, Vault};

use crate::commands::sources::{BadOptions, VaultArgs, ask_password, print_warnings};

#[derive(clap::Args)]
pub struct EncryptArgs {
    /// Which of several passwords to encrypt with
    #[arg(long, value_name = "LABEL")]
    pub encrypt_vault_id: Option<String>,
    #[command(flatten)]
    pub vault: VaultArgs,
}

#[derive(clap::Args)]
pub struct NewPasswordArgs {
    /// The new password, as LABEL@SOURCE or SOURCE
    #[arg(long, value_name = "ID")]
    new_vault_id: Option<String>,
    /// A file that holds the new password, or a script that prints it
    #[arg(long, value_name = "FILE", conflicts_with = "new_vault_id")]
    new_vault_password_file: Option<PathBuf>,
}

pub fn for_decrypting(args: &VaultArgs, config: &Config) -> Result<Arc<Vault>> {
    load(args, config, &ask_password)
}

impl EncryptArgs {
    pub fn for_encrypting(&self, config: &Config) -> Result<Secret> {
        let id = self.encrypt_vault_id.as_deref().or(config.vault_encrypt_identity.as_deref());
        let vault = load(&self.vault, config, &ask_twice)?;
        // With a password missing, the one that is left may not be the one that was meant.
        if id.is_none() && !vault.warnings.is_empty() {
            bail!("one of the vault passwords is missing, so nothing is encrypted");
        }
        choose(&vault, id)
    }
}

impl NewPasswordArgs {
    /// The configured passwords are the old ones, so they count only if `id` picks one.
    pub fn load(self, id: Option<&str>, config: &Config) -> Result<Secret> {
        let args = VaultArgs {
            vault_ids: self.new_vault_id.into_iter().collect(),
            vault_password_files: self.new_vault_password_file.into_iter().collect(),
            ask_vault_pass: false,
        };
        let mut config = config.clone();
        (config.vault_password_file, config.ask_vault_pass) = (None, false);
        if id.is_none() || !args.vault_ids.is_empty() {
            config.vault_identity_list.clear();
        }
        choose(&*load(&args, &config, &ask_twice)?, id)
    }
}

fn load(args: &VaultArgs, config: &Config, prompt: Prompt) -> Result<Arc<Vault>> {
    let mut config = config.clone();
    let is_unnamed = args.vault_ids.is_empty()
        && args.vault_password_files.is_empty()
        && config.vault_identity_list.is_empty()
        && config.vault_password_file.is_none();
    config.ask_vault_pass |= args.ask_vault_pass || is_unnamed;
    let vault = Vault::load(&config, &args.vault_ids, &args.vault_password_files, Some(prompt))?;
    print_warnings(vault.warnings.iter().cloned());
    Ok(vault)
}

pub fn choose(vault: &Vault, id: Option<&str>) -> Result<Secret> {
    let ids = || vault.secrets().iter().map(|secret| &*secret.id).collect::<Vec<_>>().join(", ");
    match (id, vault.secrets()) {
        (None, [only]) => Ok(only.clone()),
        (None, _) => {
            bail!(BadOptions(format!("say with --encrypt-vault-id which password to use: {}", ids())))
        }
        (Some(id), secrets) => match secrets.iter().find(|secret| secret.id == id) {
            Some(secret) => Ok(secret.clone()),
            None => bail!("no vault password has the id `{id}`; there are: {}", ids()),
        },
    }
}

fn ask_twice(question: &str) -> io::Result<String> {
    let question = question.to_lowercase();
    let answer = ask_password(&format!("New {question}"))?;
    if ask_password(&format!("Confirm new {question}"))? != answer {
        return Err(io::Error::other("the two answers differ"));
    }
    Ok(answer)
}
