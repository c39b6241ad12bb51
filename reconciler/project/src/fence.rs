//! The controller's files that are kept from a revision until it is cleared to apply.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use moorline_template::Marks;

use crate::{Diagnostic, Result};

/// All its paths have their links resolved.
#[derive(Debug)]
pub struct Fence {
    credentials: Vec<PathBuf>,
    own: PathBuf,
}

impl Fence {
    /// A folder among `credentials` stands for the private keys in it. `own` has the revision's own files.
    pub fn new(credentials: &[PathBuf], own: &Path) -> Self {
        let is_key = |file: &PathBuf| {
            file.is_file() && fs::read_to_string(file).is_ok_and(|text| text.contains("PRIVATE KEY-----"))
        };
        let files = credentials.iter().flat_map(|path| match fs::read_dir(path) {
            Ok(entries) => entries.flatten().map(|entry| entry.path()).filter(is_key).collect(),
            Err(_) => vec![path.clone()],
        });
        let credentials = files.flat_map(fs::canonicalize).collect();
        Self { credentials, own: own.canonicalize().unwrap_or_else(|_| own.to_owned()) }
    }

    /// An error for a credential. A file that not every user may read is secret.
    pub fn admit(&self, path: &Path) -> Result<Marks> {
        let Ok(real) = path.canonicalize() else { return Ok(Marks::empty()) };
        self.refuse(|credential| credential == real)?;
        let is_private =
            !real.starts_with(&self.own) && real.metadata().is_ok_and(|it| it.mode() & 0o004 == 0);
        Ok(if is_private { Marks::SECRET } else { Marks::empty() })
    }

    /// An error for a credential, and for a folder above one.
    pub fn admit_tree(&self, path: &Path) -> Result<()> {
        path.canonicalize().map_or(Ok(()), |real| self.refuse(|credential| credential.starts_with(&real)))
    }

    /// For a path whose `~` or `$NAME` is yet to be expanded, so that only its last part is known.
    pub fn admit_name(&self, path: &Path) -> Result<()> {
        self.refuse(|credential| credential.file_name() == path.file_name())
    }

    fn refuse(&self, is_meant: impl Fn(&Path) -> bool) -> Result<()> {
        self.credentials.iter().find(|credential| is_meant(credential)).map_or(Ok(()), |credential| {
            Err(Diagnostic::new(format!(
                "{} is a secret of the daemon, and is not read for a revision that is not cleared to apply",
                credential.display()
            )))
        })
    }
}
