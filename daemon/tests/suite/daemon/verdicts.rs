//! What starts a run, and what a preview may do.

use super::app_with;
use crate::support::{APP, Site, assert_contains, wait_until};

const PROBE: &str = r#"
- name: Ask the version
  shell: echo asked >> {{ root }}/asked; echo 7
  register: version
  changed_when: false
- name: Write the version
  copy: {content: "v{{ version.stdout }}", dest: "{{ root }}/version"}
"#;

#[test]
fn an_action_runs_when_it_is_new_or_changed_and_not_for_ever() {
    let site = Site::converged(1, "", APP);
    let migration =
        |word: &str| app_with(&format!("- name: Migrate\n  shell: printf {word} >> {{{{ root }}}}/migrated"));
    for word in ["a", "b"] {
        site.commit(&[("site.yml", &migration(word))]);
        site.settle();
    }
    site.commit(&[("README", "Nothing for the hosts.")]);
    site.settle();
    assert_eq!((site.each("migrated").as_str(), site.runs()), ("ab", vec![3]));
}

#[test]
fn a_changed_script_is_a_changed_action() {
    let mut site = Site::local(1, "");
    site.commit(&[
        ("site.yml", &app_with("- script: job.sh {{ root }}")),
        ("job.sh", "#!/bin/sh\nprintf a >> $1/job\n"),
    ]);
    site.start();
    site.settle();
    for files in [[("README", "")], [("job.sh", "#!/bin/sh\nprintf b >> $1/job\n")]] {
        site.commit(&files);
        site.settle();
    }
    assert_eq!(site.each("job"), "ab");
}

#[test]
fn time_and_randomness_do_not_make_an_action_new() {
    let tasks = "- setup: {}\n- command: echo {{ now() }} {{ 99999 | random }} {{ ansible_facts.date_time.iso8601_micro }}";
    assert_eq!(Site::converged(1, "", &app_with(tasks)).runs(), [1]);
}

#[test]
fn a_task_that_always_differs_is_restless_after_two_runs() {
    let site = Site::converged(
        1,
        "",
        &app_with("- name: Stamp\n  copy: {content: '{{ now() }}', dest: '{{ root }}/stamp'}"),
    );
    site.commit(&[("README", "")]);
    site.settle();
    assert_eq!((site.runs(), &site.status()["hosts"]["h1"]["restless_tasks"][0]), (vec![2], &"Stamp".into()));
}

#[test]
fn a_probe_is_not_run_and_its_last_result_stands_in() {
    let mut site = Site::converged(1, "", &app_with(PROBE));
    site.stop();
    site.start();
    site.settle();
    assert_eq!(
        (site.each("asked").as_str(), &site.status()["hosts"]["h1"]["assumed_tasks"]),
        ("asked\n", &1.into())
    );
    site.write("h1/version", "edited");
    site.settle();
    assert_eq!((site.each("version").as_str(), site.runs()), ("v7", vec![2]));
}

#[test]
fn a_preview_of_a_fresh_host_writes_nothing_and_does_not_block() {
    let site = Site::local(1, "");
    let needs_earlier = "- name: Restrict\n  file: {path: '{{ root }}/version', mode: '0600'}";
    site.commit(&[("site.yml", &app_with(&format!("{PROBE}{needs_earlier}")))]);
    let plan = site.cli("plan");
    assert_eq!(plan.code, Some(2), "{plan:?}");
    assert_contains(&plan.stdout, "unverified: Write the version");
    assert!(!site.path("h1").exists());
    site.ok("run --once");
}

#[test]
fn no_command_runs_from_a_revision_that_is_not_cleared() {
    let mut site = Site::local(1, "on_commit: approve");
    let tasks = "- {name: Look, shell: 'touch {{ root }}-looked', check_mode: false, changed_when: false}\n\
                 - debug: {msg: \"{{ lookup('pipe', 'touch ' ~ root ~ '-piped') }}\"}";
    let revision = site.commit(&[("site.yml", &app_with(tasks))]);
    site.start();
    site.settle();
    assert_eq!(site.cli("plan").code, Some(2));
    assert!(!site.path("h1-looked").exists() && !site.path("h1-piped").exists());
    site.ok(&format!("approve prod {revision}"));
    site.await_convergence(&revision);
    site.settle();
    assert_eq!(site.runs(), [1]);
    assert_contains(&site.ok("plan"), "Commands that this preview ran:\n  Look, on h1");
}

