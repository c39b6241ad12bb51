//! Proves to a server who we are.

use std::collections::VecDeque;
use std::sync::Arc;

use russh::client::{AuthResult, Handle, KeyboardInteractiveAuthResponse as Challenge};
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{Algorithm, HashAlg, PrivateKeyWithHashAlg};
use russh::{MethodKind, MethodSet};
use tokio::net::UnixStream;

use super::algorithms;
use super::config::{Method, Settings};
use super::connection::{Client, describe};
use super::identity::{Identity, Keyring};
use crate::Password;
use crate::known_hosts::Trust;
use crate::process::printable;

/// PAM may send rounds without questions, such as one with a notice.
const MAX_CHALLENGES: usize = 8;

struct Login<'a> {
    handle: &'a mut Handle<Client>,
    settings: &'a Settings,
    agent: Option<AgentClient<UnixStream>>,
    identities: VecDeque<Identity>,
    /// Taken when it is sent. A second wrong try would bring the account nearer to being locked.
    password: Option<&'a Password>,
    /// What the server still accepts, once it has said.
    wanted: Option<MethodSet>,
    refused: Vec<String>,
    notes: Vec<String>,
}

/// The error says what was tried, and why the rest was not.
pub(super) async fn log_in(
    handle: &mut Handle<Client>,
    settings: &Settings,
    trust: Trust,
) -> Result<(), String> {
    let credentials = &settings.credentials;
    let mut login = Login {
        handle,
        settings,
        agent: None,
        identities: VecDeque::new(),
        password: credentials.password.as_ref(),
        wanted: None,
        refused: Vec::new(),
        notes: Vec::new(),
    };
    if trust == Trust::Changed && login.password.take().is_some() {
        login.notes.push("the password was not sent, because the host key has changed".to_owned());
    }
    if credentials.methods.contains(&Method::PublicKey) {
        login.gather_keys().await?;
    }
    let mut methods = credentials.methods.clone();
    while !login.handle.is_closed() {
        let method = methods.iter().copied().find(|&method| login.can_try(method));
        let outcome = match (method, &login.wanted) {
            (Some(Method::PublicKey), _) => login.offer_key().await,
            (_, None) => login.ask_for_methods().await,
            (Some(Method::Password), _) => login.send_password().await,
            (Some(Method::KeyboardInteractive), _) => {
                methods.retain(|&method| method != Method::KeyboardInteractive);
                login.answer_challenges().await
            }
            (None, _) => break,
        };
        match outcome {
            Ok(Some(AuthResult::Success)) => return Ok(()),
            Ok(Some(AuthResult::Failure { remaining_methods, partial_success })) => {
                if partial_success && let Some(accepted) = login.refused.pop() {
                    login.notes.push(format!("{accepted} was accepted, but is not enough"));
                }
                login.wanted = Some(remaining_methods);
            }
            Ok(None) => {}
            Err(reason) => {
                login.notes.push(reason);
                break;
            }
        }
    }
    Err(login.explain())
}

/// `None` if nothing was put to the server.
type Outcome = Result<Option<AuthResult>, String>;

