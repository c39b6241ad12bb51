//! The registry. A module is one file and one line here.

mod blockinfile;
mod command;
mod copy;
mod file;
mod lineinfile;
mod packages;
mod ping;
mod replace;
mod stat;
mod system;

use crate::runner::{Entry, dispatcher, module};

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
    module::<system::setup::Setup>("ansible.builtin.setup", &[]),
    module::<system::cron::Cron>("ansible.builtin.cron", &[]),
    module::<system::group::Group>("ansible.builtin.group", &[]),
    module::<system::user::User>("ansible.builtin.user", &[]),
    module::<packages::apt::Apt>("ansible.builtin.apt", &[]),
    dispatcher("ansible.builtin.package", packages::package::parameters, packages::package::plan),
];
