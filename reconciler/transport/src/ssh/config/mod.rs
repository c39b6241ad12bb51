//! Works out a host's [`Settings`] from the repository's word and OpenSSH's configuration files.
//!
//! The files are read here because asking `ssh -G` would cost a process for each host, and the
//! crates that parse them apply a `Match` block to the wrong hosts.

mod args;
mod files;
mod interpret;
mod options;
mod settings;
mod support;
#[cfg(test)]
mod tests;
mod tokens;

use std::path::Path;

use crate::{Clearance, SshTarget};
use interpret::Interpreter;
use options::{Directive, Options, Origin};
pub(super) use settings::{AlgorithmLists, Credentials, Family, Method, ProxyLine, Server, Settings, Via};
use tokens::Tokens;

const MAX_BASTIONS: usize = 8;

struct Resolver<'a> {
    target: &'a SshTarget,
    pinned_keys: Option<&'a Path>,
    config_file: Option<String>,
    base_dir: &'a Path,
    clearance: Clearance,
    warnings: Vec<String>,
}

/// Also returns a warning for each option that is left without effect. It may block.
pub(super) fn resolve(
    target: &SshTarget,
    pinned_keys: Option<&Path>,
    clearance: Clearance,
) -> Result<(Settings, Vec<String>), String> {
    let args = args::parse(&target.args)?;
    let (user, host) = split_user(&target.host);
    // As in Ansible, the host's own variables win over the arguments.
    let mut options = Options::default();
    options.0.extend(given("User", target.user.as_deref()));
    options.0.extend(given("Port", target.port));
    let key_file = target.key_file.as_ref().map(|path| path.to_string_lossy().replace('%', "%%"));
    options.0.extend(given("IdentityFile", key_file));
    options.0.extend(args.directives);
    options.0.extend(given("User", user));
    options.0.extend(given("StrictHostKeyChecking", (!target.host_key_checking).then_some("no")));
    options.0.extend(given("ConnectTimeout", Some(target.timeout.as_secs().max(1))));

    let base_dir = if target.base_dir.as_os_str().is_empty() { Path::new(".") } else { &target.base_dir };
    let mut resolver = Resolver {
        target,
        pinned_keys,
        config_file: args.config_file,
        base_dir,
        clearance,
        warnings: Vec::new(),
    };
    let mut settings = resolver.resolve(host, options, 0)?;
    settings.credentials.password = target.password.clone();
    settings.retries = settings.retries.saturating_add(target.retries);
    lend_to_bastions(&mut settings);
    resolver.warnings.dedup();
    Ok((settings, resolver.warnings))
}

impl Resolver<'_> {
    fn resolve(&mut self, alias: &str, mut options: Options, depth: usize) -> Result<Settings, String> {
        if depth > MAX_BASTIONS {
            return Err(format!(
                "the way leads through more than {MAX_BASTIONS} bastions; does `{alias}` jump to itself?"
            ));
        }
        files::read(&mut options, alias, self.config_file.as_deref(), self.base_dir, self.work_dir(false))?;
        self.warnings.extend(support::review(&options)?);
        let tokens = Tokens::new(&options, alias)?;
        let interpreter = Interpreter { options: &options, tokens: &tokens, base_dir: self.base_dir };
        let via = match options.first_of(&["ProxyJump", "ProxyCommand"]) {
            Some(proxy) if proxy.value.eq_ignore_ascii_case("none") => interpreter.tcp()?,
            Some(proxy) if proxy.is("ProxyJump") => {
                self.bastion(&tokens.expand(&proxy.word()?)?, depth + 1)?
            }
            Some(proxy) => self.command(proxy, &tokens, depth + 1)?,
            None => interpreter.tcp()?,
        };
        interpreter.settings(via, self.pinned_keys, self.target.is_host_secret, self.target.timeout)
    }

    /// Where a program that an option names may run. The controller's own files are always trusted.
    fn work_dir(&self, is_argument: bool) -> Option<&Path> {
        match self.clearance {
            Clearance::Given => Some(self.base_dir),
            Clearance::ForServers | Clearance::Withheld => {
                (!is_argument && self.config_file.is_none()).then_some(Path::new("/"))
            }
        }
    }

    /// The usual `ssh -W %h:%p bastion` needs no program, so even an uncleared revision can use it.
    fn command(&mut self, proxy: &Directive, tokens: &Tokens, depth: usize) -> Result<Via, String> {
        let line = tokens.expand(&proxy.value)?;
        if let Some(work_dir) = self.work_dir(matches!(proxy.origin, Origin::Arguments)) {
            return Ok(Via::Command(ProxyLine { line, work_dir: Ok(work_dir.to_owned()) }));
        }
        let wanted = format!("{}:{}", tokens.host, tokens.port);
        let ssh = line.strip_prefix("ssh ").and_then(|rest| args::parse_command(&[rest.to_owned()]).ok());
        let forwards =
            |ssh: &args::Args| ssh.forward.as_ref().is_some_and(|to| to.replace(['[', ']'], "") == wanted);
        let Some(ssh) = ssh.filter(|ssh| forwards(ssh) && ssh.operands.len() == 1) else {
            return Ok(Via::Command(ProxyLine { line, work_dir: Err(Clearance::refusal(proxy)) }));
        };
        let (user, host) = split_user(&ssh.operands[0]);
        let options = Options(ssh.directives.into_iter().chain(given("User", user)).collect());
        self.config_file = ssh.config_file;
        Ok(Via::Bastion(Box::new(self.resolve(host, options, depth)?)))
    }

    /// `hops` is a list of `[user@]host[:port]`. The last is the one next to the target.
    fn bastion(&mut self, hops: &str, depth: usize) -> Result<Via, String> {
        let (earlier, hop) =
            hops.rsplit_once(',').map_or((None, hops), |(earlier, hop)| (Some(earlier), hop));
        let (user, address) = split_user(hop.trim_start_matches("ssh://"));
        let (host, port) = match address.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, Some(port)),
            _ => (address, None),
        };
        let options = [given("User", user), given("Port", port), given("ProxyJump", earlier)];
        let options = Options(options.into_iter().flatten().collect());
        Ok(Via::Bastion(Box::new(self.resolve(host.trim_matches(['[', ']']), options, depth)?)))
    }
}

/// A bastion has its own options, as in OpenSSH. The key and known_hosts files of the host behind
/// it serve as a last resort, so that a repository can describe the whole way.
fn lend_to_bastions(settings: &mut Settings) {
    let (keys, known_hosts) = (settings.credentials.key_files.clone(), settings.host_keys.files.clone());
    let mut via = &mut settings.via;
    while let Via::Bastion(bastion) = via {
        bastion.credentials.fallback_key_files.extend(keys.iter().cloned());
        bastion.host_keys.files.extend(known_hosts.iter().cloned());
        via = &mut bastion.via;
    }
}

fn split_user(destination: &str) -> (Option<&str>, &str) {
    destination.rsplit_once('@').map_or((None, destination), |(user, host)| (Some(user), host))
}

fn given(keyword: &str, value: Option<impl ToString>) -> Option<Directive> {
    let value = crate::elevate::quote(&value?.to_string());
    Some(Directive { keyword: keyword.to_owned(), value, origin: Origin::Arguments })
}
