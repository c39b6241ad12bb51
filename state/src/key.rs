//! The state directory's secret, which keys fingerprints and encrypts stored results.

use std::path::Path;
use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit};
use moorline_rollout::Digest;

use crate::store::replace_durably;
use crate::{Result, at};

const NONCE_BYTES: usize = 24;

pub struct Key {
    fingerprints: [u8; 32],
    nonces: [u8; 32],
    results: [u8; 32],
}

impl Key {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let secret = fs::read(path).or_else(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                return Err(error);
            }
            let mut secret = vec![0; 32];
            getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
            replace_durably(path, secret.as_slice()).map(|()| secret)
        });
        let secret = secret.map_err(at(path))?;
        Ok(Self {
            fingerprints: blake3::derive_key("moorline fingerprints", &secret),
            nonces: blake3::derive_key("moorline nonces", &secret),
            results: blake3::derive_key("moorline stored results", &secret),
        })
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(&self.results.into())
    }

    pub fn for_fingerprints(&self) -> [u8; 32] {
        self.fingerprints
    }

    pub fn digest(&self, bytes: &[u8]) -> Digest {
        let mut first = [0; 8];
        first.copy_from_slice(&blake3::keyed_hash(&self.fingerprints, bytes).as_bytes()[..8]);
        Digest(u64::from_be_bytes(first))
    }

    /// The same text always seals the same, so that the ledger need not store it again.
    pub fn seal(&self, plain: &[u8]) -> String {
        let mut nonce = [0; NONCE_BYTES];
        nonce.copy_from_slice(&blake3::keyed_hash(&self.nonces, plain).as_bytes()[..NONCE_BYTES]);
        let sealed = self.cipher().encrypt(&nonce.into(), plain).expect("only a text of 256 GiB is too long");
        BASE64_STANDARD.encode([&nonce[..], &sealed].concat())
    }

    pub fn unseal(&self, sealed: impl AsRef<[u8]>) -> Option<Vec<u8>> {
        let bytes = BASE64_STANDARD.decode(sealed).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk::<NONCE_BYTES>()?;
        self.cipher().decrypt(&(*nonce).into(), sealed).ok()
    }
}
