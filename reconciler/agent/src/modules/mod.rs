//! The registry. A module is one file, declared with `mod`, and one line of this table.

mod assemble;
mod async_status;
mod attempt;
mod blockinfile;
mod command;
mod copy;
mod file;
mod find;
mod get_url;
mod git;
mod ini_file;
mod known_hosts;
mod lineinfile;
mod packages;
mod ping;
mod replace;
mod script;
mod slurp;
mod stat;
mod system;
mod tempfile;
mod unarchive;
mod uri;
mod wait_for;

use moorline_protocol::Reach::{Always, IfTold};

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
    module::<assemble::Assemble>("ansible.builtin.assemble", &[]),
    module::<async_status::AsyncStatus>("ansible.builtin.async_status", &[]),
    module::<find::Find>("ansible.builtin.find", &[]),
    module::<get_url::GetUrl>("ansible.builtin.get_url", &[]).reaching(Always),
    module::<git::Git>("ansible.builtin.git", &[]).reaching(Always),
    module::<known_hosts::KnownHosts>("ansible.builtin.known_hosts", &[]),
    module::<script::Script>("ansible.builtin.script", &[]),
    module::<slurp::Slurp>("ansible.builtin.slurp", &[]),
    module::<tempfile::TempFile>("ansible.builtin.tempfile", &[]),
    module::<unarchive::Unarchive>("ansible.builtin.unarchive", &[]).reaching(IfTold),
    module::<uri::Uri>("ansible.builtin.uri", &[]).reaching(Always),
    module::<wait_for::WaitFor>("ansible.builtin.wait_for", &[]).reaching(Always),
    module::<ini_file::IniFile>("community.general.ini_file", &["ansible.builtin.ini_file"]),
    // Facts, accounts, packages and services.
    module::<system::setup::Setup>("ansible.builtin.setup", &[]),
    module::<system::authorized_key::AuthorizedKey>(
        "ansible.posix.authorized_key",
        &["ansible.builtin.authorized_key"],
    )
    .reaching(IfTold),
    module::<system::cron::Cron>("ansible.builtin.cron", &[]),
    module::<system::getent::Getent>("ansible.builtin.getent", &[]),
    module::<system::group::Group>("ansible.builtin.group", &[]),
    module::<system::hostname::Hostname>("ansible.builtin.hostname", &[]),
    module::<system::mount::Mount>("ansible.posix.mount", &["ansible.builtin.mount"]),
    dispatcher::<system::service::Service>("ansible.builtin.service"),
    module::<system::service_facts::ServiceFacts>("ansible.builtin.service_facts", &[]),
    module::<system::sysctl::Sysctl>("ansible.posix.sysctl", &["ansible.builtin.sysctl"]),
    module::<system::systemd::Systemd>("ansible.builtin.systemd_service", &["ansible.builtin.systemd"]),
    module::<system::user::User>("ansible.builtin.user", &[]),
    module::<packages::apt::Apt>("ansible.builtin.apt", &[]).reaching(IfTold),
    module::<packages::apt_repository::AptRepository>("ansible.builtin.apt_repository", &[]).reaching(IfTold),
    module::<packages::deb822_repository::Deb822Repository>("ansible.builtin.deb822_repository", &[])
        .reaching(IfTold),
    module::<packages::debconf::Debconf>("ansible.builtin.debconf", &[]),
    module::<packages::dnf::Dnf>("ansible.builtin.dnf", &["ansible.builtin.dnf5", "ansible.builtin.yum"])
        .reaching(IfTold),
    dispatcher::<packages::package::Package>("ansible.builtin.package").reaching(IfTold),
    module::<packages::package_facts::PackageFacts>("ansible.builtin.package_facts", &[]),
];
