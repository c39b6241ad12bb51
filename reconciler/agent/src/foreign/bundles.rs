//! Keeps the code of foreign modules in the agent's folder, by its hash, so that it travels once.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use moorline_protocol::{Contents, OfferKind};

use crate::host::own_folder;
use crate::{Context, Host, Result, files};

const KEPT_UNUSED: Duration = Duration::from_secs(14 * 86_400);

/// The folder of each tar file that the call offers.
pub(super) fn unpacked(host: &Host, contents: &mut dyn Contents) -> Result<Vec<PathBuf>> {
    let store = own_folder().context(|| "can't keep the module's code".to_owned())?.join("modules");
    let mut roots = Vec::new();
    for offer in host.offers() {
        let OfferKind::File { sha1, .. } = &offer.kind else { continue };
        let root = store.join(sha1);
        if File::open(&root).and_then(|folder| folder.set_modified(SystemTime::now())).is_err() {
            unpack(&mut contents.open(sha1).cannot("write", &root)?, &root).cannot("write", &root)?;
        }
        roots.push(root);
    }
    Ok(roots)
}

fn unpack(bundle: &mut dyn io::Read, root: &Path) -> io::Result<()> {
    let store = files::parent(root);
    fs::create_dir_all(store)?;
    for old in fs::read_dir(store)?.flatten() {
        if old
            .metadata()
            .and_then(|it| it.modified())
            .is_ok_and(|used| used.elapsed().is_ok_and(|age| age > KEPT_UNUSED))
        {
            fs::remove_dir_all(old.path()).ok();
        }
    }
    let draft = tempfile::tempdir_in(store)?;
    tar::Archive::new(&mut *bundle).unpack(draft.path())?;
    // The hash is checked at the last byte.
    io::copy(bundle, &mut io::sink())?;
    // After a power cut, a folder of empty files would pass for the bundle.
    for entry in walkdir::WalkDir::new(draft.path()) {
        File::open(entry?.path())?.sync_all()?;
    }
    // Another agent of this user may have been quicker.
    fs::rename(draft.path(), root).or_else(|error| if root.is_dir() { Ok(()) } else { Err(error) })
}