#[test]
fn a_full_run_comes_on_its_schedule() {
    let mut site = Site::local(1, "full_run_every: 1s");
    site.commit(&[]);
    site.start();
    wait_until("a second run", || site.events("host_applied").len() > 1);
    assert_eq!(site.events("host_applied")[1]["cause"], "schedule");
}

#[test]
fn adopted_actions_do_not_run() {
    let site = Site::local(2, "");
    site.commit(&[]);
    site.write("h1/app.conf", "workers=4");
    site.ok("adopt prod");
    site.ok("run --once");
    assert_eq!(site.runs(), [0, 1]);
}

#[test]
fn a_generated_password_outlasts_its_checkout() {
    let task = "- copy: {content: \"{{ lookup('password', 'secrets/db') }}\", dest: '{{ root }}/password'}";
    let site = Site::converged(1, "", &app_with(task));
    let password = site.each("password");
    site.await_convergence(&site.commit_workers(8));
    assert_eq!((site.each("password"), password.len()), (password.clone(), 20));
}

#[test]
fn a_task_that_cannot_be_rendered_runs_when_what_it_may_read_changes() {
    let tasks = r#"
- {command: echo part, register: named}
- copy: {content: "{{ named.stdout }} {{ colour }}", dest: "{{ root }}/colour"}
"#;
    let include = "- include_tasks: '{{ named.stdout }}.yml'";
    let part = |word: &str| format!("- copy: {{content: {word}, dest: '{{{{ root }}}}/part'}}");
    let mut site = Site::local(1, "");
    site.commit(&[
        ("site.yml", &app_with(tasks)),
        ("host_vars/h1.yml", "colour: red"),
        ("part.yml", &part("a")),
    ]);
    site.start();
    let steps = [
        ("README", String::new(), 1),
        ("host_vars/h1.yml", "colour: blue".to_owned(), 2),
        ("site.yml", app_with(&format!("{tasks}{include}")), 3),
        ("part.yml", part("b"), 4),
    ];
    for (file, text, runs) in steps {
        site.settle();
        site.await_convergence(&site.commit(&[(file, &text)]));
        assert_eq!(site.runs(), [runs], "after {file}");
    }
    assert_eq!((site.each("colour").as_str(), site.each("part").as_str()), ("part blue", "b"));
}

#[test]
fn a_heal_writes_what_the_command_says_now_and_not_what_is_remembered() {
    let mut site = Site::local(1, "");
    site.write("version", "7");
    site.commit(&[("site.yml", &app_with(&PROBE.replace("echo 7", "cat {{ root }}/../version")))]);
    site.start();
    site.settle();
    site.write("version", "8");
    site.write("h1/version", "edited");
    site.settle();
    assert_eq!(site.each("version"), "v8");
    site.stop();
    site.write("version", "9");
    site.configure("run_probes: true");
    site.ok("run --once");
    assert_eq!(site.each("version"), "v9");
}

#[test]
fn a_fetched_file_outlasts_its_checkout_privately() {
    let task = "- fetch: {src: '{{ root }}/app.conf', dest: backup/, flat: true}";
    let site = Site::converged(1, "", &app_with(task));
    site.await_convergence(&site.commit(&[("README", "")]));
    assert_eq!(
        (site.read("state/environments/prod/kept/backup/app.conf").as_str(), site.runs()),
        ("workers=4", vec![1])
    );
    let modes =
        crate::support::succeed(site.command("stat").args(["-c", "%a", "state", "state/control.sock"]));
    assert_eq!(modes, "700\n600\n");
}
