//! A revision that waits for approval runs nothing and sends nothing out, and hides no drift.

use std::net::TcpListener;

use super::app_with;
use crate::support::{Site, assert_contains, succeed};

const PROBE: &str = r#"
- {name: Look, command: "test -e {{ root }}/mark", register: mark, check_mode: false, failed_when: false, changed_when: mark.rc != 0}
- command: touch {{ root }}/mark
"#;

fn approved(playbook: &str) -> Site {
    let mut site = Site::local(1, "on_commit: approve");
    site.write("repo/site.yml", playbook);
    site.start_approved();
    site
}

#[test]
fn none_of_its_programs_run_before_the_approval() {
    let cases = [
        ("- {setup: {gather_subset: min, fact_path: '{{ playbook_dir }}/bin'}}", "bin/own.fact"),
        (
            "- {getent: {database: passwd}, environment: {PATH: '{{ playbook_dir }}/bin:/usr/bin'}}",
            "bin/getent",
        ),
        ("- own: {}", "library/own"),
        (
            "- git: {repo: '{{ root }}', dest: '{{ root }}/x', executable: '{{ playbook_dir }}/bin/git'}",
            "bin/git",
        ),
    ];
    for (task, program) in cases {
        let site = approved(&app_with(""));
        let script = format!("#!/bin/sh\n# WANT_JSON\n: > {}\necho {{}}\n", site.path("ran").display());
        site.write(&format!("repo/{program}"), &script);
        succeed(site.command("chmod").args(["+x", &format!("repo/{program}")]));
        let revision = site.commit(&[("site.yml", &app_with(task))]);
        site.settle();
        site.cli("plan");
        assert!(!site.path("ran").exists(), "{task}");
        site.ok(&format!("approve prod {revision}"));
        site.settle();
        assert!(site.path("ran").exists(), "{task} does not run it at all");
    }
}

#[test]
fn its_python_plugins_do_not_run() {
    let site = approved(&app_with(""));
    let plugin = format!(
        "open({:?}, 'w')\nclass FilterModule:\n    def filters(self): return {{'own': str}}\n",
        site.path("ran")
    );
    let task = "- copy: {content: '{{ 1 | own }}', dest: '{{ root }}/x'}";
    site.commit(&[("site.yml", &app_with(task)), ("filter_plugins/own.py", &plugin)]);
    site.settle();
    assert_eq!(
        (site.rollout().as_str(), site.path("ran").exists()),
        ("waiting: the revision needs approval", false)
    );
}

#[test]
fn it_makes_no_request() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/{{{{ lookup(\"env\", \"HOME\") }}}}", listener.local_addr().unwrap());
    let tasks = r#"
- get_url: {url: 'URL', dest: '{{ root }}/x', timeout: 1}
- unarchive: {src: 'URL', dest: '{{ root }}', remote_src: true}
- git: {repo: 'URL', dest: '{{ root }}/y'}
- {uri: {url: 'URL'}, check_mode: false, changed_when: false}
- debug: {msg: "{{ lookup('url', target) }}"}
  vars: {target: 'URL'}
"#;
    let site = approved(&app_with(""));
    site.commit(&[("site.yml", &app_with(&tasks.replace("URL", &url)))]);
    site.settle();
    assert_contains(&site.cli("plan").stdout, "unverified: get_url (commit; a preview does not run it)");
    assert!(listener.accept().is_err());
}

#[test]
fn its_plan_shows_no_secret_of_the_daemon_and_no_private_file() {
    let site = Site::local(1, "webhook_secret_file: hook");
    for (file, text) in
        [("hook", "sesame"), ("home/.ssh/deploy", "sesame PRIVATE KEY-----"), ("private", "sesame")]
    {
        site.write(file, text);
    }
    site.write("public", "welcome");
    site.write("includer", "{% include 'hook' %}");
    succeed(site.command("sh").args(["-ec", "chmod 600 private; chmod 644 public hook includer"]));
    site.commit(&[]);
    site.ok("run --once");
    site.git(&["checkout", "-qb", "proposal"]);
    let (refused, withheld) = ("is a secret of the daemon", "the difference is withheld");
    let cases = [
        ("copy: {src: HERE/hook, dest: OUT}", refused),
        ("template: {src: ~/.ssh/deploy, dest: OUT}", refused),
        ("copy: {content: '{{ lookup(\"file\", \"HERE/h1/../hook\") }}', dest: OUT}", refused),
        ("copy: {content: '{{ lookup(\"password\", \"HERE/hook\") }}', dest: OUT}", "withheld"),
        ("template: {src: HERE/includer, dest: OUT}", refused),
        ("import_tasks: HERE/hook", refused),
        ("copy: {content: x, dest: $HOME/.ssh/deploy}", refused),
        ("slurp: {src: HERE/state/key}", refused),
        ("assemble: {src: HERE/home/.ssh, dest: OUT}", refused),
        ("copy: {src: HERE/private, dest: OUT}", withheld),
        ("template: {src: HERE/private, dest: OUT}", withheld),
        ("copy: {content: '{{ lookup(\"file\", \"HERE/private\") }}', dest: OUT}", withheld),
        ("copy: {content: '{{ lookup(\"env\", \"USER\") }}', dest: OUT}", withheld),
        ("copy: {content: '{{ \"$USER\" | expandvars }}', dest: OUT}", withheld),
        ("copy: {src: HERE/public, dest: OUT}", "+welcome"),
    ];
    let assert_plan = |task: &str, wanted| {
        let task = task.replace("OUT", "HERE/h1/out").replace("HERE/", site.path("").to_str().unwrap());
        site.commit(&[("site.yml", &app_with(&format!("- {task}")))]);
        let shown = format!("{:?}", site.cli("plan --rev proposal"));
        assert!(shown.contains(wanted) && !shown.contains("sesame"), "{task}: {shown}");
    };
    cases.into_iter().for_each(|(task, wanted)| assert_plan(task, wanted));
    std::os::unix::fs::symlink(site.path("hook"), site.path("repo/ansible.cfg")).unwrap();
    assert_plan("ping:", refused);
}

#[test]
fn drift_that_only_a_probe_sees_is_healed_after_a_commit_that_needed_no_approval() {
    let site = approved(&app_with(PROBE));
    site.await_convergence(&site.commit(&[("README", "")]));
    site.remove("h1/mark");
    site.settle();
    assert_eq!((site.runs(), site.states().as_str()), (vec![2], "converged"));
}

#[test]
fn a_commit_that_would_leave_a_probe_unrun_for_good_waits() {
    let site = approved(&app_with(PROBE));
    let in_sync = "- file: {path: '{{ root }}', state: directory}";
    let revision = site.commit(&[("site.yml", &app_with(&format!("{PROBE}{in_sync}")))]);
    site.settle();
    assert_eq!(
        (site.rollout().as_str(), site.states().as_str()),
        ("waiting: the revision needs approval", "pending")
    );
    site.ok(&format!("approve prod {revision}"));
    site.await_convergence(&revision);
    assert_eq!(site.runs(), [1]);
}
