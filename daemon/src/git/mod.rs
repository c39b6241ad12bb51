//! Git, through libgit2: a private mirror of each environment's repository, and checkouts from it.

mod export;
mod remote;
mod signature;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use git2::{Oid, Repository};
use moorline_controller::{Commit, Source};
use moorline_rollout::Revision;
use parking_lot::Mutex;
pub use remote::{Access, Remote};
pub use signature::Signers;

const MOST_PACKS: usize = 500;

/// Every method blocks.
pub struct Mirror {
    dir: PathBuf,
    remote: Remote,
    signers: Signers,
    /// The loop, the poll and a plan may all be at work at once.
    fetching: Mutex<()>,
    exporting: Mutex<()>,
    providing: Mutex<()>,
    mending: Mutex<()>,
}

impl Mirror {
    /// `dir` is the environment's own. Old checkouts go, as a power cut may have left their files empty.
    pub fn new(dir: &Path, remote: Remote, signers: Signers) -> Self {
        let (fetching, exporting, providing, mending) = Default::default();
        let mirror = Self { dir: dir.to_owned(), remote, signers, fetching, exporting, providing, mending };
        mirror.retain(&BTreeSet::new());
        mirror
    }

    pub fn fetch_branch(&self, branch: &str) -> Result<Revision, String> {
        self.fetch(|repository| self.remote.fetch_branch(repository, branch))
    }

    /// A commit by its id, or by the name of a branch, tag or other reference.
    pub fn fetch_named(&self, name: &str) -> Result<Revision, String> {
        self.fetch(|repository| self.remote.fetch_named(repository, name))
    }

    fn fetch(&self, fetch: impl Fn(&Repository) -> Result<Oid>) -> Result<Revision, String> {
        let _fetching = self.fetching.lock();
        let commit = self.with_repository(|it| refuse_crowded(it).and_then(|()| fetch(it)));
        said(commit).map(|commit| Revision::new(&commit.to_string()))
    }

    /// If the mirror seems damaged, `work` is tried on an empty one, which replaces it if that helps.
    fn with_repository<T>(&self, work: impl Fn(&Repository) -> Result<T>) -> Result<T> {
        let work_in = |path: &Path| {
            let opened = Repository::open_bare(path).or_else(|_| Repository::init_bare(path));
            work(&opened.map_err(remote::damaged).with_context(|| format!("cannot use {}", path.display()))?)
        };
        let (mirror, fresh) = (self.dir.join("mirror.git"), self.dir.join("fresh.git"));
        let damage = match work_in(&mirror) {
            Err(error) if error.is::<remote::Damaged>() => error,
            outcome => return outcome,
        };
        let _mending = self.mending.lock();
        _ = fs::remove_dir_all(&fresh);
        let outcome = work_in(&fresh)?;
        tracing::warn!("{} has been fetched anew: {damage:#}", mirror.display());
        fs::remove_dir_all(&mirror)
            .and_then(|()| fs::rename(&fresh, &mirror))
            .with_context(|| format!("cannot replace {}", mirror.display()))?;
        Ok(outcome)
    }

    fn checkouts(&self) -> PathBuf {
        self.dir.join("checkouts")
    }

    fn describe(
        &self,
        repository: &Repository,
        revision: &Revision,
        accepted: Option<&Revision>,
    ) -> Result<Commit> {
        let id = self.remote.fetch_named(repository, revision.as_str())?;
        let commit = repository.find_commit(id).map_err(remote::damaged)?;
        self.signers.verify(repository, id)?;
        let descends = accepted.map(oid).transpose()?.map(|accepted| descends(repository, id, accepted));
        Ok(Commit {
            subject: one_line(commit.summary_bytes().unwrap_or_default()),
            author: one_line(commit.author().name_bytes()),
            descends: descends.unwrap_or(Ok(true)).map_err(remote::damaged)?,
        })
    }

    fn export(&self, revision: &Revision) -> Result<PathBuf> {
        let _exporting = self.exporting.lock();
        let dir = self.checkouts().join(revision.as_str());
        if !dir.exists() {
            self.with_repository(|repository| {
                let commit = self.remote.fetch_named(repository, revision.as_str())?;
                // It appears under its name only when it is whole.
                let draft = fs::create_dir_all(self.checkouts())
                    .and_then(|()| tempfile::tempdir_in(self.checkouts()));
                let draft =
                    draft.with_context(|| format!("cannot write in {}", self.checkouts().display()))?;
                export::write(repository, &self.remote, commit, &draft.path().join("tree"))?;
                Ok(fs::rename(draft.path().join("tree"), &dir)?)
            })?;
        }
        Ok(dir)
    }
}

