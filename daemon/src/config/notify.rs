//! Who is told of changes: receivers of notifications, and the forge.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::resolve;
use super::values::{Length, Several, from_text};

const DEFAULT_AFTER: Duration = Duration::from_secs(10);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

from_text!(WebAddress);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Audience {
    pub receivers: Vec<Receiver>,
    pub forge: Option<Forge>,
    /// The environment on the web page, as people reach it.
    pub link: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Receiver {
    pub destination: Destination,
    pub format: Format,
    /// All, if it is empty.
    pub only: Vec<Topic>,
    /// How long a change must last, during which others join it.
    pub after: Duration,
    pub secret_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Destination {
    Url(String),
    InFile(PathBuf),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Json,
    Slack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Fault,
    Config,
    Git,
    Refused,
    Halted,
    Failed,
    Unreachable,
    Flapping,
    Drifted,
    Stuck,
    Approval,
    Paused,
    Healed,
    RolledBack,
    Converged,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Forge {
    pub kind: ForgeKind,
    /// A commit's id goes at its end.
    pub endpoint: String,
    pub token_file: PathBuf,
    /// Of the status, among the commit's others.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    GitHub,
    GitLab,
    #[serde(alias = "forgejo")]
    Gitea,
}

pub struct WebAddress(pub String);

impl FromStr for WebAddress {
    type Err = String;

    /// The error does not repeat the text, as a hook's address is its secret.
    fn from_str(text: &str) -> Result<Self, String> {
        let uri = text.parse::<ureq::http::Uri>().ok().filter(|_| !text.contains(['|', '#']));
        let is_web = uri.is_some_and(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        is_web.then(|| Self(text.to_owned())).ok_or("this is not an http:// or https:// address".to_owned())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with `url` or `url_file` in it")]
pub(super) struct WrittenReceiver {
    url: Option<WebAddress>,
    url_file: Option<String>,
    #[serde(default)]
    format: Format,
    #[serde(default)]
    only: Several<Topic>,
    after: Option<Length>,
    secret_file: Option<String>,
}

impl WrittenReceiver {
    pub fn check(&self, dir: &Path) -> Result<Receiver> {
        let destination = match (&self.url, &self.url_file) {
            (Some(url), None) => Destination::Url(url.0.clone()),
            (None, Some(file)) => Destination::InFile(resolve(dir, file)),
            _ => bail!("a receiver has exactly one of `url` and `url_file`"),
        };
        Ok(Receiver {
            destination,
            format: self.format,
            only: self.only.0.clone(),
            after: self.after.map_or(DEFAULT_AFTER, |length| length.0.unsigned_abs()),
            secret_file: self.secret_file.as_ref().map(|file| resolve(dir, file)),
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with `forge` and `token_file` in it")]
pub(super) struct WrittenForge {
    forge: ForgeKind,
    token_file: String,
    api: Option<WebAddress>,
    project: Option<String>,
    name: Option<String>,
}

impl WrittenForge {
    pub fn check(&self, environment: &str, repo: &str, dir: &Path) -> Result<Forge> {
        let (api, project) = locate(self.forge, repo).unzip();
        let needs = |key| format!("`repo` is not on a server, so this needs `{key}`");
        let api = self.api.as_ref().map(|api| api.0.clone()).or(api).with_context(|| needs("api"))?;
        let project = self.project.clone().or(project).with_context(|| needs("project"))?;
        let parts: Vec<_> =
            project.split('/').map(|part| utf8_percent_encode(part, RESERVED).to_string()).collect();
        let path = match self.forge {
            ForgeKind::GitLab => format!("projects/{}", parts.join("%2F")),
            ForgeKind::GitHub | ForgeKind::Gitea => format!("repos/{}", parts.join("/")),
        };
        Ok(Forge {
            kind: self.forge,
            endpoint: format!("{}/{path}/statuses/", api.trim_end_matches('/')),
            token_file: resolve(dir, &self.token_file),
            name: self.name.clone().unwrap_or_else(|| format!("moorline/{environment}")),
        })
    }
}

/// The API's address and the project's path, from the address that Git uses.
fn locate(kind: ForgeKind, repo: &str) -> Option<(String, String)> {
    let (scheme, authority, path) = match repo.split_once("://") {
        Some((scheme, rest)) => rest.split_once('/').map(|(authority, path)| (scheme, authority, path))?,
        None => repo.split_once(':').map(|(authority, path)| ("ssh", authority, path))?,
    };
    let server = authority.rsplit('@').next().filter(|server| !server.is_empty() && !server.contains('/'))?;
    let web = match scheme {
        "http" | "https" => format!("{scheme}://{server}"),
        _ => format!("https://{}", server.split(':').next()?),
    };
    let path = path.trim_matches('/').trim_end_matches(".git");
    Some(match kind {
        ForgeKind::GitHub if matches!(&*web, "https://github.com" | "https://ssh.github.com") => {
            ("https://api.github.com".to_owned(), path.to_owned())
        }
        ForgeKind::GitHub => (format!("{web}/api/v3"), path.to_owned()),
        ForgeKind::GitLab => (format!("{web}/api/v4"), path.to_owned()),
        // It has no nested groups, so whatever comes before the owner is where it is served.
        ForgeKind::Gitea => match path.rmatch_indices('/').nth(1) {
            Some((at, _)) => (format!("{web}/{}/api/v1", &path[..at]), path[at + 1..].to_owned()),
            None => (format!("{web}/api/v1"), path.to_owned()),
        },
    })
}
