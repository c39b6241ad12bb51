//! One entry of `environments`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use moorline_controller::Settings;
use moorline_engine::{BatchSize, Serial};
use moorline_project::Node;
use moorline_rollout::{Calendar, OnCommit, OnDrift, Policy};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::gates::{OnFailedCheck, WrittenCheck, WrittenFreeze, WrittenWindow, Zone};
use super::notify::{Audience, Destination, WrittenForge, WrittenReceiver};
use super::resolve;
use super::values::{Flag, Length, Period, Portion, Schedule, Several, Size};
use crate::git::{Access, Remote, Signers};

const DEFAULT_POLL: Duration = Duration::from_secs(30);
const DEFAULT_SWEEP: Duration = Duration::from_secs(60);
const DEFAULT_SERIAL: [BatchSize; 2] = [BatchSize::Hosts(1), BatchSize::Percent(25)];
const DEFAULT_TASK_TIMEOUT: Duration = Duration::from_secs(3600);
const DEFAULT_FACT_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
/// Asked at once, Prometheus would answer from before the change. By default it scrapes each minute.
const SOAK_FOR_PROMETHEUS: SignedDuration = SignedDuration::from_mins(2);
const MOST_FLAPS: u32 = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct Environment {
    pub remote: Remote,
    pub branch: String,
    pub signers: Signers,
    pub poll: Duration,
    pub sweep: Schedule,
    pub follows: Option<Following>,
    pub webhook_secret_file: Option<PathBuf>,
    pub audience: Audience,
    pub settings: Settings,
}

impl Environment {
    pub(super) fn credentials(&self) -> impl Iterator<Item = &PathBuf> {
        let (access, audience) = (&self.remote.access, &self.audience);
        let of_receivers = audience.receivers.iter().flat_map(|receiver| {
            let hook = if let Destination::InFile(file) = &receiver.destination { Some(file) } else { None };
            receiver.secret_file.iter().chain(hook)
        });
        let of_git =
            [&access.ssh_key_file, &access.token_file, &self.webhook_secret_file].into_iter().flatten();
        let of_forge = audience.forge.iter().map(|forge| &forge.token_file);
        of_git.chain(of_forge).chain(of_receivers).chain(&self.settings.vault_password_files)
    }
}

/// It takes another environment's revisions, in place of a branch's.
#[derive(Clone, Debug, PartialEq)]
pub struct Following {
    pub environment: String,
    pub after: SignedDuration,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with `repo` in it")]
pub(super) struct Written {
    repo: String,
    branch: Option<String>,
    ssh_key_file: Option<String>,
    known_hosts_file: Option<String>,
    token_file: Option<String>,
    allowed_signers_file: Option<String>,
    gpg_keyring_file: Option<String>,
    webhook_secret_file: Option<String>,
    follows: Option<String>,
    follow_after: Option<Length>,
    poll: Option<Period>,
    sweep: Option<Schedule>,
    #[serde(default)]
    notify: Vec<WrittenReceiver>,
    commit_status: Option<WrittenForge>,

    playbook: Option<Several<String>>,
    #[serde(default)]
    inventory: Several<String>,
    #[serde(default)]
    vault_password_file: Several<String>,
    limit: Option<Several<String>>,
    #[serde(default)]
    tags: Several<String>,
    #[serde(default)]
    skip_tags: Several<String>,
    extra_vars: Option<BTreeMap<String, IgnoredAny>>,
    #[serde(default)]
    extra_vars_file: Several<String>,
    #[serde(default)]
    run_probes: Flag,
    #[serde(default)]
    side_plays: BTreeMap<String, SidePlay>,
    task_timeout: Option<Period>,
    fact_lifetime: Option<Period>,

    on_commit: Option<OnCommit>,
    on_drift: Option<OnDrift>,
    serial: Option<Several<Size>>,
    heal_limit: Option<Portion>,
    removal_limit: Option<Portion>,
    retry_after: Option<Period>,
    flap_limit: Option<u32>,
    flap_calm: Option<Length>,
    full_run_every: Option<Period>,
    soak: Option<Length>,
    #[serde(default)]
    checks: Vec<WrittenCheck>,
    on_failed_check: Option<OnFailedCheck>,
    timezone: Option<Zone>,
    #[serde(default)]
    windows: Vec<WrittenWindow>,
    #[serde(default)]
    freezes: Vec<WrittenFreeze>,
    retention: Option<Period>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum SidePlay {
    Always,
    Never,
}

impl Written {
    pub fn check(self, name: &str, dir: &Path, extra_vars: Option<&Node>) -> Result<Environment> {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        ensure!(
            is_plain && name.starts_with(char::is_alphanumeric) && name.len() <= 64,
            "a name has up to 64 letters, digits, `.`, `_` and `-`, and starts with a letter or a digit"
        );
        ensure!(self.follows.is_some() || self.follow_after.is_none(), "`follow_after` needs `follows`");
        ensure!(
            self.follows.is_none() || self.branch.is_none(),
            "it can have `branch` or `follows`, not both"
        );
        let branch = self.branch.clone().unwrap_or_else(|| "main".to_owned());
        ensure!(crate::git::is_branch_name(&branch), "`{branch}` is not a branch's name");
        let path = |written: &Option<String>| written.as_deref().map(|path| resolve(dir, path));
        let access = Access {
            ssh_key_file: path(&self.ssh_key_file),
            known_hosts_file: path(&self.known_hosts_file),
            token_file: path(&self.token_file),
        };
        let url = if Remote::is_path(&self.repo) {
            resolve(dir, &self.repo).to_string_lossy().into_owned()
        } else {
            self.repo.clone()
        };
        let after = self.follow_after.map(|length| length.0).unwrap_or_default();
        Ok(Environment {
            remote: Remote { url, access },
            branch,
            signers: Signers { ssh: path(&self.allowed_signers_file), openpgp: path(&self.gpg_keyring_file) },
            poll: self.poll.map_or(DEFAULT_POLL, |period| period.0),
            sweep: self.sweep.clone().unwrap_or(Schedule::Every(DEFAULT_SWEEP)),
            follows: self.follows.clone().map(|environment| Following { environment, after }),
            webhook_secret_file: path(&self.webhook_secret_file),
            audience: self.audience(name, dir)?,
            settings: self.settings(name, dir, extra_vars)?,
        })
    }

