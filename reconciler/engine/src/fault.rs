//! Why a task gave no answer of its own.

use std::sync::Arc;

use moorline_project::Diagnostic;
use moorline_template::{ErrorKind, RenderError, Unknown};

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub(crate) enum Fault {
    /// It needs a result that only a real run can give.
    Unknown(Arc<Unknown>),
    Undefined(Diagnostic),
    Failed(Diagnostic),
    Unreachable(String),
}

impl Fault {
    pub fn failed(message: impl Into<String>) -> Self {
        Self::Failed(Diagnostic::new(message))
    }

    pub fn into_diagnostic(self) -> Diagnostic {
        match self {
            Self::Unknown(unknown) => RenderError::unknown(unknown).into(),
            Self::Undefined(diagnostic) | Self::Failed(diagnostic) => diagnostic,
            Self::Unreachable(message) => Diagnostic::new(message),
        }
    }
}

impl From<RenderError> for Fault {
    fn from(error: RenderError) -> Self {
        match (error.kind, &error.unknown) {
            (_, Some(unknown)) => Self::Unknown(unknown.clone()),
            // A lookup that a preview may not run.
            (ErrorKind::Unknown, None) => {
                Self::Unknown(Arc::new(Unknown { host: "the controller".into(), task: "a lookup".into() }))
            }
            (ErrorKind::Undefined, _) => Self::Undefined(error.into()),
            _ => Self::Failed(error.into()),
        }
    }
}

impl From<Diagnostic> for Fault {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Failed(diagnostic)
    }
}

impl From<moorline_transport::Error> for Fault {
    fn from(error: moorline_transport::Error) -> Self {
        match error {
            moorline_transport::Error::Unreachable(message) => Self::Unreachable(message),
            moorline_transport::Error::Failed(message) => Self::failed(message),
        }
    }
}
