//! The keys and certificates that a login can offer, in order.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use russh::keys::agent::AgentIdentity;
use russh::keys::{self, Certificate, PrivateKey, PublicKey};

use super::config::Credentials;
use crate::Password;
use crate::file_cache::FileCache;

static KEY_FILES: FileCache<KeyFile> = FileCache::new();

pub(super) struct Identity {
    /// For messages.
    pub name: String,
    pub public: PublicKey,
    pub certificate: Option<Certificate>,
    /// `None` if the agent has to sign.
    pub private: Option<Arc<PrivateKey>>,
}

struct KeyFile {
    text: String,
    /// By passphrase. Unlocking is slow on purpose, so a fleet does it once.
    unlocked: Mutex<HashMap<Option<Password>, Option<Arc<PrivateKey>>>>,
}

impl KeyFile {
    fn unlock(&self, passphrase: Option<&Password>) -> Option<Arc<PrivateKey>> {
        let decode =
            || keys::decode_secret_key(&self.text, passphrase.map(|it| it.0.as_str())).ok().map(Arc::new);
        self.unlocked.lock().entry(passphrase.cloned()).or_insert_with(decode).clone()
    }

    /// Of a key that can't be unlocked, or a file that holds only this half.
    fn public_half(&self, path: &Path) -> Option<PublicKey> {
        let inside = PrivateKey::from_openssh(&self.text).map(|key| key.public_key().clone());
        inside
            .or_else(|_| PublicKey::from_openssh(&self.text))
            .ok()
            .or_else(|| keys::load_public_key(beside(path, ".pub")).ok())
    }

    fn is_encrypted(&self) -> bool {
        self.text.contains("ENCRYPTED")
            || PrivateKey::from_openssh(&self.text).is_ok_and(|key| key.is_encrypted())
    }
}

#[derive(Default)]
pub(super) struct Keyring {
    pub identities: Vec<Identity>,
    /// Why files could not be used. They matter only if the login fails.
    pub problems: Vec<String>,
}

impl Keyring {
    /// It may block.
    pub fn gather(credentials: &Credentials, in_agent: &[AgentIdentity]) -> Self {
        let mut ring = Self::default();
        let mut certificates = Vec::new();
        for path in &credentials.certificate_files {
            match keys::load_openssh_certificate(path) {
                Ok(certificate) => certificates.push(certificate),
                Err(error) => {
                    ring.problems.push(format!("can't read the certificate {}: {error}", path.display()))
                }
            }
        }
        certificates.extend(in_agent.iter().filter_map(|identity| match identity {
            AgentIdentity::Certificate { certificate, .. } => Some(certificate.clone()),
            AgentIdentity::PublicKey { .. } => None,
        }));
        let add_file =
            |ring: &mut Self, path: &Path| match load(path, credentials.password.as_ref(), in_agent) {
                Ok(identity) => {
                    let own = keys::load_openssh_certificate(beside(path, "-cert.pub")).ok();
                    ring.add(identity, own.iter().chain(&certificates));
                }
                Err(problem) => ring.problems.push(format!("the key {} {problem}", path.display())),
            };
        credentials.key_files.iter().for_each(|path| add_file(&mut ring, path));
        for held in in_agent.iter().filter(|_| !credentials.identities_only) {
            let name = format!("{:?} in the agent", held.comment());
            let identity =
                Identity { name, public: held.public_key().into_owned(), certificate: None, private: None };
            ring.add(identity, &certificates);
        }
        credentials
            .fallback_key_files
            .iter()
            .filter(|path| path.exists())
            .for_each(|path| add_file(&mut ring, path));
        ring
    }

    /// Adds a key once, after each of its certificates. A server allows only a few attempts.
    fn add<'a>(&mut self, key: Identity, certificates: impl IntoIterator<Item = &'a Certificate>) {
        if self.identities.iter().any(|known| known.public.key_data() == key.public.key_data()) {
            return;
        }
        let mut certificates: Vec<_> =
            certificates.into_iter().filter(|it| it.public_key() == key.public.key_data()).collect();
        certificates.dedup_by(|a, b| a.signature() == b.signature());
        self.identities.extend(certificates.into_iter().map(|certificate| Identity {
            name: format!("the certificate of {}", key.name),
            public: key.public.clone(),
            certificate: Some(certificate.clone()),
            private: key.private.clone(),
        }));
        self.identities.push(key);
    }
}

fn load(path: &Path, passphrase: Option<&Password>, in_agent: &[AgentIdentity]) -> Result<Identity, String> {
    // A key that was pasted into a secret store often comes back indented, or with other line ends.
    let tidy = |text: &str| text.trim().lines().flat_map(|line| [line.trim(), "\n"]).collect();
    let file = KEY_FILES.get(path, |text| KeyFile { text: tidy(text), unlocked: Mutex::default() });
    let file = file.map_err(|error| match error.kind() {
        ErrorKind::NotFound => "does not exist".to_owned(),
        _ => format!("can't be read: {error}"),
    })?;
    let identity =
        |public, private| Identity { name: path.display().to_string(), public, certificate: None, private };
    let is_held =
        |public: &PublicKey| in_agent.iter().any(|held| held.public_key().key_data() == public.key_data());
    // A security key's file holds only a handle, which is of use to the agent alone.
    let can_sign = |key: &Arc<PrivateKey>| !key.algorithm().as_str().starts_with("sk-");
    if let Some(key) = file.unlock(None).filter(can_sign) {
        Ok(identity(key.public_key().clone(), Some(key)))
    } else if let Some(public) = file.public_half(path).filter(is_held) {
        Ok(identity(public, None))
    } else if let Some(key) = file.unlock(passphrase).filter(can_sign) {
        Ok(identity(key.public_key().clone(), Some(key)))
    } else if file.is_encrypted() {
        Err("is encrypted; add it to ssh-agent, or give its passphrase as ansible_password".to_owned())
    } else {
        Err("is not a private key that can be used without ssh-agent".to_owned())
    }
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
