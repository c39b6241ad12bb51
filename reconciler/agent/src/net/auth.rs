//! Basic and Digest authentication, and .netrc.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::Host;
use crate::files::checksum::Algorithm;

pub(super) type Credentials = (String, String);

pub(super) fn basic((user, password): &Credentials) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// The `Authorization` that meets a `WWW-Authenticate`, if we know its scheme.
pub(super) fn answer(
    challenge: &str,
    credentials: &Credentials,
    method: &str,
    target: &str,
) -> Option<String> {
    let lower = challenge.to_ascii_lowercase();
    match lower.find("digest ") {
        Some(start) => digest(&parameters(&challenge[start + 7..]), credentials, method, target),
        None => lower.contains("basic").then(|| basic(credentials)),
    }
}

fn parameters(mut text: &str) -> HashMap<String, &str> {
    let mut found = HashMap::new();
    while let Some((name, rest)) = text.split_once('=') {
        let (value, rest) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"'),
            None => rest.split_once(','),
        }
        .unwrap_or((rest, ""));
        found.entry(name.trim_matches([',', ' ']).to_ascii_lowercase()).or_insert(value.trim());
        text = rest;
    }
    found
}

fn digest(
    asked: &HashMap<String, &str>,
    credentials: &Credentials,
    method: &str,
    target: &str,
) -> Option<String> {
    let ((user, password), realm, nonce) = (credentials, *asked.get("realm")?, *asked.get("nonce")?);
    let name = asked.get("algorithm").copied().unwrap_or("MD5");
    let known = [("MD5", Algorithm::Md5), ("SHA", Algorithm::Sha1), ("SHA-256", Algorithm::Sha256)];
    let (_, algorithm) = known.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
    let hash = |parts: &[&str]| algorithm.of_bytes(parts.join(":").as_bytes());
    let (secret, request) = (hash(&[user, realm, password]), hash(&[method, target]));
    let mut header = format!(
        r#"Digest username="{user}", realm="{realm}", nonce="{nonce}", uri="{target}", algorithm={name}"#
    );
    let response = if asked.contains_key("qop") {
        let own = format!("{:016x}", getrandom::u64().ok()?);
        header += &format!(r#", qop=auth, nc=00000001, cnonce="{own}""#);
        hash(&[&secret, nonce, "00000001", &own, "auth", &request])
    } else {
        hash(&[&secret, nonce, &request])
    };
    header.extend(asked.get("opaque").map(|opaque| format!(r#", opaque="{opaque}""#)));
    Some(format!(r#"{header}, response="{response}""#))
}

pub(super) fn from_netrc(host: &Host, server: &str) -> Option<Credentials> {
    let text = host.read_text(host.env("NETRC").unwrap_or_else(|| host.expand("~/.netrc"))).ok()??;
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut words = lines.flat_map(str::split_whitespace).map(|word| word.trim_matches('"'));
    let mut entries: Vec<(Option<&str>, Credentials)> = Vec::new();
    while let Some(word) = words.next() {
        match (word, entries.last_mut()) {
            ("machine", _) => entries.push((Some(words.next()?), Credentials::default())),
            ("default", _) => entries.push((None, Credentials::default())),
            ("login" | "user", Some((_, (user, _)))) => *user = words.next()?.to_owned(),
            ("password", Some((_, (_, password)))) => *password = words.next()?.to_owned(),
            _ => {}
        }
    }
    let entry = |machine| entries.iter().find(|entry| entry.0 == machine).map(|entry| entry.1.clone());
    entry(Some(server)).or_else(|| entry(None))
}
