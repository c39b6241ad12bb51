//! The modules for facts, accounts, services and the system's own tables.

pub mod authorized_key;
pub mod cron;
mod fstab;
pub mod getent;
pub mod group;
pub mod hostname;
mod init_script;
pub mod mount;
pub mod service;
pub mod service_facts;
pub mod setup;
pub mod sysctl;
pub mod systemd;
pub mod user;
mod user_home;
