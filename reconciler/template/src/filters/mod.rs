//! Jinja's filters, Ansible's, and those of collections that are in wide use.

pub mod addresses;
mod basic;
pub mod controller;
mod dicts;
mod digests;
mod json;
pub mod lists;
pub mod numbers;
mod passwords;
mod paths;
pub mod patterns;
mod query;
mod selection;
mod text;
mod web;
mod wrap;
mod yaml;

use crate::builtins::Table;

pub const TABLES: &[Table] = &[
    addresses::FILTERS,
    basic::FILTERS,
    controller::FILTERS,
    dicts::FILTERS,
    digests::FILTERS,
    json::FILTERS,
    lists::FILTERS,
    numbers::FILTERS,
    paths::FILTERS,
    patterns::FILTERS,
    selection::FILTERS,
    text::FILTERS,
    web::FILTERS,
    yaml::FILTERS,
    &[("community.general.json_query", query::json_query)],
];
