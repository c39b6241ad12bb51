//! The servers that roles and collections come from.

use std::{collections::BTreeMap, fmt};

use moorline_template::Value;

use super::Config;
use crate::{Diagnostic, Result, args::unquote};

const KEYS: [&str; 9] = [
    "url",
    "token",
    "username",
    "password",
    "auth_url",
    "client_id",
    "client_secret",
    "validate_certs",
    "timeout",
];

/// A `[galaxy_server.NAME]` section.
#[derive(Clone)]
pub struct GalaxyServer {
    pub name: String,
    pub url: String,
    pub validate_certs: bool,
    /// In seconds.
    pub timeout: u64,
    /// `token`, `username`, `password`, `auth_url`, `client_id` and `client_secret`, where they are set.
    pub login: BTreeMap<&'static str, String>,
    /// Whether some of that comes from the environment, and so is not the repository's own to give away.
    pub has_lent_login: bool,
}

impl fmt::Debug for GalaxyServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GalaxyServer").field("name", &self.name).finish_non_exhaustive()
    }
}

impl Config {
    /// In the order in which they are asked. There is at least one.
    pub fn galaxy_servers(&self) -> Result<Vec<GalaxyServer>> {
        let names: Vec<String> = self.settings.list("GALAXY_SERVER_LIST");
        if names.is_empty() {
            return Ok(vec![self.galaxy_server_at(&self.settings.text("GALAXY_SERVER").unwrap_or_default())]);
        }
        names.iter().map(|name| self.named_galaxy_server(name)).collect()
    }

    /// A server that needs no login.
    pub fn galaxy_server_at(&self, url: &str) -> GalaxyServer {
        GalaxyServer {
            name: crate::http::public_url(url),
            url: url.to_owned(),
            validate_certs: !self.settings.flag("GALAXY_IGNORE_CERTS"),
            timeout: self.settings.number("GALAXY_SERVER_TIMEOUT").unwrap_or_default(),
            login: BTreeMap::new(),
            has_lent_login: false,
        }
    }

    fn named_galaxy_server(&self, name: &str) -> Result<GalaxyServer> {
        let section = format!("galaxy_server.{name}");
        let variable =
            |key: &str| self.env.get(&format!("ANSIBLE_GALAXY_SERVER_{name}_{key}").to_uppercase());
        let entry = |key: &'static str| {
            let text = variable(key).or_else(|| self.settings.file.get(&section, key)?.value.as_ref())?;
            (!text.is_empty()).then(|| (key, unquote(text).to_owned()))
        };
        let wrong =
            |key, what| Diagnostic::new(format!("`{key}` in [{section}] of ansible.cfg must be {what}"));
        let mut keys: BTreeMap<_, _> = KEYS.into_iter().filter_map(entry).collect();
        let mut server = self.galaxy_server_at(&keys.remove("url").ok_or_else(|| wrong("url", "set"))?);
        if let Some(word) = keys.remove("validate_certs") {
            server.validate_certs =
                Value::from(word).to_bool().ok_or_else(|| wrong("validate_certs", "true or false"))?;
        }
        if let Some(digits) = keys.remove("timeout") {
            server.timeout = digits.parse().map_err(|_| wrong("timeout", "a whole number"))?;
        }
        let has_lent_login = keys.keys().any(|key| variable(key).is_some());
        Ok(GalaxyServer { name: name.to_owned(), login: keys, has_lent_login, ..server })
    }
}
