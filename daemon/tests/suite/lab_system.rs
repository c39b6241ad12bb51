//! What the system modules do that a scenario beside Ansible can't show.

use crate::support::{Lab, MOORLINE, Ran, assert_contains, run, write};

fn play(lab: &Lab, tasks: &str, arguments: &[&str]) -> Ran {
    write(
        lab.path("site.yml"),
        format!("- hosts: h001\n  become: true\n  gather_facts: false\n  tasks:{tasks}"),
    );
    run(lab.command(MOORLINE).args(["playbook", "-i", "inventory.ini", "site.yml"]).args(arguments))
}

#[track_caller]
fn assert_recap(ran: &Ran, counts: &str) {
    assert_contains(&ran.stdout.split_whitespace().collect::<Vec<_>>().join(" "), counts);
}

#[test]
fn a_play_goes_on_after_a_reboot() {
    let lab = Lab::up(1, &["--systemd", "--no-python"]);
    let boot_id = || lab.on("h001", "cat /proc/sys/kernel/random/boot_id");
    lab.on("h001", "systemctl is-system-running --wait || true");
    let before = boot_id();
    let tasks = "
    - {reboot: {reboot_timeout: 120}, register: result}
    - wait_for_connection:
    - {ping: , failed_when: not result.rebooted}";
    assert_recap(&play(&lab, tasks, &["--check"]), "ok=2 changed=1 unreachable=0 failed=0 skipped=1");
    assert_eq!(boot_id(), before);
    assert_recap(&play(&lab, tasks, &[]), "ok=3 changed=1 unreachable=0 failed=0");
    assert_ne!(boot_id(), before);
}

#[test]
fn waits_that_come_to_nothing_fail_the_task() {
    let lab = Lab::up(1, &[]);
    let tasks = "
    - {reboot: {reboot_command: 'true', reboot_timeout: 3}, ignore_errors: true}
    - {reboot: {reboot_command: 'false'}, ignore_errors: true}
    - {wait_for_connection: {timeout: 1}, vars: {ansible_port: 23}}";
    let ran = play(&lab, tasks, &[]);
    assert_contains(&ran.stdout, "did not come back from a reboot within 3 seconds");
    assert_contains(&ran.stdout, "the reboot command exited with status 1");
    assert_recap(&ran, "unreachable=0 failed=1 skipped=0 rescued=0 ignored=2");
}

#[test]
fn apt_waits_for_a_lock_and_starts_nothing_for_a_package_that_is_there() {
    let lab = Lab::up(1, &["--no-python"]);
    // A hook keeps another apt-get, and its lock, alive for three seconds.
    lab.on(
        "h001",
        "setsid apt-get install -y -o 'DPkg::Pre-Invoke::=touch /run/locked; sleep 3' unzip >/dev/null 2>&1 &
        until test -e /run/locked; do sleep 0.1; done",
    );
    assert_recap(&play(&lab, "\n    - apt: {name: tree}", &[]), "ok=1 changed=1");
    lab.on("h001", "tree --version; for tool in apt-get apt-cache dpkg dpkg-query; do ln -f /bin/false /usr/bin/$tool; done");
    assert_recap(
        &play(&lab, "\n    - apt: {name: [tree, unzip]}\n    - apt: {name: jq, state: absent}", &[]),
        "ok=2 changed=0",
    );
}

#[test]
fn init_scripts_run_where_systemd_does_not() {
    let lab = Lab::up(1, &["--no-python"]);
    let state = || lab.on("h001", "pgrep -c -x cron || true; ls /etc/rc2.d | grep cron");
    for (wanted, after) in [
        ("state: started, enabled: false", "1\nK01cron\n"),
        ("state: stopped, enabled: true", "0\nS01cron\n"),
    ] {
        let task = format!("\n    - service: {{name: cron, {wanted}}}");
        for (arguments, changed) in [(&["--check"][..], 1), (&[], 1), (&[], 0)] {
            assert_recap(&play(&lab, &task, arguments), &format!("ok=1 changed={changed}"));
        }
        assert_eq!(state(), after);
    }
}

#[test]
fn a_users_links_do_not_lead_root_astray() {
    let lab = Lab::up(1, &["--no-python"]);
    lab.on(
        "h001",
        "useradd -m ann; mkdir ~ann/.ssh; echo secret > /root/own; ln -s /root/own ~ann/.ssh/authorized_keys",
    );
    assert_recap(&play(&lab, "\n    - authorized_key: {user: ann, key: ssh-rsa AAAA me}", &[]), "changed=1");
    let files = lab.on("h001", "cat ~ann/.ssh/authorized_keys /root/own; stat -c %U /root/own");
    assert_eq!(files, "ssh-rsa AAAA me\nsecret\nroot\n");
}
