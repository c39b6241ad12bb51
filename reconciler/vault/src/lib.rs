//! The Ansible Vault format, versions 1.1 and 1.2: AES-256-CTR, then HMAC-SHA256.

use aes::cipher::{KeyIvInit, StreamCipher};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const MAGIC: &str = "$ANSIBLE_VAULT";
const ROUNDS: u32 = 10_000;
const BLOCK: usize = 16;
const LINE_WIDTH: usize = 80;

/// The id of a password that was given none.
pub const DEFAULT_ID: &str = "default";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("this is not vault data: it must start with a line such as $ANSIBLE_VAULT;1.1;AES256")]
    Header,
    #[error("the vault's cipher is not AES256")]
    Cipher,
    #[error("the vault data is damaged or cut short")]
    Damaged,
    #[error("a vault id cannot hold `;` or a line break")]
    Id,
    #[error("the system gave no random bytes: {0}")]
    Random(getrandom::Error),
}

pub fn is_encrypted(bytes: &[u8]) -> bool {
    without_bom(bytes).starts_with(MAGIC.as_bytes())
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// Vault data, taken apart but not decrypted.
#[derive(Debug)]
pub struct Envelope {
    /// The id of the password, as the header names it. Nothing authenticates it.
    pub id: Option<String>,
    salt: Vec<u8>,
    tag: Vec<u8>,
    ciphertext: Vec<u8>,
}

impl Envelope {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let text = str::from_utf8(without_bom(bytes)).map_err(|_| Error::Damaged)?;
        let (header, body) = text.split_once('\n').unwrap_or((text, ""));
        let fields: Vec<_> = header.split(';').map(str::trim).collect();
        let [MAGIC, _version, cipher, rest @ ..] = fields.as_slice() else { return Err(Error::Header) };
        if *cipher != "AES256" {
            return Err(Error::Cipher);
        }
        let unhex = |digits: &[u8]| hex::decode(digits).map_err(|_| Error::Damaged);
        let inner = unhex(body.split_whitespace().collect::<String>().as_bytes())?;
        let parts = inner.split(|&byte| byte == b'\n').map(unhex).collect::<Result<Vec<_>, _>>()?;
        let [salt, tag, ciphertext] = parts.try_into().map_err(|_| Error::Damaged)?;
        if ciphertext.is_empty() || ciphertext.len() % BLOCK != 0 {
            return Err(Error::Damaged);
        }
        Ok(Self { id: rest.first().map(|&id| id.to_owned()), salt, tag, ciphertext })
    }

    /// `None` if the password is wrong or the data was altered.
    pub fn decrypt(&self, password: &[u8]) -> Option<Vec<u8>> {
        let (mut cipher, mac) = derive(password, &self.salt);
        mac.chain_update(&self.ciphertext).verify_slice(&self.tag).ok()?;
        let mut plain = self.ciphertext.clone();
        cipher.apply_keystream(&mut plain);
        plain.truncate(plain.len().checked_sub(usize::from(*plain.last()?))?);
        Some(plain)
    }
}

/// Without a `salt`, a random one is used.
pub fn encrypt(
    plain: &[u8],
    password: &[u8],
    id: Option<&str>,
    salt: Option<&[u8]>,
) -> Result<String, Error> {
    let mut text = match id.filter(|id| !id.is_empty() && *id != DEFAULT_ID) {
        Some(id) if id.contains([';', '\n', '\r']) => return Err(Error::Id),
        Some(id) => format!("{MAGIC};1.2;AES256;{id}\n"),
        None => format!("{MAGIC};1.1;AES256\n"),
    };
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(Error::Random)?;
    let salt = salt.unwrap_or(&random);
    let (mut cipher, mac) = derive(password, salt);
    let padding = BLOCK - plain.len() % BLOCK;
    let mut data = [plain, &[padding as u8; BLOCK][..padding]].concat();
    cipher.apply_keystream(&mut data);
    let tag = mac.chain_update(&data).finalize().into_bytes();
    let body = hex::encode([salt, &tag, &data].map(hex::encode).join("\n"));
    for line in body.as_bytes().chunks(LINE_WIDTH) {
        text.extend(line.iter().map(|&digit| char::from(digit)).chain(['\n']));
    }
    Ok(text)
}

fn derive(password: &[u8], salt: &[u8]) -> (ctr::Ctr128BE<aes::Aes256>, Hmac<Sha256>) {
    let keys = pbkdf2::pbkdf2_hmac_array::<Sha256, 80>(password, salt, ROUNDS);
    let cipher = KeyIvInit::new_from_slices(&keys[..32], &keys[64..]).expect("the lengths are fixed");
    let mac = KeyInit::new_from_slice(&keys[32..64]).expect("HMAC takes a key of any length");
    (cipher, mac)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Written by ansible-vault, with the password `throwaway`.
    const RECORDED: &str = include_str!("../../../tests/conformance/cases/vault-files/files/note.txt");

    #[test]
    fn writes_the_bytes_that_ansible_vault_wrote() {
        let envelope = Envelope::parse(RECORDED.as_bytes()).unwrap();
        let plain = envelope.decrypt(b"throwaway").unwrap();
        assert_eq!(encrypt(&plain, b"throwaway", None, Some(&envelope.salt)).unwrap(), RECORDED);
    }

    #[test]
    fn altered_data_does_not_open() {
        let mut envelope = Envelope::parse(RECORDED.as_bytes()).unwrap();
        envelope.ciphertext[0] ^= 1;
        assert_eq!(envelope.decrypt(b"throwaway"), None);
    }

    #[test]
    fn reads_data_saved_on_windows() {
        let saved = format!("\u{feff}{}", RECORDED.replace('\n', "\r\n"));
        assert!(is_encrypted(saved.as_bytes()));
        let ciphertext = |text: &str| Envelope::parse(text.as_bytes()).unwrap().ciphertext;
        assert_eq!(ciphertext(&saved), ciphertext(RECORDED));
    }

    #[test]
    fn names_what_is_wrong() {
        for (text, error) in [
            ("plain", Error::Header),
            ("$ANSIBLE_VAULT;1.0;AES\n00", Error::Cipher),
            ("$ANSIBLE_VAULT;1.1;AES256", Error::Damaged),
            (&RECORDED[..RECORDED.len() - 9], Error::Damaged),
        ] {
            assert_eq!(Envelope::parse(text.as_bytes()).unwrap_err(), error);
        }
    }
}
