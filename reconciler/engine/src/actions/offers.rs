//! Offers controller files to a host by their hashes, so that content travels only if it is needed.

use std::{
    collections::HashMap,
    fs::{self, File, Metadata},
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use moorline_project::{Diagnostic, Stamp, vault::is_encrypted};
use moorline_protocol::{Offer, OfferKind, sha1_hex};
use moorline_template::Marks;
use moorline_transport::{Content, Job};
use parking_lot::Mutex;
use sha1::{Digest, Sha1};

use super::Request;
use crate::fault::{Fault, Result};

#[derive(Clone)]
struct Hashed {
    stamp: Option<Stamp>,
    sha1: String,
    is_encrypted: bool,
}

/// Each file is read once, however many hosts it goes to.
#[derive(Default)]
pub(crate) struct Hashes(Mutex<HashMap<PathBuf, Arc<Mutex<Option<Hashed>>>>>);

impl Hashes {
    fn of(&self, path: &Path, found: &Metadata) -> io::Result<Hashed> {
        let stamp = Stamp::of(found);
        let slot = self.0.lock().entry(path.to_owned()).or_default().clone();
        let mut known = slot.lock();
        if let Some(hashed) = known.as_ref().filter(|known| stamp.is_some() && known.stamp == stamp) {
            return Ok(hashed.clone());
        }
        let (sha1, is_encrypted) = hash_file(path)?;
        Ok(known.insert(Hashed { stamp, sha1, is_encrypted }).clone())
    }
}

/// A file's SHA-1, and whether it is a vault.
pub(super) fn hash_file(path: &Path) -> io::Result<(String, bool)> {
    let (file, mut hasher, mut chunk, mut is_vault) = (File::open(path)?, Sha1::new(), Vec::new(), None);
    while (&file).take(1 << 17).read_to_end(&mut chunk)? > 0 {
        is_vault.get_or_insert_with(|| is_encrypted(&chunk));
        hasher.update(&chunk);
        chunk.clear();
    }
    Ok((hex::encode(hasher.finalize()), is_vault == Some(true)))
}

/// A call, and the files that are being added to it.
pub(super) struct Offering<'a> {
    pub request: &'a Request<'a>,
    pub job: Job,
    decrypts: bool,
}

impl<'a> Offering<'a> {
    /// Takes `decrypt` from the arguments.
    pub fn new(request: &'a Request<'a>, module: &str, mut args: super::Args) -> Result<Self> {
        let decrypts = args.take_flag("decrypt")?.unwrap_or(true);
        Ok(Self { request, job: request.job(module, args)?, decrypts })
    }

    pub fn add(&mut self, name: String, kind: OfferKind, found: &Metadata) {
        self.job.call.offers.push(Offer { path: name, kind, mode: found.mode() & 0o7777 });
    }

    /// Offers `bytes` in place of the content of the file that was `found`.
    pub fn add_bytes(&mut self, name: String, bytes: Vec<u8>, found: &Metadata) {
        let sha1 = sha1_hex(&bytes);
        self.add(name, OfferKind::File { sha1: sha1.clone(), size: bytes.len() as u64 }, found);
        self.job.contents.insert(sha1, Content::Bytes(bytes.into()));
    }

    pub fn add_file(&mut self, name: String, path: &Path) -> Result<()> {
        self.request.project().files.consulted.note(path);
        let (found, project) = (metadata(path)?, self.request.project());
        if !found.is_file() {
            return Err(Fault::failed(format!("{} is not a regular file", path.display())));
        }
        self.request.renderer.mark(project.files.admit(path)?);
        let hashed = project.hashes.of(path, &found).map_err(|error| Diagnostic::unreadable(path, &error))?;
        if hashed.is_encrypted && self.decrypts {
            self.request.renderer.mark(Marks::SECRET);
            self.add_bytes(name, project.files.read(path)?.bytes, &found);
        } else {
            self.add(name, OfferKind::File { sha1: hashed.sha1.clone(), size: found.len() }, &found);
            self.job.contents.insert(hashed.sha1, Content::File(path.to_owned()));
        }
        Ok(())
    }
}

impl From<Offering<'_>> for super::Work {
    fn from(offering: Offering) -> Self {
        Self::Call(offering.job)
    }
}

pub(super) fn metadata(path: &Path) -> Result<Metadata> {
    Ok(fs::metadata(path).map_err(|error| Diagnostic::unreadable(path, &error))?)
}

pub(super) fn name_of(path: &Path) -> Result<String> {
    let name = path.file_name().unwrap_or_default().to_str().map(str::to_owned);
    name.ok_or_else(|| Fault::failed(format!("the name of {} is not UTF-8", path.display())))
}

/// Sorted.
pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = paths.map_err(|error| Diagnostic::unreadable(folder, &error))?;
    paths.sort_unstable();
    Ok(paths)
}
