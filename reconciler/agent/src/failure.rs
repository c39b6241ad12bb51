//! Why a module failed.

use std::fmt::Display;
use std::path::Path;

use moorline_protocol::{Fields, Referral};
use serde_json::Value;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// A message for `msg`, and other values for `register`, such as `rc`.
#[derive(Debug)]
pub struct Failure {
    pub message: String,
    pub fields: Box<Fields>,
    pub referral: Option<Referral>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), fields: Box::default(), referral: None }
    }

    /// The task is valid, and Ansible's own module can do it. The message is for where that can't run.
    pub fn beyond_native(message: impl Into<String>) -> Self {
        Self { referral: Some(Referral::Twin), ..Self::new(message) }
    }

    /// The task is for that package manager's module, which is not native.
    pub fn for_package_manager(name: &str) -> Self {
        let message = format!("this task needs the module `{name}`, which is not native");
        Self { referral: Some(Referral::PackageManager(name.to_owned())), ..Self::new(message) }
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.fields.insert(name.to_owned(), value.into());
        self
    }
}

/// Returns a [`Failure`] with a formatted message.
macro_rules! fail {
    ($($message:tt)*) => {
        return Err($crate::Failure::new(format!($($message)*)))
    };
}
pub(crate) use fail;

/// Says what was being attempted when an error arose.
pub trait Context<T>: Sized {
    fn context(self, attempt: impl FnOnce() -> String) -> Result<T>;

    /// Gives messages such as "can't read /etc/motd: Permission denied".
    fn cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.context(|| format!("can't {verb} {}", path.display()))
    }
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn context(self, attempt: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|error| Failure::new(format!("{}: {error}", attempt())))
    }
}
