//! Sends a request, and follows it through redirects and challenges.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Deserialize;
use ureq::http::{self, HeaderMap, HeaderName, HeaderValue, header};
use ureq::{Agent, Proxy};

use super::{Response, Url, auth, connect, tls};
use crate::args::yes;
use crate::{Content, Context, Failure, Host, HostPath, Result, fail};

const MOST_REDIRECTS: usize = 10;

/// The parameters that `get_url` and `uri` share.
#[derive(Clone, Default, Deserialize)]
pub struct WebOptions {
    #[serde(alias = "user", alias = "username")]
    url_username: Option<String>,
    #[serde(alias = "password")]
    url_password: Option<String>,
    #[serde(default)]
    force_basic_auth: bool,
    #[serde(default = "yes")]
    use_netrc: bool,
    #[serde(default = "yes")]
    use_proxy: bool,
    #[serde(default)]
    use_gssapi: bool,
    #[serde(default = "yes")]
    pub(super) validate_certs: bool,
    pub(super) client_cert: Option<HostPath>,
    pub(super) client_key: Option<HostPath>,
    #[serde(default)]
    ciphers: Vec<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    unredirected_headers: Vec<String>,
    http_agent: Option<String>,
    #[serde(default = "yes")]
    decompress: bool,
    #[serde(default)]
    pub force: bool,
    /// In seconds, for each step of the exchange.
    pub timeout: Option<u64>,
}