    fn audience(&self, name: &str, dir: &Path) -> Result<Audience> {
        let receivers = self.notify.iter().enumerate();
        let receivers =
            receivers.map(|(index, it)| it.check(dir).with_context(|| format!("notify[{index}]")));
        let forge =
            self.commit_status.as_ref().map(|it| it.check(name, &self.repo, dir).context("commit_status"));
        Ok(Audience { receivers: receivers.collect::<Result<_>>()?, forge: forge.transpose()?, link: None })
    }

    fn settings(self, name: &str, dir: &Path, extra_vars: Option<&Node>) -> Result<Settings> {
        let words = |list: &Several<String>| {
            list.0.iter().flat_map(|item| item.split(',')).map(|word| word.trim().to_owned()).collect()
        };
        let extra_vars =
            self.extra_vars.as_ref().and(extra_vars).and_then(|node| node.to_value().as_map().cloned());
        let checks = self
            .checks
            .iter()
            .enumerate()
            .map(|(index, check)| check.check().with_context(|| format!("checks[{index}]")));
        Ok(Settings {
            name: name.to_owned(),
            policy: self.policy()?,
            checks: checks.collect::<Result<_>>()?,
            tags: words(&self.tags),
            skip_tags: words(&self.skip_tags),
            playbooks: self.playbook.map_or_else(|| vec!["site.yml".to_owned()], |names| names.0),
            inventory: self.inventory.0,
            vault_password_files: self.vault_password_file.0.iter().map(|path| resolve(dir, path)).collect(),
            serial: Serial(
                self.serial
                    .map_or(DEFAULT_SERIAL.to_vec(), |sizes| sizes.0.iter().map(|size| size.0).collect()),
            ),
            limit: self.limit.map(|patterns| patterns.0.join(",")),
            extra_vars: extra_vars.unwrap_or_default(),
            extra_vars_files: self.extra_vars_file.0,
            run_probes: self.run_probes.0,
            task_timeout: self.task_timeout.map_or(DEFAULT_TASK_TIMEOUT, |period| period.0),
            fact_lifetime: self.fact_lifetime.map_or(DEFAULT_FACT_LIFETIME, |period| period.0),
            side_plays: self
                .side_plays
                .into_iter()
                .map(|(name, when)| (name, when == SidePlay::Always))
                .collect(),
            retention: self.retention.map(signed),
        })
    }

    fn policy(&self) -> Result<Policy> {
        let default = Policy::default();
        let asks_prometheus = self.checks.iter().any(|check| check.prometheus.is_some());
        let flap_limit = self.flap_limit.unwrap_or(default.flap_limit);
        ensure!((1..=MOST_FLAPS).contains(&flap_limit), "`flap_limit` must be from 1 to {MOST_FLAPS}");
        ensure!(
            self.on_failed_check.is_none() || !self.checks.is_empty(),
            "`on_failed_check` needs `checks`"
        );
        let zone = self.timezone.as_ref();
        let windows = self.windows.iter().map(|window| window.check(zone).context("windows"));
        let freezes = self.freezes.iter().map(|freeze| freeze.check(zone).context("freezes"));
        Ok(Policy {
            on_commit: self.on_commit.unwrap_or(default.on_commit),
            on_drift: self.on_drift.unwrap_or(default.on_drift),
            heal_limit: self.heal_limit.map_or(default.heal_limit, |limit| limit.0),
            removal_limit: self.removal_limit.map_or(default.removal_limit, |limit| limit.0),
            retry_after: self.retry_after.map_or(default.retry_after, signed),
            flap_limit,
            flap_calm: self.flap_calm.map_or(default.flap_calm, |length| length.0),
            full_run_after: self.full_run_every.map(signed),
            soak: self
                .soak
                .map_or(if asks_prometheus { SOAK_FOR_PROMETHEUS } else { default.soak }, |it| it.0),
            has_checks: !self.checks.is_empty(),
            rollback_on_failed_check: self.on_failed_check == Some(OnFailedCheck::Rollback),
            calendar: Calendar {
                windows: windows.collect::<Result<_>>()?,
                freezes: freezes.collect::<Result<_>>()?,
            },
        })
    }
}

fn signed(period: Period) -> SignedDuration {
    period.0.try_into().unwrap_or(SignedDuration::MAX)
}
