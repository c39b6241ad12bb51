//! `git`: a checkout of a repository, made by the host's own git.
//!
//! The plan compares the checkout with what `git ls-remote` says, and writes nothing. A real run then
//! fetches, and reports a change by the same measure: the commit, local edits, the URL and submodules.

mod look;
mod steps;

use std::path::{Path, PathBuf};

use moorline_protocol::Effect;
use serde::Deserialize;
use serde_json::Value;

use self::look::{Checkout, Target};
use crate::args::{python_text, yes};
use crate::program::quote;
use crate::{
    Change, Host, HostPath, Listing, Module, Operation, Plan, Program, Reach, Result, fail, files, register,
};

register!(Listing::of::<Git>("ansible.builtin.git", &[]).reaching(Reach::Always));

#[derive(Deserialize)]
pub struct Git {
    #[serde(alias = "name")]
    repo: String,
    dest: Option<HostPath>,
    version: Option<String>,
    remote: Option<String>,
    refspec: Option<String>,
    reference: Option<String>,
    #[serde(default)]
    depth: i64,
    #[serde(default)]
    force: bool,
    #[serde(default = "yes")]
    clone: bool,
    #[serde(default = "yes")]
    update: bool,
    #[serde(default)]
    bare: bool,
    #[serde(default = "yes")]
    recursive: bool,
    #[serde(default)]
    track_submodules: bool,
    #[serde(default)]
    single_branch: bool,
    #[serde(default)]
    verify_commit: bool,
    #[serde(default, alias = "gpg_whitelist")]
    gpg_allowlist: Vec<String>,
    #[serde(default)]
    accept_hostkey: bool,
    #[serde(default)]
    accept_newhostkey: bool,
    key_file: Option<HostPath>,
    #[serde(default)]
    ssh_opts: String,
    executable: Option<HostPath>,
    umask: Option<Value>,
    archive: Option<HostPath>,
    archive_prefix: Option<String>,
    separate_git_dir: Option<HostPath>,
    /// While the plan only looks, ssh saves new host keys here.
    #[serde(skip)]
    scratch_known_hosts: Option<PathBuf>,
}

impl Module for Git {
    fn plan(mut self, host: &Host) -> Result<Plan> {
        self.settle(host)?;
        if self.accept_hostkey || self.accept_newhostkey {
            self.scratch_known_hosts = Some(host.scratch()?.join("known_hosts"));
        }
        let mut plan = Plan::new().with("before", ());
        if self.executable.is_none() && host.find_program("git").is_none() {
            plan.push(Change::blocked("git is not installed"));
            return Ok(plan);
        }
        let Some(checkout) = self.checkout(host)? else {
            let target = self.target(host, None)?;
            plan.set("after", &*target.commit);
            if !self.clone {
                plan.push(Change::from(Operation::Implied).effect(Effect::Action));
                return Ok(plan);
            }
            return Ok(plan
                .foretelling(Some(Effect::Difference))
                .then(|host, _| self.make_clone(host, target)));
        };
        plan = plan.with("before", &*checkout.commit).with("after", &*checkout.commit);
        if !self.update {
            return self.plan_archive(host, plan);
        }
        if checkout.edited && !self.force {
            fail!("Local modifications exist in {}; `force: true` discards them", self.dest().display());
        }
        let target = self.target(host, Some(&checkout))?;
        let moved = self.url_differs(&checkout);
        plan = plan.with("after", &*target.commit).with("remote_url_changed", moved);
        let differs = moved
            || checkout.edited
            || !checkout.commit.starts_with(&target.commit)
            || self.submodules_differ(host)?
            || self.git_dir_moves(&checkout).is_some()
            || self.archive_change(host)?.is_some();
        if differs {
            let shown = Change::from(Operation::Implied).effect(Effect::Unreported);
            plan.push(shown.property("commit", &*checkout.commit, &*target.commit));
        } else if self.verify_commit {
            self.verify(host, &target)?;
        }
        Ok(plan
            .foretelling(differs.then_some(Effect::Difference))
            .then(|host, _| self.bring_up(host, checkout, target)))
    }
}

