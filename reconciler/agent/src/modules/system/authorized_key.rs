//! `authorized_key`: the SSH keys that may log in as a user.

use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::args::yes;
use crate::files::edit::Presence;
use crate::files::lines::{join_lines, one_line, text_to_edit};
use crate::files::{self, Attributes};
use crate::host::User;
use crate::net::fetch;
use crate::{
    Change, Content, Depth, FileWrite, Host, HostPath, Listing, Module, Plan, Reach, Result, Watched, fail,
    register,
};

register!(
    Listing::of::<AuthorizedKey>("ansible.posix.authorized_key", &["ansible.builtin.authorized_key"])
        .reaching(Reach::IfTold)
);

#[derive(Deserialize)]
pub struct AuthorizedKey {
    user: String,
    key: String,
    #[serde(default)]
    state: Presence,
    key_options: Option<String>,
    comment: Option<String>,
    #[serde(default)]
    exclusive: bool,
    path: Option<HostPath>,
    #[serde(default = "yes")]
    manage_dir: bool,
    #[serde(default)]
    follow: bool,
    #[serde(default = "yes")]
    validate_certs: bool,
}

#[derive(Clone, Debug)]
struct Key {
    options: Vec<String>,
    kind: String,
    blob: String,
    comment: String,
}

impl Module for AuthorizedKey {
    fn plan(self, host: &Host) -> Result<Plan> {
        let wanted = self.keys(host)?;
        let mut plan = self.describe();
        let Some(user) = host.user(&self.user)? else {
            plan.push(Change::blocked(format!("there is no user `{}`", self.user)));
            return Ok(plan);
        };
        let file = self.file(&user);
        plan.set("keyfile", files::text(&file));
        let text = text_to_edit(host, &file)?;
        let mut lines: Vec<_> = text.lines().collect();
        if host.lstat(&file)?.is_some_and(|found| found.is_symlink()) {
            // The link is replaced by a file of the user's, who may have aimed it at someone's secrets.
            lines.retain(|line| Key::parse(line).is_some());
        }
        let Some(new) = edit(&lines, &wanted, self.state, self.exclusive) else { return Ok(plan) };
        let owner = Attributes::owned_by(user.uid, user.gid);
        let folder = files::parent(&file);
        if !self.follow && leads_astray(host, folder, user.uid)? {
            fail!(
                "{} is a link of `{}` to another's folder; `follow: true` writes there",
                folder.display(),
                user.name
            );
        }
        if self.manage_dir && host.stat(files::parent(folder))?.is_none() {
            plan.push(Change::blocked(format!("{} does not exist", files::parent(folder).display())));
        }
        let private = if self.manage_dir { owner.clone().with_mode(0o700) } else { Attributes::default() };
        if !plan.make_directories(host, folder, &private)? && is_own_folder(folder) {
            plan.ensure_attributes(host, folder, &private)?;
        }
        let write = FileWrite::new(&file, Content::Bytes(new.into_bytes()));
        plan.push(Change::write(FileWrite { attributes: owner.with_mode(0o600), ..write }));
        Ok(plan)
    }

    fn watched(&self, host: &Host) -> Watched {
        Depth::Content.of(host.user(&self.user).ok().flatten().map(|user| self.file(&user)))
    }
}

/// Whether the user has made `folder` a link to one that is not theirs, where root would give them a file.
fn leads_astray(host: &Host, folder: &Path, uid: u32) -> Result<bool> {
    let is_own_link = host.lstat(folder)?.is_some_and(|it| it.is_symlink() && it.uid() == uid && uid != 0);
    Ok(is_own_link && host.stat(folder)?.is_some_and(|it| it.uid() != uid))
}

/// `manage_dir` never hands a user a folder that the whole system needs, such as /etc/ssh.
fn is_own_folder(folder: &Path) -> bool {
    !["/", "/etc", "/etc/ssh", "/home", "/tmp", "/var"].map(PathBuf::from).contains(&files::resolve(folder))
}

impl AuthorizedKey {
    fn file(&self, user: &User) -> PathBuf {
        let named =
            self.path.clone().map_or_else(|| Path::new(&user.home).join(".ssh/authorized_keys"), |it| it.0);
        if self.follow { files::resolve(&named) } else { named }
    }

