//! A module is one file, which registers itself, and its `mod` line.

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
