//! `apt`: Debian's packages. dpkg's database settles most tasks; for the rest, `apt-get --simulate`
//! says whether the very command that would run changes anything.

use std::collections::BTreeSet;

use moorline_protocol::{Diff, Effect};
use moorline_pyregex::{has_wildcards, wildcard};
use serde::Deserialize;

use super::apt_get::{self, LOCK_TIMEOUT, RefreshOptions, Simulation, apt_get, unattended};
use super::apt_request::{Request, Version};
use super::dpkg::{self, Database};
use crate::modules::attempt::Attempt;
use crate::{
    Change, Depth, Host, Listing, Module, Operation, Output, Plan, Program, Reach, Result, Watched, fail,
    files, register,
};

register!(Listing::of::<Apt>("ansible.builtin.apt", &[]).reaching(Reach::IfTold));

/// Runs a command while /usr/sbin/policy-rc.d exits with `$0`, and then puts back what was there.
/// If an earlier run was killed, the file that it set aside is the one to keep.
const WITH_POLICY: &str = r#"policy=/usr/sbin/policy-rc.d mark='# Set for one run of apt-get.'
if [ -e $policy ] && ! grep -qxF "$mark" $policy; then mv $policy $policy.kept || exit; fi
trap 'rm -f $policy; [ ! -e $policy.kept ] || mv $policy.kept $policy' EXIT
printf '#!/bin/sh\n%s\nexit %s\n' "$mark" "$0" >$policy && chmod 755 $policy && "$@""#;

