//! The small static program that runs on a host.
