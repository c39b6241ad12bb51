//! `dnf`: RPM packages. RPM's database settles most tasks. For the rest, `dnf --assumeno` says whether the
//! very command that would run changes anything, though a real run installs plainly missing packages without
//! that trial. With dnf 5, all that rest goes to Ansible's own module.

mod jobs;
mod run;
mod transaction;

use std::path::Path;

use moorline_protocol::Effect;
use serde::Deserialize;

use self::jobs::{Job, Verb, is_bound};
use super::rpm;
use crate::args::yes;
use crate::facts::software::is_dnf5;
use crate::files::Attributes;
use crate::{
    Change, Depth, Failure, Host, Listing, Module, Plan, Program, Reach, Result, Watched, fail, register,
};

register!(
    Listing::of::<Dnf>("ansible.builtin.dnf", &["ansible.builtin.dnf5", "ansible.builtin.yum"])
        .reaching(Reach::IfTold)
);

#[derive(Deserialize)]
pub struct Dnf {
    #[serde(default, alias = "pkg")]
    name: Vec<String>,
    state: Option<State>,
    #[serde(default)]
    allow_downgrade: bool,
    #[serde(default)]
    autoremove: bool,
    #[serde(default)]
    update_only: bool,
    #[serde(default, alias = "expire-cache")]
    update_cache: bool,
    #[serde(default)]
    allowerasing: bool,
    #[serde(default)]
    skip_broken: bool,
    #[serde(default)]
    bugfix: bool,
    #[serde(default)]
    security: bool,
    #[serde(default)]
    cacheonly: bool,
    #[serde(default)]
    disable_gpg_check: bool,
    #[serde(default = "yes")]
    validate_certs: bool,
    #[serde(default = "yes")]
    sslverify: bool,
    install_weak_deps: Option<bool>,
    best: Option<bool>,
    nobest: Option<bool>,
    #[serde(default)]
    enablerepo: Vec<String>,
    #[serde(default)]
    disablerepo: Vec<String>,
    #[serde(default)]
    enable_plugin: Vec<String>,
    #[serde(default)]
    disable_plugin: Vec<String>,
    #[serde(default)]
    exclude: Vec<String>,
    disable_excludes: Option<String>,
    conf_file: Option<String>,
    installroot: Option<String>,
    releasever: Option<String>,
    list: Option<String>,
    #[serde(default)]
    download_only: bool,
    /// It counts only with `download_only`.
    #[serde(rename = "download_dir")]
    _download_dir: Option<String>,
    /// dnf itself waits for its lock.
    #[serde(rename = "lock_timeout")]
    _lock_timeout: Option<u64>,
    /// It is for the Python module.
    #[serde(rename = "auto_install_module_deps")]
    _auto_install_module_deps: Option<bool>,
    /// The `dnf` command is whichever version the host has.
    #[serde(rename = "use_backend")]
    _use_backend: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    #[serde(alias = "installed")]
    Present,
    #[serde(alias = "removed")]
    Absent,
    Latest,
}

impl Module for Dnf {
    fn plan(self, host: &Host) -> Result<Plan> {
        let Some(dnf) = host.find_program("dnf").or_else(|| host.find_program("dnf5")) else {
            fail!("this host has no dnf")
        };
        let is_fifth = is_dnf5(&dnf);
        let refer = || Err(Failure::for_package_manager(if is_fifth { "dnf5" } else { "dnf" }));
        if self.list.is_some() || self.download_only || (is_fifth && self.name.iter().any(|it| is_bound(it)))
        {
            return refer();
        }
        if let Some(root) =
            self.installroot.as_deref().map(Path::new).filter(|root| root.is_absolute() && !root.exists())
        {
            // Even a query would make it.
            if self.state() == State::Absent || self.name.is_empty() {
                return Ok(Plan::new().with("rc", 0).with("msg", "Nothing to do"));
            }
            if is_fifth {
                return refer();
            }
            let mut plan = Plan::new();
            plan.make_directories(host, root, &Attributes::default())?;
            return Ok(plan.then(|host, _| self.plan(host)));
        }
        let mut work = self.work(host)?;
        if is_fifth && (!work.jobs.is_empty() || self.update_cache) {
            return refer();
        }
        if work.jobs.is_empty() && self.update_cache {
            work.plan
                .push(Change::run(self.dnf().args(["makecache", "--refresh"])).effect(Effect::Unreported));
        }
        match work.plain_install() {
            Some(job) => Ok(self.install_directly(&job.clone(), work)),
            None => self.try_first(host, work),
        }
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Content.of(rpm::DATABASES)
    }
}

impl Dnf {
    fn state(&self) -> State {
        self.state.unwrap_or(if self.autoremove { State::Absent } else { State::Present })
    }

    fn dnf(&self) -> Program {
        let each = |option: &str, values: &[String]| -> Vec<_> {
            values
                .iter()
                .filter(|it| !it.is_empty())
                .map(|value| format!("{option}={}", value.trim()))
                .collect()
        };
        let settings = [
            ("clean_requirements_on_remove", Some(self.autoremove)),
            ("localpkg_gpgcheck", Some(!self.disable_gpg_check)),
            ("install_weak_deps", self.install_weak_deps),
            ("best", self.best.or(self.nobest.map(|nobest| !nobest))),
            ("sslverify", (!self.sslverify).then_some(false)),
            ("strict", self.skip_broken.then_some(false)),
        ];
        Program::new("dnf")
            .env("LC_ALL", "C.UTF-8")
            .env("LANGUAGE", "C")
            // dnf.conf could hide or colour the table and the words that are read here.
            .args(["--setopt=debuglevel=2", "--setopt=errorlevel=3", "--color=never"])
            .args(
                settings
                    .into_iter()
                    .filter_map(|(name, value)| Some(format!("--setopt={name}={}", u8::from(value?)))),
            )
            .args(each("--disablerepo", &self.disablerepo))
            .args(each("--enablerepo", &self.enablerepo))
            .args(each("--disableplugin", &self.disable_plugin))
            .args(each("--enableplugin", &self.enable_plugin))
            .args(each("--exclude", &self.exclude))
            .args(each("--disableexcludes", self.disable_excludes.as_slice()))
            .args(each("--config", self.conf_file.as_slice()))
            .args(each("--installroot", self.installroot.as_slice()))
            .args(each("--releasever", self.releasever.as_slice()))
            .flag("--nogpgcheck", self.disable_gpg_check)
            .flag("--cacheonly", self.cacheonly)
    }

    fn command(&self, Job { verb, specs }: &Job) -> Program {
        let upgrades = *verb == Verb::Upgrade;
        self.dnf()
            .arg(verb.word())
            .flag("--allowerasing", self.allowerasing && (upgrades || *verb == Verb::Install))
            .flag("--bugfix", self.bugfix && upgrades)
            .flag("--security", self.security && upgrades)
            .args(specs)
    }
}
