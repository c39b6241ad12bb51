//! Decides whether a server is who it should be. Hosts and Git remotes share this one check.

mod file;
#[cfg(test)]
mod tests;

use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use parking_lot::Mutex;
use russh::keys::ssh_key::public::KeyData;
use russh::keys::{Algorithm, Certificate, HashAlg, PublicKey, PublicKeyOrCertificate};

use crate::file_cache::FileCache;
use crate::local::expand_home;
use file::{Entry, KnownHostsFile, Role};

pub(crate) const USER_FILES: [&str; 2] = ["~/.ssh/known_hosts", "~/.ssh/known_hosts2"];
pub(crate) const SYSTEM_FILES: [&str; 2] = ["/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"];

static FILES: FileCache<KnownHostsFile> = FileCache::new();
/// Held from looking a host up to pinning its key, so that only one key can be the first.
static PINNING: Mutex<()> = Mutex::new(());

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostKeyPolicy {
    /// In OpenSSH's known_hosts format. A missing file counts as empty.
    pub files: Vec<PathBuf>,
    pub new_hosts: NewHosts,
}

/// What to do about a server that the files don't vouch for. A revoked key is always refused.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NewHosts {
    Refuse,
    /// Add its key to this file, and from then on refuse any other.
    Pin {
        file: PathBuf,
        hides_name: bool,
    },
    /// Accept it, even if the files have another key for it.
    Accept,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trust {
    Accepted,
    /// Accepted only because checking is off. Such a server is given no password.
    Changed,
}

/// What the files say about one server.
struct Record<'a>(Vec<(&'a Path, Entry)>);

impl HostKeyPolicy {
    /// Trusts what OpenSSH trusts by default: the user's and the system's known_hosts files.
    pub fn standard() -> Self {
        Self {
            files: USER_FILES.into_iter().chain(SYSTEM_FILES).map(expand_home).collect(),
            new_hosts: NewHosts::Refuse,
        }
    }

    /// Checks a key or certificate in SSH's wire format. The error is a message for the user.
    pub fn verify(&self, host: &str, port: u16, key: &[u8]) -> Result<(), String> {
        let presented = match Certificate::from_bytes(key) {
            Ok(certificate) => PublicKeyOrCertificate::Certificate(certificate),
            Err(_) => {
                let key = PublicKey::from_bytes(key)
                    .map_err(|error| format!("can't read the host key of {host}: {error}"))?;
                PublicKeyOrCertificate::PublicKey { key, hash_alg: None }
            }
        };
        self.check(host, port, &presented).map(drop)
    }

    pub(crate) fn check(
        &self,
        host: &str,
        port: u16,
        presented: &PublicKeyOrCertificate,
    ) -> Result<Trust, String> {
        let (key, certificate) = match presented {
            PublicKeyOrCertificate::PublicKey { key, .. } => (key.key_data(), None),
            PublicKeyOrCertificate::Certificate(certificate) => (certificate.public_key(), Some(certificate)),
        };
        let name = entry_name(host, port);
        let shown = format!("{} {}", key.algorithm(), key.fingerprint(HashAlg::Sha256));
        let _pinning = matches!(self.new_hosts, NewHosts::Pin { .. }).then(|| PINNING.lock());
        let record = self.record(host, port)?;

        let mut keys = [key].into_iter().chain(certificate.map(Certificate::signature_key));
        if let Some(place) = keys.find_map(|key| record.place_of(Role::Revoked, Some(key))) {
            return Err(format!("the host key of {name} ({shown}) is revoked by {place}"));
        }
        let signed =
            certificate.filter(|it| record.place_of(Role::Authority, Some(it.signature_key())).is_some());
        let validity = signed.map(|certificate| validate(certificate, host));
        if validity == Some(Ok(())) || record.place_of(Role::HostKey, Some(key)).is_some() {
            return Ok(Trust::Accepted);
        }
        match (&self.new_hosts, record.place_of(Role::HostKey, None), validity) {
            (NewHosts::Accept, None, _) => Ok(Trust::Accepted),
            (NewHosts::Accept, Some(_), _) => Ok(Trust::Changed),
            (_, _, Some(Err(fault))) => Err(format!("the host certificate of {name} {fault}")),
            (_, Some(place), _) => Err(format!(
                "the host key of {name} has changed: it presents {shown}, which is not the key in {place}; if the \
                 host was reinstalled, replace that line"
            )),
            (NewHosts::Pin { file, hides_name }, None, _) => match pin(file, &name, key, *hides_name) {
                Ok(()) => Ok(Trust::Accepted),
                Err(error) => {
                    Err(format!("can't save the host key of {name} in {}: {error}", file.display()))
                }
            },
            (NewHosts::Refuse, None, _) => Err(format!(
                "the host key of {name} is not known: it presents {shown}; if that is right, add it to {} \
                 (`ssh-keyscan -p {port} {host}` prints the line)",
                self.files.first().map_or("a known_hosts file".into(), |file| file.to_string_lossy())
            )),
        }
    }

