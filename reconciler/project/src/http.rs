//! The controller's HTTP client.

use std::{fs, path::PathBuf, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use ureq::{
    Agent,
    config::RedirectAuthHeaders,
    tls::{PemItem, RootCerts, TlsConfig, parse_pem},
};

use crate::{Diagnostic, Result};

const MAX_REDIRECTS: u32 = 10;
/// Ends a transfer that trickles on for ever.
const MAX_DURATION: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Debug)]
pub struct HttpOptions {
    pub validate_certs: bool,
    /// A PEM file of the authorities to trust, in place of the system's.
    pub ca_path: Option<PathBuf>,
    /// The longest wait for a connection, or for the next bytes.
    pub timeout: Duration,
    /// Whether `https_proxy` and its like count.
    pub use_proxy: bool,
    pub follow_redirects: bool,
}

impl Default for HttpOptions {
    fn default() -> Self {
        let timeout = Duration::from_secs(10);
        Self { validate_certs: true, ca_path: None, timeout, use_proxy: true, follow_redirects: true }
    }
}

/// A blocking client. A status of 400 or more is an error, and credentials follow no redirect to another host.
pub fn agent(options: &HttpOptions) -> Result<Agent> {
    let roots = match &options.ca_path {
        None => RootCerts::PlatformVerifier,
        Some(path) => {
            let pem = fs::read(path).map_err(|error| Diagnostic::unreadable(path, &error))?;
            let certificate =
                |item| if let Ok(PemItem::Certificate(found)) = item { Some(found) } else { None };
            parse_pem(&pem).filter_map(certificate).into()
        }
    };
    let tls = TlsConfig::builder().root_certs(roots).disable_verification(!options.validate_certs).build();
    let wait = Some(options.timeout);
    let builder = Agent::config_builder()
        .tls_config(tls)
        .user_agent(concat!("moorline/", env!("CARGO_PKG_VERSION")))
        .max_redirects(if options.follow_redirects { MAX_REDIRECTS } else { 0 })
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .timeout_global(Some(MAX_DURATION))
        .timeout_resolve(wait)
        .timeout_connect(wait)
        .timeout_per_read(wait)
        .timeout_per_write(wait);
    Ok(if options.use_proxy { builder } else { builder.proxy(None) }.build().into())
}

/// The value of an `Authorization` header.
pub fn basic_authorization(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// A URL for messages and records: without the credentials or the query that it may carry.
pub fn public_url(url: &str) -> String {
    let url = url.split('?').next().unwrap_or_default();
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split('/').next().unwrap_or_default();
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}
