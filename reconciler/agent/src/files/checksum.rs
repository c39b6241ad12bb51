//! Digests of files, which are streamed.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use sha1::{Digest, Sha1};

use crate::{Context, Result};

/// Digests what passes through it to another writer.
pub struct Digesting<D, W> {
    digest: D,
    inner: W,
}

impl<D: Digest, W: Write> Digesting<D, W> {
    pub fn new(inner: W) -> Self {
        Self { digest: D::new(), inner }
    }

    pub fn hex(self) -> String {
        hex::encode(self.digest.finalize())
    }
}

impl<D: Digest, W: Write> Write for Digesting<D, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.inner.write(bytes)?;
        self.digest.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

pub fn sha1(path: &Path) -> Result<String> {
    digest::<Sha1>(path)
}

fn digest<D: Digest>(path: &Path) -> Result<String> {
    let mut digesting = Digesting::<D, _>::new(io::sink());
    let file = File::open(path).cannot("read", path)?;
    io::copy(&mut BufReader::with_capacity(1 << 17, file), &mut digesting).cannot("read", path)?;
    Ok(digesting.hex())
}
