//! The commands of a real run.

use moorline_protocol::Effect;

use super::Git;
use super::look::{Checkout, Name, Target};
use crate::files::{self, Attributes};
use crate::{Change, Content, FileWrite, Host, Operation, Plan, Program, Result, fail};

/// Whether they changed anything is judged afterwards.
fn running(programs: impl IntoIterator<Item = Program>) -> Plan {
    let mut plan = Plan::new();
    plan.changes.extend(programs.into_iter().map(|program| Change::run(program).effect(Effect::Unreported)));
    plan
}

impl Git {
    pub(super) fn make_clone(mut self, host: &Host, target: Target) -> Result<Plan> {
        self.scratch_known_hosts = None;
        let mut clone = self.git(host, &["clone", "-q"]).args(self.depth_option(&target));
        clone = if self.bare { clone.arg("--bare") } else { clone.args(["--origin", self.remote()]) };
        if let Some(Name::Branch(name) | Name::Tag(name)) = &target.name {
            clone = clone.args(["--branch", name]).args(self.single_branch.then_some("--single-branch"));
        }
        clone = clone.args(self.reference.iter().map(|other| format!("--reference={other}")));
        clone = clone.args(self.separate_git_dir.iter().map(|path| format!("--separate-git-dir={path}")));
        let mut programs = vec![clone.args(["--", &self.repo]).arg(self.dest())];
        if self.refspec.is_some() || matches!(target.name, Some(Name::Other(_))) {
            programs.push(self.fetch(host, &target));
        }
        Ok(running(programs).then(move |host, _| self.switch(host, target, None)))
    }

    pub(super) fn bring_up(mut self, host: &Host, checkout: Checkout, target: Target) -> Result<Plan> {
        self.scratch_known_hosts = None;
        let mut programs = Vec::new();
        if let Some(wanted) = self.git_dir_moves(&checkout) {
            programs
                .push(self.git_inside(host, &["init", "-q", "--separate-git-dir", &files::text(&wanted)]));
        }
        if checkout.edited {
            programs.push(self.git_inside(host, &["reset", "-q", "--hard", "HEAD"]));
        }
        if self.url_differs(&checkout) {
            let verb = if checkout.url.is_some() { "set-url" } else { "add" };
            programs.push(self.git_inside(host, &["remote", verb, "--", self.remote(), &self.repo]));
        }
        if target.name.is_some() || !checkout.commit.starts_with(&target.commit) {
            programs.push(self.fetch(host, &target));
        }
        let submodules = self.submodules(host)?;
        Ok(running(programs).then(move |host, _| self.switch(host, target, Some((checkout, submodules)))))
    }

    fn fetch(&self, host: &Host, target: &Target) -> Program {
        let heads =
            if self.bare { "refs/heads".to_owned() } else { format!("refs/remotes/{}", self.remote()) };
        let depth = self.depth_option(target);
        let narrow = depth.is_some() || self.single_branch;
        let mut refspecs = match &target.name {
            Some(Name::Branch(name)) if narrow => vec![format!("+refs/heads/{name}:{heads}/{name}")],
            Some(Name::Tag(name)) if narrow => vec![format!("+refs/tags/{name}:refs/tags/{name}")],
            _ if depth.is_some() => Vec::new(),
            _ => vec![format!("+refs/heads/*:{heads}/*"), "+refs/tags/*:refs/tags/*".to_owned()],
        };
        if let Some(Name::Other(name)) = &target.name {
            refspecs.push(name.clone());
        }
        let fetch = self.git_inside(host, &["fetch", "-q"]).args(depth).args(self.force.then_some("--force"));
        fetch.args(["--", self.remote()]).args(refspecs).args(&self.refspec)
    }

