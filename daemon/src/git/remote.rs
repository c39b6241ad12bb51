//! A repository's address, the credentials for it, and fetching from it.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Once;

use anyhow::{Context, Result, anyhow, bail};
use git2::{
    AutotagOption, CertificateCheckStatus, Cred, CredentialType, Direction, ErrorClass, ErrorCode,
    FetchOptions, Oid, ProxyOptions, RemoteCallbacks, RemoteHead, RemoteRedirect, Repository,
};
use moorline_transport::HostKeyPolicy;
use sha2::{Digest, Sha256};

use crate::config::read_secret;

const CONNECT_MILLISECONDS: i32 = 15_000;
const SILENCE_MILLISECONDS: i32 = 60_000;
const TOKEN_REFUSED: &str = "the server refused the token in `token_file`";
const OWN_FAULTS: [ErrorClass; 6] = [
    ErrorClass::Odb,
    ErrorClass::Zlib,
    ErrorClass::Object,
    ErrorClass::Reference,
    ErrorClass::Indexer,
    ErrorClass::Config,
];
const DEFAULT_KEYS: [&str; 3] = [".ssh/id_ed25519", ".ssh/id_ecdsa", ".ssh/id_rsa"];

#[derive(Clone, Default, PartialEq)]
pub struct Remote {
    /// It may hold a password, so people are shown the `Display` form.
    pub url: String,
    pub access: Access,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Access {
    pub ssh_key_file: Option<PathBuf>,
    pub known_hosts_file: Option<PathBuf>,
    /// Holds a token, or `user:password`.
    pub token_file: Option<PathBuf>,
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.url.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?))) {
            Some((scheme, (user, rest))) if scheme.starts_with("http") || user.contains(':') => {
                write!(f, "{scheme}://{rest}")
            }
            _ => f.write_str(&self.url),
        }
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Remote").field(&self.to_string()).field(&self.access).finish()
    }
}

impl Remote {
    /// By Git's rule: anything else has a colon before its first slash.
    pub fn is_path(url: &str) -> bool {
        !url.split('/').next().is_some_and(|first| first.contains(':'))
    }

    pub fn local_path(&self) -> Option<&Path> {
        self.url.strip_prefix("file://").or(Self::is_path(&self.url).then_some(&self.url)).map(Path::new)
    }

    /// Another repository. Our token goes to our own server only.
    pub fn other(&self, url: &str) -> Self {
        let mut other = Self { url: url.to_owned(), access: self.access.clone() };
        if other.server() != self.server() {
            other.access.token_file = None;
        }
        other
    }

    /// The scheme, and the host with its port.
    fn server(&self) -> Option<(&str, &str)> {
        let (scheme, rest) = self.url.split_once("://")?;
        Some((scheme, rest.split(['/', '?', '#', '\\']).next()?.rsplit('@').next()?))
    }

    pub fn fetch_branch(&self, into: &Repository, branch: &str) -> Result<Oid> {
        let references = self.list(into)?;
        let Some((name, id)) =
            references.iter().find(|(name, _)| name.strip_prefix("refs/heads/") == Some(branch))
        else {
            let branches = references.iter().filter_map(|(name, _)| name.strip_prefix("refs/heads/"));
            match moorline_rollout::some_of(branches) {
                none if none.is_empty() => bail!("{self} has no branch `{branch}`, nor any other"),
                others => bail!("{self} has no branch `{branch}`; it has {others}"),
            }
        };
        self.fetch_reference(into, name, *id)
    }

    pub fn fetch_named(&self, into: &Repository, named: &str) -> Result<Oid> {
        let commit = |spec: &str| Some(into.revparse_single(spec).ok()?.peel_to_commit().ok()?.id());
        let (name, ancestry) = named.split_at(named.find(['~', '^']).unwrap_or(named.len()));
        let is_id = name.len() >= 4 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_full_id = is_id && name.len() >= 40;
        if is_full_id {
            match into.revparse_single(named).and_then(|found| found.peel_to_commit()) {
                Ok(known) => return Ok(known.id()),
                Err(error) if error.code() != ErrorCode::NotFound && OWN_FAULTS.contains(&error.class()) => {
                    return Err(damaged(error));
                }
                Err(_) => {}
            }
        }
        let references = self.list(into)?;
        let candidates = ["", "refs/", "refs/tags/", "refs/heads/"].map(|prefix| format!("{prefix}{name}"));
        // As in Git, a tag that is named like a full id does not stand in for that commit.
        let mut candidates = candidates.iter().filter(|_| !is_full_id);
        let by_name = candidates.find_map(|candidate| references.iter().find(|(name, _)| name == candidate));
        let by_id = || references.iter().find(|(_, id)| is_id && id.to_string().starts_with(name));
        let found = match by_name.or_else(by_id) {
            Some((reference, id)) => {
                let fetched = self.fetch_reference(into, reference, *id)?.to_string();
                // The reference may have moved since it was listed.
                commit(&format!("{}{ancestry}", if is_full_id { name } else { &fetched }))
            }
            None if is_id => {
                self.fetch(into, &["refs/heads/*", "refs/tags/*"])?;
                commit(named)
            }
            None => None,
        };
        found.with_context(|| format!("{self} has no commit, branch or tag `{named}`"))
    }

