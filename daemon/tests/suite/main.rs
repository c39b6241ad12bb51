//! The tests of the whole program. They are one binary, so that it is linked once.
//!
//! Modules whose names start with `lab_` need root.

#![allow(clippy::unwrap_used)]

mod conformance;
mod daemon;
mod lab_collections;
mod lab_daemon;
mod lab_differential;
mod lab_lookahead;
mod lab_operate;
mod lab_site;
mod lab_system;
mod lab_transport;
mod operate;
mod playbook;
mod plugins;
mod support;
mod transcripts;
