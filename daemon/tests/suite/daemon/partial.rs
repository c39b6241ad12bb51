//! A run on some hosts means what a run on all of them would.

use super::app_with;
use crate::support::{APP, Site, assert_contains};

const DRAIN: &str = "- name: Drain\n  hosts: localhost\n  gather_facts: false\n  tasks:\n    - shell: printf x >> {{ root }}-drained\n";

#[test]
fn a_heal_keeps_the_whole_peer_list() {
    let tasks = r#"
- set_fact: {port: "80{{ inventory_hostname[1] }}"}
- copy:
    content: "{{ ansible_play_hosts | map('extract', hostvars, 'port') | join(',') }} of {{ groups.fleet | length }}"
    dest: "{{ root }}/peers"
"#;
    let site = Site::converged(3, "", &app_with(tasks));
    site.write("h2/peers", "edited");
    site.settle();
    assert_eq!((site.each("peers"), site.runs()), (["801,802,803 of 3"; 3].join(" "), vec![1, 2, 1]));
}

#[test]
fn run_once_is_once_across_batches_and_its_result_is_carried() {
    let tasks = r#"
- {shell: "printf x >> {{ root }}/../once; echo token", register: made, run_once: true}
- copy: {content: "{{ made.stdout }}", dest: "{{ root }}/token"}
"#;
    let site = Site::converged(3, "", &app_with(tasks));
    assert_eq!((site.read("once").as_str(), site.each("token").as_str()), ("x", "token token token"));
}

#[test]
fn a_host_joins_the_play_whose_result_another_needs() {
    let playbook = r#"
- name: Issue
  hosts: h1
  gather_facts: false
  tasks:
    - {command: echo token, register: issued}
    - file: {path: "{{ root }}", state: directory}
- hosts: h2
  gather_facts: false
  tasks:
    - copy: {content: "{{ hostvars.h1.issued.stdout }} {{ workers }}", dest: "{{ root }}-joined"}
"#;
    let site = Site::converged(2, "", playbook);
    site.ok("pause prod");
    site.commit_workers(8);
    assert_contains(&site.cli("plan").stdout, "Issue: h1 joins, as h2 needs `issued` from h1");
    site.ok("hold prod h1");
    site.ok("resume prod");
    site.settle();
    assert_contains(&site.rollout(), "waiting: the run needs h1");
    site.ok("release prod h1");
    site.await_convergence(&site.git(&["rev-parse", "HEAD"]));
    assert_eq!(site.read("h2-joined"), "token 8");
}

#[test]
fn a_play_of_actions_on_other_hosts_runs_as_the_configuration_says_or_waits() {
    for (setting, drained) in
        [("side_plays: {Drain: always}", "xx"), ("side_plays: {Drain: never}", "x"), ("", "xx")]
    {
        let mut site = Site::local(2, setting);
        let revision = site.commit(&[("site.yml", &format!("{DRAIN}{APP}"))]);
        site.start();
        site.settle();
        site.write("h2/app.conf", "edited");
        site.settle();
        if setting.is_empty() {
            assert_contains(&site.rollout(), "waiting: the play `Drain`");
            site.ok(&format!("approve prod {revision}"));
        }
        site.await_convergence(&revision);
        assert_eq!(
            (site.read("localhost-drained").as_str(), site.read("h2/app.conf").as_str()),
            (drained, "workers=4")
        );
    }
}

#[test]
fn a_plays_own_serial_and_failure_limit_win() {
    let site = Site::converged(
        4,
        "",
        &APP.replace("hosts: fleet", "hosts: fleet\n  serial: 2\n  max_fail_percentage: 50"),
    );
    site.write("h1/broken", "");
    let revision = site.commit_workers(8);
    site.settle();
    assert_eq!(
        (site.batches(&revision).as_str(), site.states().as_str()),
        ("h1 h2 | h3 h4", "failed converged converged converged")
    );
    assert_eq!(site.rollout(), "idle");
}

#[test]
fn a_failed_host_goes_first_in_the_next_rollout() {
    let site = Site::converged(3, "", APP);
    site.write("h2/broken", "");
    site.commit_workers(8);
    site.settle();
    site.remove("h2/broken");
    let revision = site.commit_workers(9);
    site.await_convergence(&revision);
    assert_eq!(site.batches(&revision), "h2 | h1 | h3");
}

#[test]
fn a_play_in_which_a_host_needs_a_later_ones_result_is_one_batch() {
    let tasks = r#"
- {command: "echo {{ inventory_hostname }}-key", register: made}
- copy: {content: "{{ hostvars.h3.made.stdout }}", dest: "{{ root }}/peer"}
"#;
    let site = Site::local(3, "");
    let revision = site.commit(&[("site.yml", &app_with(tasks))]);
    assert_contains(&site.cli("plan").stdout, "App: one batch, as h1 needs `made` from h3");
    site.ok("run --once");
    assert_eq!(
        (site.batches(&revision).as_str(), site.each("peer").as_str()),
        ("h1 h2 h3", "h3-key h3-key h3-key")
    );
}

#[test]
fn a_percentage_is_of_the_whole_play() {
    let site = Site::converged(4, "serial: 50%", APP);
    let revision = site.commit(&[("host_vars/h2.yml", "workers: 8"), ("host_vars/h4.yml", "workers: 8")]);
    site.await_convergence(&revision);
    assert_eq!(site.batches(&revision), "h2 h4");
}

#[test]
fn with_a_plays_own_serial_every_preview_has_run_once_in_each_batch() {
    let tasks = r#"
- {copy: {content: leader, dest: "{{ root }}/role"}, run_once: true}
- {set_fact: {leader: "{{ inventory_hostname }}"}, run_once: true}
- {shell: "echo {{ leader }} > {{ root }}/leader"}
- {command: "true", run_once: true}
"#;
    let site = Site::converged(4, "", &app_with(tasks).replace("hosts: fleet", "hosts: fleet\n  serial: 2"));
    assert_eq!((site.each("role").as_str(), site.runs()), ("leader - leader -", vec![1; 4]));
    let checked = || site.status()["hosts"]["h4"]["verified_at"].clone();
    let before = checked();
    crate::support::succeed(site.command("touch").arg("h4/app.conf"));
    crate::support::wait_until("h4 alone is checked", || checked() != before);
    site.remove("h3/role");
    site.settle();
    assert_eq!((site.each("role").as_str(), site.runs()), ("leader - leader -", vec![1, 1, 2, 1]));
}
