//! What the checkout holds, and what the remote offers. Nothing here writes.

use std::path::PathBuf;

use super::Git;
use crate::{Failure, Host, Result, files};

pub(super) struct Checkout {
    /// Empty before the first commit.
    pub commit: String,
    pub branch: Option<String>,
    pub url: Option<String>,
    pub edited: bool,
    pub git_dir: PathBuf,
}

pub(super) struct Target {
    /// Abbreviated if `version` is.
    pub commit: String,
    pub name: Option<Name>,
}

pub(super) enum Name {
    Branch(String),
    Tag(String),
    /// Another ref, such as a pull request's, by its full name.
    Other(String),
}

impl Git {
    /// What a command prints, or `None` if it fails.
    pub(super) fn ask(&self, host: &Host, arguments: &[&str]) -> Result<Option<String>> {
        let output = host.query(self.git_inside(host, arguments).unchecked())?;
        Ok(output.succeeded().then(|| output.stdout.trim_end().to_owned()))
    }

    pub(super) fn head(&self, host: &Host) -> Result<String> {
        Ok(self.ask(host, &["rev-parse", "--verify", "-q", "HEAD"])?.unwrap_or_default())
    }

    pub(super) fn checkout(&self, host: &Host) -> Result<Option<Checkout>> {
        let sign = self.dest().join(if self.bare { "config" } else { ".git" });
        if self.dest.is_none() || host.stat(sign)?.is_none() {
            return Ok(None);
        }
        let must =
            |arguments: &[&str]| host.query(self.git_inside(host, arguments)).map(|output| output.stdout);
        let git_dir = must(&["rev-parse", "--absolute-git-dir"])?.trim_end().into();
        let edited = !self.bare
            && self.update
            && !must(&["status", "--porcelain", "--untracked-files=no"])?.is_empty();
        let branch = self.ask(host, &["symbolic-ref", "-q", "HEAD"])?;
        Ok(Some(Checkout {
            commit: self.head(host)?,
            branch: branch.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())),
            url: self.ask(host, &["config", "--get", &format!("remote.{}.url", self.remote())])?,
            edited,
            git_dir,
        }))
    }

    /// For a checkout that is on a branch, `HEAD` means that branch.
    pub(super) fn target(&self, host: &Host, checkout: Option<&Checkout>) -> Result<Target> {
        let is_hash = |text: &str| text.len() >= 4 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
        let by_hash = || Target { commit: self.version().to_lowercase(), name: None };
        if is_hash(self.version()) && matches!(self.version().len(), 40 | 64) {
            return Ok(by_hash());
        }
        let current = checkout.and_then(|it| it.branch.as_deref()).filter(|_| self.version() == "HEAD");
        let name = current.unwrap_or(self.version());
        let (branch, tag) = (format!("refs/heads/{name}"), format!("refs/tags/{name}"));
        let other = self.fetched_by_refspec(name);
        let patterns = [name, &branch, &tag, &format!("{tag}^{{}}"), &other, &format!("{other}^{{}}")];
        let question = self.git(host, &["ls-remote", "--symref", "--", &self.repo]).args(patterns);
        let listing =
            host.query(if checkout.is_some() { question.directory(self.dest()) } else { question })?.stdout;
        let lines = || listing.lines().filter_map(|line| line.split_once('\t'));
        let commit = |wanted: &str| {
            let exact = |wanted: &str| lines().find(|(value, name)| *name == wanted && is_hash(value));
            exact(&format!("{wanted}^{{}}")).or_else(|| exact(wanted)).map(|(commit, _)| commit.to_owned())
        };
        let default =
            lines().find_map(|(value, _)| value.strip_prefix("ref: refs/heads/")).filter(|_| name == "HEAD");
        let candidates = [
            (default.and_then(|_| commit("HEAD")), Name::Branch(default.unwrap_or_default().to_owned())),
            (commit(&branch), Name::Branch(name.to_owned())),
            (commit(&tag), Name::Tag(name.to_owned())),
            (commit(&other), Name::Other(other.clone())),
        ];
        match candidates
            .into_iter()
            .find_map(|(commit, name)| Some(Target { commit: commit?, name: Some(name) }))
        {
            Some(target) => Ok(target),
            None if is_hash(name) => Ok(by_hash()),
            None => Err(Failure::new(format!("the repository has no branch or tag `{name}`")).with("rc", 1)),
        }
    }

    /// The remote's name for a ref that `refspec` brings in under another.
    fn fetched_by_refspec(&self, name: &str) -> String {
        let mapped = || {
            let (from, to) = self.refspec.as_deref()?.trim_start_matches('+').split_once(':')?;
            let (before, after) = to.split_once('*').unwrap_or((to, ""));
            let full = ["", "refs/", "refs/heads/", "refs/remotes/"].map(|prefix| format!("{prefix}{name}"));
            let starred = full.iter().find_map(|full| full.strip_prefix(before)?.strip_suffix(after))?;
            Some(from.replace('*', starred))
        };
        mapped().unwrap_or_else(|| name.to_owned())
    }

    /// Each submodule's commit, after a mark if it is not the recorded one.
    pub(super) fn submodules(&self, host: &Host) -> Result<String> {
        if self.bare || !self.recursive || !self.dest().join(".gitmodules").exists() {
            return Ok(String::new());
        }
        let status = host.query(self.git_inside(host, &["submodule", "status", "--recursive"]))?.stdout;
        Ok(status.lines().flat_map(|line| [line.split(" (").next().unwrap_or(line), "\n"]).collect())
    }

    pub(super) fn submodules_differ(&self, host: &Host) -> Result<bool> {
        let status = self.submodules(host)?;
        if status.is_empty() || !self.track_submodules || status.lines().any(|line| line.starts_with('-')) {
            return Ok(status.lines().any(|line| !line.starts_with(' ')));
        }
        let script = r#"branch=$(git config -f "$toplevel/.gitmodules" "submodule.$name.branch")
            git ls-remote origin "${branch:+refs/heads/}${branch:-HEAD}" | grep -q "^$(git rev-parse HEAD)""#;
        Ok(self.ask(host, &["submodule", "-q", "foreach", "--recursive", script])?.is_none())
    }

    pub(super) fn git_dir_moves(&self, checkout: &Checkout) -> Option<PathBuf> {
        self.separate_git_dir.as_deref().map(files::resolve).filter(|wanted| *wanted != checkout.git_dir)
    }
}
