//! Why a render gave no value.

use std::sync::Arc;

use crate::{Origin, Unknown};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// It needs a variable, key or item that does not exist. Only this kind yields to `default`.
    Undefined,
    /// It needs a result that only a real run can give.
    Unknown,
    Syntax,
    Failed,
}

/// The message may quote data, so it is as secret as the renderer's marks say.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct RenderError {
    pub kind: ErrorKind,
    pub message: String,
    /// The innermost template with a known place.
    pub origin: Option<Origin>,
    /// What was missing, if the kind is `Unknown`.
    pub unknown: Option<Arc<Unknown>>,
}

impl RenderError {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), origin: None, unknown: None }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    pub fn undefined(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Undefined, message)
    }

    pub fn unknown(unknown: Arc<Unknown>) -> Self {
        let message =
            format!("it needs the result of `{}` on {}, which was not run", unknown.task, unknown.host);
        Self { unknown: Some(unknown), ..Self::new(ErrorKind::Unknown, message) }
    }

    /// Gives the error a place, unless it has one.
    pub fn at(mut self, origin: Option<&Origin>) -> Self {
        self.origin = self.origin.or_else(|| origin.cloned());
        self
    }
}

impl From<moorline_pyregex::Error> for RenderError {
    fn from(error: moorline_pyregex::Error) -> Self {
        failure(error)
    }
}

/// Another library's error as a failure of the render.
pub fn failure(error: impl ToString) -> RenderError {
    RenderError::failed(error.to_string())
}

/// An error of the kind `Failed`, from a format string.
macro_rules! failed {
    ($($message:tt)*) => {
        $crate::RenderError::failed(format!($($message)*))
    };
}
pub(crate) use failed;