    fn keys(&self, host: &Host) -> Result<Vec<Key>> {
        let text = match ["http://", "https://", "file://"].iter().any(|scheme| self.key.starts_with(scheme))
        {
            true => String::from_utf8_lossy(&fetch(host, self.key.trim(), self.validate_certs)?).into_owned(),
            false => self.key.clone(),
        };
        one_line("key_options", self.key_options.as_deref().unwrap_or_default().trim())?;
        one_line("comment", self.comment.as_deref().unwrap_or_default().trim())?;
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let key = |line: &str| {
            // The line stays out of the message: it may be from a private key, given by mistake.
            let Some(mut key) = Key::parse(line) else {
                fail!("`key` has a line that is not an SSH public key")
            };
            if let Some(options) = &self.key_options {
                key.options = split_unquoted(options.trim(), |it| it == ',');
            }
            if let Some(comment) = &self.comment {
                key.comment = comment.split_whitespace().collect::<Vec<_>>().join(" ");
            }
            Ok(key)
        };
        lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(key).collect()
    }

    fn describe(&self) -> Plan {
        Plan::new()
            .with("user", &*self.user)
            .with("key", &*self.key)
            .with("state", self.state.word())
            .with("key_options", self.key_options.clone())
            .with("comment", self.comment.clone())
            .with("exclusive", self.exclusive)
            .with("path", self.path.as_ref())
            .with("manage_dir", self.manage_dir)
            .with("follow", self.follow)
            .with("validate_certs", self.validate_certs)
    }
}

/// The file's new text, if it has to change. A key that is replaced moves to the end.
fn edit(lines: &[&str], wanted: &[Key], state: Presence, exclusive: bool) -> Option<String> {
    // Of a key that is given twice, the last form counts.
    let mut pending: indexmap::IndexMap<_, _> =
        wanted.iter().map(|key| (key.blob.as_str(), (key, true))).collect();
    let present = state == Presence::Present;
    let mut kept = Vec::new();
    for line in lines {
        let key = Key::parse(line);
        let stays = match key.as_ref().and_then(|key| Some((key, pending.get_mut(key.blob.as_str())?))) {
            Some((key, (wanted, missing))) => {
                let same = present && key.means(wanted);
                *missing &= !same;
                same
            }
            None => !(exclusive && present),
        };
        kept.extend(stays.then(|| key.map_or_else(|| (*line).to_owned(), |key| key.to_string())));
    }
    let added: Vec<_> =
        pending.values().filter(|(_, missing)| present && *missing).map(|it| it.0.to_string()).collect();
    (kept.len() < lines.len() || !added.is_empty()).then(|| join_lines(kept.iter().chain(&added)))
}

impl Key {
    fn parse(line: &str) -> Option<Self> {
        let is_kind = |word: &str| {
            ["ssh-", "ecdsa-", "sk-", "rsa-sha2-", "webauthn-"].iter().any(|it| word.starts_with(it))
        };
        let words = split_unquoted(line, char::is_whitespace);
        let at =
            words.iter().take(2).position(|word| is_kind(word)).filter(|_| !words[0].starts_with('#'))?;
        let options =
            words[..at].iter().flat_map(|options| split_unquoted(options, |it| it == ',')).collect();
        Some(Self {
            options,
            kind: words[at].clone(),
            blob: words.get(at + 1)?.clone(),
            comment: words[at + 2..].join(" "),
        })
    }

    /// The order of the options does not matter.
    fn means(&self, other: &Self) -> bool {
        let within =
            |one: &Self, other: &Self| one.options.iter().all(|option| other.options.contains(option));
        (&self.kind, &self.comment) == (&other.kind, &other.comment)
            && within(self, other)
            && within(other, self)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.options.is_empty() {
            write!(f, "{} ", self.options.join(","))?;
        }
        write!(f, "{} {} {}", self.kind, self.blob, self.comment)
    }
}

/// Splits outside double quotes, as sshd does, and keeps the quotes.
fn split_unquoted(text: &str, separates: impl Fn(char) -> bool) -> Vec<String> {
    let (mut quoted, mut previous) = (false, ' ');
    let pieces = text.split(|character| {
        quoted ^= character == '"' && previous != '\\';
        previous = character;
        !quoted && separates(character)
    });
    pieces.filter(|piece| !piece.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_line_for_the_same_key_can_not_hide() {
        let limited = r#"command="a \"b\", ssh-rsa X",no-pty ssh-rsa K me"#;
        let wanted = [Key::parse(limited).unwrap()];
        let lines = ["ssh-rsa K me", "# ssh-rsa K me", limited];
        assert_eq!(
            edit(&lines, &wanted, Presence::Present, false),
            Some(format!("# ssh-rsa K me\n{limited}\n"))
        );
        assert_eq!(edit(&lines, &wanted, Presence::Absent, false).unwrap(), "# ssh-rsa K me\n");
        assert_eq!(edit(&lines[1..], &wanted, Presence::Present, false), None);
    }
}
