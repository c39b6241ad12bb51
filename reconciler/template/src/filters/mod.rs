//! Jinja's filters, Ansible's, and those of collections that are in wide use.

mod basic;
mod dicts;
pub mod lists;
pub mod numbers;
mod selection;

use crate::builtins::Table;

pub const TABLES: &[Table] =
    &[basic::FILTERS, dicts::FILTERS, lists::FILTERS, numbers::FILTERS, selection::FILTERS];
