//! Which servers the daemon logs in to, and for which revision.

use super::{app_file, app_on};
use crate::support::{APP, Site, assert_contains, succeed, wait_until};

fn detail(site: &Site, host: &str) -> String {
    site.status()["hosts"][host]["detail"].to_string()
}

#[test]
fn a_commit_that_waits_hands_nothing_to_a_server_that_only_it_names() {
    let mut site = app_on(2, "on_commit: approve");
    site.write("repo/site.yml", &APP.replace("hosts: fleet", "hosts: h001"));
    site.write("repo/known_hosts", &std::fs::read_to_string(site.lab().path("known_hosts")).unwrap());
    site.start_approved();
    let cases = [
        ("ansible_password: sesame", "would get a password"),
        ("ansible_ssh_extra_args: -o ForwardAgent=agent.sock", "would get the use of ssh-agent"),
        ("ansible_ssh_common_args: -o StrictHostKeyChecking=no", "only a revision that is not cleared"),
        ("ansible_ssh_common_args: -o UserKnownHostsFile=known_hosts", "only a revision that is not cleared"),
    ];
    let mut revision = String::new();
    for (setting, wanted) in cases {
        revision = site.commit(&[("site.yml", APP), ("host_vars/h002.yml", setting)]);
        site.settle();
        assert_contains(&detail(&site, "h002"), wanted);
        assert_eq!(site.lab().on("h002", "ss -Htn state all dport gt :0"), "");
    }
    for _ in ["to be previewed", "to be run"] {
        site.ok(&format!("approve prod {revision}"));
        site.settle();
    }
    assert_eq!(site.states(), "converged converged");

    site.commit_workers(8);
    site.stop();
    site.start();
    site.settle();
    assert_eq!(site.states(), "pending pending");
}

#[test]
fn a_host_behind_a_program_is_healed_after_a_restart_while_a_commit_waits() {
    let mut site = app_on(1, "on_commit: approve");
    let lab = site.lab().path("").display().to_string();
    let proxy =
        format!("env ssh -F none -i {lab}/key -o UserKnownHostsFile={lab}/known_hosts -W %h:%p deploy@%h");
    let first =
        site.commit(&[("host_vars/h001.yml", &format!("ansible_ssh_extra_args: -o ProxyCommand='{proxy}'"))]);
    site.start();
    let approve_twice = |site: &Site, revision: &str| {
        for _ in ["to be previewed", "to be run"] {
            site.settle();
            site.ok(&format!("approve prod {revision}"));
        }
        site.await_convergence(revision);
    };
    approve_twice(&site, &first);
    site.stop();
    let second = site.commit_workers(8);
    site.lab().on("h001", "echo edited > /var/tmp/app/app.conf");
    site.start();
    wait_until("h001 is healed", || app_file(&site, "h001", "app.conf") == "workers=4");
    site.settle();
    assert_eq!(
        (site.rollout().as_str(), site.states().as_str()),
        ("waiting: the revision needs approval", "pending")
    );
    approve_twice(&site, &second);
}

#[test]
fn with_checking_off_the_first_key_is_pinned_and_a_down_host_counts_by_its_facts() {
    let mut site = app_on(2, "");
    let peers = "    - copy: {content: '{{ hostvars.h002.ansible_facts.default_ipv4.address }}', dest: '{{ root }}/peer'}\n";
    let playbook = APP.replace("gather_facts: false", "gather_facts: true") + peers;
    site.commit(&[
        ("site.yml", &playbook),
        ("host_vars/h002.yml", "ansible_ssh_common_args: -o StrictHostKeyChecking=no"),
    ]);
    site.ok("run --once");
    let pinned = site.read("state/known_hosts");
    let stranger = succeed(site.command("ssh-keygen").arg("-yf").arg(site.lab().path("key")));
    site.write("state/known_hosts", &format!("{} {stranger}", pinned.split_once(' ').unwrap().0));
    site.lab().on("h001", "rm /var/tmp/app/peer");
    site.start();
    site.settle();
    assert_contains(&detail(&site, "h002"), "has changed");
    assert_eq!(
        (site.states().as_str(), app_file(&site, "h001", "peer").as_str()),
        ("converged unreachable", "10.77.0.3")
    );

    let needs_a_run = "    - {command: hostname, register: own}\n    - copy: {content: '{{ hostvars.h002.own.stdout }}', dest: '{{ root }}/name'}\n";
    site.commit(&[("site.yml", &(playbook + needs_a_run))]);
    site.settle();
    assert_contains(&detail(&site, "h001"), "the run needs `own` from h002, which is down");
}

#[test]
fn off_loopback_only_health_and_metrics_need_no_token() {
    let mut site = app_on(1, "");
    let config = site.read("moorline.yml").replace("127.0.0.1:0", "10.77.0.1:0");
    site.write("moorline.yml", &(config + "api_token_file: token\n"));
    site.write("token", "sesame");
    site.start();
    let code = |path: &str, headers: &[&str]| site.http(&format!("GET {path}"), headers, "").0;
    assert_eq!(
        ["/healthz", "/metrics", "/api/v1/status", "/page/overview"].map(|path| code(path, &[])),
        [200, 200, 401, 401]
    );
    assert_eq!(code("/api/v1/status", &["Authorization: Bearer sesame"]), 200);
}