#[derive(Deserialize)]
pub struct Apt {
    #[serde(alias = "package", alias = "pkg")]
    name: Option<Vec<String>>,
    #[serde(default)]
    state: State,
    deb: Option<String>,
    #[serde(default)]
    upgrade: Upgrade,
    #[serde(alias = "update-cache")]
    update_cache: Option<bool>,
    #[serde(default)]
    cache_valid_time: i64,
    #[serde(rename = "..refresh")]
    refresh: RefreshOptions,
    #[serde(default)]
    purge: bool,
    #[serde(default)]
    autoremove: bool,
    #[serde(default)]
    autoclean: bool,
    #[serde(default)]
    clean: bool,
    #[serde(default)]
    only_upgrade: bool,
    #[serde(default)]
    force: bool,
    #[serde(default)]
    fail_on_autoremove: bool,
    #[serde(default)]
    allow_change_held_packages: bool,
    #[serde(default, alias = "allow-downgrade", alias = "allow_downgrades", alias = "allow-downgrades")]
    allow_downgrade: bool,
    #[serde(default, alias = "allow-unauthenticated")]
    allow_unauthenticated: bool,
    #[serde(alias = "default-release")]
    default_release: Option<String>,
    #[serde(alias = "install-recommends")]
    install_recommends: Option<bool>,
    dpkg_options: Option<String>,
    policy_rc_d: Option<u8>,
    lock_timeout: Option<u64>,
    /// Neither aptitude nor Python's apt library is ever used.
    #[serde(rename = "force_apt_get")]
    _force_apt_get: Option<bool>,
    #[serde(rename = "auto_install_module_deps")]
    _auto_install_module_deps: Option<bool>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum State {
    #[default]
    Present,
    Absent,
    Latest,
    BuildDep,
    Fixed,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Upgrade {
    #[default]
    No,
    #[serde(alias = "yes")]
    Safe,
    #[serde(alias = "dist")]
    Full,
}

/// What `apt-get` is to be asked.
#[derive(Default)]
struct Job {
    arguments: Vec<String>,
    /// Those with a lowest version, which only a simulation can vouch for.
    bounded: Vec<Request>,
    /// Wanted packages that count as mere dependencies, and so would fall to an autoremove.
    automatic: Vec<String>,
    obstacle: Option<String>,
}

impl Module for Apt {
    fn plan(self, host: &Host) -> Result<Plan> {
        let tasks = [self.name.is_some(), self.deb.is_some(), self.upgrade != Upgrade::No];
        if tasks.into_iter().filter(|given| *given).count() > 1 {
            fail!("give only one of `name`, `deb` and `upgrade`");
        }
        if host.find_program("apt-get").is_none() {
            fail!("this host has no apt-get");
        }
        let refreshed_at = apt_get::refreshed_at(host)?;
        let mut plan = Plan::new().with("cache_updated", false).with("cache_update_time", refreshed_at);
        let alone = self.names().next().is_none() && self.deb.is_none() && self.upgrade == Upgrade::No;
        let upkeep = if alone { Effect::Housekeeping } else { Effect::Unreported };
        if self.clean {
            plan.push(Change::run(apt_get().arg("clean")).effect(upkeep));
        }
        let stale = jiff::Timestamp::now().as_second() - refreshed_at >= self.cache_valid_time;
        if !(stale && (self.update_cache == Some(true) || self.cache_valid_time > 0)) {
            return self.converge(host, plan);
        }
        // This is all that a preview sees. A real run plans again, from the new lists.
        plan.changes.extend(self.converge(host, Plan::new())?.changes.into_iter().map(Change::implied));
        let refresh = Change::run(RefreshOptions::program()).effect(upkeep);
        let pauses = self.refresh.pauses(self.lock_timeout());
        Ok(Attempt::new(refresh).retrying(pauses).end(plan.with("cache_updated", true), move |host, _| {
            let now = apt_get::refreshed_at(host)?;
            let mut plan = Plan::new().overruling().with("cache_updated", now != refreshed_at);
            let effect = if now != refreshed_at || self.clean { upkeep } else { Effect::Unreported };
            plan.push(Change::from(Operation::Implied).effect(effect));
            self.converge(host, plan.with("cache_update_time", now))
        }))
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Content.of([dpkg::STATUS_FILE])
    }
}

impl Apt {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.name.iter().flatten().map(|name| name.trim()).filter(|name| !name.is_empty())
    }

    fn lock_timeout(&self) -> u64 {
        self.lock_timeout.unwrap_or(LOCK_TIMEOUT)
    }

    fn converge(&self, host: &Host, mut plan: Plan) -> Result<Plan> {
        let job = self.job(host)?;
        if !job.automatic.is_empty() {
            let mark = Program::new("apt-mark").arg("manual").args(&job.automatic).unchecked();
            plan.push(Change::run(mark).effect(Effect::Unreported));
        }
        if job.arguments.is_empty() && job.obstacle.is_none() {
            return Ok(plan);
        }
        let command = self.command(&job.arguments);
        let simulation = match job.obstacle {
            Some(obstacle) => Err(obstacle),
            None => simulate(host, &command, &job.bounded)?,
        };
        let simulation = match simulation {
            Ok(simulation) if simulation.changes_anything() => simulation,
            Ok(Simulation(output)) => return Ok(report(plan, output)),
            Err(obstacle) => {
                plan.push(Change::blocked(obstacle));
                return Ok(plan);
            }
        };
        let command = match self.policy_rc_d {
            Some(code) => {
                unattended(Program::new("sh").args(["-c", WITH_POLICY, &code.to_string()]).args(command.argv))
            }
            None => command,
        };
        let effect = if job.arguments == ["autoclean"] { Effect::Housekeeping } else { Effect::Difference };
        let change = Change::run(command).effect(effect).diff(Diff::Note(simulation.summary()));
        let pauses = apt_get::while_locked(self.lock_timeout());
        Ok(Attempt::new(change).retrying(pauses).end(plan, |_, output| Ok(report(Plan::new(), output))))
    }

    fn command(&self, arguments: &[String]) -> Program {
        let dpkg_options = self.dpkg_options.as_deref().unwrap_or("force-confdef,force-confold");
        let dpkg_options = dpkg_options.split(',').map(str::trim).filter(|option| !option.is_empty());
        let recommends = self.install_recommends.or(self.deb.as_ref().map(|_| false));
        apt_get()
            // Otherwise an unknown name with a dot in it is tried as a regular expression.
            .args(["-y", "-o", "APT::Cmd::Pattern-Only=true"])
            // apt trusts its copy of dpkg's state by size and whole seconds, so it can miss a quick change.
            .args(["-o", "Dir::Cache::pkgcache="])
            .args(dpkg_options.flat_map(|option| ["-o".into(), format!("Dpkg::Options::=--{option}")]))
            .option("-o", recommends.map(|it| format!("APT::Install-Recommends={it}")))
            .option("-o", self.autoremove.then_some("APT::Get::AutomaticRemove=true"))
            .option(
                "-o",
                (self.purge && (self.state == State::Absent || self.autoremove))
                    .then_some("APT::Get::Purge=true"),
            )
            .option("-o", self.only_upgrade.then_some("APT::Get::Only-Upgrade=true"))
            .option(
                "-o",
                (self.fail_on_autoremove && self.state != State::Absent).then_some("APT::Get::Remove=false"),
            )
            .option(
                "-o",
                self.default_release
                    .as_ref()
                    .filter(|it| !it.is_empty())
                    .map(|it| format!("APT::Default-Release={it}")),
            )
            .option("-o", self.force.then_some("APT::Get::force-yes=true"))
            .flag("--allow-downgrades", self.allow_downgrade)
            .flag("--allow-change-held-packages", self.allow_change_held_packages)
            .option("-o", self.allow_unauthenticated.then_some("APT::Get::AllowUnauthenticated=true"))
            .args(arguments)
    }

    fn job(&self, host: &Host) -> Result<Job> {
        let everything = self.state == State::Latest && self.names().any(|name| name == "*");
        if everything && self.names().count() > 1 {
            fail!("`*` upgrades every package, so it must be the only name");
        }
        if everything || self.upgrade == Upgrade::Safe {
            return Ok(Job::of(["upgrade", "--with-new-pkgs"]));
        }
        if self.upgrade == Upgrade::Full {
            return Ok(Job::of(["dist-upgrade"]));
        }
        let requests = self.names().map(Request::parse).collect::<Result<Vec<_>>>()?;
        if requests.is_empty() && self.deb.is_none() {
            return Ok(match self.state {
                State::Fixed => Job::of(["install", "--fix-broken"]),
                _ if self.autoclean => Job::of(["autoclean"]),
                _ if self.autoremove => Job::of(["autoremove"]),
                _ => Job::default(),
            });
        }
        let status = host.read_text(dpkg::STATUS_FILE)?.unwrap_or_default();
        let database = Database::parse(&status);
        match (&self.deb, self.state) {
            (Some(deb), State::Present) => self.install_file(host, deb, &database),
            (Some(_), _) => fail!("`deb` works only with `state: present`"),
            (None, State::Absent) => {
                let present = requests.iter().flat_map(|request| request.present_in(&database, self.purge));
                Ok(Job::on("remove", present.collect::<BTreeSet<_>>()))
            }
            (None, State::BuildDep) => Ok(Job::on("build-dep", &requests)),
            (None, _) => self.install(host, requests, &database),
        }
    }

    fn install(&self, host: &Host, requests: Vec<Request>, database: &Database) -> Result<Job> {
        let mut requests = match expand_wildcards(host, requests)? {
            Ok(requests) => requests,
            Err(obstacle) => return Ok(Job { obstacle: Some(obstacle), ..Job::default() }),
        };
        let installed = |request: &Request| database.installed(request.package());
        requests.retain(|request| !self.only_upgrade || installed(request).is_some());
        let states = host.read_text("/var/lib/apt/extended_states")?.unwrap_or_default();
        let automatic = dpkg::automatic_packages(&states);
        let wanted = requests.iter().filter_map(installed).filter(|it| automatic.contains(it.name));
        let automatic = wanted.map(|package| database.full_name(package)).collect();

        requests.retain(|request| self.state == State::Latest || !request.is_met(database));
        let mut job = Job { automatic, ..Job::on("install", &requests) };
        if self.state == State::Fixed {
            job.arguments.splice(..job.arguments.len().min(1), ["--fix-broken".into(), "install".into()]);
        }
        requests.retain(|it| matches!(it.version, Version::AtLeast(_)) && !it.is_met(database));
        Ok(Job { bounded: requests, ..job })
    }

    fn install_file(&self, host: &Host, source: &str, database: &Database) -> Result<Job> {
        let path = super::local_file(host, source, true)?;
        if host.stat(&path)?.is_none() {
            return Ok(Job { obstacle: Some(format!("there is no file {source}")), ..Job::default() });
        }
        let format = "--showformat=${Package}:${Architecture} ${Version}";
        let control = host.query(Program::new("dpkg-deb").args(["--show", format]).arg(&path))?.stdout;
        let (name, version) = control.split_once(' ').unwrap_or_default();
        match database.installed(name).map(|found| dpkg::compare_versions(found.version, version)) {
            Some(order) if order.is_eq() => Ok(Job::default()),
            Some(order) if order.is_gt() && !(self.force || self.allow_downgrade) => {
                fail!("A later version is already installed")
            }
            // apt-get knows a file from a name by its path and its extension.
            _ => Ok(Job::on("install", [files::text(&with_deb_extension(host, files::resolve(&path))?)])),
        }
    }
}

impl Job {
    fn of<const N: usize>(arguments: [&str; N]) -> Self {
        Self { arguments: arguments.map(str::to_owned).into(), ..Self::default() }
    }

