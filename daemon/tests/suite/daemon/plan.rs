//! `moorline plan`, with no daemon running.

use crate::support::{Site, assert_contains, checkout, succeed};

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

/// The cases write only to `out`, beside their playbook. `gatherings` is written by a host's own fact script.
#[test]
fn no_preview_of_a_conformance_case_writes_anything() {
    let mut previewed = 0;
    for case in
        std::fs::read_dir(checkout("tests/conformance/cases")).unwrap().map(|case| case.unwrap().path())
    {
        let Some(inventory) =
            ["inventory.ini", "inventory.yml"].into_iter().find(|name| case.join(name).exists())
        else {
            continue;
        };
        // A command that says it is safe in check mode is believed, once its revision is cleared.
        let opts_out = std::fs::read_to_string(case.join("site.yml")).unwrap().contains("check_mode: false");
        let site = Site::local(
            0,
            &format!("inventory: {inventory}\non_commit: {}", if opts_out { "approve" } else { "apply" }),
        );
        site.remove("repo/group_vars/all.yml");
        succeed(site.command("cp").arg("-rT").arg(&case).arg("repo"));
        site.commit(&[("out/.keep", "")]);
        site.write("state/.keep", "");
        previewed += usize::from(site.cli("plan").code == Some(2));
        let written = succeed(
            site.command("find").args(
                "state ( -path */checkouts/*/out/* -o -path */kept/* ) ! -name .keep ! -name gatherings"
                    .split(' '),
            ),
        );
        assert_eq!(written, "", "{case:?}");
    }
    assert!(previewed > 40, "only {previewed} cases had anything to do");
}
