//! Vault passwords: where they come from, and which one opens what.

use std::{
    fmt, fs, io,
    path::{Path, PathBuf},
    process::Stdio,
    sync::{Arc, OnceLock},
};

use moorline_template::{Origin, Sealed, Value};
pub use moorline_vault::is_encrypted;
use moorline_vault::{DEFAULT_ID, Envelope};

use crate::{Config, Diagnostic, Result, program};

/// Shows its argument to the user and returns what they type.
pub type Prompt<'a> = &'a dyn Fn(&str) -> io::Result<String>;

#[derive(Clone)]
pub struct Secret {
    pub id: String,
    pub password: Vec<u8>,
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Secret {
    pub fn encrypt(&self, plain: &[u8]) -> Result<String> {
        moorline_vault::encrypt(plain, &self.password, Some(&self.id), None).map_err(format_error)
    }
}

#[derive(Debug, Default)]
pub struct Vault {
    secrets: Vec<Secret>,
    /// Whether only the password with the data's own id is tried.
    match_ids: bool,
    /// Sources that gave no password, while another did.
    pub warnings: Vec<Diagnostic>,
}

impl Vault {
    /// Takes the passwords that the configuration names, and those of `ids` (`[label@]source`) and
    /// `password_files`. The source `prompt`, and `config.ask_vault_pass`, ask through `prompt`.
    pub fn load(
        config: &Config,
        ids: &[String],
        password_files: &[PathBuf],
        prompt: Option<Prompt>,
    ) -> Result<Arc<Self>> {
        let default_id = config.vault_identity.as_str();
        let named = config.vault_identity_list.iter().chain(ids).map(|id| match id.split_once('@') {
            Some((label, source)) => (if label.is_empty() { default_id } else { label }, Path::new(source)),
            None => (default_id, Path::new(id)),
        });
        let files = password_files.iter().chain(&config.vault_password_file);
        let asked = config.ask_vault_pass.then_some(Path::new("prompt"));
        let unnamed = files.map(PathBuf::as_path).chain(asked).map(|source| (default_id, source));
        let mut vault = Self { match_ids: config.vault_id_match, ..Self::default() };
        for (id, source) in named.chain(unnamed) {
            match vault.password(id, source, config, prompt) {
                Ok(password) => vault.secrets.push(Secret { id: id.to_owned(), password }),
                Err(error) => vault.warnings.push(error),
            }
        }
        match vault.warnings.first() {
            Some(error) if vault.secrets.is_empty() => Err(error.clone()),
            _ => Ok(Arc::new(vault)),
        }
    }

    fn password(&self, id: &str, source: &Path, config: &Config, prompt: Option<Prompt>) -> Result<Vec<u8>> {
        let path = config.resolve(&source.to_string_lossy());
        let password = if matches!(source.to_str(), Some("prompt" | "prompt_ask_vault_pass")) {
            ask(id, prompt)?
        } else if program::is_executable(&path) {
            run_script(id, &path, config)?
        } else {
            let bytes = fs::read(&path).map_err(|error| {
                Diagnostic::new(format!("cannot read the vault password file {}: {error}", path.display()))
            })?;
            let bytes = if is_encrypted(&bytes) { self.decrypt(&bytes)? } else { bytes };
            bytes.trim_ascii().to_vec()
        };
        if password.is_empty() {
            return Err(Diagnostic::new(format!("the vault password from {} is empty", source.display())));
        }
        Ok(password)
    }

    pub fn secrets(&self) -> &[Secret] {
        &self.secrets
    }

    pub fn decrypt(&self, data: &[u8]) -> Result<Vec<u8>> {
        Ok(self.unlock(data)?.0)
    }

