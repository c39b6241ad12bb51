//! `moorline vault`: what `ansible-vault` does.

mod passwords;
mod storage;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use moorline_project::vault::{Secret, is_encrypted};
use moorline_project::{Config, Vault};
use passwords::{EncryptArgs, NewPasswordArgs};
use storage::{Access, STANDARD_STREAM};

use super::sources::{self, BadOptions, VaultArgs};

const INDENT: &str = "          ";

/// Encrypt, decrypt and edit secrets, as ansible-vault does
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[arg(short, long, action = clap::ArgAction::Count, global = true, hide = true)]
    verbose: u8,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write a new encrypted file in your editor
    Create {
        file: PathBuf,
        /// Start the editor even if there is no terminal
        #[arg(long)]
        skip_tty_check: bool,
        #[command(flatten)]
        passwords: EncryptArgs,
    },
    /// Change encrypted files in your editor
    Edit {
        files: Vec<PathBuf>,
        #[command(flatten)]
        passwords: EncryptArgs,
    },
    /// Print what encrypted files hold
    View {
        files: Vec<PathBuf>,
        #[command(flatten)]
        passwords: VaultArgs,
    },
    /// Encrypt files in place
    Encrypt {
        #[command(flatten)]
        files: Conversion,
        #[command(flatten)]
        passwords: EncryptArgs,
    },
    /// Decrypt files in place
    Decrypt {
        #[command(flatten)]
        files: Conversion,
        #[command(flatten)]
        passwords: VaultArgs,
    },
    /// Encrypt values, to be pasted into a YAML file
    #[command(name = "encrypt_string", alias = "encrypt-string")]
    EncryptString(Strings),
    /// Encrypt files again with a new password
    Rekey {
        files: Vec<PathBuf>,
        #[command(flatten)]
        new: NewPasswordArgs,
        #[command(flatten)]
        passwords: EncryptArgs,
    },
}

