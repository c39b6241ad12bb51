//! `git`: a clone at a version. The remote's list of references tells whether anything has to be fetched.

mod remote;

use std::path::Path;

use moorline_protocol::Effect;
use remote::Target;
use serde::Deserialize;

use super::system::Options;
use crate::args::yes;
use crate::files::FileMode;
use crate::program::quote;
use crate::{Change, Host, HostPath, Module, Operation, Plan, Program, Result, fail};

#[derive(Deserialize)]
pub struct Git {
    #[serde(alias = "name")]
    repo: String,
    dest: Option<HostPath>,
    version: Option<String>,
    remote: Option<String>,
    refspec: Option<String>,
    reference: Option<String>,
    depth: Option<u32>,
    #[serde(default = "yes")]
    clone: bool,
    #[serde(default = "yes")]
    update: bool,
    #[serde(default = "yes")]
    recursive: bool,
    #[serde(default)]
    force: bool,
    #[serde(default)]
    bare: bool,
    #[serde(default)]
    single_branch: bool,
    #[serde(default)]
    verify_commit: bool,
    #[serde(default)]
    accept_hostkey: bool,
    #[serde(default)]
    accept_newhostkey: bool,
    key_file: Option<HostPath>,
    ssh_opts: Option<String>,
    executable: Option<HostPath>,
    umask: Option<FileMode>,
}

impl Module for Git {
    fn plan(self, host: &Host) -> Result<Plan> {
        if [self.version(), self.remote()].iter().any(|name| name.starts_with('-')) {
            fail!("`version` and `remote` can't start with a hyphen");
        }
        if self.umask.as_ref().is_some_and(|umask| !matches!(umask, FileMode::Bits(_))) {
            fail!("`umask` must be an octal number");
        }
        if self.dest.is_none() && self.clone {
            fail!("`dest` is required unless `clone` is false");
        }
        let mut plan = Plan::new().with("before", ());
        if self.executable.is_none() && host.find_program("git").is_none() {
            plan.push(Change::blocked("git is not installed"));
            return Ok(plan);
        }
        let marker = self.dest.as_ref().map(|dest| dest.join(if self.bare { "config" } else { ".git" }));
        match marker.map(|marker| host.stat(marker)).transpose()?.flatten() {
            Some(_) => self.bring_up_to_date(host, plan),
            None => self.make_clone(host, plan),
        }
    }
}

impl Git {
    fn version(&self) -> &str {
        self.version.as_deref().filter(|version| !version.is_empty()).unwrap_or("HEAD")
    }

    fn remote(&self) -> &str {
        self.remote.as_deref().unwrap_or("origin")
    }

    /// Git copies a whole repository that is named by its path, whatever the depth.
    fn url(&self, host: &Host) -> String {
        let repo = if self.repo.starts_with('~') { host.expand(&self.repo) } else { self.repo.clone() };
        if repo.starts_with('/') { format!("file://{repo}") } else { repo }
    }

    fn git(&self, host: &Host) -> Program {
        let start = match &self.umask {
            Some(FileMode::Bits(bits)) => {
                Program::from_words(["sh", "-c", &format!("umask {bits:o}; exec \"$@\""), "sh"])
            }
            _ => Program::from_words([""; 0]),
        };
        let git = start.arg(self.executable.as_deref().unwrap_or(Path::new("git"))).c_locale();
        // Without its optional locks, `git status` writes nothing.
        let git = git.env("GIT_TERMINAL_PROMPT", "0").env("GIT_OPTIONAL_LOCKS", "0");
        let mut options = Vec::from_iter(self.ssh_opts.clone());
        options.extend(
            self.key_file.iter().map(|key| format!("-i {} -o IdentitiesOnly=yes", quote(&key.to_string()))),
        );
        options.extend(self.accept_hostkey.then(|| "-o StrictHostKeyChecking=no".into()));
        options.extend(self.accept_newhostkey.then(|| "-o StrictHostKeyChecking=accept-new".into()));
        if options.is_empty() {
            return git;
        }
        let ssh = host.env("GIT_SSH_COMMAND").unwrap_or("ssh".into());
        git.env("GIT_SSH_COMMAND", format!("{ssh} {} -o BatchMode=yes", options.join(" ")))
    }

    fn in_clone<const N: usize>(&self, host: &Host, arguments: [&str; N]) -> Program {
        self.git(host).option("-C", self.dest.as_ref()).args(arguments)
    }

    /// What a query of the clone prints, if it succeeds.
    fn ask<const N: usize>(&self, host: &Host, arguments: [&str; N]) -> Result<Option<String>> {
        let output = host.query(self.in_clone(host, arguments).unchecked())?;
        Ok(output.succeeded().then(|| output.stdout.trim().to_owned()))
    }

