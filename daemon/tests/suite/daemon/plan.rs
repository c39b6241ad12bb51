//! `moorline plan`, with no daemon running.

use crate::support::{Site, assert_contains};

fn proposed(files: &[(&str, &str)]) -> Site {
    let site = Site::local(3, "");
    site.commit(&[]);
    site.ok("run --once");
    site.git(&["checkout", "-qb", "proposal"]);
    site.commit(files);
    site
}

#[test]
fn a_plan_has_the_diffs_the_handlers_and_the_batches() {
    let site = proposed(&[("host_vars/h2.yml", "workers: 8")]);
    assert_contains(&site.ok("plan"), "3 hosts in sync");
    let plan = site.cli("plan prod --rev proposal");
    assert_eq!(plan.code, Some(2));
    for wanted in [
        "1 host to run, 2 hosts in sync",
        "h2 (commit):",
        "-workers=4",
        "+workers=8",
        "handler: Reload",
        "App, batch 1: h2",
    ] {
        assert_contains(&plan.stdout, wanted);
    }
    let json: serde_json::Value =
        serde_json::from_str(&site.cli("plan --rev proposal --json").stdout).unwrap();
    assert_eq!(json["environments"]["prod"]["hosts"]["h2"]["cause"], "commit");
    assert_eq!(site.cli("plan --rev proposal~1").code, Some(0));
    assert_eq!((site.runs(), site.events("revision_accepted").len()), (vec![1, 1, 1], 1));
}

#[test]
fn text_from_a_repository_stays_text_in_markdown() {
    let playbook = crate::support::APP.replace("name: Configure", "name: Configure <b>*now*");
    let site = proposed(&[("group_vars/all.yml", "workers: \"8\\n```\\n\""), ("site.yml", &playbook)]);
    let markdown = site.cli("plan --rev proposal --markdown").stdout;
    assert_contains(&markdown, r"- differs: Configure \<b\>\*now\*");
    assert_contains(&markdown, "\n````diff\n");
}

#[test]
fn a_line_of_a_diff_cannot_write_over_its_own_start() {
    let site = proposed(&[("group_vars/all.yml", r#"workers: "8; reboot\r+workers=8\e[K""#)]);
    let plan = site.cli("plan --rev proposal").stdout;
    assert_contains(&plan, "+workers=8; reboot");
    assert!(!plan.contains(['\r', '\x1b']), "{plan:?}");
}

#[test]
fn an_offline_plan_names_the_hosts_that_a_commit_touches_and_sees_no_drift() {
    let site = proposed(&[("host_vars/h2.yml", "workers: 8")]);
    site.write("h3/app.conf", "edited");
    let plan = site.cli("plan --rev proposal --offline");
    assert_eq!(plan.code, Some(2));
    assert_contains(&plan.stdout, "1 host touched, 2 hosts untouched");
    assert_contains(&plan.stdout, "h2 (commit):\n  touched: Configure");
    assert_contains(&site.cli("plan").stdout, "h3 (drift):");
}

#[test]
fn a_plan_that_cannot_be_made_is_an_error() {
    let site = proposed(&[("site.yml", "- hosts: [")]);
    for (words, wanted) in [
        ("plan --rev proposal", "site.yml:"),
        ("plan --rev nope", "no commit, branch or tag `nope`"),
        ("plan test", "no environment `test`"),
    ] {
        let ran = site.cli(words);
        assert_eq!(ran.code, Some(1));
        assert_contains(&ran.stderr, wanted);
    }
}

#[test]
fn hosts_with_the_same_changes_are_shown_together() {
    let site = proposed(&[("site.yml", &super::app_with("- {name: Migrate, command: 'true'}"))]);
    let plan = site.cli("plan --rev proposal").stdout;
    assert_contains(&plan, "h1, h2, h3 (commit):");
    assert_eq!(plan.matches("action: Migrate (commit)").count(), 1, "{plan}");
}
