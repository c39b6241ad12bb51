//! The changes that a module can ask for.

use std::path::PathBuf;

use moorline_protocol::{Diff, Effect, Fields};
use serde_json::Value;

use crate::archive::Unpacking;
use crate::files::{Attributes, Times};
use crate::{Content, Program};

#[derive(Debug)]
pub struct Change {
    pub operation: Operation,
    pub effect: Effect,
    /// Shown besides the content diff that the runner derives from a write.
    pub diffs: Vec<Diff>,
}

#[derive(Debug)]
pub enum Operation {
    Write(FileWrite),
    /// Acts on a symbolic link itself, not on its target.
    SetAttributes {
        path: PathBuf,
        attributes: Attributes,
    },
    SetTimes {
        path: PathBuf,
        times: Times,
    },
    /// Its parent must exist.
    MakeDirectory {
        path: PathBuf,
        attributes: Attributes,
    },
    /// Makes an empty file, and fails if the name is taken.
    MakeFile {
        path: PathBuf,
        attributes: Attributes,
    },
    /// Replaces a file, a link or an empty directory at `path`.
    Symlink {
        path: PathBuf,
        target: PathBuf,
    },
    /// Replaces a file, a link or an empty directory at `path`.
    HardLink {
        path: PathBuf,
        target: PathBuf,
    },
    /// Removes a file, a link or a whole tree.
    Remove {
        path: PathBuf,
    },
    /// Extracts an archive.
    Unpack(Box<Unpacking>),
    /// Fails unless the program exits with 0 or is [`Program::unchecked`].
    Run(Program),
    /// Needs something that an earlier task may yet provide, such as a file's owner. Check mode predicts
    /// a change and warns; a real run fails for this reason before it makes any of the plan's changes.
    Blocked(String),
    /// Stands for what another change brings about, so that it can have its own effect and diff.
    Implied,
}

/// Replaces a file atomically. It keeps the owner, mode and extended attributes that are not given.
#[derive(Debug)]
pub struct FileWrite {
    /// A symbolic link here is replaced, not followed.
    pub path: PathBuf,
    pub content: Content,
    pub attributes: Attributes,
    /// A command that must accept the new content, with `%s` for the file that holds it.
    pub validate: Option<String>,
    pub backup: bool,
    /// Whether to write in place where the file can't be replaced, as on a bind mount.
    pub unsafe_writes: bool,
    /// Leaves the content out of the diff.
    pub conceal: bool,
}

impl Operation {
    /// Why it can't be carried out on the host as it is.
    pub(crate) fn obstacle(&self) -> Option<&str> {
        match self {
            Self::Blocked(reason) => Some(reason),
            Self::Write(FileWrite { attributes, .. })
            | Self::SetAttributes { attributes, .. }
            | Self::MakeDirectory { attributes, .. }
            | Self::MakeFile { attributes, .. } => attributes.obstacle.as_deref(),
            Self::Unpack(unpacking) => unpacking.attributes.obstacle.as_deref(),
            _ => None,
        }
    }
}

impl FileWrite {
    pub fn new(path: impl Into<PathBuf>, content: Content) -> Self {
        Self {
            path: path.into(),
            content,
            attributes: Attributes::default(),
            validate: None,
            backup: false,
            unsafe_writes: false,
            conceal: false,
        }
    }
}

/// An operation counts as a [`Effect::Difference`] unless [`Change::effect`] says otherwise.
impl From<Operation> for Change {
    fn from(operation: Operation) -> Self {
        Self { operation, effect: Effect::Difference, diffs: Vec::new() }
    }
}

impl Change {
    pub fn write(write: FileWrite) -> Self {
        Operation::Write(write).into()
    }

    pub fn run(program: Program) -> Self {
        Operation::Run(program).into()
    }

    pub fn remove(path: impl Into<PathBuf>) -> Self {
        Operation::Remove { path: path.into() }.into()
    }

    pub fn blocked(reason: impl Into<String>) -> Self {
        Operation::Blocked(reason.into()).into()
    }

    pub fn effect(mut self, effect: Effect) -> Self {
        self.effect = effect;
        self
    }

    /// The same change, to be shown but not made.
    pub fn implied(self) -> Self {
        Self { operation: Operation::Implied, ..self }
    }

    pub fn diff(mut self, diff: Diff) -> Self {
        self.diffs.push(diff);
        self
    }

    /// Adds a property, such as `state`, to the diff.
    pub fn property(mut self, name: &str, old: impl Into<Value>, new: impl Into<Value>) -> Self {
        if !matches!(self.diffs.last(), Some(Diff::Properties { .. })) {
            self.diffs.push(Diff::Properties { before: Fields::new(), after: Fields::new() });
        }
        if let Some(Diff::Properties { before, after }) = self.diffs.last_mut() {
            before.insert(name.to_owned(), old.into());
            after.insert(name.to_owned(), new.into());
        }
        self
    }
}
