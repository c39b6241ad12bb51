//! Healing, its limits, and handlers that must not be lost.

use super::app_with;
use crate::support::{APP, Site, assert_contains, wait_until};

#[test]
fn a_hand_edit_is_healed_with_no_sweep_and_no_other_host_runs() {
    let site = Site::converged(3, "", APP);
    site.write("h2/app.conf", "edited");
    wait_until("h2 is healed", || site.events("host_applied").len() == 4);
    site.settle();
    assert_eq!(
        (site.each("app.conf").as_str(), site.runs()),
        ("workers=4 workers=4 workers=4", vec![1, 2, 1])
    );
    assert_contains(&site.metrics(), r#"moorline_host_runs_total{environment="prod",cause="drift"} 1"#);
}

#[test]
fn reported_drift_is_not_healed_even_by_a_commit_that_changes_nothing() {
    let site = Site::converged(1, "on_drift: report", APP);
    site.write("h1/app.conf", "edited");
    site.commit(&[("README", "")]);
    site.settle();
    assert_eq!((site.states().as_str(), site.runs()), ("drifted", vec![1]));
    site.write("h1/app.conf", "workers=4");
    site.settle();
    assert_eq!((site.states().as_str(), site.runs()), ("converged", vec![1]));
}

#[test]
fn healing_waits_for_approval_by_policy_or_past_the_limit() {
    for (setting, wanted) in
        [("on_drift: approve", "waiting: healing needs approval"), ("heal_limit: 1", "`heal_limit`")]
    {
        let mut site = Site::converged(3, setting, APP);
        site.stop();
        site.write("h1/app.conf", "edited");
        site.write("h2/app.conf", "edited");
        site.start();
        site.settle();
        assert_contains(&site.rollout(), wanted);
        site.ok(&format!("approve prod {}", site.git(&["rev-parse", "--short", "HEAD"])));
        site.settle();
        assert_eq!(site.runs(), [2, 2, 1]);
    }
}

#[test]
fn an_input_from_outside_git_is_a_cause_of_its_own() {
    let mut site = Site::local(1, "");
    site.write("outside", "one");
    site.commit(&[(
        "site.yml",
        &app_with(
            "- copy: {content: \"{{ lookup('file', root ~ '/../outside') }}\", dest: '{{ root }}/input'}",
        ),
    )]);
    site.start();
    site.settle();
    site.write("outside", "two");
    site.settle();
    assert_eq!(
        (site.each("input").as_str(), &site.events("host_applied")[1]["cause"]),
        ("two", &"input".into())
    );
}

#[test]
fn a_heal_that_keeps_being_undone_stops_until_a_retry_or_a_commit_to_that_task() {
    let mut site = Site::converged(1, "flap_limit: 2", APP);
    let flap = |site: &Site| {
        for _ in 0..3 {
            site.write("h1/app.conf", "edited");
            site.settle();
        }
    };
    flap(&site);
    site.stop();
    site.start();
    site.commit(&[("README", "")]);
    site.settle();
    assert_eq!((site.states().as_str(), site.runs()), ("flapping", vec![3]));
    site.ok("retry prod h1");
    site.settle();
    assert_eq!((site.states().as_str(), site.runs()), ("converged", vec![4]));
    flap(&site);
    site.await_convergence(&site.commit_workers(8));
    site.write("h1/app.conf", "edited");
    site.settle();
    assert_eq!(site.states(), "converged");
}

#[test]
fn a_reload_that_a_failure_cut_off_is_owed_until_it_runs() {
    let mut site = Site::converged(1, "", APP);
    site.write("h1/broken", "");
    site.commit_workers(8);
    site.settle();
    site.ok("retry prod");
    site.settle();
    assert_eq!(
        (site.each("app.conf").as_str(), site.each("running.conf").as_str()),
        ("workers=8", "workers=4")
    );
    site.kill();
    assert_eq!(site.status()["hosts"]["h1"]["owed_handlers"][0], "Reload");
    site.remove("h1/broken");
    site.ok("retry prod");
    site.ok("run --once");
    assert_eq!(site.each("running.conf"), "workers=8");
}

#[test]
fn a_debt_outlives_its_task_and_goes_with_its_handler() {
    let cases = [
        (APP.replace("name: Configure", "name: Renamed"), "workers=8", "paid"),
        (APP.replace("name: Reload", "name: Other").replace("notify: Reload", ""), "workers=4", "dropped"),
    ];
    for (playbook, running, how) in cases {
        let site = Site::converged(1, "", APP);
        site.write("h1/broken", "");
        site.commit_workers(8);
        site.settle();
        site.remove("h1/broken");
        site.await_convergence(&site.commit(&[("site.yml", &playbook)]));
        assert_eq!(
            (
                site.each("running.conf").as_str(),
                &site.events("handlers_settled").iter().rfind(|event| event["how"] != "cancelled").unwrap()["how"]
            ),
            (running, &how.into())
        );
    }
}

#[test]
fn hosts_are_healed_to_their_own_revision_while_a_newer_one_is_halted() {
    let site = Site::converged(3, "", APP);
    site.write("h1/broken", "");
    site.commit_workers(8);
    site.settle();
    site.write("h3/app.conf", "edited");
    site.settle();
    assert_eq!(
        (site.each("app.conf").as_str(), site.runs()),
        ("workers=8 workers=4 workers=4", vec![2, 1, 2])
    );
    assert_eq!(site.states(), "failed pending pending");
}

#[test]
fn heals_back_off_and_calm_resets_the_count() {
    let mut site = Site::converged(1, "", APP);
    site.stop();
    for _ in 0..3 {
        site.write("h1/app.conf", "edited");
        site.ok("run --once");
    }
    site.write("h1/app.conf", "edited");
    site.start();
    wait_until("the fourth heal", || site.events("host_applied").len() == 5);
    let at = |index: usize| {
        site.events("host_applied")[index]["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap()
    };
    assert!(at(4).duration_since(at(3)).as_secs() >= 5);
    site.stop();
    site.configure("flap_limit: 1\nflap_calm: 1s");
    site.start();
    site.write("h1/app.conf", "edited");
    wait_until("a heal after the calm", || site.events("host_applied").len() == 6);
}

#[test]
fn a_storm_of_edits_is_not_a_storm_of_checks() {
    let count = "- {shell: 'echo >> {{ root }}-checks', check_mode: false, changed_when: false}";
    let site = Site::converged(1, "on_drift: report", &app_with(count));
    (0..2000).for_each(|edit| site.write("h1/app.conf", &edit.to_string()));
    wait_until("the edits are seen", || site.states() == "drifted");
    assert!(site.read("h1-checks").len() < 50);
}
