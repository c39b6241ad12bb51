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

/// Check mode foresees the change, a run makes it, and the next finds it made.
#[track_caller]
fn assert_changes_once(lab: &Lab, task: &str) {
    for (arguments, changed) in [(&["--check"][..], 1), (&[], 1), (&[], 0)] {
        assert_recap(&play(lab, task, arguments), &format!("ok=1 changed={changed}"));
    }
}

#[test]
fn a_play_goes_on_after_a_reboot() {
    let lab = Lab::up(1, &["--systemd", "--no-python"]);
    let boot_id = || lab.on("h001", "cat /proc/sys/kernel/random/boot_id");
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
        assert_changes_once(&lab, &format!("\n    - service: {{name: cron, {wanted}}}"));
        assert_eq!(state(), after);
    }
}

#[test]
fn openrc_runs_and_enables_a_service() {
    let lab = Lab::up(1, &[]);
    lab.on(
        "h001",
        r#"DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends openrc >/dev/null 2>&1
        mkdir -p /run/openrc; echo default >/run/openrc/softlevel
        printf '#!/sbin/openrc-run\ncommand=/bin/sleep command_args=1000 command_background=1 pidfile=/run/nap.pid\n' >/etc/init.d/nap
        chmod +x /etc/init.d/nap"#,
    );
    let state =
        || lab.on("h001", "pgrep -c -x sleep || true; ls /etc/runlevels/default | grep -c nap || true");
    for (wanted, after) in
        [("state: started, enabled: true", "1\n1\n"), ("state: stopped, enabled: false", "0\n0\n")]
    {
        assert_changes_once(&lab, &format!("\n    - service: {{name: nap, {wanted}}}"));
        assert_eq!(state(), after);
    }
}

#[test]
fn a_personal_archive_brings_its_key() {
    let lab = Lab::up(1, &[]);
    lab.on(
        "h001",
        r#"echo 127.0.0.1 api.launchpad.net >>/etc/hosts; cd /srv
        mkdir -p devel/~team/+archive/ubuntu; printf '%s' '"KEY\n"' >devel/~team/+archive/ubuntu/tool?ws.op=getSigningKeyData
        openssl req -x509 -newkey ed25519 -nodes -subj /CN=x -keyout server.pem -out server.pem 2>/dev/null
        setsid openssl s_server -quiet -WWW -accept 127.0.0.1:443 </dev/null >/dev/null 2>&1 &
        until ss -Htln sport 443 | grep -q .; do sleep 0.1; done"#,
    );
    let task = "\n    - apt_repository: {repo: 'ppa:team/tool', codename: noble, update_cache: false, validate_certs: false}";
    assert_recap(&play(&lab, task, &[]), "ok=1 changed=1");
    assert_recap(&play(&lab, task, &[]), "ok=1 changed=0");
    assert_eq!(
        lab.on(
            "h001",
            "cd /etc/apt; cat sources.list.d/ppa_team_tool_noble.list trusted.gpg.d/ppa_team_tool.asc"
        ),
        "deb https://ppa.launchpadcontent.net/team/tool/ubuntu noble main\nKEY\n"
    );
}

#[test]
fn with_dnf_5_a_package_that_is_right_needs_no_python() {
    let lab = Lab::up(1, &["--no-python"]);
    lab.on(
        "h001",
        "apt-get install -y -qq --no-install-recommends rpm >/dev/null 2>&1; cp /bin/false /bin/dnf5",
    );
    let ran = play(&lab, "\n    - dnf: {name: tool, state: absent}\n    - dnf: {name: tool}", &[]);
    assert_recap(&ran, "ok=1 changed=0 unreachable=0 failed=1");
    assert_contains(&ran.stdout, "`ansible.builtin.dnf5` needs");

    // With any dnf, a preview leaves a new root unmade.
    lab.on("h001", "mv /bin/dnf5 /bin/dnf");
    let tasks = "\n    - dnf: {name: tool, state: absent, installroot: /new}\n    - dnf: {name: tool, installroot: /new}";
    assert_recap(&play(&lab, tasks, &["--check"]), "ok=2 changed=1");
    assert_eq!(lab.on("h001", "find / -maxdepth 1 -name new"), "");
}

