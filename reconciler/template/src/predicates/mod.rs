//! Tests, as in `value is name`.

mod results;
mod values;
pub mod versions;

use crate::{
    builtins::Table,
    filters::{addresses, controller, patterns},
};

pub const TABLES: &[Table] = &[
    addresses::TESTS,
    controller::TESTS,
    patterns::TESTS,
    results::TESTS,
    values::COMPARISONS,
    values::TYPES,
    versions::TESTS,
];