    /// Nothing at all if there are no packages.
    fn on(verb: &str, packages: impl IntoIterator<Item = impl ToString>) -> Self {
        let mut arguments: Vec<_> = packages.into_iter().map(|package| package.to_string()).collect();
        if !arguments.is_empty() {
            arguments.insert(0, verb.to_owned());
        }
        Self { arguments, ..Self::default() }
    }
}

fn with_deb_extension(host: &Host, path: std::path::PathBuf) -> Result<std::path::PathBuf> {
    if path.extension().is_some_and(|extension| extension == "deb") {
        return Ok(path);
    }
    let link = host.scratch()?.join("linked.deb");
    host.query(Program::new("ln").arg("-sf").arg(path).arg(&link)).map(|_| link)
}

/// The inner error is an obstacle: an earlier task may yet add the repository.
fn expand_wildcards(host: &Host, requests: Vec<Request>) -> Result<Result<Vec<Request>, String>> {
    let (patterns, mut requests): (Vec<_>, Vec<_>) =
        requests.into_iter().partition(|it| has_wildcards(&it.name));
    if patterns.is_empty() {
        return Ok(Ok(requests));
    }
    let known = host.query(Program::new("apt-cache").arg("pkgnames"))?.stdout;
    for pattern in patterns {
        let names: BTreeSet<_> = known.lines().filter(|name| wildcard(&pattern.name).matches(name)).collect();
        if names.is_empty() {
            return Ok(Err(unavailable(&pattern.name)));
        }
        requests.extend(names.into_iter().map(|name| Request { name: name.into(), ..pattern.clone() }));
    }
    Ok(Ok(requests))
}

/// The inner error is an obstacle: an earlier task may yet add a repository or release a hold.
fn simulate(host: &Host, command: &Program, bounded: &[Request]) -> Result<Result<Simulation, String>> {
    // A preview leaves no log.
    let quiet = ["--simulate", "-o", "Dir::Log::Planner=", "-o", "APT::Get::Show-User-Simulation-Note=false"];
    let simulation = Simulation(host.query(command.clone().args(quiet).unchecked())?);
    let Simulation(output) = &simulation;
    if !output.succeeded() {
        let unknown =
            output.stderr.lines().find_map(|line| line.strip_prefix("E: Unable to locate package "));
        let cause = || format!("`apt-get` can't do this: {}\n{}", output.stderr.trim(), simulation.summary());
        return Ok(Err(unknown.map_or_else(|| cause().trim_end().to_owned(), unavailable)));
    }
    let unmet =
        |request: &&Request| !simulation.version_of(request.package()).is_some_and(|it| request.accepts(it));
    Ok(match bounded.iter().find(unmet) {
        Some(request) => Err(format!("no version of `{}` is new enough", request.name)),
        None => Ok(simulation),
    })
}

/// Playbooks test for these words.
fn unavailable(name: &str) -> String {
    format!("No package matching '{name}' is available")
}

fn report(plan: Plan, output: Output) -> Plan {
    plan.with("stdout", output.stdout).with("stderr", output.stderr)
}