    /// `before` is the checkout as it was found, with its submodules; `None` for a new clone.
    fn switch(self, host: &Host, target: Target, before: Option<(Checkout, String)>) -> Result<Plan> {
        if self.verify_commit {
            self.verify(host, &target)?;
        }
        let git = |arguments: &[&str]| self.git_inside(host, arguments);
        let branch = match &target.name {
            Some(Name::Branch(name)) => Some(name),
            _ => None,
        };
        let in_place = |(old, _): &(Checkout, _)| {
            old.commit.starts_with(&target.commit) && old.branch.as_ref() == branch
        };
        let mut programs = Vec::new();
        match branch {
            _ if before.as_ref().is_some_and(in_place) => {}
            Some(name) if self.bare => {
                programs.push(git(&["symbolic-ref", "HEAD", &format!("refs/heads/{name}")]))
            }
            None if self.bare => programs.push(git(&["update-ref", "--no-deref", "HEAD", &target.commit])),
            Some(name) => {
                let start = format!("refs/remotes/{}/{name}", self.remote());
                programs.push(git(&["checkout", "-q", "--force", "-B", name, &start, "--"]));
            }
            None => programs.push(git(&["checkout", "-q", "--force", "--detach", &target.commit, "--"])),
        }
        Ok(running(programs).then(move |host, _| {
            let mut programs = Vec::new();
            if !self.submodules(host)?.is_empty() {
                let update = self.git_inside(host, &["submodule", "-q", "update", "--init", "--recursive"]);
                programs.push(self.git_inside(host, &["submodule", "-q", "sync", "--recursive"]));
                programs.push(
                    update
                        .args(self.track_submodules.then_some("--remote"))
                        .args(self.force.then_some("--force")),
                );
            }
            Ok(running(programs).then(move |host, _| self.report(host, before)))
        }))
    }

    /// Runs before the checkout moves, so that it never moves to a commit that fails.
    pub(super) fn verify(&self, host: &Host, target: &Target) -> Result<()> {
        let mut subject = ["verify-commit".to_owned(), target.commit.clone()];
        if let Some(Name::Tag(name)) = &target.name
            && self.ask(host, &["cat-file", "-t", &format!("refs/tags/{name}")])?.as_deref() == Some("tag")
        {
            subject = ["verify-tag".to_owned(), format!("refs/tags/{name}")];
        }
        let output = host.query(self.git_inside(host, &[&subject[0], "--raw", &subject[1]]).unchecked())?;
        let signature = output.stderr.lines().find_map(|line| line.strip_prefix("[GNUPG:] VALIDSIG "));
        // The last word is the primary key's fingerprint.
        let signer = signature.and_then(|line| line.split(' ').next_back()).unwrap_or_default();
        let allowed = self.gpg_allowlist.is_empty()
            || self.gpg_allowlist.iter().any(|it| it.eq_ignore_ascii_case(signer));
        if !output.succeeded() || !allowed {
            return Err(output.failure(format!("{} has no signature that is trusted here", self.version())));
        }
        Ok(())
    }

    fn report(self, host: &Host, before: Option<(Checkout, String)>) -> Result<Plan> {
        let (after, submodules) = (self.head(host)?, self.submodules(host)?);
        let mut plan = Plan::new().with("after", &*after);
        let mut changed = submodules != before.as_ref().map_or("", |(_, old)| old);
        if changed {
            plan.set("submodules_changed", true);
        }
        changed |=
            before.as_ref().is_none_or(|(old, _)| old.commit != after || old.edited || self.url_differs(old));
        if let Some((old, _)) = &before
            && let Some(new) = self.git_dir_moves(old)
        {
            plan =
                plan.with("git_dir_before", files::text(&old.git_dir)).with("git_dir_now", files::text(&new));
            changed = true;
        }
        plan.changes.extend(changed.then(|| Operation::Implied.into()));
        self.plan_archive(host, plan)
    }

    pub(super) fn plan_archive(&self, host: &Host, mut plan: Plan) -> Result<Plan> {
        if let Some(write) = self.archive_change(host)? {
            plan.make_directories(host, files::parent(&write.path), &Attributes::default())?;
            plan.push(Change::write(write));
        }
        Ok(plan)
    }

    /// Packs the checkout's commit in the scratch directory, to see whether `archive` holds the same.
    pub(super) fn archive_change(&self, host: &Host) -> Result<Option<FileWrite>> {
        let Some(path) = &self.archive else { return Ok(None) };
        let name = files::text(path);
        let Some(format) =
            ["zip", "tar.gz", "tgz", "tar"].into_iter().find(|it| name.ends_with(&format!(".{it}")))
        else {
            fail!("`archive` must end in .zip, .tar, .tar.gz or .tgz")
        };
        let draft = host.scratch()?.join("archive");
        let pack = self.git_inside(host, &["archive", "--format", format, "--output", &files::text(&draft)]);
        host.query(
            pack.args(self.archive_prefix.iter().map(|prefix| format!("--prefix={prefix}"))).arg("HEAD"),
        )?;
        let write = FileWrite { conceal: true, ..FileWrite::new(&**path, Content::File(draft)) };
        Ok((!files::holds(host, path, &write.content)?).then_some(write))
    }
}
