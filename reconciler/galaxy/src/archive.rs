//! Unpacking archives that nobody vouches for.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    os::unix::fs::symlink,
    path::{Component, Path, PathBuf},
};

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use crate::tree;

const MAX_UNPACKED_BYTES: u64 = 1 << 30;
const MAX_ENTRIES: usize = 200_000;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Unpacks a tar file, gzipped or not, into an empty folder. Where its links lead is for the caller to check.
pub fn unpack(archive: &Path, into: &Path) -> io::Result<()> {
    let mut file = BufReader::new(File::open(archive)?);
    let is_gzipped = file.fill_buf()?.starts_with(&GZIP_MAGIC);
    let stream: Box<dyn Read> = if is_gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let (mut links, mut bytes) = (Vec::new(), 0_u64);
    // The cap on the stream is for long names and other headers, which count as no entry's size.
    for (index, entry) in tar::Archive::new(stream.take(2 * MAX_UNPACKED_BYTES)).entries()?.enumerate() {
        let mut entry =
            entry.map_err(|_| io::Error::other("it is damaged, or is not a tar or tar.gz file"))?;
        let (name, kind) = (entry.path()?.into_owned(), entry.header().entry_type());
        let path = inside(into, &name)?;
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        let twin = kind.is_hard_link().then(|| inside(into, &target)).transpose()?;
        bytes = bytes.saturating_add(
            twin.as_ref().map_or(Ok(entry.size()), |twin| twin.metadata().map(|meta| meta.len()))?,
        );
        if index >= MAX_ENTRIES || bytes > MAX_UNPACKED_BYTES {
            return Err(io::Error::other(format!(
                "it holds more than {MAX_ENTRIES} files or {} GiB",
                MAX_UNPACKED_BYTES >> 30
            )));
        }
        fs::create_dir_all(if kind.is_dir() { &path } else { path.parent().unwrap_or(into) })?;
        match kind {
            EntryType::Directory | EntryType::XGlobalHeader => {}
            EntryType::Regular => {
                let mode = entry.header().mode()?;
                tree::write_file(&path, mode, &mut entry)?;
            }
            EntryType::Link => fs::hard_link(twin.unwrap_or_default(), path)?,
            EntryType::Symlink => links.push((target, path, name)),
            _ => {
                return Err(io::Error::other(format!(
                    "{} is not a file, a folder or a link",
                    name.display()
                )));
            }
        }
    }
    // Links come last, so that nothing is written through one.
    links.into_iter().try_for_each(|(target, path, name)| {
        symlink(target, path)
            .map_err(|error| io::Error::other(format!("the link {}: {error}", name.display())))
    })
}

pub fn inside(root: &Path, name: &Path) -> io::Result<PathBuf> {
    if name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Ok(root.join(name).components().collect());
    }
    Err(io::Error::other(format!("the name {} leads out of its folder", name.display())))
}
