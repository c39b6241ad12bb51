//! The modules for packages, their repositories and their keys.

pub mod apt;
mod apt_get;
pub mod apt_repository;
mod apt_request;
pub mod deb822_repository;
pub mod debconf;
pub mod dnf;
mod dnf_transaction;
mod dpkg;
pub mod package;
pub mod package_facts;
mod rpm;

use std::path::PathBuf;

use crate::{Host, Result, fail};

const SOURCES_FOLDER: &str = "/etc/apt/sources.list.d";

fn is_pattern(name: &str) -> bool {
    name.contains(['*', '?', '['])
}

/// Where a path or a URL can be read. A download goes to `name` in the call's scratch directory.
pub fn local_file(host: &Host, source: &str, name: &str, _validate_certs: bool) -> Result<PathBuf> {
    if source.contains("://") {
        fail!("can't download {name} from a URL; give a path on the host");
    }
    Ok(host.path(source))
}

pub fn fetch(host: &Host, url: &str, _validate_certs: bool) -> Result<Vec<u8>> {
    let Some(path) = url.strip_prefix("file://") else { fail!("only file URLs can be read") };
    host.read(path)?.map_or_else(|| fail!("there is no file {path}"), Ok)
}
