//! Connections as a user of `moorline playbook` meets them.

use std::fs::{self, File};
use std::process::{Command, Stdio};

use super::*;
use crate::support::{MOORLINE, run, write};

fn playbook(lab: &Lab, name: &str, tasks: Value) -> Command {
    write(lab.path(name), json!([{"hosts": "fleet", "gather_facts": false, "tasks": tasks}]).to_string());
    let mut command = lab.command(MOORLINE);
    command.args(["playbook", "-i", "inventory.ini", name]);
    command
}

#[test]
fn inventory_variables_reach_ssh_and_become() {
    let rig = Rig::up(2);
    rig.lab.on("h002", "echo deploy:login-secret | chpasswd; echo root:su-secret | chpasswd");
    rig.lab.on("h002", "rm ~deploy/.ssh/authorized_keys");
    let variables = json!({
        "ansible_password": "login-secret",
        "ansible_ssh_extra_args": format!("-J deploy@{ADDRESS}"),
        "ansible_become_method": "su",
        "ansible_become_password": "su-secret",
    });
    write(rig.lab.path("host_vars/h002.json"), variables.to_string());
    let tasks = json!([{"shell": "echo $(id -un) ${SSH_CLIENT%% *} >/etc/who", "become": true}]);
    let printed = succeed(playbook(&rig.lab, "site.yml", tasks).arg("-vvv"));
    assert!(!printed.contains("-secret"), "{printed}");
    assert_eq!(rig.on_host("cat /etc/who"), "root");
    assert_eq!(rig.lab.on("h002", "cat /etc/who").trim(), format!("root {ADDRESS}"));
}

#[test]
fn a_wrong_host_key_and_a_refused_connection_each_get_one_line() {
    let rig = Rig::up(2);
    rig.here(&format!(
        "sed -i '/^{ADDRESS} /d' known_hosts; echo {ADDRESS} $(ssh-keygen -yf key) >>known_hosts
        sed -i '/^h002/s/$/ ansible_port=2200/' inventory.ini"
    ));
    let ran = run(&mut playbook(&rig.lab, "site.yml", json!([{"shell": "touch /tmp/ran"}])));
    assert_eq!(ran.code, Some(4), "{ran:?}");
    for (host, cause) in [("h001", "the host key of 10.77.0.2 has changed"), ("h002", "Connection refused")] {
        let lines: Vec<_> = [&ran.stdout, &ran.stderr].into_iter().flat_map(|text| text.lines()).collect();
        let lines: Vec<_> = lines.into_iter().filter(|line| line.contains(cause)).collect();
        assert!(matches!(lines[..], [line] if line.contains(host)), "{ran:?}");
        rig.lab.on(host, "test ! -e /tmp/ran");
    }
}

#[test]
fn a_second_run_waits_for_the_first_and_a_check_does_not() {
    let rig = Rig::up(1);
    let log = |word: &str| json!({"shell": format!("echo {word} >>/tmp/log")});
    let tasks = json!([log("one"), {"shell": "until [ -e /tmp/go ]; do sleep 0.1; done"}, log("two")]);
    let mut first = playbook(&rig.lab, "first.yml", tasks).stdout(Stdio::null()).spawn().unwrap();
    rig.wait_on_host("test -e /tmp/log");

    let mut second = playbook(&rig.lab, "second.yml", json!([log("three")]));
    let said = rig.lab.path("said");
    let mut second = second.stdout(Stdio::null()).stderr(File::create(&said).unwrap()).spawn().unwrap();
    let holder = format!("process {}); waiting", first.id());
    wait_until("the second run names the first", || fs::read_to_string(&said).unwrap().contains(&holder));
    succeed(playbook(&rig.lab, "check.yml", json!([{"ping": {}}])).arg("--check"));

    rig.on_host("touch /tmp/go");
    assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
    assert_eq!(rig.on_host("echo $(cat /tmp/log)"), "one two three");
}