    fn commit(&self, host: &Host, revision: &str) -> Result<Option<String>> {
        self.ask(host, ["rev-parse", "--verify", "--quiet", &format!("{revision}^{{commit}}")])
    }

    /// `git` runs in the clone if there is one, whose settings may hold the credentials.
    fn target(&self, host: &Host, git: Program) -> Result<Target> {
        let version = self.version();
        let is_id = |lengths: &[usize]| {
            lengths.contains(&version.len()) && version.bytes().all(|it| it.is_ascii_hexdigit())
        };
        if is_id(&[40, 64]) {
            return Ok(Target::Revision(version.to_owned()));
        }
        let last = version.rsplit('/').next().unwrap_or(version);
        let patterns = [last.to_owned(), format!("{last}^{{}}")];
        let everything = version == "HEAD" || self.refspec.is_some();
        let list = git.args(["ls-remote", "--symref", "--", &self.url(host)]);
        let listing = host.query(list.args(patterns.iter().filter(|_| !everything)))?.stdout;
        match Target::find(&listing, version, self.remote(), self.refspec.as_deref()) {
            Target::Revision(_) if !is_id(&Vec::from_iter(4..64)) && version != "HEAD" => {
                fail!("the repository has no branch or tag `{version}`")
            }
            target => Ok(target),
        }
    }

    fn make_clone(self, host: &Host, mut plan: Plan) -> Result<Plan> {
        let target = match self.target(host, self.git(host)) {
            Ok(target) => target,
            // An earlier task may yet bring the key or the repository.
            Err(failure) => {
                plan.push(Change::blocked(failure.message));
                return Ok(plan);
            }
        };
        plan.set("after", target.revision());
        let Some(dest) = self.dest.as_ref().filter(|_| self.clone) else {
            plan.push(Change::from(Operation::Implied).effect(Effect::Action));
            return Ok(plan);
        };
        let named = match &target {
            Target::Branch { name, .. } => Some(name.as_str()),
            other => other.tag(),
        };
        let clone = self
            .git(host)
            .arg("clone")
            .flag("--bare", self.bare)
            .option("--origin", (!self.bare).then(|| self.remote()))
            .flag("--no-checkout", self.verify_commit)
            .option("--branch", named.filter(|_| !self.bare && (self.depth.is_some() || self.single_branch)))
            .option("--depth", self.depth.filter(|depth| *depth > 0 && named.is_some()))
            .flag("--single-branch", self.single_branch && named.is_some())
            .option("--reference", self.reference.as_ref())
            .args(["--", &self.url(host)]);
        plan.push(Change::run(clone.arg(&dest.0)).property("commit", (), target.revision()));
        if self.refspec.is_some() || (named.is_none() && matches!(target, Target::Reference { .. })) {
            plan.push(Change::run(self.fetch(host, &target)));
        }
        if target.revision() != "HEAD" {
            plan.changes.extend(self.check_out(host, &target).into_iter().map(Change::run));
        }
        Ok(self.reporting(plan))
    }

    fn bring_up_to_date(self, host: &Host, plan: Plan) -> Result<Plan> {
        // This one is checked, so that a clone that Git won't trust says why.
        let status = match self.bare {
            true => String::new(),
            false => {
                host.query(self.in_clone(host, ["status", "--porcelain", "--untracked-files=no"]))?.stdout
            }
        };
        let before = self.commit(host, "HEAD")?;
        let mut plan = plan.with("before", before.clone()).with("after", before.clone());
        if !self.update {
            return Ok(plan);
        }
        if !status.is_empty() && !self.force {
            let dest = self.dest.as_ref().map(ToString::to_string).unwrap_or_default();
            fail!("Local modifications exist in {dest}; `force` would discard them");
        }
        let (url, remote) = (self.url(host), self.remote());
        let old_url = self.ask(host, ["config", "--get", &format!("remote.{remote}.url")])?;
        let plain = |url: &str| url.trim_start_matches("file://").trim_end_matches('/').to_owned();
        let moved = old_url.as_deref().map(plain) != Some(plain(&url));
        if moved {
            let verb = if old_url.is_some() { "set-url" } else { "add" };
            // A URL may hold a token.
            plan.push(
                Change::run(self.in_clone(host, ["remote", verb, "--", remote, &url]))
                    .property("repo", "(old)", "(new)"),
            );
        }
        let target = self.target(host, self.in_clone(host, []))?;
        let fetched = self.commit(host, target.revision())?;
        let after = fetched.clone().unwrap_or_else(|| target.revision().to_owned());
        let elsewhere =
            if self.bare { self.bare_commit(host, &target)? } else { before.clone() } != Some(after.clone());
        let effect = match elsewhere || !status.is_empty() || self.submodules_differ(host)? {
            true => Effect::Difference,
            false => Effect::Unreported,
        };
        let mut steps = Vec::new();
        if effect == Effect::Difference || self.bare || !self.is_on_branch(host, &target)? {
            let pinned = fetched.is_some() && matches!(target, Target::Revision(_));
            steps.extend((!pinned).then(|| self.fetch(host, &target)));
            steps.extend(self.check_out(host, &target));
        } else if let Some(verify) = self.verification(host, &target) {
            host.query(verify)?;
        }
        if effect == Effect::Difference {
            let change = Change::from(Operation::Implied).property("commit", before, &*after);
            plan.push(change.property("modified_files", status.lines().count(), 0));
        }
        plan.changes.extend(steps.into_iter().map(|step| Change::run(step).effect(effect)));
        let plan = plan.with("remote_url_changed", moved).with("after", after);
        Ok(if plan.changes.is_empty() { plan } else { self.reporting(plan) })
    }

