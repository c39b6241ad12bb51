//! What a render must report about the values it read.

use crate::{Text, Value};

bitflags::bitflags! {
    /// Marks spread: a render carries every mark of every value that it read.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Marks: u16 {
        /// From a vault, a password or a `no_log` task.
        const SECRET = 1;
        /// From a host or a lookup, so never evaluated as an expression.
        const UNTRUSTED = 1 << 1;
        /// A remembered result that stands in for a task that a preview skipped.
        const ASSUMED = 1 << 2;
        /// From outside Git, such as the controller's environment or a URL.
        const EXTERNAL = 1 << 3;
        /// Differs at each render: the time, or unseeded randomness.
        const VOLATILE = 1 << 4;
        /// Derives from a task's result.
        const REGISTERED = 1 << 5;
        /// The fact that holds a host's environment variables.
        const HOST_ENVIRONMENT = 1 << 6;
        /// A fact that holds serial numbers of a host's hardware.
        const HOST_SERIALS = 1 << 7;
        /// A fact of the subset `hardware`, which costs a host most to gather.
        const HOST_HARDWARE = 1 << 8;
    }
}

/// A value whose marks pass to whatever reads it, or any part of it.
#[derive(Debug)]
pub struct Marked {
    pub value: Value,
    pub marks: Marks,
}

/// Stands for a result that only a real run can give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unknown {
    /// The host that would have to run the task.
    pub host: Text,
    /// The name of the task that was not run.
    pub task: Text,
}