impl Login<'_> {
    async fn gather_keys(&mut self) -> Result<(), String> {
        let in_agent = self.connect_to_agent().await.unwrap_or_else(|error| {
            self.notes.push(format!("ssh-agent does not answer: {error}"));
            Vec::new()
        });
        let credentials = self.settings.credentials.clone();
        let ring = tokio::task::spawn_blocking(move || Keyring::gather(&credentials, &in_agent)).await;
        let ring = ring.map_err(|error| error.to_string())?;
        self.identities = ring.identities.into();
        self.notes.extend(ring.problems);
        Ok(())
    }

    async fn connect_to_agent(&mut self) -> Result<Vec<AgentIdentity>, russh::keys::Error> {
        let Some(socket) = &self.settings.credentials.agent else { return Ok(Vec::new()) };
        let agent = self.agent.insert(AgentClient::connect_uds(socket).await?);
        if let Some(binding) = self.handle.agent_session_binding() {
            // Keys that are limited to some hosts need this. An older agent declines it.
            let _ = agent.bind_session(binding, false).await;
        }
        agent.request_identities().await
    }

    fn can_try(&self, method: Method) -> bool {
        let (kind, is_ready) = match method {
            Method::PublicKey => (MethodKind::PublicKey, !self.identities.is_empty()),
            Method::Password => (MethodKind::Password, self.password.is_some()),
            Method::KeyboardInteractive => (MethodKind::KeyboardInteractive, self.password.is_some()),
        };
        is_ready && self.wanted.as_ref().is_none_or(|wanted| wanted.contains(&kind))
    }

    async fn ask_for_methods(&mut self) -> Outcome {
        self.handle
            .authenticate_none(&self.settings.server.user)
            .await
            .map(Some)
            .map_err(|error| describe(&error))
    }

    async fn offer_key(&mut self) -> Outcome {
        let Some(identity) = self.identities.pop_front() else { return Ok(None) };
        let Some(hash) = self.signature_hash(&identity).await? else {
            self.notes.push(format!("PubkeyAcceptedAlgorithms rules out {}", identity.name));
            return Ok(None);
        };
        let Identity { name, public, certificate, private } = identity;
        let (handle, user) = (&mut *self.handle, &self.settings.server.user);
        let with_hash = |key: Arc<_>| PrivateKeyWithHashAlg::new(key, hash);
        let outcome = match (private, certificate, &mut self.agent) {
            // Signing at once saves the round trip of asking whether the key will do.
            (Some(key), None, _) => Ok(handle.authenticate_publickey_direct(user, with_hash(key)).await),
            (Some(key), Some(it), _) => Ok(handle.authenticate_openssh_cert(user, with_hash(key), it).await),
            (None, None, Some(agent)) => {
                handle.authenticate_publickey_with(user, public, hash, agent).await.map(Ok)
            }
            (None, Some(it), Some(agent)) => {
                handle.authenticate_certificate_with(user, it, hash, agent).await.map(Ok)
            }
            (None, _, None) => return Ok(None),
        };
        match outcome {
            Ok(answer) => {
                self.refused.push(name);
                answer.map(Some).map_err(|error| describe(&error))
            }
            Err(error) => {
                self.notes.push(format!("ssh-agent did not sign with {name}: {error}"));
                Ok(None)
            }
        }
    }

    /// The hash to sign with, which only RSA leaves open. `None` if the key may not be used.
    async fn signature_hash(&self, identity: &Identity) -> Result<Option<Option<HashAlg>>, String> {
        let allowed = algorithms::user_keys(&self.settings.algorithms)?;
        let is_allowed = |algorithm: Algorithm| match identity.certificate {
            Some(_) => allowed.contains(&algorithm.to_certificate_type().as_str()),
            None => allowed.contains(&algorithm.as_str()),
        };
        if !identity.public.algorithm().is_rsa() {
            return Ok(is_allowed(identity.public.algorithm()).then_some(None));
        }
        let best = self.handle.best_supported_rsa_hash().await.map_err(|error| describe(&error))?;
        // A server that does not say is older than the newer hashes.
        let hashes = [best.flatten(), Some(HashAlg::Sha256), Some(HashAlg::Sha512), None];
        Ok(hashes.into_iter().find(|&hash| is_allowed(Algorithm::Rsa { hash })))
    }

    fn take_password(&mut self) -> Option<String> {
        let password = self.password.take()?;
        self.refused.push("the password".to_owned());
        Some(password.0.clone())
    }

    async fn send_password(&mut self) -> Outcome {
        let Some(password) = self.take_password() else { return Ok(None) };
        let answer = self.handle.authenticate_password(&self.settings.server.user, password).await;
        answer.map(Some).map_err(|error| describe(&error))
    }

    async fn answer_challenges(&mut self) -> Outcome {
        let user = &self.settings.server.user;
        let mut challenge = self.handle.authenticate_keyboard_interactive_start(user, None).await;
        for _ in 0..MAX_CHALLENGES {
            let prompts = match challenge.map_err(|error| describe(&error))? {
                Challenge::Success => return Ok(Some(AuthResult::Success)),
                Challenge::Failure { remaining_methods, partial_success } => {
                    return Ok(Some(AuthResult::Failure { remaining_methods, partial_success }));
                }
                Challenge::InfoRequest { prompts, .. } => prompts,
            };
            let mut answers = Vec::new();
            for prompt in prompts {
                let wants_password = !prompt.echo && prompt.prompt.to_lowercase().contains("password");
                let answer = wants_password.then(|| self.take_password()).flatten();
                answers.push(
                    answer
                        .ok_or_else(|| format!("the host asks `{}`", printable(prompt.prompt.as_bytes())))?,
                );
            }
            challenge = self.handle.authenticate_keyboard_interactive_respond(answers).await;
        }
        Err("the host asks questions without end".to_owned())
    }

    fn explain(self) -> String {
        let mut parts = Vec::new();
        if !self.refused.is_empty() {
            parts.push(format!("the host refused {}", self.refused.join(", ")));
        } else if self.notes.is_empty() {
            parts.push("there is no key or password that it would take".to_owned());
        }
        parts.extend(self.notes);
        if let Some(wanted) = self.wanted.filter(|wanted| !wanted.is_empty()) {
            parts.push(format!(
                "it takes: {}",
                wanted.iter().map(<&str>::from).collect::<Vec<_>>().join(", ")
            ));
        }
        parts.join("; ")
    }
}