    /// The plain text, and the secret that encrypts it again under the same password and id.
    pub fn unlock(&self, data: &[u8]) -> Result<(Vec<u8>, Secret)> {
        let envelope = Envelope::parse(data).map_err(format_error)?;
        let id = envelope.id.as_deref().unwrap_or(DEFAULT_ID);
        let (matching, others): (Vec<_>, Vec<_>) = self.secrets.iter().partition(|secret| secret.id == id);
        let mut candidates = matching.into_iter().chain(others.into_iter().filter(|_| !self.match_ids));
        let opened = candidates.find_map(|secret| {
            Some((envelope.decrypt(&secret.password)?, Secret { id: id.to_owned(), ..secret.clone() }))
        });
        opened.ok_or_else(|| {
            if self.secrets.is_empty() {
                Diagnostic::new("it is encrypted, and no vault password was given").hint(
                    "name a file with --vault-password-file, or `vault_password_file` in the configuration",
                )
            } else {
                Diagnostic::new(format!("none of the vault passwords opens it (its vault id is `{id}`)"))
            }
        })
    }

    /// An inline `!vault` value, which is decrypted when first read.
    pub fn sealed(self: &Arc<Self>, ciphertext: &str, origin: &Origin) -> Value {
        let (vault, origin) = (self.clone(), origin.clone());
        Value::Sealed(Arc::new(Inline {
            vault,
            ciphertext: ciphertext.to_owned(),
            origin,
            opened: OnceLock::new(),
        }))
    }
}

/// A login or become password, from a file or from a script that prints it.
pub fn read_password(path: &Path, config: &Config) -> Result<String> {
    let bytes = if program::is_executable(path) {
        program::stdout(&mut program::command(path, config), "the password script")?
    } else {
        std::fs::read(path).map_err(|error| Diagnostic::unreadable(path, &error))?
    };
    Ok(String::from_utf8_lossy(&bytes).trim_end_matches(['\r', '\n']).to_owned())
}

fn format_error(error: moorline_vault::Error) -> Diagnostic {
    Diagnostic::new(error.to_string())
}

fn ask(id: &str, prompt: Option<Prompt>) -> Result<Vec<u8>> {
    let prompt = prompt.ok_or_else(|| {
        Diagnostic::new("a vault password is to be asked for, and there is nobody to ask")
            .hint("name a password file")
    })?;
    let question =
        if id == DEFAULT_ID { "Vault password: ".to_owned() } else { format!("Vault password ({id}): ") };
    let answer = prompt(&question).map_err(|error| Diagnostic::new(format!("no vault password: {error}")))?;
    Ok(answer.trim().into())
}

fn run_script(id: &str, path: &Path, config: &Config) -> Result<Vec<u8>> {
    let what = format!("the vault password script {}", path.display());
    let mut command = program::command(path, config);
    if path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with("-client")) {
        command.args(["--vault-id", id]);
    }
    // Such scripts often ask a person to unlock a key ring.
    command.stdin(Stdio::inherit()).stderr(Stdio::inherit());
    let output = program::stdout(&mut command, &what)
        .map_err(|error| error.hint("if it is a plain password, run `chmod -x` on it"))?;
    let is_text = |byte: &u8| !matches!(byte, b'\r' | b'\n');
    let start = output.iter().position(is_text).unwrap_or(0);
    let end = output.iter().rposition(is_text).map_or(0, |last| last + 1);
    Ok(output[start..end].to_vec())
}

struct Inline {
    vault: Arc<Vault>,
    ciphertext: String,
    origin: Origin,
    opened: OnceLock<std::result::Result<Value, String>>,
}

impl fmt::Debug for Inline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Vault").field(&self.ciphertext).finish()
    }
}

impl Sealed for Inline {
    fn open(&self) -> std::result::Result<Value, String> {
        let decrypt = || {
            let plain = self.vault.decrypt(self.ciphertext.as_bytes()).map_err(|error| error.message)?;
            String::from_utf8(plain).map(Value::from).map_err(|_| "it is not UTF-8 text".to_owned())
        };
        let explain = |reason: String| format!("cannot decrypt the value at {}: {reason}", self.origin);
        self.opened.get_or_init(|| decrypt().map_err(explain)).clone()
    }

    fn ciphertext(&self) -> &str {
        &self.ciphertext
    }
}
