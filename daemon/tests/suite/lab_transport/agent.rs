//! Getting the agent onto an awkward host, and keeping it what we sent.

use moorline_transport::{AgentBinary, Agents};

use super::*;

impl Rig {
    /// Starts a new agent, and returns the folder that it runs from.
    fn agent_folder(&self, user: Option<&Become>) -> Result<String, Error> {
        self.reset();
        self.shell(&self.target(""), user, "dirname $(readlink /proc/$PPID/exe)")
    }
}

#[test]
fn a_noisy_login_shell() {
    let rig = Rig::up(1);
    rig.on_host(
        r"noise='printf \\033[1mWelcome:\\0\\377; seq 5000; echo moorline >&2; printf no-line-end'
        printf '%s\n' $noise | tr '\n' ' ' | tee ~deploy/.bashrc >/root/.profile",
    );
    assert_eq!(rig.log_in(&rig.target("")).unwrap(), "deploy");
    let login = Become { flags: Some("-i".to_owned()), ..root() };
    assert_eq!(rig.shell(&rig.target(""), Some(&login), "id -un").unwrap(), "root");

    rig.on_host("echo yes >~deploy/.bashrc");
    assert_failed(rig.log_in(&rig.target("")), "the login shell prints without end");
    rig.on_host("usermod -s /usr/sbin/nologin deploy");
    assert_failed(rig.log_in(&rig.target("")), "This account is currently not available");
}

#[test]
fn folders_that_are_noexec_read_only_or_full_are_passed_over() {
    let rig = Rig::up(1);
    let steps = [
        ("true", "/var/tmp"),
        ("mount -t tmpfs -o noexec none /var/tmp", "/home/deploy"),
        ("rm -r ~deploy/.moorline-*; mount --bind -o ro ~deploy ~deploy", "/tmp"),
        ("mount -t tmpfs -o size=64k none /tmp", "/dev/shm"),
    ];
    for (change, parent) in steps {
        rig.on_host(change);
        assert_eq!(rig.agent_folder(None).unwrap(), format!("{parent}/.moorline-1000"));
    }
    assert_eq!(rig.on_host("find /tmp /var/tmp -mindepth 1"), "");
    rig.on_host("mount -t tmpfs -o noexec none /dev/shm");
    assert_failed(rig.agent_folder(None), "is read-only, full, mounted noexec");
    assert_eq!(rig.agent_folder(Some(&root())).unwrap(), "/root/.moorline-0");
}

#[test]
fn it_is_sent_once_checked_each_time_and_old_versions_go() {
    let rig = Rig::up(1);
    let folder = rig.agent_folder(None).unwrap();
    let inode = || rig.on_host(&format!("stat -c '%i %z' {folder}/agent-*"));
    let first = inode();
    rig.agent_folder(None).unwrap();
    assert_eq!(inode(), first);

    let name = format!("agent-{}", agents::embedded().for_arch(std::env::consts::ARCH).unwrap().sha1);
    rig.on_host(&format!(
        "cd {folder}; rm {name}; printf '#!/bin/sh\ntouch /tmp/ran' | tee {name} agent-old >new.999999; chmod +x *"
    ));
    rig.agent_folder(None).unwrap();
    assert_eq!(rig.on_host(&format!("test ! -e /tmp/ran; ls {folder}")), name);
}

#[test]
fn a_folder_that_another_user_controls_is_never_used() {
    let rig = Rig::up(1);
    let setups = [
        "install -d -m 700 -o deploy /var/tmp/.moorline-0",
        "install -d -m 777 /var/tmp/.moorline-0",
        "install -d -m 700 /srv/linked; ln -s /srv/linked /var/tmp/.moorline-0",
        "chmod 777 /var/tmp",
    ];
    for setup in setups {
        rig.on_host(&format!("rm -rf /var/tmp/.moorline-0 /root/.moorline-0; {setup}"));
        assert_eq!(rig.agent_folder(Some(&root())).unwrap(), "/root/.moorline-0", "{setup}");
    }
    assert_eq!(rig.on_host("stat -c '%U %a' /root/.moorline-0 /root/.moorline-0/*"), "root 700\nroot 700");
}

#[test]
fn a_missing_agent_says_how_to_add_it() {
    let mut rig = Rig::up(1);
    let other = AgentBinary { arch: "s390x", ..agents::embedded().0[0] };
    rig.pool = Pool::new(PoolOptions { agents: Agents(vec![other]), pinned_keys: None });
    let advice = format!("MOORLINE_AGENT_TARGETS={}-unknown-linux-gnu", std::env::consts::ARCH);
    assert_failed(rig.log_in(&rig.target("")), &advice);
}

#[test]
fn the_least_that_a_host_needs_is_named() {
    let rig = Rig::up(1);
    rig.on_host("rm /usr/bin/sha1sum");
    assert_failed(rig.log_in(&rig.target("")), "the host has no `sha1sum` command");
}
