//! The lines of a known_hosts file, and which of them speak of a host.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use russh::keys::ssh_key::public::KeyData;
use sha1::Sha1;

use crate::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    HostKey,
    Authority,
    Revoked,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub role: Role,
    /// `None` if it is damaged, or of a type that we don't know. The host still counts as known.
    pub key: Option<KeyData>,
    pub line: usize,
    /// Written for the host, but not for the port in question.
    pub borrowed: bool,
}

enum Names {
    Hashed { salted: Box<Hmac<Sha1>>, hash: Vec<u8> },
    Patterns(String),
}

#[derive(Default)]
pub(super) struct KnownHostsFile {
    by_name: HashMap<String, Vec<Entry>>,
    /// Entries that can only be found by trying each.
    others: Vec<(Names, Entry)>,
}

impl KnownHostsFile {
    pub fn parse(text: &str) -> Self {
        let mut file = Self::default();
        for (index, line) in text.lines().enumerate() {
            let Some((names, entry)) = parse_line(line, index + 1) else { continue };
            if let Some(hashed) = names.strip_prefix("|1|") {
                file.others.extend(parse_hashed(hashed).map(|names| (names, entry)));
            } else if names.contains(['*', '?', '!']) {
                file.others.push((Names::Patterns(names.to_lowercase()), entry));
            } else {
                for name in names.split(',') {
                    file.by_name.entry(name.to_lowercase()).or_default().push(entry.clone());
                }
            }
        }
        file
    }

    /// `name` is in lower case.
    pub fn entries_for<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Entry> {
        let others = self.others.iter().filter(move |(names, _)| match names {
            Names::Hashed { salted, hash } => salted.clone().chain_update(name).verify_slice(hash).is_ok(),
            Names::Patterns(list) => pattern::list_matches(list.split(','), name),
        });
        self.by_name.get(name).into_iter().flatten().chain(others.map(|(_, entry)| entry))
    }
}

fn parse_line(text: &str, line: usize) -> Option<(&str, Entry)> {
    let mut words = text.split_ascii_whitespace();
    let (role, names) = match words.next()? {
        "@cert-authority" => (Role::Authority, words.next()?),
        "@revoked" => (Role::Revoked, words.next()?),
        first if first.starts_with(['#', '@']) => return None,
        names => (Role::HostKey, names),
    };
    let key = russh::keys::parse_public_key_base64(words.nth(1)?).ok();
    Some((names, Entry { role, key: key.map(|key| key.key_data().clone()), line, borrowed: false }))
}

/// As `HashKnownHosts` writes a name. The salt is made from the host's `key`.
pub(super) fn hashed(name: &str, key: &str) -> std::io::Result<String> {
    let salt = <Sha1 as sha1::Digest>::digest(key);
    let hash =
        Hmac::<Sha1>::new_from_slice(&salt).map_err(std::io::Error::other)?.chain_update(name).finalize();
    Ok(format!("|1|{}|{}", BASE64_STANDARD.encode(salt), BASE64_STANDARD.encode(hash.into_bytes())))
}

fn parse_hashed(text: &str) -> Option<Names> {
    let (salt, hash) = text.split_once('|')?;
    let salted = Box::new(Hmac::new_from_slice(&BASE64_STANDARD.decode(salt).ok()?).ok()?);
    Some(Names::Hashed { salted, hash: BASE64_STANDARD.decode(hash).ok()? })
}
