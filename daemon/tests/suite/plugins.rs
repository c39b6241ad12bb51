//! Python plugins, on a real ansible-core.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use crate::support::{
    MOORLINE, assert_contains, checkout, isolated, lab_tool, run, succeed, wait_until, write,
};

fn moorline(home: &Path, arguments: &[&str]) -> Command {
    let mut command = isolated(MOORLINE, home);
    command.current_dir(checkout("daemon/tests/plugins")).args(arguments);
    command
}

fn with_ansible(home: &Path, arguments: &[&str]) -> Command {
    let mut command = moorline(home, arguments);
    command.env("PATH", format!("{}:/usr/bin:/bin", lab_tool("peers")));
    command
}

#[test]
fn plugins_work_as_in_ansible() {
    let home = tempfile::tempdir().unwrap();
    assert_contains(&succeed(&mut with_ansible(home.path(), &["playbook", "works.yml"])), "ok=4");
    assert!(!checkout("daemon/tests/plugins/filter_plugins/__pycache__").exists());
}

#[test]
fn a_plugin_that_fails_dies_or_hangs_fails_only_its_task() {
    let home = tempfile::tempdir().unwrap();
    let printed =
        succeed(with_ansible(home.path(), &["playbook", "faults.yml"]).env("MOORLINE_PLUGIN_TIMEOUT", "20"));
    let expected = [
        "will not take this",
        "ended without an answer",
        "no answer in 20 s",
        "no filter named",
        "still working",
        "this action fails",
        "stopped after its 2 seconds",
    ];
    expected.iter().for_each(|words| assert_contains(&printed, words));
    assert_contains(&printed, "ignored=8");
    assert!(!printed.contains("a private reason"));
    wait_until("the action that hung has ended", || {
        let process = fs::read_to_string(home.path().join("process")).unwrap();
        !fs::read_to_string(format!("/proc/{process}/cmdline")).is_ok_and(|words| words.contains("python"))
    });
}

#[test]
fn without_ansible_the_error_says_how_to_install_it() {
    let home = tempfile::tempdir().unwrap();
    for command in ["playbook", "check"] {
        let ran = run(moorline(home.path(), &[command, "works.yml"]).env("MOORLINE_PYTHON", "/bin/false"));
        assert_ne!(ran.code, Some(0));
        assert_contains(&(ran.stdout + &ran.stderr), "pipx install ansible-core");
    }
}

#[test]
fn check_says_what_is_native_and_what_needs_python() {
    let home = tempfile::tempdir().unwrap();
    let printed = succeed(&mut with_ansible(home.path(), &["check", "works.yml"]));
    assert_contains(&printed, "Native tasks: assert 1");
    ["works.yml:7: lookup variable", "filter same", "test longer", "action plugin moody"]
        .iter()
        .for_each(|words| assert_contains(&printed, words));
}

#[test]
fn native_filters_start_no_python() {
    let home = tempfile::tempdir().unwrap();
    let (python, playbook) = (home.path().join("python"), home.path().join("site.yml"));
    write(&python, "#!/bin/sh\ntouch \"$HOME/started\"\n");
    fs::set_permissions(&python, fs::Permissions::from_mode(0o755)).unwrap();
    write(home.path().join("filter_plugins/own.py"), "def filters(self): return {'own': len}");
    for (filter, starts) in [("upper", false), ("own", true)] {
        write(
            &playbook,
            format!("- hosts: localhost\n  gather_facts: no\n  tasks: [debug: {{var: \"'a' | {filter}\"}}]"),
        );
        run(moorline(home.path(), &["playbook"]).arg(&playbook).env("MOORLINE_PYTHON", &python));
        assert_eq!(home.path().join("started").exists(), starts, "{filter}");
    }
}
