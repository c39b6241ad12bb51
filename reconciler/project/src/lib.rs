//! What an Ansible repository says.

mod diagnostic;

pub use diagnostic::{Diagnostic, Result};
