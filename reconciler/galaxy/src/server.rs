//! The Galaxy API: version 3 for collections, and version 1 for roles.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeMap,
    fs::File,
    io,
    path::Path,
    thread,
    time::Duration,
};

use moorline_project::{
    Diagnostic, GalaxyServer, Result,
    http::{self, HttpOptions, public_url},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value as Json;
use ureq::{Agent, Body, ResponseExt, http::Response};
use url::Url;

use crate::Doing;

const MAX_ARCHIVE_BYTES: u64 = 256 << 20;
/// The description of a release lists all its files.
const MAX_REPLY_BYTES: u64 = 64 << 20;
const MAX_PAGES: usize = 1000;
/// What a server, or the proxy before it, answers when it is asked too much at once.
const BUSY: [u16; 5] = [429, 502, 503, 504, 520];
/// The seconds before each new try, unless the server names a time.
const PAUSES: [u64; 4] = [1, 2, 4, 8];
const MAX_PAUSE: u64 = 60;

pub struct Server {
    settings: GalaxyServer,
    agent: Agent,
    authorization: RefCell<Option<String>>,
    /// The URL of each version of the API.
    roots: OnceCell<BTreeMap<String, String>>,
}

#[derive(Clone, Deserialize)]
pub struct Listed {
    pub version: String,
    pub requires_ansible: Option<String>,
}

/// Pulp has no archive of a release that it only knows from a Git repository.
#[derive(Clone, Deserialize)]
pub struct Release {
    pub download_url: Option<String>,
    pub artifact: Option<Artifact>,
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
    /// A number, or from Pulp a name.
    id: Json,
    pub github_user: Option<String>,
    pub github_repo: Option<String>,
    pub github_branch: Option<String>,
}

#[derive(Deserialize)]
pub struct RoleVersion {
    pub name: String,
    pub download_url: Option<String>,
    /// Pulp's word for the same.
    pub source: Option<String>,
}

impl Server {
    pub fn new(settings: GalaxyServer) -> Result<Self> {
        let timeout = Duration::from_secs(settings.timeout.max(1));
        let agent = http::agent(&HttpOptions {
            validate_certs: settings.validate_certs,
            timeout,
            ..HttpOptions::default()
        })?;
        Ok(Self { settings, agent, authorization: RefCell::default(), roots: OnceCell::new() })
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
        let (release, url): (Release, _) = self.json(&url)?.ok_or_else(|| not_found(&url))?;
        Ok(Release {
            download_url: release.download_url.map(|link| join(&url, &link)).transpose()?,
            ..release
        })
    }

    fn collection_url(&self, collection: &str) -> Result<Option<String>> {
        let root = self.roots()?.get("v3");
        Ok(root.map(|root| format!("{root}collections/{}/versions/", collection.replace('.', "/"))))
    }

    pub fn role(&self, owner: &str, name: &str) -> Result<Option<(Role, Vec<RoleVersion>)>> {
        let Some(root) = self.roots()?.get("v1") else { return Ok(None) };
        let roles: Vec<Role> = self.pages(format!("{root}roles/?owner__username={owner}&name={name}"))?;
        let Some(role) = roles.into_iter().next() else { return Ok(None) };
        let id = role.id.as_str().map_or_else(|| role.id.to_string(), str::to_owned);
        let versions = self.pages(format!("{root}roles/{id}/versions/?page_size=50"))?;
        Ok(Some((role, versions)))
    }

    pub fn download(&self, url: &str, file: &Path) -> Result<()> {
        let body = self.get(url)?.ok_or_else(|| not_found(url))?.into_body();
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
        if let Some(known) = self.roots.get() {
            return Ok(known);
        }
        let given = format!("{}/", self.settings.url.trim_end_matches('/'));
        let found = match self.json::<Index>(&given) {
            first @ (Ok(None) | Err(_)) if !given.ends_with("/api/") => {
                self.json(&format!("{given}api/"))?.map_or(first, |found| Ok(Some(found)))
            }
            first => first,
        };
        let (index, url) = found?.ok_or_else(|| not_found(&given))?;
        let root =
            |(version, path): (String, String)| Ok((version, join(&url, path.trim_end_matches('/'))? + "/"));
        let roots = index.available_versions.into_iter().map(root).collect::<Result<_>>()?;
        Ok(self.roots.get_or_init(|| roots))
    }

    fn pages<T: DeserializeOwned>(&self, mut url: String) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for number in 0..MAX_PAGES {
            let (mut page, found_at): (Json, _) = match self.json(&url)? {
                Some(page) => page,
                None if number == 0 => return Ok(all),
                None => return Err(not_found(&url)),
            };
            let items = ["/data", "/results"].iter().find_map(|key| Some(page.pointer_mut(key)?.take()));
            let items = serde_json::from_value::<Vec<T>>(items.unwrap_or_default());
            all.extend(items.doing(format!("understand {}", public_url(&url)))?);
            match ["/links/next", "/next_link", "/next"].iter().find_map(|key| page.pointer(key)?.as_str()) {
                Some(next) => url = join(&found_at, next)?,
                None => return Ok(all),
            }
        }
        Err(Diagnostic::new(format!("{} has more than {MAX_PAGES} pages", public_url(&url))))
    }

    /// With the URL that it came from in the end, where its links start.
    fn json<T: DeserializeOwned>(&self, url: &str) -> Result<Option<(T, String)>> {
        let read = |response: Response<Body>| {
            let found_at = response.get_uri().to_string();
            Ok((parse(response.into_body(), url)?, found_at))
        };
        self.get(url)?.map(read).transpose()
    }

    /// `None` if it is not found.
    fn get(&self, url: &str) -> Result<Option<Response<Body>>> {
        let mut response = self.ask_patiently(url)?;
        // An access token lasts only minutes.
        if response.status() == 401 && self.settings.login.contains_key("auth_url") {
            self.authorization.take();
            response = self.ask_patiently(url)?;
        }
        let refused = || Diagnostic::new(format!("cannot fetch {}: {}", public_url(url), response.status()));
        match response.status().as_u16() {
            ..=399 => Ok(Some(response)),
            404 => Ok(None),
            401 | 403 if !self.is_own(url) && !self.settings.login.is_empty() => {
                Err(refused()
                    .hint(format!("the login for `{}` goes only to the host in its `url`", self.name())))
            }
            _ => Err(refused()),
        }
    }

    fn ask_patiently(&self, url: &str) -> Result<Response<Body>> {
        for pause in PAUSES {
            let response = self.ask(url)?;
            if !BUSY.contains(&response.status().as_u16()) {
                return Ok(response);
            }
            let named = response.headers().get("Retry-After").and_then(|it| it.to_str().ok()?.parse().ok());
            thread::sleep(Duration::from_secs(named.unwrap_or(pause).min(MAX_PAUSE)));
        }
        self.ask(url)
    }

    fn ask(&self, url: &str) -> Result<Response<Body>> {
        let mut request = self.agent.get(url).config().http_status_as_error(false).build();
        if self.is_own(url) {
            let mut authorization = self.authorization.borrow_mut();
            if authorization.is_none() {
                *authorization = self.log_in()?;
            }
            if let Some(value) = &*authorization {
                request = request.header("Authorization", value);
            }
        }
        request.call().doing(format!("fetch {}", public_url(url)))
    }

    /// Only the server itself is sent its credentials.
    fn is_own(&self, url: &str) -> bool {
        let origin = |url| Url::parse(url).map(|url| url.origin());
        origin(url).is_ok() && origin(url) == origin(&self.settings.url)
    }

    fn log_in(&self) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Grant {
            access_token: String,
        }
        let key = |name| self.settings.login.get(name).map(String::as_str);
        if let Some(user) = key("username") {
            return Ok(Some(http::basic_authorization(user, key("password").unwrap_or_default())));
        }
        let Some(url) = key("auth_url") else {
            return Ok(key("token").map(|token| format!("Token {token}")));
        };
        let mut form = match key("client_secret") {
            // A service account of Automation Hub.
            Some(secret) => vec![
                ("grant_type", "client_credentials"),
                ("client_secret", secret),
                ("scope", "api.console"),
            ],
            None => {
                vec![("grant_type", "refresh_token"), ("refresh_token", key("token").unwrap_or_default())]
            }
        };
        form.push(("client_id", key("client_id").unwrap_or("cloud-services")));
        let response = self.agent.post(url).send_form(form);
        let grant: Grant = parse(response.doing(format!("log in at {}", public_url(url)))?.into_body(), url)?;
        Ok(Some(format!("Bearer {}", grant.access_token)))
    }
}

fn parse<T: DeserializeOwned>(mut body: Body, url: &str) -> Result<T> {
    let bytes = body
        .with_config()
        .limit(MAX_REPLY_BYTES)
        .read_to_vec()
        .doing(format!("fetch {}", public_url(url)))?;
    serde_json::from_slice(&bytes).doing(format!("understand {}", public_url(url)))
}

fn not_found(url: &str) -> Diagnostic {
    Diagnostic::new(format!("{} is not found", public_url(url)))
}

/// Where a link on the page at `base` leads.
fn join(base: &str, link: &str) -> Result<String> {
    let joined = Url::parse(base).and_then(|base| base.join(link));
    joined.map(String::from).doing(format!("follow a link of {}", public_url(base)))
}
