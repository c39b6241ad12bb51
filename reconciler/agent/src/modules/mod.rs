//! The registry. A module is one file and one line here.

mod ping;

use crate::runner::{Entry, module};

pub(crate) static MODULES: &[Entry] = &[
    // Files and commands.
    module::<ping::Ping>("ansible.builtin.ping", &[]),
    // Facts, accounts, packages and services.
];