    /// The types of key on record for a server, and whether an authority may vouch for it. A server
    /// has several keys, and must be asked for one that we can check.
    pub(crate) fn expected(&self, host: &str, port: u16) -> Result<(Vec<Algorithm>, bool), String> {
        let record = self.record(host, port)?;
        let keys = record.0.iter().filter(|(_, entry)| entry.role == Role::HostKey);
        let algorithms = keys.filter_map(|(_, entry)| entry.key.as_ref().map(KeyData::algorithm)).collect();
        Ok((algorithms, record.place_of(Role::Authority, None).is_some()))
    }

    /// Whether files that are `trusted`, and no others, decide which key the server must have.
    pub(crate) fn is_settled_by(&self, host: &str, port: u16, trusted: impl Fn(&Path) -> bool) -> bool {
        self.record(host, port).is_ok_and(|record| {
            let decides = match self.new_hosts {
                NewHosts::Refuse => record.0.iter().any(|(_, entry)| entry.role != Role::Revoked),
                NewHosts::Pin { .. } => record.place_of(Role::HostKey, None).is_some(),
                NewHosts::Accept => false,
            };
            decides && record.0.iter().all(|(file, _)| trusted(file))
        })
    }

    fn record(&self, host: &str, port: u16) -> Result<Record<'_>, String> {
        let pinned = if let NewHosts::Pin { file, .. } = &self.new_hosts { Some(file) } else { None };
        let (name, bare_name) = (entry_name(host, port), host.to_lowercase());
        let (mut entries, mut for_any_port) = (Vec::new(), Vec::new());
        for path in self.files.iter().chain(pinned).map(PathBuf::as_path) {
            let file = match FILES.get(path, KnownHostsFile::parse) {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                    continue;
                }
                file => file.map_err(|error| format!("can't read {}: {error}", path.display()))?,
            };
            entries.extend(file.entries_for(&name).map(|entry| (path, entry.clone())));
            if name != bare_name {
                for_any_port.extend(file.entries_for(&bare_name).map(|entry| (path, entry.clone())));
            }
        }
        // As in OpenSSH, a line without a port can vouch for a server on another port that has no line
        // of its own. It can't accuse one, since that port may lead to another machine.
        let has_own_key = entries.iter().any(|(_, entry)| entry.role == Role::HostKey);
        for (path, mut entry) in for_any_port {
            if entry.role == Role::Revoked || !has_own_key {
                entry.borrowed = true;
                entries.push((path, entry));
            }
        }
        Ok(Record(entries))
    }
}

impl Record<'_> {
    /// The file and line of an entry that has this key, or with `None`, any key for this very server.
    fn place_of(&self, role: Role, key: Option<&KeyData>) -> Option<String> {
        let fits = |entry: &Entry| match key {
            Some(key) => entry.key.as_ref() == Some(key),
            None => role != Role::HostKey || !entry.borrowed,
        };
        let (path, entry) = self.0.iter().find(|(_, entry)| entry.role == role && fits(entry))?;
        Some(format!("{}:{}", path.display(), entry.line))
    }
}

fn entry_name(host: &str, port: u16) -> String {
    if port == 22 { host.to_lowercase() } else { format!("[{}]:{port}", host.to_lowercase()) }
}

/// Checks a certificate whose signer is trusted.
fn validate(certificate: &Certificate, host: &str) -> Result<(), &'static str> {
    let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs());
    let names_host = |principal: &String| crate::pattern::matches(principal, &host.to_lowercase());
    let checks = [
        (certificate.verify_signature().is_ok(), "has a bad signature"),
        (certificate.cert_type().is_host(), "is a user's certificate"),
        (certificate.critical_options().is_empty(), "has critical options"),
        (certificate.valid_principals().iter().any(names_host), "was not issued for that name"),
        (certificate.valid_after() <= now, "is not valid yet"),
        (now < certificate.valid_before(), "has expired"),
    ];
    checks.into_iter().find(|&(passed, _)| !passed).map_or(Ok(()), |(_, fault)| Err(fault))
}

fn pin(path: &Path, name: &str, key: &KeyData, hides_name: bool) -> io::Result<()> {
    if name.contains(|c: char| c.is_whitespace() || "*?!,|#@".contains(c)) {
        return Err(io::Error::other("that is not a host name"));
    }
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    let unfinished_line = std::fs::read(path)?.last().is_some_and(|&byte| byte != b'\n');
    let key = PublicKey::from(key.clone()).to_openssh().map_err(io::Error::other)?;
    let name = if hides_name { file::hashed(name, &key)? } else { name.to_owned() };
    file.write_all(format!("{}{name} {key}\n", if unfinished_line { "\n" } else { "" }).as_bytes())?;
    // The path may well be /dev/null, which can't be synced.
    if file.metadata()?.is_file() { file.sync_all() } else { Ok(()) }
}