/// The mirror may rightly lack `ancestor`, but none of the commits that `commit` comes from.
fn descends(repository: &Repository, commit: Oid, ancestor: Oid) -> Result<bool, git2::Error> {
    if commit == ancestor {
        return Ok(true);
    }
    repository.graph_descendant_of(commit, ancestor).or_else(|_| {
        let mut walk = repository.revwalk()?;
        walk.push(commit)?;
        Ok(walk.collect::<Result<Vec<_>, _>>()?.contains(&ancestor))
    })
}

impl Source for Mirror {
    fn inspect(&self, revision: &Revision, accepted: Option<&Revision>) -> Result<Commit, String> {
        said(self.with_repository(|repository| self.describe(repository, revision, accepted)))
    }

    fn checkout(&self, revision: &Revision) -> Result<PathBuf, String> {
        said(self.export(revision))
    }

    fn provide(
        &self,
        config: &mut moorline_project::Config,
        playbook_dirs: &[PathBuf],
        is_trusted: bool,
    ) -> moorline_project::Result<Vec<String>> {
        let _providing = self.providing.lock();
        let packages = moorline_galaxy::provide(
            config,
            playbook_dirs,
            &self.dir.join("requirements"),
            &self.remote,
            is_trusted,
        )?;
        Ok(packages
            .iter()
            .map(|package| format!("{package} from {} (sha256 {})", package.source, package.digest))
            .collect())
    }

    fn retain(&self, revisions: &BTreeSet<Revision>) {
        let _exporting = self.exporting.lock();
        for entry in fs::read_dir(self.checkouts()).into_iter().flatten().flatten() {
            if !revisions.contains(&Revision::new(&entry.file_name().to_string_lossy()))
                && let Err(error) = fs::remove_dir_all(entry.path())
            {
                tracing::warn!("cannot remove {}: {error}", entry.path().display());
            }
        }
    }
}

/// Requirements in other repositories are fetched with this remote's credentials, as far as they apply.
impl moorline_galaxy::Git for Remote {
    fn export(&self, url: &str, reference: Option<&str>, into: &Path) -> Result<String, String> {
        let export = || {
            let (remote, scratch) = (self.other(url), tempfile::tempdir()?);
            let repository = Repository::init_bare(scratch.path()).map_err(remote::plain)?;
            let commit = remote.fetch_named(&repository, reference.unwrap_or("HEAD"))?;
            export::write(&repository, &remote, commit, into).map(|()| commit.to_string())
        };
        said(export())
    }
}

/// By the rules of `git check-ref-format`. Asking libgit2 would have it load every trusted certificate, which
/// takes ten times as long as the rest of a command such as `status`.
pub fn is_branch_name(name: &str) -> bool {
    let is_part = |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    name.split('/').all(is_part)
        && !name.contains(|c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c))
        && !(name.contains("..") || name.contains("@{") || name.ends_with('.'))
}

/// Each fetch adds a pack, and libgit2 never merges them.
fn refuse_crowded(repository: &Repository) -> Result<()> {
    let files = fs::read_dir(repository.path().join("objects/pack")).into_iter().flatten().flatten();
    let packs = files.filter(|file| file.path().extension().is_some_and(|ending| ending == "pack")).count();
    if packs > MOST_PACKS {
        Err(remote::Damaged(format!("it has grown to {packs} packs")).into())
    } else {
        Ok(())
    }
}

fn said<T>(result: Result<T>) -> Result<T, String> {
    result.map_err(|error| format!("{error:#}"))
}

fn oid(revision: &Revision) -> Result<Oid> {
    revision.as_str().parse().map_err(remote::plain)
}

fn one_line(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).chars().filter(|c| !c.is_control()).take(200).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn branch_names_are_those_that_libgit2_takes() {
        let names = "main|a/b-1.2|é|a b|a..b|a/|/a|a//b|.a|a/.b|a.|a.lock|a.lock/b|a~1|a^|a:b|a*|a?|a[|a\\b|a@{1}|a@b|a\t|";
        for name in names.split('|') {
            let is_valid = git2::Reference::is_valid_name(&format!("refs/heads/{name}"));
            assert_eq!(super::is_branch_name(name), is_valid, "{name:?}");
        }
    }
}
