//! Monitoring and installing, on hosts with a real sshd.

mod alerts;
mod package;
