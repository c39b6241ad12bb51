//! Turns options into settings, with OpenSSH's defaults.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::options::Options;
use super::settings::{AlgorithmLists, Credentials, Family, Method, Server, SessionSettings, Settings, Via};
use super::tokens::Tokens;
use crate::known_hosts::{SYSTEM_FILES, USER_FILES};
use crate::local::expand_home;
use crate::{HostKeyPolicy, NewHosts, pattern};

const DEFAULT_KEYS: [&str; 3] = ["~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"];
/// OpenSSH sends none by default, and so waits for ever on a connection that was silently dropped.
const KEEPALIVE_SECONDS: u32 = 15;
const KEEPALIVE_COUNT: u32 = 3;

pub(super) struct Interpreter<'a> {
    pub options: &'a Options,
    pub tokens: &'a Tokens,
    pub base_dir: &'a Path,
}

impl Interpreter<'_> {
    pub fn settings(
        &self,
        via: Via,
        pinned_keys: Option<&Path>,
        hides_name: bool,
        timeout: Duration,
    ) -> Result<Settings, String> {
        let Self { options, tokens, .. } = self;
        let duration = |seconds: u32| (seconds > 0).then(|| Duration::from_secs(seconds.into()));
        let interval = duration(options.seconds("ServerAliveInterval")?.unwrap_or(KEEPALIVE_SECONDS));
        let count = options.number::<u16>("ServerAliveCountMax")?.map_or(KEEPALIVE_COUNT, u32::from);
        Ok(Settings {
            server: Server { host: tokens.host.clone(), port: tokens.port, user: tokens.user.clone() },
            via,
            known_as: tokens
                .key_alias
                .clone()
                .map_or((tokens.host.clone(), tokens.port), |alias| (alias, 22)),
            host_keys: self.host_keys(pinned_keys, hides_name)?,
            credentials: self.credentials()?,
            algorithms: AlgorithmLists {
                kex: options.word("KexAlgorithms")?,
                ciphers: options.word("Ciphers")?,
                macs: options.word("MACs")?,
                host_keys: options.word("HostKeyAlgorithms")?,
                user_keys: options
                    .word("PubkeyAcceptedAlgorithms")?
                    .or(options.word("PubkeyAcceptedKeyTypes")?),
            },
            session: self.session()?,
            timeout: options.seconds("ConnectTimeout")?.and_then(duration).unwrap_or(timeout),
            retries: options.number::<u32>("ConnectionAttempts")?.unwrap_or(1).saturating_sub(1),
            keepalive: interval.map(|interval| (interval, count)),
        })
    }

    pub fn tcp(&self) -> Result<Via, String> {
        let family = self.options.read(&["AddressFamily"], |word| match word {
            "any" => Some(Family::Any),
            "inet" => Some(Family::V4),
            "inet6" => Some(Family::V6),
            _ => None,
        })?;
        Ok(Via::Tcp { family: family.unwrap_or(Family::Any), from: self.options.number("BindAddress")? })
    }

    fn host_keys(&self, pinned_keys: Option<&Path>, hides_name: bool) -> Result<HostKeyPolicy, String> {
        let listed = |keyword, default: [&str; 2]| match self.options.first_of(&[keyword]) {
            Some(directive) => self.paths(directive.words()?),
            None => Ok(default.map(expand_home).to_vec()),
        };
        let own = listed("UserKnownHostsFile", USER_FILES)?;
        let pin = |file: Option<&Path>| file.map(|file| NewHosts::Pin { file: file.to_owned(), hides_name });
        let new_hosts = self.options.read(&["StrictHostKeyChecking"], |word| match word {
            "yes" | "true" | "ask" => Some(NewHosts::Refuse),
            "accept-new" => pin(pinned_keys.or(own.first().map(PathBuf::as_path))).or(Some(NewHosts::Refuse)),
            "no" | "false" | "off" => pin(pinned_keys).or(Some(NewHosts::Accept)),
            _ => None,
        })?;
        let files = [own, listed("GlobalKnownHostsFile", SYSTEM_FILES)?].concat();
        Ok(HostKeyPolicy { files, new_hosts: new_hosts.unwrap_or(NewHosts::Refuse) })
    }

    fn credentials(&self) -> Result<Credentials, String> {
        let options = self.options;
        let listed =
            |keyword| self.paths(options.all(keyword).map(|it| it.word()).collect::<Result<_, _>>()?);
        let preferred = options.word("PreferredAuthentications")?;
        let mut methods = Vec::new();
        for name in preferred.as_deref().unwrap_or("publickey,password,keyboard-interactive").split(',') {
            let (method, switches): (_, &[&str]) = match name {
                "publickey" => (Method::PublicKey, &["PubkeyAuthentication"]),
                "password" => (Method::Password, &["PasswordAuthentication"]),
                "keyboard-interactive" => (
                    Method::KeyboardInteractive,
                    &["KbdInteractiveAuthentication", "ChallengeResponseAuthentication"],
                ),
                _ => continue,
            };
            methods.extend(options.flag(switches)?.unwrap_or(true).then_some(method));
        }
        let names_keys = options.first_of(&["IdentityFile"]).is_some();
        Ok(Credentials {
            methods,
            key_files: listed("IdentityFile")?,
            fallback_key_files: if names_keys { vec![] } else { DEFAULT_KEYS.map(expand_home).to_vec() },
            certificate_files: listed("CertificateFile")?,
            agent: self.agent()?,
            identities_only: options.flag(&["IdentitiesOnly"])?.unwrap_or(false),
            password: None,
        })
    }

    fn agent(&self) -> Result<Option<PathBuf>, String> {
        match self.options.word("IdentityAgent")?.as_deref() {
            None | Some("SSH_AUTH_SOCK") => self.socket("$SSH_AUTH_SOCK"),
            Some(socket) => self.socket(socket),
        }
    }

    fn socket(&self, word: &str) -> Result<Option<PathBuf>, String> {
        match word.strip_prefix('$').filter(|name| !name.starts_with('{')) {
            Some(name) => Ok(std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from)),
            None => Ok(self.paths(vec![word.to_owned()])?.pop()),
        }
    }

    fn session(&self) -> Result<SessionSettings, String> {
        let mut sent: Vec<String> = Vec::new();
        for word in self.options.all("SendEnv").map(|it| it.words()).collect::<Result<Vec<_>, _>>()?.concat()
        {
            match word.strip_prefix('-') {
                Some(removed) => sent.retain(|earlier| !pattern::matches(removed, earlier)),
                None => sent.push(word),
            }
        }
        let own = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mut environment: Vec<_> =
            own.filter(|(name, _)| sent.iter().any(|it| pattern::matches(it, name))).collect();
        if let Some(directive) = self.options.first_of(&["SetEnv"]) {
            for word in directive.words()? {
                let (name, value) =
                    word.split_once('=').ok_or_else(|| format!("{directive} needs NAME=VALUE"))?;
                environment.push((name.to_owned(), value.to_owned()));
            }
        }
        let forwarded_agent = match (self.options.flag(&["ForwardAgent"]), self.options.word("ForwardAgent")?)
        {
            (Ok(Some(true)), _) => self.agent()?,
            (Err(_), Some(socket)) => self.socket(&socket)?,
            _ => None,
        };
        let allows_terminal = self.options.flag(&["RequestTTY"]) != Ok(Some(false));
        Ok(SessionSettings { environment, forwarded_agent, allows_terminal })
    }

    fn paths(&self, words: Vec<String>) -> Result<Vec<PathBuf>, String> {
        let named = words.iter().filter(|word| !word.eq_ignore_ascii_case("none"));
        named.map(|word| Ok(self.base_dir.join(self.tokens.path(word)?))).collect()
    }
}
