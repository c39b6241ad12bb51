//! moorline.yml, checked as a whole before anything uses it.

mod environment;
mod gates;
pub mod notify;
#[cfg(test)]
mod tests;
pub mod values;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
pub use environment::Environment;
use moorline_project::yaml::{self, Node, NodeKind};
use serde::Deserialize;

const DEFAULT_STATE_DIR: &str = "/var/lib/moorline";
const DEFAULT_PORT: u16 = 9470;

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// Absolute, as are all paths here.
    pub file: PathBuf,
    pub state_dir: PathBuf,
    pub listen: SocketAddr,
    pub api_token_file: Option<PathBuf>,
    pub environments: BTreeMap<String, Environment>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with `environments` in it")]
struct File {
    state_dir: Option<String>,
    listen: Option<values::Listen>,
    api_token_file: Option<String>,
    public_url: Option<notify::WebAddress>,
    environments: BTreeMap<String, environment::Written>,
}

impl Config {
    pub fn load(file: &Path) -> Result<Self> {
        let text = fs::read_to_string(file).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                anyhow!("there is no {}; name the configuration with -c", file.display())
            }
            io::ErrorKind::InvalidData => anyhow!("{} is not UTF-8 text; save it as UTF-8", file.display()),
            _ => anyhow!("cannot read {}: {error}", file.display()),
        })?;
        Self::parse(&text, &std::path::absolute(file)?).with_context(|| file.display().to_string())
    }

    pub fn parse(text: &str, file: &Path) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');

        // Variables must mean what they mean to Ansible, whose YAML is older than serde_yaml's.
        let tree = yaml::parse(text, file.into(), &Default::default()).map_err(|fault| {
            // Without the line's text, which may hold a password.
            let line = fault.origin.map(|origin| format!(" at line {}", origin.line)).unwrap_or_default();
            anyhow!(
                "{}{line}{}",
                fault.message,
                fault.hint.map(|hint| format!("; {hint}")).unwrap_or_default()
            )
        })?;
        // Only this form notices a name that is given twice.
        serde_yaml::from_str::<serde_yaml::Value>(text)?;
        forbid_empty_values(&tree)?;
        let written: File = serde_yaml::from_str(text).map_err(without_value)?;
        let dir = file.parent().unwrap_or(file);
        let environments = written.environments.into_iter().map(|(name, environment)| {
            let vars = tree.get("environments").and_then(|all| all.get(&name)?.get("extra_vars"));
            let mut checked =
                environment.check(&name, dir, vars).with_context(|| format!("environments.{name}"))?;
            let page = written.public_url.as_ref().map(|url| url.0.trim_end_matches('/'));
            checked.audience.link = page.map(|page| format!("{page}/#/{name}"));
            Ok((name, checked))
        });
        let config = Self {
            file: file.to_owned(),
            state_dir: resolve(dir, written.state_dir.as_deref().unwrap_or(DEFAULT_STATE_DIR)),
            listen: written.listen.map_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into(), |listen| listen.0),
            api_token_file: written.api_token_file.map(|path| resolve(dir, &path)),
            environments: environments.collect::<Result<_>>()?,
        };
        ensure!(!config.environments.is_empty(), "`environments` is empty");
        config.environments.keys().try_for_each(|name| {
            config.check_following(name).with_context(|| format!("environments.{name}.follows"))
        })?;
        Ok(config)
    }

    fn check_following(&self, name: &str) -> Result<()> {
        let mut follower = self.environment(name)?;
        for _ in 0..self.environments.len() {
            let Some(following) = &follower.follows else { return Ok(()) };
            let leader = self.environment(&following.environment)?;
            ensure!(
                leader.remote.url == follower.remote.url,
                "`{}` has another `repo`",
                following.environment
            );
            follower = leader;
        }
        bail!("environments follow each other in a circle")
    }

    fn environment(&self, name: &str) -> Result<&Environment> {
        self.environments.get(name).ok_or_else(|| anyhow!("there is no environment `{name}`"))
    }

    /// Every file with a secret of the daemon's own, and the folder of its SSH keys.
    pub fn credentials(&self) -> Vec<PathBuf> {
        let own = [self.file.clone(), self.state_dir.join("key"), resolve(&self.state_dir, "~/.ssh")];
        let of_environments = self.environments.values().flat_map(Environment::credentials);
        self.api_token_file.iter().chain(of_environments).cloned().chain(own).collect()
    }

    /// For a file that does not load, as long as it is YAML.
    pub fn state_dir_of(file: &Path) -> Option<PathBuf> {
        let written: serde_yaml::Mapping = serde_yaml::from_str(&fs::read_to_string(file).ok()?).ok()?;
        let state_dir = written.get("state_dir").map_or(Some(DEFAULT_STATE_DIR), |dir| dir.as_str())?;
        Some(resolve(file.parent()?, state_dir))
    }
}

/// Text where a mapping or a list belongs is most often an address, which may hold a password or be a secret.
fn without_value(error: serde_yaml::Error) -> anyhow::Error {
    let message = error.to_string();
    match message.split_once("invalid type: string \"").zip(message.rsplit_once("\", expected ")) {
        Some(((place, _), (_, wanted))) => anyhow!("{place}found text, expected {wanted}"),
        None => error.into(),
    }
}

/// `limit:` with nothing after it must not come to mean every host.
fn forbid_empty_values(node: &Node) -> Result<()> {
    let is_empty = |value: &Node| value.is_null() || value.text().is_some_and(|text| text.trim().is_empty());
    match &node.kind {
        NodeKind::Map(entries) => {
            entries.iter().try_for_each(|(key, value)| match key.text().unwrap_or_default() {
                "extra_vars" => Ok(()),
                name if is_empty(value) => bail!("`{name}` at line {} has no value", key.origin.line),
                _ => forbid_empty_values(value),
            })
        }
        NodeKind::List(items) => items.iter().try_for_each(|item| {
            ensure!(!is_empty(item), "the list at line {} has an empty item", node.origin.line);
            forbid_empty_values(item)
        }),
        _ => Ok(()),
    }
}

/// Relative paths start at the configuration's folder.
fn resolve(dir: &Path, path: &str) -> PathBuf {
    let in_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| dir.join(path)).components().collect()
}

/// Secrets are read at each use, so that they can be replaced while the daemon runs.
pub fn read_secret(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let secret = text.trim_start_matches('\u{feff}').trim();
    ensure!(!secret.is_empty(), "{} is empty", path.display());
    Ok(secret.to_owned())
}
