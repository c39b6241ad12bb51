//! The modules for packages, their repositories and their keys.

pub mod apt;
mod apt_get;
pub mod apt_repository;
mod apt_request;
pub mod deb822_repository;
pub mod debconf;
pub mod dnf;
mod dpkg;
pub mod package;
pub mod package_facts;
mod rpm;

use std::path::PathBuf;

use crate::{Host, Result, net};

const SOURCES_FOLDER: &str = "/etc/apt/sources.list.d";
/// What ends the login in a URL.
const PASSWORD_SIGNS: &[&str] = &["@"];

/// Where a path or a URL can be read.
fn local_file(host: &Host, source: &str, validate_certs: bool) -> Result<PathBuf> {
    if source.contains("://") { net::download(host, source, validate_certs) } else { Ok(host.path(source)) }
}
