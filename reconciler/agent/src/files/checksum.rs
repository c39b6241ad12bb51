//! Digests of files, which are streamed.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use serde::Deserialize;
use sha1::digest::DynDigest;

use crate::{Context, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    Md5,
    #[default]
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

impl Algorithm {
    pub fn start(self) -> Digesting {
        Digesting(match self {
            Self::Md5 => Box::new(md5::Md5::default()),
            Self::Sha1 => Box::new(sha1::Sha1::default()),
            Self::Sha224 => Box::new(sha2::Sha224::default()),
            Self::Sha256 => Box::new(sha2::Sha256::default()),
            Self::Sha384 => Box::new(sha2::Sha384::default()),
            Self::Sha512 => Box::new(sha2::Sha512::default()),
        })
    }

    pub fn of_bytes(self, bytes: &[u8]) -> String {
        let mut digesting = self.start();
        digesting.0.update(bytes);
        digesting.hex()
    }

    pub fn of_file(self, path: &Path) -> Result<String> {
        let mut digesting = self.start();
        let file = File::open(path).cannot("read", path)?;
        io::copy(&mut BufReader::with_capacity(1 << 17, file), &mut digesting).cannot("read", path)?;
        Ok(digesting.hex())
    }
}

/// Digests what is written to it.
pub struct Digesting(Box<dyn DynDigest>);

impl Digesting {
    pub fn hex(mut self) -> String {
        let mut digest = vec![0; self.0.output_size()];
        // It can only fail on a buffer of the wrong size.
        self.0.finalize_into_reset(&mut digest).ok();
        hex::encode(digest)
    }
}

impl Write for Digesting {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The `md5sum` that modules return. It is null beyond 16 MiB: hardly anything reads it, and it takes
/// longer than the copy. It is null too if the file's mode forbids reading.
pub fn md5sum(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.len() <= 16 << 20).and_then(|_| Algorithm::Md5.of_file(path).ok())
}

pub fn sha1(path: &Path) -> Result<String> {
    Algorithm::Sha1.of_file(path)
}