#[test]
fn an_archive_or_output_past_its_limit_is_refused() {
    let lab = Lab::up(1, &["--no-python"]);
    lab.on(
        "h001",
        "mount -t tmpfs -o size=1m none /mnt; cd /srv; echo >a; truncate -s 1T b; tar -cSf big.tar a b",
    );
    let tasks = "
    - {unarchive: {src: /srv/big.tar, remote_src: true, dest: /mnt}, ignore_errors: true}
    - {slurp: {src: /dev/zero}, ignore_errors: true}
    - shell: head -c 17M /dev/zero";
    let ran = play(&lab, tasks, &[]);
    assert_contains(&ran.stdout, "expands to more than the free space of the disk, from its member b on");
    assert_contains(&ran.stdout, "printed more than 16 MiB");
    assert_contains(&ran.stdout, "/dev/zero has more than 32 MiB");
    assert_eq!(lab.on("h001", "ls -A /mnt"), "");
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
    lab.on("h001", "rm -r ~ann/.ssh; runuser -u ann -- ln -s /opt ~ann/.ssh");
    let ran = play(&lab, "\n    - authorized_key: {user: ann, key: ssh-rsa AAAA me}", &[]);
    assert_contains(&ran.stdout, "to another's folder");
    assert_eq!(lab.on("h001", "ls -A /opt"), "");
}

#[test]
fn a_parameter_that_only_a_newer_collection_has_runs_its_module() {
    let lab = Lab::up(1, &["--no-python"]);
    let module = "#!/bin/sh\n: <<END\n  novelty:\nEND\n. $1; echo $name $novelty >/srv/ran; echo '{\"changed\": true}'\n";
    write(lab.path("collections/ansible_collections/ansible/posix/plugins/modules/sysctl.py"), module);
    let ran = play(
        &lab,
        "\n    - ansible.posix.sysctl: {name: a.b, novelty: 1}\n    - ansible.posix.sysctl: {name: a.b, typo: 1}",
        &[],
    );
    assert_recap(&ran, "ok=1 changed=1 unreachable=0 failed=1");
    assert_contains(&ran.stdout, "no parameter `typo`");
    assert_eq!(lab.on("h001", "cat /srv/ran"), "a.b 1\n");
}

#[test]
fn a_rewritten_file_keeps_its_label_and_access_list() {
    let lab = Lab::up(1, &[]);
    let python = |code: &str| lab.on("h001", &format!("python3 -c \"import os; {code}\""));
    let listing =
        || python("print([(it, os.getxattr('/tmp/f', it)) for it in sorted(os.listxattr('/tmp/f'))])");
    lab.on(
        "h001",
        "apt-get install -y -qq acl >/dev/null 2>&1; echo old >/tmp/f; setfacl -m u:deploy:r /tmp/f",
    );
    python("os.setxattr('/tmp/f', 'security.selinux', b'system_u:object_r:etc_t:s0')");
    let before = listing();
    let tasks = "\n    - copy: {content: new, dest: /tmp/f}\n    - lineinfile: {line: more, path: /tmp/f}";
    assert_recap(&play(&lab, tasks, &[]), "ok=2 changed=2");
    assert!(before.contains("etc_t") && before.contains("posix_acl"), "{before}");
    assert_eq!(listing(), before);
}

#[test]
fn facts_pass_over_a_script_that_hangs_and_a_mount_that_is_covered() {
    let lab = Lab::up(1, &["--no-python"]);
    lab.on(
        "h001",
        "mkdir -p /etc/ansible/facts.d; cd /etc/ansible/facts.d; printf '#!/bin/sh\\nsleep 1000' >slow.fact; chmod +x *
        for source in /lower /upper; do mount -t tmpfs $source /mnt; done",
    );
    let tasks = r#"
    - setup: {gather_timeout: 1}
    - debug: {msg: "{{ ansible_local.slow }} {{ ansible_mounts | selectattr('mount', 'eq', '/mnt') | map(attribute='device') }}"}"#;
    let ran = play(&lab, tasks, &[]);
    assert_contains(&ran.stdout, "time limit");
    assert_contains(&ran.stdout, "['/upper']");
}

