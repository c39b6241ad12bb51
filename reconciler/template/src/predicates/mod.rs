//! Tests, as in `value is name`.

mod results;
mod values;
pub mod versions;

use crate::builtins::Table;

pub const TABLES: &[Table] = &[results::TESTS, values::TYPES, values::COMPARISONS, versions::TESTS];
