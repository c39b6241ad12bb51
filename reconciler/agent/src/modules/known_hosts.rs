//! `known_hosts`: a host's keys in OpenSSH's list.

use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use moorline_pyregex::wildcard;
use serde::Deserialize;

use crate::files::edit::{self, Presence};
use crate::{
    Change, Content, Context, Depth, FileWrite, Host, HostPath, Listing, Module, Plan, Result, Watched, fail,
    files, register,
};

register!(Listing::of::<KnownHosts>("ansible.builtin.known_hosts", &[]));

#[derive(Deserialize)]
pub struct KnownHosts {
    #[serde(alias = "host")]
    name: String,
    #[serde(default)]
    key: String,
    path: Option<HostPath>,
    #[serde(default)]
    hash_host: bool,
    #[serde(default)]
    state: Presence,
}

struct Entry<'a> {
    marker: Option<&'a str>,
    hosts: &'a str,
    kind: &'a str,
    key: &'a str,
}

impl<'a> Entry<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.split_whitespace().peekable();
        let marker = words.next_if(|word| word.starts_with('@'));
        let hosts = words.next().filter(|hosts| !hosts.starts_with('#'))?;
        Some(Self { marker, hosts, kind: words.next()?, key: words.next()? })
    }

    fn is_hashed(&self) -> bool {
        self.hosts.starts_with("|1|")
    }

    fn names(&self, name: &str) -> bool {
        if self.is_hashed() {
            let salt = self.hosts.split('|').nth(2).and_then(|salt| BASE64_STANDARD.decode(salt).ok());
            return salt.and_then(|salt| hashed(name, &salt)).as_deref() == Some(self.hosts);
        }
        let matches = |pattern: &str| wildcard(&pattern.to_lowercase().replace('[', "[[]")).matches(name);
        let patterns = || self.hosts.split(',');
        patterns().any(matches) && !patterns().filter_map(|pattern| pattern.strip_prefix('!')).any(matches)
    }

    /// Whether one of the two would take the other's place. A host may have many authorities and revoked keys.
    fn rivals(&self, other: &Self) -> bool {
        (self.marker, self.kind) == (other.marker, other.kind)
            && (self.marker.is_none() || self.key == other.key)
    }
}

fn hashed(name: &str, salt: &[u8]) -> Option<String> {
    let digest = Hmac::<sha1::Sha1>::new_from_slice(salt).ok()?.chain_update(name).finalize().into_bytes();
    Some(format!("|1|{}|{}", BASE64_STANDARD.encode(salt), BASE64_STANDARD.encode(digest)))
}

impl Module for KnownHosts {
    fn plan(mut self, host: &Host) -> Result<Plan> {
        let path = self.file(host);
        let old = host.read(&path)?.unwrap_or_default();
        let Ok(old) = String::from_utf8(old) else { fail!("{} is not UTF-8 text", path.display()) };
        let mut plan = Plan::new()
            .with("name", &*self.name)
            .with("key", Some(&*self.key).filter(|key| !key.is_empty()))
            .with("hash_host", self.hash_host)
            .with("path", files::text(&path));
        self.name = self.name.to_lowercase();
        let new = self.edited(&old)?;
        if new != old {
            if host.stat(files::parent(&path))?.is_none() {
                plan.push(Change::blocked(format!("the directory of {} does not exist", path.display())));
            }
            plan.push(Change::write(FileWrite::new(files::resolve(&path), Content::Bytes(new.into()))));
        }
        Ok(plan)
    }

    fn watched(&self, host: &Host) -> Watched {
        Depth::Content.of([self.file(host)])
    }
}

impl KnownHosts {
    fn file(&self, host: &Host) -> PathBuf {
        self.path.clone().map_or_else(|| host.path("~/.ssh/known_hosts"), |path| path.0)
    }

    /// The lines of `key`, which may be all that ssh-keyscan printed.
    fn given(&self) -> Result<Vec<(&str, Entry<'_>)>> {
        let lines = self.key.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let entry = |line| match Entry::parse(line) {
            Some(entry) if entry.names(&self.name) && BASE64_STANDARD.decode(entry.key).is_ok() => {
                Ok((line, entry))
            }
            _ => Err(crate::Failure::new(format!("`key` must be a known_hosts line for {}", self.name))
                .with("rc", 1)),
        };
        lines.map(entry).collect()
    }

    fn edited(&self, old: &str) -> Result<String> {
        let given = self.given()?;
        if given.is_empty() && self.state == Presence::Present {
            fail!("`key` is required with `state: present`");
        }
        let about_host = |line| Entry::parse(line).filter(|entry: &Entry| entry.names(&self.name));
        let is_same = |present: &Entry, wanted: &Entry| {
            let hidden = present.is_hashed() && (self.hash_host || wanted.is_hashed());
            present.rivals(wanted)
                && present.key == wanted.key
                && (hidden || present.hosts == wanted.hosts && !self.hash_host)
        };
        let is_listed = |wanted| old.lines().filter_map(about_host).any(|present| is_same(&present, wanted));
        let missing: Vec<_> = given.iter().filter(|(_, wanted)| !is_listed(wanted)).collect();
        let goes = |present: Entry| match self.state {
            Presence::Absent if given.is_empty() => present.marker.is_none(),
            Presence::Absent => given.iter().any(|(_, unwanted)| present.rivals(unwanted)),
            Presence::Present => {
                missing.iter().any(|(_, wanted)| present.rivals(wanted))
                    && !given.iter().any(|(_, wanted)| is_same(&present, wanted))
            }
        };
        let mut new: String =
            old.split_inclusive('\n').filter(|line| !about_host(line).is_some_and(goes)).collect();
        for (line, entry) in missing.iter().filter(|_| self.state == Presence::Present) {
            let mut line = edit::ended(line);
            if self.hash_host && !entry.is_hashed() {
                let mut salt = [0; 20];
                getrandom::fill(&mut salt).context(|| "can't make a salt".to_owned())?;
                line = line.replacen(entry.hosts, &hashed(&self.name, &salt).unwrap_or_default(), 1);
            }
            new = edit::concatenate([new.as_str(), &line]);
        }
        Ok(new)
    }
}
