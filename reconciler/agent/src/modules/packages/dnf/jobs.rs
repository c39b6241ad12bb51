//! What is left for dnf once RPM's database has had its say.

use std::collections::{BTreeMap, HashSet};

use moorline_pyregex::has_wildcards;

use super::{Dnf, State};
use crate::modules::packages::local_file;
use crate::modules::packages::rpm::{self, Package};
use crate::{Change, Host, Plan, Result, fail, files};

/// In the order in which they run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verb {
    Remove,
    Autoremove,
    Install,
    Upgrade,
}

impl Verb {
    pub fn word(self) -> &'static str {
        match self {
            Self::Remove => "remove",
            Self::Autoremove => "autoremove",
            Self::Install => "install",
            Self::Upgrade => "upgrade",
        }
    }
}

/// One run of dnf.
#[derive(Clone)]
pub(super) struct Job {
    pub verb: Verb,
    pub specs: Vec<String>,
}

pub(super) struct Work {
    pub jobs: Vec<Job>,
    pub installed: Vec<Package>,
    /// On the specs that need no job. They come first among the task's `results`.
    pub notes: Vec<String>,
    pub plan: Plan,
}

impl Work {
    /// The only job, if all that it names can only be packages that are missing altogether.
    pub fn plain_install(&self) -> Option<&Job> {
        let is_plain = |spec: &String| {
            let is_special =
                is_group(spec) || spec.ends_with(".rpm") || has_wildcards(spec) || is_bound(spec);
            !is_special && !self.installed.iter().any(|it| names_version_of(spec, &it.name))
        };
        let [job] = &self.jobs[..] else { return None };
        (job.verb == Verb::Install && self.plan.changes.is_empty() && job.specs.iter().all(is_plain))
            .then_some(job)
    }
}

impl Dnf {
    pub(super) fn work(&self, host: &Host) -> Result<Work> {
        let specs = self.specs()?;
        let mut work = Work {
            jobs: Vec::new(),
            installed: rpm::installed(host, self.installroot.as_deref())?,
            notes: Vec::new(),
            plan: Plan::new().with("rc", 0).with("msg", "Nothing to do"),
        };
        match (self.state(), &specs[..]) {
            (State::Latest, ["*"]) => work.jobs.push(Job { verb: Verb::Upgrade, specs: Vec::new() }),
            _ => self.add_jobs(host, &specs, &mut work)?,
        }
        if self.autoremove && (specs.is_empty() || self.state() == State::Absent) {
            work.jobs.push(Job { verb: Verb::Autoremove, specs: Vec::new() });
        }
        Ok(work)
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

    fn add_jobs(&self, host: &Host, specs: &[&str], work: &mut Work) -> Result<()> {
        let absent = self.plainly_absent(host, specs, &work.installed)?;
        let mut by_verb = BTreeMap::<_, Vec<_>>::new();
        for &spec in specs {
            if spec.ends_with(".rpm") || spec.contains("://") {
                if let Some((verb, spec)) = self.for_file(host, spec, work)? {
                    by_verb.entry((verb, None)).or_default().push(spec);
                }
                continue;
            }
            let present =
                !is_group(spec) && !absent.contains(spec) && self.is_present(host, spec, &work.installed)?;
            for &verb in self.for_name(spec, present, work) {
                // A group that is not installed fails the whole of an upgrade.
                let apart = (verb == Verb::Upgrade && is_group(spec)).then_some(spec);
                by_verb.entry((verb, apart)).or_default().push(spec.to_owned());
            }
        }
        work.jobs.extend(by_verb.into_iter().map(|((verb, _), specs)| Job { verb, specs }));
        Ok(())
    }

    fn for_file(&self, host: &Host, spec: &str, work: &mut Work) -> Result<Option<(Verb, String)>> {
        let file = local_file(host, spec, self.validate_certs)?;
        if host.stat(&file)?.is_none() {
            work.plan.push(Change::blocked(format!("there is no file {spec}")));
            return Ok(None);
        }
        Ok(rpm::in_file(host, &file)?.and_then(|package| {
            match (self.state(), work.installed.contains(&package)) {
                (State::Absent, true) => Some((Verb::Remove, package.to_string())),
                (State::Present | State::Latest, false) => {
                    Some((Verb::Install, files::text(&files::resolve(&file))))
                }
                _ => None,
            }
        }))
    }

    fn for_name(&self, spec: &str, present: bool, work: &mut Work) -> &'static [Verb] {
        // Only dnf knows what a group holds, or all that a pattern of names could install.
        let may_be_present = present || is_group(spec);
        let may_be_missing =
            !present || (has_wildcards(spec) && !work.installed.iter().any(|it| pins(spec, it)));
        match (self.state(), may_be_present, may_be_missing) {
            (State::Absent, true, _) => &[Verb::Remove],
            (State::Absent, false, _) => {
                work.notes.push(format!("No match for argument: {spec}"));
                &[]
            }
            (State::Latest, false, _) if self.update_only => {
                work.notes
                    .push(format!("Packages providing {spec} not installed due to update_only specified"));
                &[]
            }
            (State::Latest, true, true) if !self.update_only => &[Verb::Install, Verb::Upgrade],
            (State::Latest, true, _) => &[Verb::Upgrade],
            (.., true) => &[Verb::Install],
            (.., false) => &[],
        }
    }

    /// Spares a start of `rpm` for each package that is missing.
    fn plainly_absent(&self, host: &Host, specs: &[&str], installed: &[Package]) -> Result<HashSet<String>> {
        let is_open = |spec: &&str| {
            !is_bound(spec) && !has_wildcards(spec) && !installed.iter().any(|it| it.is_named(spec))
        };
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
}

/// A module's stream is written the same way.
pub(super) fn is_group(spec: &str) -> bool {
    spec.starts_with('@')
}

/// Whether it compares versions, as `bash >= 5` does.
pub(super) fn is_bound(spec: &str) -> bool {
    spec.contains(['<', '>', '='])
}

/// Whether `spec` is this package's name and then a version.
pub(super) fn names_version_of(spec: &str, name: &str) -> bool {
    let version = spec.strip_prefix(name).and_then(|rest| rest.strip_prefix(['-', ' ', '<', '=']));
    version.is_some_and(|version| version.starts_with(|it: char| it.is_ascii_digit() || "<= ".contains(it)))
}

/// Whether a pattern leaves only the version open, and the installed one fits.
fn pins(spec: &str, package: &Package) -> bool {
    names_version_of(spec, &package.name) && package.is_named(spec)
}