    /// A bare clone checks nothing out, so it is its copy of the reference that can lag.
    fn bare_commit(&self, host: &Host, target: &Target) -> Result<Option<String>> {
        match target {
            Target::Branch { name, .. } => self.commit(host, &format!("refs/heads/{name}")),
            other => self.commit(host, other.tag().unwrap_or(other.revision())),
        }
    }

    fn is_on_branch(&self, host: &Host, target: &Target) -> Result<bool> {
        let Target::Branch { name, .. } = target else { return Ok(true) };
        Ok(self.ask(host, ["symbolic-ref", "--quiet", "HEAD"])? == Some(format!("refs/heads/{name}")))
    }

    fn submodules_differ(&self, host: &Host) -> Result<bool> {
        if !self.recursive || !self.dest.as_ref().is_some_and(|dest| dest.join(".gitmodules").exists()) {
            return Ok(false);
        }
        let listing = host.query(self.in_clone(host, ["submodule", "status", "--recursive"]))?.stdout;
        Ok(listing.lines().any(|line| !line.starts_with(' ')))
    }

    fn fetch(&self, host: &Host, target: &Target) -> Program {
        let heads = if self.bare { "refs/heads".into() } else { format!("refs/remotes/{}", self.remote()) };
        let own = match target {
            Target::Branch { name, .. } => Some(format!("+refs/heads/{name}:{heads}/{name}")),
            Target::Reference { name, .. } if target.tag().is_some() => Some(format!("+{name}:{name}")),
            Target::Reference { name, .. } => Some(name.clone()),
            Target::Revision(_) => None,
        };
        let depth = self.depth.filter(|depth| *depth > 0 && own.is_some());
        let narrow = own.is_some() && (depth.is_some() || self.single_branch);
        let everything = [format!("+refs/heads/*:{heads}/*"), "+refs/tags/*:refs/tags/*".into()];
        let is_shallow = self.dest.as_ref().is_some_and(|dest| dest.join(".git/shallow").exists());
        self.in_clone(host, ["fetch"])
            .option("--depth", depth)
            .flag("--unshallow", own.is_none() && is_shallow)
            .args(["--", self.remote()])
            .args(own.iter().chain(everything.iter().filter(|_| !narrow)).chain(&self.refspec))
    }

    fn verification(&self, host: &Host, target: &Target) -> Option<Program> {
        let verify = match target.tag() {
            Some(tag) => ["verify-tag", tag],
            None => ["verify-commit", target.revision()],
        };
        self.verify_commit.then(|| self.in_clone(host, verify))
    }

    /// A signature is checked before any file is put in place.
    fn check_out(&self, host: &Host, target: &Target) -> Vec<Program> {
        let mut steps = Vec::from_iter(self.verification(host, target));
        if self.bare {
            return steps;
        }
        let checkout = self.in_clone(host, ["checkout", "--force"]);
        steps.push(match target {
            Target::Branch { name, .. } if !self.verify_commit => {
                checkout.args(["-B", name, &format!("refs/remotes/{}/{name}", self.remote()), "--"])
            }
            Target::Branch { name, commit } => checkout.args(["-B", name, commit, "--"]),
            other => checkout.args(["--detach", other.revision(), "--"]),
        });
        if self.recursive {
            steps.push(self.in_clone(host, ["submodule", "sync", "--recursive"]));
            steps.push(
                self.in_clone(host, ["submodule", "update", "--init", "--recursive"])
                    .flag("--force", self.force),
            );
        }
        steps
    }

    fn reporting(self, plan: Plan) -> Plan {
        plan.then(move |host, _| Ok(Plan::new().with("after", self.commit(host, "HEAD")?)))
    }
}