    fn fetch_reference(&self, into: &Repository, name: &str, advertised: Oid) -> Result<Oid> {
        let local = self.local_name(name);
        if into.refname_to_id(&local).ok() != Some(advertised) {
            self.fetch(into, &[name])?;
        }
        let commit = into.find_reference(&local).and_then(|reference| reference.peel_to_commit());
        Ok(commit.map_err(damaged).with_context(|| format!("cannot fetch {name} from {self}"))?.id())
    }

    /// Several remotes share a mirror. The hash is of the name too, as `a` and `a/b` can't both be references.
    fn local_name(&self, name: &str) -> String {
        let hash = hex::encode(&Sha256::digest(format!("{self} {name}"))[..12]);
        format!("refs/fetched/{hash}{}", if name.ends_with('*') { "/*" } else { "" })
    }

    fn list(&self, repository: &Repository) -> Result<Vec<(String, Oid)>> {
        self.session(repository, |remote, callbacks| {
            let connection = remote.connect_auth(Direction::Fetch, Some(callbacks), Some(proxy()))?;
            // git2 panics on a name that is not UTF-8, and has no other way to read one.
            let read =
                |head: &RemoteHead| catch_unwind(AssertUnwindSafe(|| (head.name().to_owned(), head.oid())));
            let heads = connection.list()?.iter().flat_map(read);
            Ok(heads.filter(|(name, _)| !name.ends_with("^{}")).collect())
        })
    }

    fn fetch(&self, into: &Repository, names: &[&str]) -> Result<()> {
        let refspecs: Vec<_> =
            names.iter().map(|name| format!("+{name}:{}", self.local_name(name))).collect();
        self.session(into, |remote, callbacks| {
            let mut options = FetchOptions::new();
            options.remote_callbacks(callbacks).proxy_options(proxy()).follow_redirects(RemoteRedirect::None);
            // FETCH_HEAD would hold the address, password and all.
            options.download_tags(AutotagOption::None).update_fetchhead(false);
            remote.fetch(&refspecs, Some(&mut options), Some("fetch"))
        })
    }

    fn session<T>(
        &self,
        repository: &Repository,
        work: impl FnOnce(&mut git2::Remote, RemoteCallbacks) -> Result<T, git2::Error>,
    ) -> Result<T> {
        set_timeouts();
        if let Some(path) = self.local_path().filter(|path| !path.exists()) {
            bail!("cannot fetch {self}: there is no repository at {}", path.display());
        }
        // libgit2 replaces a callback's error with one of its own.
        let objection = RefCell::new(None);
        let object = |message: String| git2::Error::from_str(objection.borrow_mut().insert(message));
        let attempts = Cell::new(0);
        let mut callbacks = RemoteCallbacks::new();
        callbacks.credentials(|url, user, kinds| {
            attempts.set(attempts.get() + usize::from(kinds != CredentialType::USERNAME));
            self.credentials(url, user.unwrap_or("git"), kinds, attempts.get())
                .map_err(|error| object(format!("{error:#}")))
        });
        callbacks.certificate_check(|certificate, host| match certificate.as_hostkey() {
            Some(key) => self.check_host_key(host, key.hostkey().unwrap_or_default()).map_err(object),
            None => Ok(CertificateCheckStatus::CertificatePassthrough),
        });
        let outcome =
            repository.remote_anonymous(&self.url).and_then(|mut remote| work(&mut remote, callbacks));
        outcome.map_err(|error| {
            // Gitea refuses a token without asking for another.
            let is_refused = attempts.get() > 0
                && error.class() == ErrorClass::Http
                && error.message().contains("authentication");
            let plain = if is_refused { TOKEN_REFUSED } else { error.message().trim() };
            let message = objection.take().unwrap_or_else(|| plain.to_owned());
            // A malformed address can come back in pieces, so a password can't be cut out of the message.
            let is_revealing = self.secrets().any(|secret| message.contains(secret));
            let shown = if is_revealing {
                "its address is not valid; put the password in `token_file`"
            } else {
                &message
            };
            let message = format!("cannot fetch {self}: {shown}");
            let is_ours =
                OWN_FAULTS.contains(&error.class()) || error.message().starts_with("failed to lock");
            if is_ours { Damaged(message).into() } else { anyhow!(message) }
        })
    }

    fn secrets(&self) -> impl Iterator<Item = &str> {
        let login =
            self.url.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@')).map(|(login, _)| login);
        let secret =
            login.filter(|_| self.to_string() != self.url).and_then(|login| login.rsplit(':').next());
        secret
            .into_iter()
            .flat_map(|secret| secret.split(['/', '@', '?', '#']))
            .filter(|piece| piece.len() >= 6)
    }