impl WebOptions {
    pub fn plain(validate_certs: bool) -> Self {
        Self { validate_certs, use_netrc: true, use_proxy: true, decompress: true, ..Self::default() }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Redirects {
    #[serde(alias = "yes", alias = "urllib2")]
    All,
    /// Only those of GET and HEAD.
    #[default]
    Safe,
    #[serde(alias = "no")]
    None,
}

pub struct Request {
    pub url: Url,
    pub options: WebOptions,
    pub method: String,
    pub body: Option<Content>,
    /// The task's own `headers` override these.
    pub default_headers: Vec<(&'static str, String)>,
    pub redirects: Redirects,
    pub ca_path: Option<PathBuf>,
    pub unix_socket: Option<PathBuf>,
}

impl Request {
    pub fn get(url: Url, options: WebOptions) -> Self {
        Self {
            url,
            options,
            method: "GET".to_owned(),
            body: None,
            default_headers: Vec::new(),
            redirects: Redirects::All,
            ca_path: None,
            unix_socket: None,
        }
    }

    /// Asks for a 304 if the resource is no newer than `file`, or with `force` for a fresh copy.
    pub fn unless_older_than(&mut self, file: Option<&std::fs::Metadata>) {
        let modified = file.and_then(|file| jiff::Timestamp::try_from(file.modified().ok()?).ok());
        if self.options.force {
            self.default_headers.push(("cache-control", "no-cache".to_owned()));
        } else if let Some(time) = modified {
            self.default_headers
                .push(("if-modified-since", time.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string()));
        }
    }

    /// Any answer is a success here, whatever its status.
    pub fn send(mut self, host: &Host) -> Result<Response> {
        if self.options.use_gssapi || !self.options.ciphers.is_empty() {
            return Err(Failure::beyond_native("`use_gssapi` and `ciphers` are not supported"));
        }
        if self.url.scheme == "file" {
            return Response::of_file(self.url);
        }
        let given = self.options.url_username.clone().filter(|user| !user.is_empty());
        let given = given.map(|user| (user, self.options.url_password.clone().unwrap_or_default()));
        let mut credentials = given.or_else(|| self.url.credentials.clone());
        let mut headers = self.headers(host, credentials.as_ref())?;
        let mut cookies = Vec::new();
        for _ in 0..=MOST_REDIRECTS {
            let mut response = self.exchange(host, &headers)?;
            if let Some(answer) = credentials.as_ref().and_then(|it| self.answer(&response, it)) {
                let mut headers = headers.clone();
                set(&mut headers, "authorization", &answer)?;
                response = self.exchange(host, &headers)?;
            }
            cookies.append(&mut response.cookies);
            let Some(next) = self.redirect(&response)? else {
                response.cookies = cookies;
                return Ok(response);
            };
            if !self.url.trusts(&next) {
                credentials = next.credentials.clone();
                headers.remove(header::AUTHORIZATION);
                headers.remove(header::COOKIE);
                headers.remove(header::HOST);
            } else if !cookies.is_empty()
                && !self.options.headers.keys().any(|it| it.eq_ignore_ascii_case("cookie"))
            {
                let own = cookies.iter().filter(|cookie| cookie.from.trusts(&next));
                let pairs: Vec<_> = own.map(|cookie| format!("{}={}", cookie.name, cookie.value)).collect();
                set(&mut headers, "cookie", &pairs.join("; "))?;
            }
            if response.status < 307 && self.method != "HEAD" {
                (self.method, self.body) = ("GET".to_owned(), None);
                headers.remove(header::CONTENT_TYPE);
                headers.remove(header::CONTENT_LENGTH);
            }
            for name in &self.options.unredirected_headers {
                headers.remove(name.to_ascii_lowercase());
            }
            self.url = next;
        }
        fail!("{} redirects more than {MOST_REDIRECTS} times", self.url)
    }

    fn headers(&self, host: &Host, credentials: Option<&auth::Credentials>) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        // Servers and firewalls have rules for Ansible's name.
        set(&mut headers, "user-agent", self.options.http_agent.as_deref().unwrap_or("ansible-httpget"))?;
        let unasked = match credentials {
            Some(credentials) => self.options.force_basic_auth.then(|| credentials.clone()),
            None => self.options.use_netrc.then(|| auth::from_netrc(host, self.url.host())).flatten(),
        };
        if let Some(credentials) = unasked {
            set(&mut headers, "authorization", &auth::basic(&credentials))?;
        }
        let own = self.options.headers.iter().map(|(name, value)| (name.as_str(), value));
        for (name, value) in self.default_headers.iter().map(|(name, value)| (*name, value)).chain(own) {
            set(&mut headers, name, value)?;
        }
        Ok(headers)
    }

    fn answer(&self, response: &Response, credentials: &auth::Credentials) -> Option<String> {
        let challenge = response.header("www-authenticate").filter(|_| response.status == 401)?;
        let target = if self.url.target.is_empty() { "/" } else { &self.url.target };
        auth::answer(&challenge, credentials, &self.method, target).filter(|_| !self.options.force_basic_auth)
    }

    fn redirect(&self, response: &Response) -> Result<Option<Url>> {
        let allowed = match self.redirects {
            Redirects::Safe => matches!(self.method.as_str(), "GET" | "HEAD"),
            other => other == Redirects::All,
        };
        let moved = allowed && matches!(response.status, 301..=303 | 307 | 308);
        response.header("location").filter(|_| moved).map(|location| self.url.join(&location)).transpose()
    }

    fn exchange(&self, host: &Host, headers: &HeaderMap) -> Result<Response> {
        let failed = || format!("the request to {} failed", self.url);
        let mut request = http::Request::builder().method(self.method.as_str()).uri(self.url.uri()?);
        request.headers_mut().into_iter().for_each(|own| own.clone_from(headers));
        let agent = self.agent(host)?;
        let request = request.body(()).context(failed)?;
        let upload = |request: http::Request<()>, path: &Path| {
            File::open(path).cannot("read", path).map(|file| agent.run(request.map(|()| file)))
        };
        let answer = match &self.body {
            None if matches!(self.method.as_str(), "POST" | "PUT" | "PATCH") => {
                agent.run(request.map(|()| ""))
            }
            None => agent.run(request),
            Some(Content::Bytes(bytes)) => agent.run(request.map(|()| bytes.as_slice())),
            Some(Content::File(path)) => upload(request, path)?,
            Some(parts) => {
                let path = host.scratch()?.join(".body");
                File::create(&path).and_then(|mut file| parts.copy_to(&mut file, None)).context(failed)?;
                upload(request, &path)?
            }
        };
        let answer = answer.map_err(|error| error.into_io()).context(failed)?;
        Ok(Response::new(self.url.clone(), answer, self.options.decompress && self.method != "HEAD"))
    }

    fn agent(&self, host: &Host) -> Result<Agent> {
        let patience = Some(Duration::from_secs(self.options.timeout.unwrap_or(10).max(1)));
        let proxy = self.proxy(host)?;
        let encrypted = self.url.scheme == "https"
            || proxy.as_ref().is_some_and(|it| it.uri().scheme_str() == Some("https"));
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(0)
            .allow_non_standard_methods(true)
            .accept("")
            .accept_encoding("identity")
            .proxy(proxy)
            .timeout_global(host.deadline().map(|end| end.saturating_duration_since(Instant::now())))
            .timeout_resolve(patience)
            .timeout_connect(patience)
            .timeout_per_read(patience)
            .timeout_per_write(patience);
        let tls = encrypted.then(|| tls::config(host, self)).transpose()?;
        Ok(connect::agent(config.build(), self.unix_socket.clone(), tls))
    }

    fn proxy(&self, host: &Host) -> Result<Option<Proxy>> {
        let setting = |name: &str| {
            host.env(name).or_else(|| host.env(&name.to_uppercase())).filter(|it| !it.is_empty())
        };
        let exempt = setting("no_proxy").is_some_and(|list| self.url.is_listed_in(&list));
        let wanted = self.options.use_proxy && self.unix_socket.is_none() && !exempt;
        let name = format!("{}_proxy", self.url.scheme);
        let Some(address) = setting(&name).filter(|_| wanted) else { return Ok(None) };
        match Proxy::new(&address) {
            Ok(proxy) if !address.starts_with("socks") => Ok(Some(proxy)),
            _ => fail!("{name} must be the URL of an HTTP proxy"),
        }
    }
}

fn set(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    let invalid = || format!("can't send the header `{name}`");
    let value = HeaderValue::from_bytes(value.trim().as_bytes()).context(invalid)?;
    headers.insert(HeaderName::try_from(name).context(invalid)?, value);
    Ok(())
}
