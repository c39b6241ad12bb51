//! A secret that passes through a rollout is found only on the host.

use super::app_with;
use crate::support::{Site, assert_contains, free_address, run};

/// marker.vault has it as `vaulted`, under the password `open`.
const MARKER: &str = "s3cret-marker-71d2";

const USES: &str = r#"
- {name: Write, copy: {content: "key={{ vaulted }} {{ workers }}", dest: "{{ root }}/secret"}}
- {name: "Name {{ vaulted }}", command: "echo {{ vaulted }}", register: probed, changed_when: false}
- {debug: {var: probed}}
- {command: "cat {{ root }}/secret", register: quiet, changed_when: false, no_log: true}
- {file: {path: "{{ root }}/{{ item }}", state: directory}, loop: ["{{ vaulted }}"], loop_control: {label: "{{ item }}"}}
"#;

#[test]
fn a_secret_is_in_no_output_metric_or_state_file() {
    let mut site = Site::local(1, "vault_password_file: password");
    site.write("password", "open");
    site.write("repo/group_vars/fleet.yml", include_str!("marker.vault"));
    site.commit(&[("site.yml", &app_with(USES))]);
    site.start();
    site.settle();
    assert_eq!(site.states(), "converged");
    assert_contains(&site.each("secret"), MARKER);
    let faults = [
        "- shell: echo {{ vaulted }} >&2; exit 1",
        "- {shell: 'cat {{ root }}/secret >&2; exit 1', no_log: true}",
        "- debug: {msg: '{{ {}[vaulted].x }}'}",
        "- debug: {msg: '{{ vaulted | to_datetime }}'}",
        "- copy: {src: '{{ vaulted }}', dest: '{{ root }}/x'}",
        "- include_tasks: '{{ vaulted }}.yml'",
    ];
    let mut shown = String::new();
    for (workers, fault) in (5..).zip(faults) {
        site.ok("pause prod");
        site.commit(&[
            ("site.yml", &app_with(&format!("{USES}{fault}"))),
            ("group_vars/all.yml", &format!("workers: {workers}")),
        ]);
        shown += &format!("{:?}{:?}", site.cli("plan"), site.cli("plan --json"));
        site.ok("resume prod");
        site.settle();
        assert!(site.states() == "failed" || site.rollout().contains("refused"), "{fault}");
        for page in ["overview", "host?environment=prod&host=h1"] {
            let (code, body) = site.http(&format!("GET /page/{page}"), &[], "");
            assert_eq!(code, 200);
            shown += &body;
        }
        shown += &format!("{}{}{}", site.ok("status --json"), site.ok("show prod h1 --json"), site.metrics());
    }
    shown += &site.ok("history --all --json");
    site.stop();
    assert_is_nowhere(&site, &(shown + &site.log()));
}

#[test]
fn a_handler_whose_name_holds_a_secret_is_owed_without_it() {
    let mut site = Site::local(1, "vault_password_file: password");
    site.write("password", "open");
    site.write("h1/broken", "");
    site.write("repo/group_vars/fleet.yml", include_str!("marker.vault"));
    let playbook = crate::support::APP.replace(": Reload", ": Reload {{ vaulted }}");
    let playbook = playbook.replace("hosts: fleet", "hosts: fleet\n  vars_files: [group_vars/fleet.yml]");
    let revision = site.commit(&[("site.yml", &playbook)]);
    site.start();
    site.settle();
    let status = site.ok("status");
    assert_contains(&status, "owes (withheld)");
    site.remove("h1/broken");
    site.ok("retry prod");
    site.await_convergence(&revision);
    assert_eq!(site.each("running.conf"), "workers=4");
    assert_is_nowhere(&site, &(status + &site.ok("history --all") + &site.log()));
}

#[test]
fn a_password_in_the_repositorys_address_is_not_shown() {
    let site = Site::local(1, &format!("repo: http://ops:{MARKER}@{}/infra.git", free_address()));
    let shown = format!("{:?}{:?}", site.cli("run --once --log-level trace"), site.cli("plan"));
    assert_contains(&shown, "cannot fetch http://127.0.0.1:");
    assert_is_nowhere(&site, &shown);
}

#[track_caller]
fn assert_is_nowhere(site: &Site, shown: &str) {
    assert_eq!(shown.lines().find(|line| line.contains(MARKER)), None);
    let found = run(site.command("grep").args(["-rl", MARKER, "state"]));
    assert_eq!((found.code, found.stdout.as_str()), (Some(1), ""));
}
