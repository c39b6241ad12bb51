//! The registry. A module is one file and one line here.

mod blockinfile;
mod command;
mod copy;
mod file;
mod lineinfile;
mod ping;
mod replace;
mod stat;

use crate::runner::{Entry, module};

pub(crate) static MODULES: &[Entry] = &[
    // Files and commands.
    module::<ping::Ping>("ansible.builtin.ping", &[]),
    module::<blockinfile::BlockInFile>("ansible.builtin.blockinfile", &[]),
    module::<command::Command<false>>("ansible.builtin.command", &[]),
    module::<command::Command<true>>("ansible.builtin.shell", &[]),
    module::<copy::Copy>("ansible.builtin.copy", &[]),
    module::<file::File>("ansible.builtin.file", &[]),
    module::<lineinfile::LineInFile>("ansible.builtin.lineinfile", &[]),
    module::<replace::Replace>("ansible.builtin.replace", &[]),
    module::<stat::Stat>("ansible.builtin.stat", &[]),
    // Facts, accounts, packages and services.
];