#[derive(clap::Args)]
struct Conversion {
    /// Without any, or for `-`, standard input is read
    files: Vec<PathBuf>,
    /// Write here instead, or for `-` to standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(clap::Args)]
struct Strings {
    /// Without any, or for `-`, standard input is read
    values: Vec<String>,
    /// The variable's name, once for each value
    #[arg(short, long = "name", value_name = "NAME")]
    names: Vec<String>,
    /// The name for the value from standard input
    #[arg(long, value_name = "NAME")]
    stdin_name: Option<String>,
    /// Ask for the name and the value
    #[arg(short, long)]
    prompt: bool,
    /// Show the value as it is typed
    #[arg(long)]
    show_input: bool,
    /// Write here, not to standard output
    #[arg(long, value_name = "FILE", default_value = STANDARD_STREAM, hide_default_value = true)]
    output: PathBuf,
    #[command(flatten)]
    passwords: EncryptArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    sources::exit_code(perform(args.action, &sources::load_config()?))
}

fn perform(action: Action, config: &Config) -> Result<()> {
    match action {
        Action::Create { file, skip_tty_check, passwords } => {
            if !skip_tty_check && !io::stdout().is_terminal() {
                bail!(BadOptions("there is no terminal for the editor; see --skip-tty-check".into()));
            }
            ensure!(!file.exists(), "{} exists already: use `edit`", file.display());
            let secret = passwords.for_encrypting(config)?;
            if let Some(dir) = file.parent() {
                std::fs::create_dir_all(dir).with_context(|| format!("cannot make {}", dir.display()))?;
            }
            let plain = storage::edit(b"", &file, &config.editor)?;
            storage::write(&file, secret.encrypt(&plain)?.as_bytes(), Access::Private)
        }
        Action::Edit { files, passwords } => {
            let vault = passwords::for_decrypting(&passwords.vault, config)?;
            let chosen = passwords.encrypt_vault_id.as_deref().map(|id| passwords::choose(&vault, Some(id)));
            let chosen = chosen.transpose()?;
            files.iter().try_for_each(|file| edit(file, &vault, chosen.as_ref(), config))
        }
        Action::View { files, passwords } => {
            let vault = passwords::for_decrypting(&passwords, config)?;
            files.iter().try_for_each(|file| {
                let (mut plain, _) = unlock(file, &storage::read(file)?, &vault)?;
                plain.extend((!plain.ends_with(b"\n")).then_some(b'\n'));
                storage::write(Path::new(STANDARD_STREAM), &plain, Access::Private)
            })
        }
        Action::Encrypt { files, passwords } => {
            let (routes, secret) = (files.routes()?, passwords.for_encrypting(config)?);
            convert(&routes, Access::Private, "Encryption successful", |file, plain| {
                ensure!(!is_encrypted(plain), "{} is encrypted already", file.display());
                Ok(secret.encrypt(plain)?.into())
            })
        }
        Action::Decrypt { files, passwords } => {
            let (routes, vault) = (files.routes()?, passwords::for_decrypting(&passwords, config)?);
            convert(&routes, Access::Private, "Decryption successful", |file, data| {
                Ok(unlock(file, data, &vault)?.0)
            })
        }
        Action::Rekey { files, new, passwords } => {
            let vault = passwords::for_decrypting(&passwords.vault, config)?;
            let secret = new.load(passwords.encrypt_vault_id.as_deref(), config)?;
            let routes: Vec<_> = files.iter().map(|file| (file.clone(), file.clone())).collect();
            convert(&routes, Access::Unchanged, "", |file, data| {
                Ok(secret.encrypt(&unlock(file, data, &vault)?.0)?.into())
            })?;
            eprintln!("Rekey successful");
            Ok(())
        }
        Action::EncryptString(strings) => strings.encrypt(config),
    }
}

fn unlock(file: &Path, data: &[u8], vault: &Vault) -> Result<(Vec<u8>, Secret)> {
    vault.unlock(data).with_context(|| format!("cannot decrypt {}", file.display()))
}

fn edit(file: &Path, vault: &Vault, chosen: Option<&Secret>, config: &Config) -> Result<()> {
    let (before, secret) = unlock(file, &storage::read(file)?, vault)?;
    let after = storage::edit(&before, file, &config.editor)?;
    if after == before && chosen.is_none_or(|chosen| chosen.id == secret.id) {
        return Ok(());
    }
    storage::write(file, chosen.unwrap_or(&secret).encrypt(&after)?.as_bytes(), Access::Unchanged)
}

/// Writes nothing until every file has been converted, so that one bad file leaves all as they were.
fn convert(
    routes: &[(PathBuf, PathBuf)],
    access: Access,
    success: &str,
    change: impl Fn(&Path, &[u8]) -> Result<Vec<u8>>,
) -> Result<()> {
    let results =
        routes.iter().map(|(from, _)| change(from, &storage::read(from)?)).collect::<Result<Vec<_>>>()?;
    routes.iter().zip(results).try_for_each(|((_, to), data)| storage::write(to, &data, access))?;
    tell_terminal(success);
    Ok(())
}

fn tell_terminal(message: &str) {
    if !message.is_empty() && io::stdout().is_terminal() {
        eprintln!("{message}");
    }
}

impl Conversion {
    /// Each input, and where its result goes.
    fn routes(mut self) -> Result<Vec<(PathBuf, PathBuf)>> {
        if self.output.is_some() && self.files.len() > 1 {
            bail!(BadOptions("--output takes one input file".into()));
        }
        if self.files.is_empty() {
            self.files.push(STANDARD_STREAM.into());
        }
        Ok(self.files.into_iter().map(|file| (file.clone(), self.output.clone().unwrap_or(file))).collect())
    }
}

impl Strings {
    fn encrypt(self, config: &Config) -> Result<()> {
        let secret = self.passwords.for_encrypting(config)?;
        let mut text = String::new();
        for (name, value) in self.entries()? {
            if value.is_empty() {
                bail!(BadOptions("the value to encrypt is empty".into()));
            }
            text.extend(name.iter().flat_map(|name| [name, ": "]).chain(["!vault |\n"]));
            text.extend(secret.encrypt(&value)?.lines().flat_map(|line| [INDENT, line, "\n"]));
        }
        storage::write(&self.output, text.as_bytes(), Access::Private)?;
        tell_terminal("Encryption successful");
        Ok(())
    }

    fn entries(&self) -> Result<Vec<(Option<String>, Vec<u8>)>> {
        let values: Vec<_> = self.values.iter().filter(|value| *value != STANDARD_STREAM).collect();
        let reads_input = self.stdin_name.is_some()
            || values.len() < self.values.len()
            || (values.is_empty() && !self.prompt);
        if reads_input && self.prompt {
            bail!(BadOptions("--prompt can't be used while a value is read from standard input".into()));
        }
        let mut names = self.names.iter().cloned();
        let given: Vec<_> = values.iter().map(|value| (names.next(), value.as_bytes().to_vec())).collect();
        let first = if self.prompt {
            let name = names.next().map_or_else(|| ask("Variable name (enter for no name): "), Ok)?;
            let value = if self.show_input {
                ask("String to encrypt: ")
            } else {
                sources::ask_password("String to encrypt (hidden): ")
            };
            Some((Some(name).filter(|name| !name.is_empty()), value?.into_bytes()))
        } else if reads_input {
            Some((
                self.stdin_name.clone().or_else(|| names.next()),
                storage::read(Path::new(STANDARD_STREAM))?,
            ))
        } else {
            None
        };
        Ok(first.into_iter().chain(given).collect())
    }
}

fn ask(question: &str) -> io::Result<String> {
    eprint!("{question}");
    io::stdin().lines().next().unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()))
}
