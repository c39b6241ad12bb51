//! Which commits are accepted, and how they are read.

use std::fs;

use super::app_with;
use crate::support::{APP, Site, assert_contains, succeed, wait_until};

#[test]
fn a_missing_branch_or_repository_is_named() {
    for (setting, wanted) in [
        ("branch: live", "has no branch `live`; it has main"),
        ("repo: nowhere", "there is no repository at"),
    ] {
        let site = Site::local(1, setting);
        site.commit(&[]);
        let ran = site.cli("run --once");
        assert_eq!(ran.code, Some(1));
        assert_contains(&ran.stdout, wanted);
        assert!(!site.path("h1").exists());
    }
}

#[test]
fn a_commit_that_does_not_load_is_refused_and_healing_goes_on() {
    let site = Site::converged(2, "", APP);
    let good = site.status()["revision"].clone();
    let cases = [
        ("site.yml", "- hosts: fleet\n  tasks: [\n".to_owned(), "site.yml:"),
        ("site.yml", app_with("- no_such_module: {}"), "no_such_module"),
        ("site.yml", APP.replace("hosts: fleet", "hosts: flete"), "no play names any host"),
        ("site.yml", "[".repeat(100_000), "more than 100 deep"),
        ("big.bin", "version https://git-lfs.github.com/spec/v1\n".to_owned(), "Git LFS"),
    ];
    for (file, text, wanted) in cases {
        site.commit(&[(file, &text)]);
        site.settle();
        assert_contains(&site.rollout(), wanted);
        assert_eq!((&site.status()["revision"], site.runs()), (&good, vec![1, 1]));
    }
    assert_eq!(site.events("revision_refused").len(), 5);
    site.write("h2/app.conf", "edited");
    wait_until("h2 is healed", || site.read("h2/app.conf") == "workers=4");
    site.remove("repo/big.bin");
    site.await_convergence(&site.commit(&[("site.yml", APP)]));
    assert_eq!(site.rollout(), "idle");
}

#[test]
fn rewritten_history_needs_approval() {
    let site = Site::converged(1, "", APP);
    site.write("repo/group_vars/all.yml", "workers: 8");
    site.git(&["commit", "-qa", "--amend", "-m", "Rewritten"]);
    site.settle();
    assert_contains(&site.rollout(), "history was rewritten");
    assert_eq!(site.runs(), [1]);
    let revision = site.git(&["rev-parse", "HEAD"]);
    site.ok(&format!("approve prod {revision}"));
    site.await_convergence(&revision);
}

#[test]
fn only_commits_signed_by_a_trusted_key_are_accepted() {
    let site = Site::local(1, "allowed_signers_file: signers\ngpg_keyring_file: keyring");
    for name in ["trusted", "other"] {
        succeed(site.command("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", name]));
        succeed(site.command("gpg").args([
            "--batch",
            "--passphrase",
            "",
            "--quick-generate-key",
            name,
            "ed25519",
        ]));
    }
    site.write(
        "signers",
        &format!("\u{feff}# Operators\r\nops@localhost namespaces=\"git\" {}", site.read("trusted.pub")),
    );
    succeed(site.command("gpg").args(["--output", "keyring", "--export", "trusted"]));
    site.commit(&[]);
    assert_contains(&site.cli("run --once").stdout, "it is not signed");
    let cases = [
        ("ssh", "../other", "which is not in"),
        ("openpgp", "other", "not signed by a valid key"),
        ("ssh", "../trusted", "1 converged  rollout idle\n  h1"),
        ("openpgp", "trusted", "1 converged  rollout idle\n  h1"),
    ];
    let outputs = cases.map(|(format, key, _)| {
        site.git(&[
            "-c",
            &format!("gpg.format={format}"),
            "commit",
            "-q",
            "--allow-empty",
            "-m",
            "Signed",
            &format!("-S{key}"),
        ]);
        site.cli("run --once").stdout
    });
    succeed(site.command("gpgconf").args(["--kill", "gpg-agent"]));
    outputs.iter().zip(cases).for_each(|(output, (.., wanted))| assert_contains(output, wanted));
}

