//! SSH, on russh. Nothing outside this module and `known_hosts` knows that library.

mod algorithms;
mod config;
mod connection;
mod dial;
mod identity;
mod login;
mod proxy_command;
mod remote;
mod session;
mod vouch;
mod wire;

pub(crate) use connection::Connection;
pub(crate) use dial::Dialer;
pub(crate) use remote::Remote;
pub(crate) use session::{Input, Output};