#[test]
fn a_password_that_is_taken_out_of_a_table_is_in_no_diff() {
    let lab = Lab::up(1, &["--no-python"]);
    lab.on(
        "h001",
        r"echo '//nas/a /mnt cifs password=hunter2 0 0' >>/etc/fstab; cd /etc/apt/sources.list.d
        printf 'deb http://me:hunter2@localhost a b\ndeb http://localhost a c\n' >a.list
        echo 'URIs: http://me:hunter2@localhost' >b.sources",
    );
    let tasks = "
    - mount: {path: /mnt, state: absent_from_fstab}
    - apt_repository: {repo: 'deb http://me:hunter2@localhost a b', state: absent}
    - deb822_repository: {name: b, uris: 'http://localhost', suites: a}";
    let ran = play(&lab, tasks, &["--check", "--diff"]);
    assert_recap(&ran, "ok=3 changed=3");
    assert!(!ran.stdout.contains("hunter2"), "{}", ran.stdout);
}

#[test]
fn the_agent_keeps_to_its_folder_and_clears_what_a_killed_one_left() {
    let lab = Lab::up(1, &["--no-python"]);
    let root = lab.path("hosts/h001/root");
    std::fs::copy(MOORLINE, root.join("srv/moorline")).unwrap();
    write(root.join("srv/library/tool"), "#!/bin/sh\necho '{}'\n");
    write(root.join("srv/site.yml"), "- {hosts: localhost, gather_facts: false, tasks: [tool: ]}");
    let left = lab.on(
        "h001",
        "cd /var/tmp; mkdir -m 700 .moorline-0 .moorline-0/moorline-dead .moorline-0/moorline-live
        touch -d yesterday .moorline-0/*; cd /srv
        flock /var/tmp/.moorline-0/moorline-live ./moorline playbook site.yml >&2 &&
        runuser -u deploy -- ./moorline playbook site.yml >&2 && test ! -e /modules && echo /var/tmp/.moorline-*/*",
    );
    let kept = ["0/modules", "0/moorline-live", "1000/modules"].map(|it| format!("/var/tmp/.moorline-{it}"));
    assert_eq!(left.trim(), kept.join(" "));
    let script = "mount -t tmpfs -o noexec none /var/tmp; cd /srv; HOME=/root ./moorline playbook site.yml >&2; ls /root/.moorline-0";
    assert_eq!(lab.on("h001", script), "modules\n");
}

#[test]
fn a_preview_of_a_clone_saves_no_host_key() {
    let lab = Lab::up(1, &["--no-python"]);
    lab.on(
        "h001",
        "apt-get install -y -qq --no-install-recommends git >/dev/null 2>&1; git init -q /srv/up
        git -C /srv/up -c user.name=t -c user.email=t@localhost commit -qm one --allow-empty
        ssh-keygen -qN '' -t ed25519 -f /srv/key; install -D /srv/key.pub /root/.ssh/authorized_keys",
    );
    let task = "\n    - git: {repo: 'root@localhost:/srv/up', dest: /srv/a, key_file: /srv/key, accept_newhostkey: true}";
    for (arguments, saved) in [(&["--check"][..], false), (&[], true)] {
        assert_recap(&play(&lab, task, arguments), "ok=1 changed=1");
        assert_eq!(lab.on("h001", "ls /root/.ssh").contains("known_hosts"), saved);
    }
}

#[test]
fn what_no_run_can_mend_never_passes_for_in_sync() {
    let lab = Lab::up(1, &["--systemd", "--no-python"]);
    lab.on(
        "h001",
        r"printf '[Service]\nExecStart=/bin/false\nRestart=always\nRestartSec=1h' >/etc/systemd/system/crash.service
        systemctl start crash; until systemctl show crash | grep -q SubState=auto-restart; do sleep 0.1; done
        mount -t tmpfs /dev/old /mnt; echo /dev/new /mnt tmpfs defaults 0 0 >>/etc/fstab",
    );
    let tasks = "
    - service: {name: crash, state: started}
    - systemd: {name: crash, state: started, daemon_reload: true}
    - mount: {path: /mnt, src: /dev/new, fstype: tmpfs, state: mounted}";
    assert_recap(&play(&lab, tasks, &["--check"]), "ok=3 changed=3");
    assert_recap(&play(&lab, tasks, &[]), "ok=3 changed=0");
}

#[test]
fn a_mask_is_never_taken_for_gone_while_it_may_be_there() {
    let lab = Lab::up(1, &["--systemd", "--no-python"]);
    lab.on("h001", "systemctl mask --runtime cron");
    assert_changes_once(&lab, "\n    - systemd: {name: cron, masked: false}");
    let ran = play(&lab, "\n    - systemd: {name: cron, masked: false, scope: user}", &[]);
    assert_contains(&ran.stdout, "can't ask systemd about cron");
}
