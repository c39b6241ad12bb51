//! Hosts behind a bastion or a `ProxyCommand`.

use futures::future::join_all;

use super::*;

const THIRD_ADDRESS: &str = "10.77.0.4";

impl Rig {
    fn behind(&self, address: &str, args: &str) -> SshTarget {
        SshTarget { host: address.to_owned(), ..self.target(args) }
    }

    fn came_from(&self, target: &SshTarget) -> Result<String, Error> {
        self.shell(target, Some(&root()), "true")?;
        self.shell(target, None, "echo ${SSH_CONNECTION%% *}")
    }

    /// Logs in under many inventory names at once, which makes as many connections.
    fn crowd(&self, target: &SshTarget, size: usize) {
        let ping = async |number| {
            let at = Endpoint { name: format!("alias{number}"), ..endpoint(target) };
            self.pool.run(&at, None, vec![job("ping", json!({}))]).await.err()
        };
        let errors: Vec<_> =
            self.runtime.block_on(join_all((0..size).map(ping))).into_iter().flatten().collect();
        assert_eq!(errors, []);
    }
}

#[test]
fn hosts_share_one_connection_to_their_bastion() {
    let rig = Rig::up(3);
    for address in [SECOND_ADDRESS, THIRD_ADDRESS] {
        assert_eq!(rig.came_from(&rig.behind(address, &format!("-J deploy@{ADDRESS}"))).unwrap(), ADDRESS);
    }
    assert_eq!(rig.on_host("ss -Htn state established sport 22 | wc -l"), "1");

    let chain =
        rig.behind(THIRD_ADDRESS, &format!("-o ProxyJump=deploy@{ADDRESS},deploy@{SECOND_ADDRESS}:22"));
    assert_eq!(rig.came_from(&chain).unwrap(), SECOND_ADDRESS);
    rig.reset();
    rig.wait_on_host("! ss -Htn state established | grep -q .");
}

#[test]
fn a_bastion_s_faults_name_it_and_pass() {
    let rig = Rig::up(2);
    rig.sshd(2200, "-o AllowTcpForwarding=no");
    let through = |bastion: &str, args| rig.behind(SECOND_ADDRESS, &format!("-J {bastion} {args}"));
    let bastion = format!("deploy@{ADDRESS}");
    assert_unreachable(rig.log_in(&through(&format!("{bastion}:2200"), "")), "does not allow forwarding");
    assert_unreachable(
        rig.log_in(&through(&format!("{bastion}:2201"), "")),
        "its bastion failed: can't connect",
    );
    assert_unreachable(rig.log_in(&through(&bastion, "-p 2201")), "port 22 can't reach it");

    let target = through(&bastion, "");
    rig.log_in(&target).unwrap();
    rig.on_host("kill -KILL $(pgrep -u deploy sshd)");
    rig.wait_on_host("! ss -Htn state established | grep -q .");
    assert_eq!(rig.came_from(&target).unwrap(), ADDRESS);

    rig.here(&format!("sed -i '/^{ADDRESS} /d' known_hosts"));
    assert_unreachable(rig.log_in(&target), &format!("the host key of {ADDRESS} is not known"));
}

#[test]
fn a_proxy_command_carries_the_connection() {
    let rig = Rig::up(2);
    let through = |command: &str| rig.behind(SECOND_ADDRESS, &format!("-o ProxyCommand='{command}'"));
    let ssh = format!("ssh -F none -i key -o UserKnownHostsFile=known_hosts -W %h:%p deploy@{ADDRESS}");
    assert_eq!(rig.came_from(&through(&ssh)).unwrap(), ADDRESS);
    assert_unreachable(rig.log_in(&through(&format!("{ssh} -p 2200"))), "port 2200: Connection refused");
    assert_unreachable(rig.log_in(&through("no-such-proxy %h")), "no-such-proxy: not found");
    rig.wait_on_host("! ss -Htn state established | grep -q .");
}

#[test]
fn an_uncleared_revision_starts_no_program_of_its_own() {
    let rig = Rig::up(2);
    let uncleared = rig.pool.uncleared();
    let look = |target: &SshTarget, user| rig.runtime.block_on(shell(&uncleared, target, user, "id -un"));
    let fleet = rig.lab.path("").display().to_string();
    let ssh = format!(
        "ssh -F none -i {fleet}/key -o UserKnownHostsFile={fleet}/known_hosts -W %h:%p deploy@{ADDRESS}"
    );
    let in_checkout = |name: &str, command: &str| {
        std::fs::create_dir_all(rig.lab.path(name)).unwrap();
        let args = format!("-o UserKnownHostsFile={fleet}/known_hosts -o ProxyCommand='{command}'");
        let (key_file, base_dir) = (Some(rig.lab.path("key")), rig.lab.path(name));
        SshTarget { key_file, base_dir, ..rig.behind(SECOND_ADDRESS, &args) }
    };
    look(&in_checkout("new", &ssh), None).unwrap();
    let custom = format!("env {ssh}");
    assert_unreachable(look(&in_checkout("new", &custom), None), "ProxyCommand would run a program from");
    rig.shell(&in_checkout("approved", &custom), None, "true").unwrap();
    look(&in_checkout("newer", &custom), None).unwrap();

    let with = |exe: &str, flags: &str| Become {
        exe: Some(exe.to_owned()),
        flags: Some(flags.to_owned()),
        ..root()
    };
    let users = [
        with("/usr/bin/sudo", "-H -S -n"),
        with("touch /tmp/ran; sudo", ""),
        with("sudo", "touch /tmp/ran --"),
    ];
    assert_eq!(look(&rig.target(""), Some(&users[0])).unwrap(), "root");
    assert_failed(look(&rig.target(""), Some(&users[1])), "become_exe would run");
    assert_failed(look(&rig.target(""), Some(&users[2])), "become_flags would run");
    rig.on_host("test ! -e /tmp/ran");
}

#[test]
fn max_startups_only_delays_a_crowd_on_a_host_or_its_bastion() {
    let rig = Rig::up(2);
    rig.sshd(2200, "-o MaxStartups=2");
    let patient = |target| SshTarget { timeout: Duration::from_secs(90), ..target };
    rig.crowd(&patient(rig.target("-p 2200")), 8);
    rig.crowd(&patient(rig.behind(SECOND_ADDRESS, &format!("-J deploy@{ADDRESS}:2200"))), 14);
}
