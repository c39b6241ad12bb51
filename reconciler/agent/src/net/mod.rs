//! Name resolution and HTTP, from the host.

mod auth;
pub mod body;
mod client;
mod connect;
pub mod hosts_file;
mod resolve;
mod response;
mod tls;
mod url;

use std::path::PathBuf;

pub use client::{Redirects, Request, WebOptions};
pub use resolve::addresses;
pub use response::Response;
pub use url::Url;

use crate::{Host, Result};

/// Gets a URL into the call's scratch directory, under the name that ends the URL.
pub fn download(host: &Host, url: &str, validate_certs: bool) -> Result<PathBuf> {
    let url = Url::parse(url)?;
    let path = host.scratch()?.join(url.file_name());
    Request::get(url, WebOptions::plain(validate_certs)).send(host)?.successful()?.save(&path)?;
    Ok(path)
}

/// Gets something small, such as a key.
pub fn fetch(host: &Host, url: &str, validate_certs: bool) -> Result<Vec<u8>> {
    Request::get(Url::parse(url)?, WebOptions::plain(validate_certs)).send(host)?.successful()?.bytes()
}
