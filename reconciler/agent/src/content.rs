//! What a file is to hold. Only `Bytes` is ever in memory as a whole.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Write};
use std::path::PathBuf;

use moorline_protocol::Contents;

use crate::files::checksum::Algorithm;
use crate::{Context, Result};

const BUFFER: usize = 1 << 17;

#[derive(Clone, Debug)]
pub enum Content {
    Bytes(Vec<u8>),
    /// A file on the controller.
    Offered {
        sha1: String,
        size: u64,
    },
    /// A file on this host.
    File(PathBuf),
    Joined(Vec<Content>),
}

impl Content {
    pub fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Offered { size, .. } => *size,
            Self::File(path) => fs::metadata(path).map_or(0, |file| file.len()),
            Self::Joined(parts) => parts.iter().map(Self::size).sum(),
        }
    }

    pub fn sha1(&self) -> Result<String> {
        if let Self::Offered { sha1, .. } = self {
            return Ok(sha1.clone());
        }
        let mut digesting = Algorithm::Sha1.start();
        self.copy_to(&mut digesting, None).context(|| "can't read the source".to_owned())?;
        Ok(digesting.hex())
    }

    pub(crate) fn copy_to(
        &self,
        output: &mut dyn Write,
        controller: Option<&mut dyn Contents>,
    ) -> io::Result<()> {
        match self {
            Self::Bytes(bytes) => output.write_all(bytes),
            Self::File(path) => {
                let named =
                    |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
                io::copy(&mut BufReader::with_capacity(BUFFER, File::open(path).map_err(named)?), output)
                    .map(drop)
            }
            Self::Joined(parts) => parts.iter().try_for_each(|part| part.copy_to(output, None)),
            Self::Offered { sha1, .. } => {
                let source = controller.ok_or(ErrorKind::NotConnected)?.open(sha1)?;
                io::copy(&mut BufReader::with_capacity(BUFFER, source), output).map(drop)
            }
        }
    }
}
