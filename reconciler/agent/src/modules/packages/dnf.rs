//! `dnf`: RPM packages. RPM's database settles most tasks; for the rest, `dnf --assumeno` says whether
//! the very command that would run changes anything. With dnf 5, that rest goes to Ansible's own module.

use std::collections::HashSet;

use moorline_protocol::{Diff, Effect};
use moorline_pyregex::has_wildcards;
use serde::Deserialize;

use super::dnf_transaction::{self, Row, Step};
use super::local_file;
use super::rpm::{self, Package};
use crate::args::yes;
use crate::facts::software::is_dnf5;
use crate::{
    Applied, Change, Depth, Failure, Host, Module, Operation, Output, Plan, Program, Result, Watched, fail,
    files,
};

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

/// A verb of dnf's, and what it is to act on.
type Job = (&'static str, Vec<String>);

impl Module for Dnf {
    fn plan(self, host: &Host) -> Result<Plan> {
        let Some(dnf) = host.find_program("dnf") else { fail!("this host has no dnf") };
        let is_fifth = is_dnf5(&dnf);
        let refer = || Err(Failure::for_package_manager(if is_fifth { "dnf5" } else { "dnf" }));
        if self.list.is_some() || self.download_only || (is_fifth && self.name.iter().any(|it| is_bound(it)))
        {
            return refer();
        }
        let mut plan = Plan::new().with("rc", 0).with("msg", "Nothing to do");
        let installed = rpm::installed(host, self.installroot.as_deref())?;
        let mut results = Vec::new();
        let jobs = self.jobs(host, &installed, &mut results, &mut plan)?;
        if is_fifth && (!jobs.is_empty() || self.update_cache) {
            return refer();
        }
        if jobs.is_empty() && self.update_cache {
            plan.push(Change::run(self.dnf().args(["makecache", "--refresh"])).effect(Effect::Unreported));
        }
        // A start of dnf takes seconds, and none is needed to know that a missing package is a difference.
        if let [job @ ("install", specs)] = &jobs[..]
            && plan.changes.is_empty()
            && specs.iter().all(|spec| is_plain(spec, &installed))
        {
            let install = self.command(job).arg("--assumeyes").flag("--refresh", self.update_cache);
            let notes = results.clone();
            let (before, fields) = (installed.clone(), plan.fields.clone());
            let outcome = move |_: &Host, mut applied: Applied| {
                let output = applied.outputs.pop().unwrap_or_default();
                let rows = dnf_transaction::parse(&output.stdout);
                let mut done = Plan { fields, ..Plan::new() }.overruling();
                if !output.succeeded() {
                    // Without a table, dnf has not begun.
                    let failure = refusal(&output);
                    return if rows.is_empty() { Ok(done.then(|_, _| Err(failure))) } else { Err(failure) };
                }
                done.changes.extend((!rows.is_empty()).then(|| Operation::Implied.into()));
                Ok(describe(done, &rows, &before, notes))
            };
            let mut direct = Plan::new().then(outcome);
            direct.push(Change::run(install.unchecked()));
            return Ok(direct.forecasting(move |host| self.foreseen(host, jobs, plan, &installed, results)));
        }
        self.foreseen(host, jobs, plan, &installed, results)
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Content.of(rpm::DATABASES)
    }
}

/// Whether it can only mean a package that is missing altogether.
fn is_plain(spec: &str, installed: &[Package]) -> bool {
    let is_special = spec.starts_with('@') || spec.ends_with(".rpm") || has_wildcards(spec) || is_bound(spec);
    !is_special && !installed.iter().any(|it| names_version_of(spec, &it.name))
}

fn refusal(output: &Output) -> Failure {
    let said = format!("{}{}", output.stdout, output.stderr);
    let unknown = said.lines().filter_map(|line| line.strip_prefix("No match for argument: "));
    let failures: Vec<_> = unknown.map(|spec| format!("No package {spec} available.")).collect();
    let cause = if failures.is_empty() { output.complaint().to_owned() } else { failures.join(" ") };
    Failure::new(format!("dnf can't do this: {cause}")).with("rc", 1).with("failures", failures)
}

/// Adds the transaction to the plan's results and diff. `notes` come first among the results.
fn describe(mut plan: Plan, rows: &[Row], installed: &[Package], notes: Vec<String>) -> Plan {
    if !rows.is_empty() {
        plan.set("msg", "");
    }
    let replaced = |row: &&Row| matches!(row.step, Step::Upgrade | Step::Downgrade);
    let old = installed.iter().filter(|it| rows.iter().filter(replaced).any(|row| row.name == it.name));
    let line = |row: &Row| {
        format!("{}: {}", if row.step == Step::Remove { "Removed" } else { "Installed" }, row.package)
    };
    let mut lines: Vec<_> = rows.iter().map(line).chain(old.map(|it| format!("Removed: {it}"))).collect();
    lines.sort_unstable();
    lines.dedup();
    if let Some(last) = plan.changes.last_mut().filter(|_| !lines.is_empty()) {
        last.diffs.push(Diff::Note(lines.join("\n")));
    }
    plan.with("results", [notes, lines].concat())
}

impl Dnf {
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

    fn command(&self, (verb, specs): &Job) -> Program {
        let upgrades = *verb == "upgrade";
        self.dnf()
            .arg(verb)
            .flag("--allowerasing", self.allowerasing && (upgrades || *verb == "install"))
            .flag("--bugfix", self.bugfix && upgrades)
            .flag("--security", self.security && upgrades)
            .args(specs)
    }

    fn specs(&self) -> Result<Vec<&str>> {
        let specs: Vec<_> = self
            .name
            .iter()
            .flat_map(|it| it.split(','))
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .collect();
        if let Some(spec) = specs.iter().find(|spec| spec.starts_with('-')) {
            fail!("`{spec}` is not a valid package name");
        }
        Ok(specs)
    }

    /// What is left for dnf once RPM's database has had its say. `results` gets a note on the rest.
    fn jobs(
        &self,
        host: &Host,
        installed: &[Package],
        results: &mut Vec<String>,
        plan: &mut Plan,
    ) -> Result<Vec<Job>> {
        let specs = self.specs()?;
        let state = self.state.unwrap_or(if self.autoremove { State::Absent } else { State::Present });
        match (state, &specs[..]) {
            (State::Latest, ["*"]) => return Ok(vec![("upgrade", Vec::new())]),
            (_, []) if self.autoremove => return Ok(vec![("autoremove", Vec::new())]),
            _ => {}
        }
        let absent = self.plainly_absent(host, &specs, installed)?;
        let mut jobs: Vec<Job> = ["remove", "install", "upgrade"].map(|verb| (verb, Vec::new())).into();
        let mut add = |verb, spec: &str| {
            jobs.iter_mut().filter(|job| job.0 == verb).for_each(|job| job.1.push(spec.into()))
        };
        for spec in specs {
            if spec.ends_with(".rpm") || spec.contains("://") {
                let file = local_file(host, spec, self.validate_certs)?;
                if host.stat(&file)?.is_none() {
                    plan.push(Change::blocked(format!("there is no file {spec}")));
                } else if let Some(package) = rpm::in_file(host, &file)? {
                    match (state, installed.contains(&package)) {
                        (State::Absent, true) => add("remove", &package.to_string()),
                        (State::Present | State::Latest, false) => {
                            add("install", &files::text(&files::resolve(&file)))
                        }
                        _ => {}
                    }
                }
                continue;
            }
            // Only dnf knows what a group holds, or all that a pattern of names could install.
            let open_ended =
                spec.starts_with('@') || (has_wildcards(spec) && !installed.iter().any(|it| pins(spec, it)));
            let present =
                !spec.starts_with('@') && !absent.contains(spec) && self.is_present(host, spec, installed)?;
            match state {
                State::Absent if present || spec.starts_with('@') => add("remove", spec),
                State::Absent => results.push(format!("No match for argument: {spec}")),
                State::Latest if self.update_only && !present && !spec.starts_with('@') => {
                    results.push(format!(
                        "Packages providing {spec} not installed due to update_only specified"
                    ));
                }
                _ => {
                    let only_upgrade = self.update_only && state == State::Latest;
                    if (open_ended || !present) && !only_upgrade {
                        add("install", spec);
                    }
                    if state == State::Latest && (present || only_upgrade) {
                        add("upgrade", spec);
                    }
                }
            }
        }
        jobs.retain(|(_, specs)| !specs.is_empty());
        Ok(jobs)
    }

    /// Spares a start of `rpm` for each package that is missing.
    fn plainly_absent(&self, host: &Host, specs: &[&str], installed: &[Package]) -> Result<HashSet<String>> {
        let is_open = |spec: &&str| !is_bound(spec) && !installed.iter().any(|it| it.is_named(spec));
        let open: Vec<_> = specs.iter().copied().filter(is_open).collect();
        rpm::unprovided(host, self.installroot.as_deref(), &open)
    }

    fn is_present(&self, host: &Host, spec: &str, installed: &[Package]) -> Result<bool> {
        if is_bound(spec) {
            let query = self.dnf().args(["repoquery", "-q", "--installed", "--whatprovides", spec]);
            return Ok(host.query(query)?.stdout.lines().any(|line| !line.is_empty() && !line.contains(' ')));
        }
        Ok(installed.iter().any(|it| it.is_named(spec))
            || rpm::is_provided(host, self.installroot.as_deref(), spec)?)
    }

    fn foreseen(
        &self,
        host: &Host,
        jobs: Vec<Job>,
        mut plan: Plan,
        installed: &[Package],
        notes: Vec<String>,
    ) -> Result<Plan> {
        let mut rows = Vec::new();
        for job in jobs {
            rows.extend(self.foresee(host, job, &mut plan)?);
        }
        Ok(describe(plan, &rows, installed, notes))
    }

    /// Adds the job to the plan if it changes anything, and returns what it changes.
    fn foresee(&self, host: &Host, mut job: Job, plan: &mut Plan) -> Result<Vec<Row>> {
        let trial = self.command(&job).arg("--assumeno").flag("--refresh", self.update_cache);
        let output = host.query(trial.unchecked())?;
        if !output.succeeded()
            && ![&output.stdout, &output.stderr].iter().any(|said| said.contains("Operation aborted"))
        {
            let failure = refusal(&output);
            if job.0 != "install" {
                return Err(failure);
            }
            // An earlier task may yet add the repository.
            plan.fields.extend(*failure.fields);
            plan.push(Change::blocked(failure.message));
            return Ok(Vec::new());
        }
        let rows = dnf_transaction::parse(&output.stdout);
        let lowered: Vec<_> =
            rows.iter().filter(|row| row.step == Step::Downgrade && !self.allow_downgrade).collect();
        let asked = job.1.len();
        let mut kept = Vec::new();
        for spec in job.1 {
            let name = if spec.ends_with(".rpm") {
                rpm::in_file(host, spec.as_ref())?.map(|it| it.name)
            } else {
                None
            };
            if !lowered
                .iter()
                .any(|row| name.as_ref() == Some(&row.name) || names_version_of(&spec, &row.name))
            {
                kept.push(spec);
            }
        }
        job.1 = kept;
        match job.1.len() {
            0 if asked > 0 => return Ok(Vec::new()),
            left if left < asked => return self.foresee(host, job, plan),
            _ => {}
        }
        // A transaction without packages only notes a group as installed.
        let effect = if rows.is_empty() { Effect::Unreported } else { Effect::Difference };
        if !output.succeeded() {
            plan.push(Change::run(self.command(&job).arg("--assumeyes")).effect(effect));
        }
        Ok(rows)
    }
}

/// Whether it compares versions, as `bash >= 5` does.
fn is_bound(spec: &str) -> bool {
    spec.contains(['<', '>', '='])
}

/// Whether `spec` is this package's name and then a version.
fn names_version_of(spec: &str, name: &str) -> bool {
    let version = spec.strip_prefix(name).and_then(|rest| rest.strip_prefix(['-', ' ', '<', '=']));
    version.is_some_and(|version| version.starts_with(|it: char| it.is_ascii_digit() || "<= ".contains(it)))
}

/// Whether a pattern leaves only the version open, and the installed one fits.
fn pins(spec: &str, package: &Package) -> bool {
    names_version_of(spec, &package.name) && package.is_named(spec)
}
