//! A fleet of real hosts for one test, made by `tests/lab/lab`. It needs root.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use super::{checkout, isolated, run, succeed};

/// Hosts are named `h001` and so on, and are in the group `fleet`. They go when this is dropped.
pub struct Lab {
    name: String,
    dir: PathBuf,
}

impl Lab {
    /// `flags` are those of `lab up`, such as `--systemd` and `--no-python`.
    pub fn up(hosts: usize, flags: &[&str]) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        assert!(rustix::process::geteuid().is_root(), "lab tests need root; `--skip lab_` leaves them out");
        let name = format!("test-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let dir = succeed(script(&name).arg("dir")).trim().into();
        let lab = Self { name, dir };
        succeed(script(&lab.name).args(["up", &hosts.to_string()]).args(flags));
        fs::create_dir_all(lab.path("home")).unwrap();
        lab
    }

    /// A path in the fleet's folder, which has `inventory.ini`, `key` and `known_hosts`, and takes a
    /// test's own files. A host's disk is at `hosts/HOST/root`.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.dir.join(path)
    }

    /// A program on the fleet's network, whose loopback is the fleet's own. It starts in the fleet's
    /// folder with `home` there as its home, and the child process is the program itself.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = isolated("nsenter", &self.path("home"));
        command.arg(format!("--net={}", self.network())).arg(program).current_dir(&self.dir);
        // On a busy machine a login can take longer than the default allows.
        command.env("ANSIBLE_TIMEOUT", "60");
        command
    }

    /// Moves this thread, and those that it starts, to the fleet's network.
    pub fn join_network(&self) {
        join(&self.network());
    }

    /// Runs a shell script as root on a host, without SSH. It has to succeed. Returns what it printed.
    #[track_caller]
    pub fn on(&self, host: &str, shell_script: &str) -> String {
        succeed(script(&self.name).args(["on", host, "sh", "-ec", shell_script]))
    }

    fn network(&self) -> String {
        format!("/run/netns/ml-{}-control", self.name)
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        // `lab down` ends every process on the fleet's network, so it must not start there.
        join("/proc/self/ns/net");
        let ran = run(script(&self.name).arg("down"));
        let is_gone = ran.code == Some(0) && fs::remove_dir_all(&self.dir).is_ok();
        assert!(is_gone || std::thread::panicking(), "the fleet did not go: {ran:?}");
    }
}

fn join(network: &str) {
    move_into_link_name_space(File::open(network).unwrap().as_fd(), Some(LinkNameSpaceType::Network))
        .unwrap();
}

fn script(fleet: &str) -> Command {
    let mut command = Command::new(checkout("tests/lab/lab"));
    command.env("FLEET", fleet);
    command
}
