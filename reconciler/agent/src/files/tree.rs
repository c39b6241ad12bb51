//! Sets attributes on all that is in a directory.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use moorline_protocol::Diff;
use walkdir::WalkDir;

use super::Attributes;
use crate::{Change, Context, Host, Plan, Result};

/// The most changes that are listed at once, which bounds the memory that a large tree takes.
const STAGE: usize = 4096;

impl Plan {
    /// Gives `attributes` to all below `root`, and with `follow` to what its symbolic links lead to.
    /// This must be the plan's last step, as a large tree goes on in sequels.
    pub fn ensure_attributes_below(
        self,
        host: &Host,
        root: &Path,
        attributes: &Attributes,
        follow: bool,
    ) -> Result<Self> {
        if attributes.is_empty() {
            return Ok(self);
        }
        let walk = Walk {
            walkers: vec![WalkDir::new(root).min_depth(1).into_iter()],
            entered: HashSet::from([super::resolve(root)]),
            root: root.to_owned(),
            attributes: attributes.clone(),
            follow,
        };
        walk.go_on(host, self)
    }
}

struct Walk {
    walkers: Vec<walkdir::IntoIter>,
    /// Directories reached through links, so that a cycle ends.
    entered: HashSet<PathBuf>,
    root: PathBuf,
    attributes: Attributes,
    follow: bool,
}

impl Walk {
    fn go_on(mut self, host: &Host, mut plan: Plan) -> Result<Plan> {
        let mut changes = Vec::new();
        while changes.len() < STAGE
            && let Some(walker) = self.walkers.last_mut()
        {
            match walker.next() {
                None => drop(self.walkers.pop()),
                // A tree that is in use may lose entries while it is walked.
                Some(Err(error)) if error.path().is_some_and(|path| !path.exists()) => {}
                Some(entry) => self.visit(host, entry.cannot("list", &self.root)?.path(), &mut changes)?,
            }
        }
        let note = Diff::Note(format!(
            "{}: the attributes of {} entries differ",
            self.root.display(),
            changes.len()
        ));
        if let Some(first) = changes.first_mut() {
            first.diffs.push(note);
        }
        plan.changes.append(&mut changes);
        Ok(if self.walkers.is_empty() { plan } else { plan.then(|host, _| self.go_on(host, Plan::new())) })
    }

    fn visit(&mut self, host: &Host, path: &Path, changes: &mut Vec<Change>) -> Result<()> {
        let Some(found) = host.lstat(path)? else { return Ok(()) };
        let change = self.attributes.change(host, path, &found)?;
        changes.extend(change.map(|change| Change { diffs: Vec::new(), ..change }));
        if found.is_symlink() && self.follow && path.exists() {
            let target = super::resolve(path);
            self.visit(host, &target, changes)?;
            if target.is_dir() && self.entered.insert(target.clone()) {
                self.walkers.push(WalkDir::new(target).min_depth(1).into_iter());
            }
        }
        Ok(())
    }
}
