//! The ledger and the fact cache, behind a typed API.
//!
//! Each environment's journal is the record. sled holds an index of it, which is rebuilt whenever the two
//! disagree, and the facts, which can be gathered again.

mod clock;
mod facts;
mod index;
mod journal;
mod key;
mod ledger;
mod store;

use std::io;
use std::path::{Path, PathBuf};

pub use facts::{FactCache, StoredFacts};
pub use index::Query;
pub use journal::Entry;
pub use key::Key;
pub use ledger::Ledger;
pub use store::{Store, private_dir};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("another process is using the state directory {}", .0.display())]
    Busy(PathBuf),
    #[error("cannot use {}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
    #[error("the ledger is damaged, so nothing will run: {0}")]
    Damaged(String),
    #[error("the state directory's index failed: {0}")]
    Index(String),
}

impl From<sled::Error> for Error {
    fn from(error: sled::Error) -> Self {
        Self::Index(error.to_string())
    }
}

/// Holds one of sled's handles. Proving them `Send` is slow, and the compiler would do it again for every
/// future that refers to one.
type Opaque<T> = Box<dyn std::ops::Deref<Target = T> + Send + Sync>;

fn opaque<T: Send + Sync + 'static>(handle: T) -> Opaque<T> {
    Box::new(Box::new(handle))
}

/// For `map_err`.
fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::Io { path: path.to_owned(), error }
}
