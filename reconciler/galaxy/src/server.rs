//! The Galaxy API: version 3 (or 2) for collections, and version 1 for roles.

use std::{cell::OnceCell, collections::BTreeMap, fs::File, io, path::Path, time::Duration};

use moorline_project::{
    Diagnostic, GalaxyServer, Result,
    http::{self, HttpOptions, public_url},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value as Json;
use ureq::{Agent, Body, http::Uri};

use crate::Doing;

const MAX_ARCHIVE_BYTES: u64 = 256 << 20;
const MAX_PAGES: usize = 1000;

pub struct Server {
    settings: GalaxyServer,
    agent: Agent,
    authorization: OnceCell<Option<String>>,
    /// The URL of each version of the API.
    roots: OnceCell<BTreeMap<String, String>>,
}

#[derive(Clone, Deserialize)]
pub struct Listed {
    pub version: String,
    pub requires_ansible: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Release {
    pub download_url: String,
    pub artifact: Artifact,
    pub metadata: Metadata,
}

#[derive(Clone, Deserialize)]
pub struct Artifact {
    pub sha256: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Metadata {
    pub dependencies: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
pub struct Role {
    id: u64,
    pub github_user: Option<String>,
    pub github_repo: Option<String>,
    pub github_branch: Option<String>,
}

#[derive(Deserialize)]
pub struct RoleVersion {
    pub name: String,
    pub download_url: Option<String>,
}

impl Server {
    pub fn new(settings: GalaxyServer) -> Result<Self> {
        let timeout = Duration::from_secs(settings.timeout.max(1));
        let agent = http::agent(&HttpOptions {
            validate_certs: settings.validate_certs,
            timeout,
            ..HttpOptions::default()
        })?;
        Ok(Self { settings, agent, authorization: OnceCell::new(), roots: OnceCell::new() })
    }

    pub fn name(&self) -> &str {
        &self.settings.name
    }

    /// Empty if the server does not have the collection.
    pub fn versions(&self, collection: &str) -> Result<Vec<Listed>> {
        match self.collection_url(collection)? {
            Some(url) => self.pages(format!("{url}?limit=100")),
            None => Ok(Vec::new()),
        }
    }

    pub fn release(&self, collection: &str, version: &str) -> Result<Release> {
        let url = format!("{}{version}/", self.collection_url(collection)?.unwrap_or_default());
        let release: Release = self.json(&url)?.ok_or_else(|| not_found(&url))?;
        Ok(Release { download_url: join(&url, &release.download_url), ..release })
    }

    fn collection_url(&self, collection: &str) -> Result<Option<String>> {
        let root = self.roots()?.get("v3").or(self.roots()?.get("v2"));
        Ok(root.map(|root| format!("{root}collections/{}/versions/", collection.replace('.', "/"))))
    }

    pub fn role(&self, owner: &str, name: &str) -> Result<Option<(Role, Vec<RoleVersion>)>> {
        let Some(root) = self.roots()?.get("v1") else { return Ok(None) };
        let roles: Vec<Role> = self.pages(format!("{root}roles/?owner__username={owner}&name={name}"))?;
        let Some(role) = roles.into_iter().next() else { return Ok(None) };
        let versions = self.pages(format!("{root}roles/{}/versions/?page_size=50", role.id))?;
        Ok(Some((role, versions)))
    }

    pub fn download(&self, url: &str, file: &Path) -> Result<()> {
        let body = self.get(url)?.ok_or_else(|| not_found(url))?;
        let mut reader = body.into_with_config().limit(MAX_ARCHIVE_BYTES).reader();
        let copied = File::create(file).and_then(|mut file| io::copy(&mut reader, &mut file));
        copied.map(drop).doing(format!("download {}", public_url(url)))
    }

    /// The configured URL may be the API's own, or the one above it.
    fn roots(&self) -> Result<&BTreeMap<String, String>> {
        #[derive(Deserialize)]
        struct Index {
            available_versions: BTreeMap<String, String>,
        }
        once(&self.roots, || {
            let given = format!("{}/", self.settings.url.trim_end_matches('/'));
            let index = |url: String| {
                self.json::<Index>(&url)?.map(|index| (url.clone(), index)).ok_or_else(|| not_found(&url))
            };
            let (url, index) = match index(given.clone()) {
                Err(_) if !given.ends_with("/api/") => index(given + "api/"),
                found => found,
            }?;
            let root =
                |(version, path): (String, String)| (version, join(&url, path.trim_end_matches('/')) + "/");
            Ok(index.available_versions.into_iter().map(root).collect())
        })
    }

    fn pages<T: DeserializeOwned>(&self, mut url: String) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for number in 0..MAX_PAGES {
            let mut page: Json = match self.json(&url)? {
                Some(page) => page,
                None if number == 0 => return Ok(all),
                None => return Err(not_found(&url)),
            };
            let items = ["/data", "/results"].iter().find_map(|key| Some(page.pointer_mut(key)?.take()));
            let items = serde_json::from_value::<Vec<T>>(items.unwrap_or_default());
            all.extend(items.doing(format!("understand {}", public_url(&url)))?);
            match ["/links/next", "/next_link", "/next"].iter().find_map(|key| page.pointer(key)?.as_str()) {
                Some(next) => url = join(&url, next),
                None => return Ok(all),
            }
        }
        Err(Diagnostic::new(format!("{} has more than {MAX_PAGES} pages", public_url(&url))))
    }

    fn json<T: DeserializeOwned>(&self, url: &str) -> Result<Option<T>> {
        self.get(url)?.map(|body| parse(body, url)).transpose()
    }

    /// `None` if it is not found. Only the server itself is sent its credentials.
    fn get(&self, url: &str) -> Result<Option<Body>> {
        let mut request = self.agent.get(url);
        if origin(url) == origin(&self.settings.url)
            && let Some(value) = once(&self.authorization, || self.log_in())?
        {
            request = request.header("Authorization", value);
        }
        match request.call() {
            Err(ureq::Error::StatusCode(404)) => Ok(None),
            response => Ok(Some(response.doing(format!("fetch {}", public_url(url)))?.into_body())),
        }
    }

    fn log_in(&self) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Grant {
            access_token: String,
        }
        let key = |name| self.settings.login.get(name).map(String::as_str);
        let Some(url) = key("auth_url") else {
            let basic = key("username")
                .map(|user| http::basic_authorization(user, key("password").unwrap_or_default()));
            return Ok(basic.or(key("token").map(|token| format!("Token {token}"))));
        };
        let form = [
            ("grant_type", Some(if key("token").is_some() { "refresh_token" } else { "client_credentials" })),
            ("client_id", key("client_id").or(Some("cloud-services"))),
            ("client_secret", key("client_secret")),
            ("refresh_token", key("token")),
        ];
        let response =
            self.agent.post(url).send_form(form.into_iter().filter_map(|(name, value)| Some((name, value?))));
        let grant: Grant = parse(response.doing(format!("log in at {}", public_url(url)))?.into_body(), url)?;
        Ok(Some(format!("Bearer {}", grant.access_token)))
    }
}

fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}

fn parse<T: DeserializeOwned>(mut body: Body, url: &str) -> Result<T> {
    let bytes = body.read_to_vec().doing(format!("fetch {}", public_url(url)))?;
    serde_json::from_slice(&bytes).doing(format!("understand {}", public_url(url)))
}

fn not_found(url: &str) -> Diagnostic {
    Diagnostic::new(format!("{} is not found", public_url(url)))
}

fn origin(url: &str) -> Option<String> {
    let uri: Uri = url.parse().ok()?;
    Some(format!("{}://{}", uri.scheme()?, uri.authority()?))
}

/// Where a link on the page at `base` leads.
fn join(base: &str, link: &str) -> String {
    match link.chars().next() {
        _ if origin(link).is_some() => link.to_owned(),
        Some('/') => origin(base).unwrap_or_default() + link,
        _ => base.split('?').next().unwrap_or_default().to_owned() + link,
    }
}
