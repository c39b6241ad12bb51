//! `file`: directories, links, attributes and removals.

mod link;
mod times;

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::args::yes;
use crate::files::{self, Attributes, FileOptions};
use crate::{
    Change, Depth, Failure, Host, HostPath, Listing, Module, Operation, Plan, Result, Watched, fail, register,
};

register!(Listing::of::<File>("ansible.builtin.file", &[]));

#[derive(Deserialize)]
pub struct File {
    #[serde(alias = "dest", alias = "name")]
    path: HostPath,
    state: Option<State>,
    /// Kept as written, since a link's target is relative to the link.
    src: Option<String>,
    #[serde(default)]
    recurse: bool,
    #[serde(default)]
    force: bool,
    #[serde(default = "yes")]
    follow: bool,
    #[serde(rename = "..times")]
    times: times::TimeOptions,
    #[serde(rename = "..")]
    file: FileOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Absent,
    Directory,
    File,
    Hard,
    Link,
    Touch,
}

impl Module for File {
    fn plan(self, host: &Host) -> Result<Plan> {
        self.plan_state(host).map_err(|failure| failure.with("path", &self.path))
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Attributes.of([&self.path])
    }
}

impl File {
    fn plan_state(&self, host: &Host) -> Result<Plan> {
        let found = host.lstat(&self.path)?;
        let state = self.state.unwrap_or(match files::state(found.as_ref()) {
            "link" => State::Link,
            "hard" => State::Hard,
            "directory" => State::Directory,
            "absent" if self.recurse => State::Directory,
            _ => State::File,
        });
        if self.recurse && state != State::Directory {
            fail!("`recurse` needs `state: directory`");
        }
        if self.source(host).is_some() && !matches!(state, State::Link | State::Hard) {
            fail!("`src` needs `state: link` or `state: hard`");
        }
        if state == State::Absent {
            return self.absent(found.as_ref());
        }
        if self.path.as_os_str().is_empty() {
            fail!("`path` is empty");
        }
        let attributes = self.file.resolve(host)?;
        match state {
            State::Directory => self.directory(host, &attributes),
            State::Link => self.symbolic_link(host, found.as_ref(), &attributes),
            State::Hard => self.hard_link(host, &attributes),
            State::Touch => self.touch(host, &attributes),
            State::File | State::Absent => self.existing_file(host, &attributes),
        }
    }

    fn source(&self, host: &Host) -> Option<PathBuf> {
        self.src.as_deref().filter(|src| !src.is_empty()).map(|src| host.expand(src).into())
    }

    /// The path, or where it leads if it is a link to follow.
    fn subject(&self) -> PathBuf {
        if self.follow && self.path.is_symlink() {
            files::resolve(&self.path)
        } else {
            self.path.to_path_buf()
        }
    }

    /// Brings the attributes and times of what is at `path` into line.
    fn adjust(&self, host: &Host, plan: &mut Plan, path: &Path, attributes: &Attributes) -> Result<()> {
        plan.ensure_attributes(host, path, attributes)?;
        plan.changes.extend(self.times.change(host, path, self.state == Some(State::Touch))?);
        Ok(())
    }

    fn absent(&self, found: Option<&Metadata>) -> Result<Plan> {
        let mut plan = Plan::new().with("path", &self.path).with("state", "absent");
        if found.is_none() {
            return Ok(plan);
        }
        // `{{ base }}/{{ name }}` with empty variables must not wipe the host.
        if !self.path.is_symlink() && files::resolve(&self.path) == Path::new("/") {
            fail!("refusing to remove /");
        }
        plan.push(Change::remove(&*self.path).property("state", files::state(found), "absent"));
        Ok(plan)
    }

    fn existing_file(&self, host: &Host, attributes: &Attributes) -> Result<Plan> {
        let path = self.subject();
        let state = files::state(host.lstat(&path)?.as_ref());
        if !matches!(state, "file" | "hard") {
            let message = format!("{} should be a file, but is {state}", path.display());
            return Err(Failure::new(message).with("state", state));
        }
        let mut plan = Plan::new().with("path", files::text(&path));
        self.adjust(host, &mut plan, &path, attributes)?;
        Ok(plan)
    }

    fn directory(&self, host: &Host, attributes: &Attributes) -> Result<Plan> {
        let path = self.subject();
        let mut plan = Plan::new().with("path", files::text(&path));
        let found = host.lstat(&path)?;
        if found.as_ref().is_some_and(|found| !found.is_dir()) {
            fail!("{} already exists as a {}", path.display(), files::state(found.as_ref()));
        }
        if plan.make_directories(host, &path, attributes)? {
            let last = plan.changes.pop().map(|change| change.property("state", "absent", "directory"));
            plan.changes.extend(last);
        }
        self.adjust(host, &mut plan, &path, attributes)?;
        if self.recurse && found.is_some() {
            return plan.ensure_attributes_below(host, &path, attributes, self.follow);
        }
        Ok(plan)
    }

    fn touch(&self, host: &Host, attributes: &Attributes) -> Result<Plan> {
        let path = self.subject();
        let mut plan = Plan::new().with("dest", &self.path);
        if host.lstat(&path)?.is_none() {
            let make = Operation::MakeFile { path: path.clone(), attributes: attributes.clone() };
            plan.push(Change::from(make).property("state", "absent", "touch"));
        }
        self.adjust(host, &mut plan, &path, attributes)?;
        Ok(plan)
    }
}