    /// libgit2 asks again after each refusal. `attempt` counts from 1.
    fn credentials(&self, url: &str, user: &str, kinds: CredentialType, attempt: usize) -> Result<Cred> {
        if kinds == CredentialType::USERNAME {
            return Cred::username(user).map_err(plain);
        }
        if kinds.contains(CredentialType::SSH_KEY) {
            return self.ssh_key(user, attempt);
        }
        match &self.other(url).access.token_file {
            None => bail!("the server wants a login that it was not given; name a `token_file`"),
            Some(_) if attempt > 1 => bail!(TOKEN_REFUSED),
            Some(file) => {
                let token = read_secret(file)?;
                let (user, password) = token.split_once(':').unwrap_or((user, &token));
                Cred::userpass_plaintext(user, password).map_err(plain)
            }
        }
    }

    fn ssh_key(&self, user: &str, attempt: usize) -> Result<Cred> {
        // `None` stands for the agent.
        let keys: Vec<Option<PathBuf>> = match &self.access.ssh_key_file {
            Some(file) => vec![Some(file.clone())],
            None => {
                let files = DEFAULT_KEYS.iter().filter_map(|name| Some(std::env::home_dir()?.join(name)));
                std::env::var_os("SSH_AUTH_SOCK")
                    .map(|_| None)
                    .into_iter()
                    .chain(files.filter(|file| file.exists()).map(Some))
                    .collect()
            }
        };
        match keys.get(attempt - 1) {
            Some(Some(file)) => {
                Cred::ssh_key_from_memory(user, None, &(read_secret(file)? + "\n"), None).map_err(plain)
            }
            Some(None) => Cred::ssh_key_from_agent(user).map_err(plain),
            None if keys.is_empty() => bail!("there is no SSH key to log in with; name an `ssh_key_file`"),
            None => {
                let names = keys
                    .iter()
                    .map(|key| key.as_ref().map_or("the agent's keys".into(), |file| file.to_string_lossy()));
                bail!("the server refused the login of {user} with {}", moorline_rollout::some_of(names))
            }
        }
    }

    fn check_host_key(&self, host: &str, key: &[u8]) -> Result<CertificateCheckStatus, String> {
        let port =
            self.server().and_then(|(_, server)| server.rsplit_once(':')?.1.parse().ok()).unwrap_or(22);
        let mut policy = HostKeyPolicy::standard();
        policy.files.splice(..0, self.access.known_hosts_file.clone());
        policy
            .verify(host.trim_matches(['[', ']']), port, key)
            .map(|()| CertificateCheckStatus::CertificateOk)
    }
}

fn proxy() -> ProxyOptions<'static> {
    let mut options = ProxyOptions::new();
    options.auto();
    options
}

/// libgit2 would wait for ever on a server that has gone silent.
#[expect(unsafe_code, reason = "git2 offers these settings in no other way")]
fn set_timeouts() {
    static ONCE: Once = Once::new();
    // SAFETY: only a connection reads them, and every connection starts after this call has returned.
    ONCE.call_once(|| unsafe {
        _ = git2::opts::set_server_connect_timeout_in_milliseconds(CONNECT_MILLISECONDS);
        _ = git2::opts::set_server_timeout_in_milliseconds(SILENCE_MILLISECONDS);
    });
}

/// Without libgit2's class and code.
pub(super) fn plain(error: git2::Error) -> anyhow::Error {
    anyhow!("{}", error.message().trim())
}

/// The fault may lie in our own copy of the repository.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Damaged(pub String);

pub(super) fn damaged(error: git2::Error) -> anyhow::Error {
    Damaged(error.message().trim().to_owned()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remote(url: &str) -> Remote {
        Remote { url: url.into(), access: Access { token_file: Some("token".into()), ..Access::default() } }
    }

    #[test]
    fn an_address_is_shown_without_its_secrets() {
        let cases = [
            ("https://ops:hunter2@git.example/infra.git", "https://git.example/infra.git"),
            ("https://hunter2@git.example/infra.git", "https://git.example/infra.git"),
            ("https://ops:hun/ter@2@git.example/infra.git", "https://git.example/infra.git"),
            ("ssh://git@git.example:2222/infra.git", "ssh://git@git.example:2222/infra.git"),
            ("git@git.example:infra.git", "git@git.example:infra.git"),
        ];
        cases.iter().for_each(|(url, shown)| assert_eq!(remote(url).to_string(), *shown));
    }

    #[test]
    fn a_token_stays_with_its_server() {
        let own = remote("https://ops@git.example/infra.git");
        assert!(own.other("https://git.example/role.git").access.token_file.is_some());
        for url in
            ["http://git.example/a", "https://git.example:8443/a", "https://git.example@other.example/a"]
        {
            assert!(own.other(url).access.token_file.is_none(), "{url}");
        }
    }
}