impl Git {
    fn settle(&mut self, host: &Host) -> Result<()> {
        match self {
            Self { dest: None, clone: true, .. } => fail!("`dest` is required, unless `clone` is false"),
            Self { accept_hostkey: true, accept_newhostkey: true, .. } => {
                fail!("give `accept_hostkey` or `accept_newhostkey`, not both")
            }
            Self { bare: true, separate_git_dir: Some(_), .. } => {
                fail!("give `bare` or `separate_git_dir`, not both")
            }
            Self { archive: None, archive_prefix: Some(_), .. } => fail!("`archive_prefix` needs `archive`"),
            _ if [self.version(), self.remote()].iter().any(|name| name.starts_with('-')) => {
                fail!("`version` and `remote` can't start with a dash")
            }
            _ => {}
        }
        if let Some(umask) =
            self.umask.as_ref().filter(|it| it.as_str().is_none_or(|it| u32::from_str_radix(it, 8).is_err()))
        {
            fail!("`umask` must be octal digits in quotes, not {umask}");
        }
        for path in [&mut self.dest, &mut self.archive, &mut self.separate_git_dir].into_iter().flatten() {
            path.0 = std::path::absolute(&path.0).unwrap_or_default();
        }
        // As a URL, a local repository heeds `depth`.
        if self.repo.starts_with(['/', '~']) {
            self.repo = format!("file://{}", host.expand(&self.repo));
        }
        Ok(())
    }

    fn dest(&self) -> &Path {
        self.dest.as_deref().unwrap_or(Path::new(""))
    }

    fn version(&self) -> &str {
        self.version.as_deref().unwrap_or("HEAD")
    }

    fn remote(&self) -> &str {
        self.remote.as_deref().unwrap_or("origin")
    }

    fn url_differs(&self, checkout: &Checkout) -> bool {
        let plain = |url: &str| url.trim_start_matches("file://").to_owned();
        checkout.url.as_deref().map(plain) != Some(plain(&self.repo))
    }

    /// Runs outside the checkout.
    fn git(&self, host: &Host, arguments: &[&str]) -> Program {
        let with_umask = |umask| {
            Program::new("/bin/sh").arg("-c").arg(format!(r#"umask {} && exec "$@""#, python_text(umask)))
        };
        let program = self
            .umask
            .as_ref()
            .map_or_else(|| Program::from_words([""; 0]), |umask| with_umask(umask).arg("git"));
        let program = program.arg(self.executable.as_deref().unwrap_or(Path::new("git"))).args(arguments);
        // `git status` would otherwise rewrite the index.
        let program = program.c_locale().env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
        let mut options = self.ssh_opts.clone();
        if self.accept_hostkey || self.accept_newhostkey {
            let check = if self.accept_hostkey { "no" } else { "accept-new" };
            options += &format!(" -o StrictHostKeyChecking={check}");
        }
        if let Some(scratch) = &self.scratch_known_hosts {
            // ssh reads all of these, and adds only to the first.
            let files = format!(
                "UserKnownHostsFile=\"{}\" ~/.ssh/known_hosts ~/.ssh/known_hosts2",
                scratch.display()
            );
            options += &format!(" -o {}", quote(&files));
        }
        options.extend(
            self.key_file.iter().map(|key| format!(" -i {} -o IdentitiesOnly=yes", quote(&files::text(key)))),
        );
        if options.is_empty() {
            return program;
        }
        let ssh =
            host.env("GIT_SSH_COMMAND").or_else(|| host.env("GIT_SSH")).unwrap_or_else(|| "ssh".to_owned());
        program.env("GIT_SSH_COMMAND", format!("{ssh} {options} -o BatchMode=yes"))
    }

    fn git_inside(&self, host: &Host, arguments: &[&str]) -> Program {
        self.git(host, arguments).directory(self.dest())
    }

    fn depth_option(&self, target: &Target) -> Option<String> {
        // A commit that no name leads to may lie at any depth.
        (self.depth > 0 && (target.name.is_some() || self.refspec.is_some()))
            .then(|| format!("--depth={}", self.depth))
    }
}