#[test]
fn a_checkout_has_submodules_links_and_modes() {
    let site = Site::local(1, "");
    site.write("role/files/tool", "#!/bin/sh\n");
    site.write("role/tasks/main.yml", "- copy: {src: alias, dest: '{{ root }}/tool', mode: preserve}");
    let setup = "chmod +x files/tool; ln -s tool files/alias; git init -q; git add -A; git commit -qm Role";
    succeed(site.command("sh").current_dir(site.path("role")).args(["-ec", setup]));
    site.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", "../role", "roles/tool"]);
    site.commit(&[("site.yml", &app_with("- import_role: {name: tool}"))]);
    site.ok("run --once");
    assert_eq!(succeed(site.command("stat").args(["-c", "%a %s", "h1/tool"])), "755 10\n");
}

#[test]
fn a_tag_that_is_named_like_a_submodules_commit_does_not_take_its_place() {
    let site = Site::local(1, "");
    let in_role = |script| succeed(site.command("sh").current_dir(site.path("role")).args(["-ec", script]));
    site.write("role/word", "pinned");
    in_role("git init -q; git add -A; git commit -qm Pinned");
    site.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", "../role", "role"]);
    site.commit(&[("site.yml", &app_with("- copy: {src: role/word, dest: '{{ root }}/word'}"))]);
    in_role("echo other > word; git commit -qam Other; git tag $(git rev-parse HEAD~)");
    site.ok("run --once");
    assert_eq!(site.each("word"), "pinned");
}

#[test]
fn an_odd_reference_stops_no_fetch_and_an_odd_submodule_is_named() {
    let site = Site::local(1, "");
    let first = site.commit(&[(".gitmodules", "[submodule \"role\"]\npath\n")]);
    succeed(site.command("sh").args(["-ec", r"git -C repo tag $(printf 'caf\351')"]));
    site.ok("run --once");
    site.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{first},role")]);
    succeed(site.command("git").args(["-C", "repo", "commit", "-qm", "Role"]));
    assert_contains(&site.cli("run --once").stdout, ".gitmodules gives no address");
}

#[test]
fn checkouts_go_when_no_host_needs_them() {
    let site = Site::converged(1, "", APP);
    site.commit_workers(5);
    site.await_convergence(&site.commit_workers(6));
    wait_until("one checkout is left", || {
        fs::read_dir(site.path("state/environments/prod/checkouts")).unwrap().count() == 1
    });
}

#[test]
fn a_host_that_leaves_keeps_its_history_and_many_leaving_needs_approval() {
    let site = Site::converged(5, "", APP);
    site.await_convergence(&site.commit(&[("hosts.ini", &site.inventory(4))]));
    assert!(!site.metrics().contains("h5"));
    assert_contains(&site.ok("history --host h5"), "h5 completed");
    let revision = site.commit(&[("hosts.ini", &site.inventory(1)), ("group_vars/all.yml", "workers: 8")]);
    site.settle();
    assert_contains(&site.rollout(), "waiting: more hosts left the inventory");
    assert_eq!(site.runs(), [1; 4]);
    site.ok(&format!("approve prod {revision}"));
    site.await_convergence(&revision);
    assert_eq!(site.each("running.conf"), "workers=8");
}

#[test]
fn an_environment_takes_a_revision_once_the_one_it_follows_has_converged() {
    let mut site = Site::local(2, "limit: h2\nfollows: stage");
    let stage = "  stage: {repo: repo, inventory: hosts.ini, limit: h1, retry_after: 1h}\n";
    site.write("moorline.yml", &(site.read("moorline.yml") + stage));
    let first = site.commit(&[]);
    site.start();
    site.await_convergence(&first);
    site.write("h1/broken", "");
    let second = site.commit_workers(8);
    wait_until("the stage halts", || site.ok("status stage").contains("halted"));
    site.settle();
    assert_eq!(site.status()["revision"], *first);
    site.remove("h1/broken");
    site.ok("retry stage");
    site.await_convergence(&second);
    site.stop();
    site.write(
        "moorline.yml",
        &site.read("moorline.yml").replace("follows: stage", "follows: stage\n    follow_after: 1h"),
    );
    site.commit_workers(9);
    site.ok("run --once");
    assert_eq!([site.read("h1/app.conf"), site.read("h2/app.conf")], ["workers=9", "workers=8"]);
}

#[test]
fn a_fault_that_no_run_comes_to_does_not_refuse_a_commit() {
    let site = Site::converged(1, "", APP);
    let playbook = app_with("- {include_tasks: windows.yml, when: false}");
    site.await_convergence(&site.commit(&[("site.yml", &playbook), ("windows.yml", "- win_ping:\n")]));
    site.commit(&[("site.yml", &app_with("- include_tasks: windows.yml"))]);
    site.settle();
    assert_contains(&site.rollout(), "windows.yml:1: there is no module `win_ping`");
}
