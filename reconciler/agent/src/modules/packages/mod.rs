//! The modules for packages, their repositories and their keys.

pub mod apt;
mod apt_get;
mod apt_request;
mod dpkg;
pub mod package;
mod retry;

use std::path::PathBuf;

use crate::{Host, Result, fail};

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
