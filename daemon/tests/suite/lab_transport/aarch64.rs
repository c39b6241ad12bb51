//! An x86_64 controller manages an aarch64 host, which qemu stands in for. `tests/run` builds for this.

use std::fs;
use std::process::Command;

use super::*;

const FORMATS: &str = "/proc/sys/fs/binfmt_misc";

/// Has the kernel hand aarch64 programs to qemu, until it is dropped.
struct Emulator(String);

impl Emulator {
    fn register() -> Self {
        let mount = format!("test -e {FORMATS}/register || mount -t binfmt_misc none {FORMATS}");
        succeed(Command::new("sh").args(["-c", &mount]));
        let name = format!("moorline-test-{}", std::process::id());
        let rule = fs::read_to_string("/usr/lib/binfmt.d/qemu-aarch64.conf").unwrap();
        fs::write(format!("{FORMATS}/register"), rule.replacen("qemu-aarch64", &name, 1)).unwrap();
        Self(name)
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        fs::write(format!("{FORMATS}/{}", self.0), "-1").unwrap();
    }
}

#[test]
fn each_host_gets_the_agent_for_its_architecture() {
    let (rig, _emulator) = (Rig::up(2), Emulator::register());
    rig.on_host("echo 'echo aarch64' >/usr/local/bin/uname; chmod +x /usr/local/bin/uname");
    for (address, architecture) in [(ADDRESS, "aarch64"), (SECOND_ADDRESS, "x86_64")] {
        let at = endpoint(&SshTarget { host: address.to_owned(), ..rig.target("") });
        let jobs = vec![
            job("setup", json!({"gather_subset": "min"})),
            copy_job("/etc/sent", b"content"),
            job("command", json!({"cmd": "cat /etc/sent"})),
        ];
        let replies = rig.runtime.block_on(rig.pool.run(&at, Some(&root()), jobs)).unwrap();
        assert_eq!(replies[0].fields["ansible_facts"]["ansible_architecture"], architecture, "{replies:?}");
        assert_eq!(replies[2].fields["stdout"], "content");
    }
}
