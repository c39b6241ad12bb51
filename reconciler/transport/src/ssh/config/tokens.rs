//! The `%h`, `~` and `${NAME}` of OpenSSH's options.

use std::num::NonZeroU16;
use std::path::PathBuf;

use super::options::Options;
use crate::local::{self, expand_home};

const DEFAULT_PORT: u16 = 22;

/// Who logs in where.
pub(super) struct Tokens {
    pub alias: String,
    pub host: String,
    pub port: u16,
    pub user: String,
    pub key_alias: Option<String>,
}

impl Tokens {
    pub fn new(options: &Options, alias: &str) -> Result<Self, String> {
        let host = options.word("HostName")?.map_or(alias.to_owned(), |name| name.replace("%h", alias));
        Ok(Self {
            alias: alias.to_owned(),
            host: host.replace("%%", "%").trim_start_matches('[').trim_end_matches(']').to_owned(),
            port: options.number("Port")?.map_or(DEFAULT_PORT, NonZeroU16::get),
            user: options.word("User")?.unwrap_or_else(|| local::user_name().to_owned()),
            key_alias: options.word("HostKeyAlias")?,
        })
    }

    /// The result may go to a shell, so a name that a shell would act on is refused.
    pub fn expand(&self, text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        let mut chars = text.chars();
        while let Some(char) = chars.next() {
            if char != '%' {
                expanded.push(char);
                continue;
            }
            expanded += &match chars.next() {
                Some('%') => "%".to_owned(),
                Some('d') => expand_home("~").to_string_lossy().into_owned(),
                Some('h') => plain(&self.host)?,
                Some('i') => rustix::process::getuid().as_raw().to_string(),
                Some('k') => plain(self.key_alias.as_ref().unwrap_or(&self.alias))?,
                Some('L') => local::machine_name().split('.').take(1).collect(),
                Some('l') => local::machine_name(),
                Some('n') => plain(&self.alias)?,
                Some('p') => self.port.to_string(),
                Some('r') => plain(&self.user)?,
                Some('u') => local::user_name().to_owned(),
                other => {
                    return Err(format!("`%{}` in an SSH option is not supported", other.unwrap_or(' ')));
                }
            };
        }
        Ok(expanded)
    }

    pub fn path(&self, text: &str) -> Result<PathBuf, String> {
        let mut pieces = text.split("${");
        let mut path = self.expand(pieces.next().unwrap_or_default())?;
        for piece in pieces {
            let (name, rest) =
                piece.split_once('}').ok_or_else(|| format!("`{text}` has an unclosed `${{`"))?;
            path += &std::env::var(name)
                .map_err(|_| format!("`{text}` needs the environment variable {name}"))?;
            path += &self.expand(rest)?;
        }
        Ok(expand_home(&path))
    }
}

fn plain(name: &str) -> Result<String, String> {
    let is_plain =
        !name.starts_with('-') && name.chars().all(|c| c.is_alphanumeric() || "-_.:@%+=/".contains(c));
    if is_plain { Ok(name.to_owned()) } else { Err(format!("{name:?} is not a valid host or user name")) }
}
