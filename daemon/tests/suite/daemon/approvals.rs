//! An approval is for the plan that was shown.

use super::app_with;
use crate::support::{Site, assert_contains};

const SECOND_FILE: &str = "- copy: {content: x, dest: '{{ root }}/second'}";

#[test]
fn a_plan_that_grew_after_it_was_shown_must_be_shown_again() {
    for (file, growth) in [("h2/app.conf", "it now runs h2 too"), ("h1/second", "more tasks differ now")] {
        let mut site = Site::converged(2, "on_drift: approve", &app_with(SECOND_FILE));
        let approve = format!("approve prod {}", site.git(&["rev-parse", "HEAD"]));
        site.write("h1/app.conf", "edited");
        site.settle();
        assert_contains(&site.cli("plan").stdout, "1 host to run");
        site.write(file, "edited");
        site.stop();
        site.start();
        site.settle();
        assert_contains(&site.cli(&approve).stderr, &format!("since it was shown to alice: {growth}"));
        assert_eq!(site.runs(), [1, 1]);
        site.cli("plan");
        site.ok(&approve);
        site.settle();
        assert_eq!(site.states(), "converged converged");
    }
}

#[test]
fn a_plan_that_was_shown_before_the_daemon_saw_its_commit_counts() {
    let mut site = Site::local(1, "");
    site.write("outside.ini", &site.inventory(1));
    site.configure(&format!("on_commit: approve\ninventory: {}", site.path("outside.ini").display()));
    site.start_approved();
    site.stop();
    let revision = site.commit_workers(8);
    assert_contains(&site.cli("plan").stdout, "1 host to run");
    site.write("outside.ini", &site.inventory(2));
    site.start();
    assert_contains(&site.cli(&format!("approve prod {revision}")).stderr, "it now runs h2 too");
    site.write("outside.ini", &site.inventory(1));
    site.settle();
    site.ok(&format!("approve prod {revision}"));
    site.await_convergence(&revision);
}

#[test]
fn the_command_that_status_offers_holds_while_the_plan_does_not_grow() {
    let site = Site::converged(3, "on_drift: approve", &app_with(SECOND_FILE));
    let offered_after = |file: &str, text: &str| {
        site.write(file, text);
        site.settle();
        site.ok("status").split_once(": moorline ").unwrap().1.lines().next().unwrap().to_owned()
    };
    let for_one = offered_after("h1/app.conf", "edited");
    let for_two = offered_after("h2/app.conf", "edited");
    assert_contains(&site.cli(&for_one).stderr, "no longer waits");
    assert_eq!(offered_after("h1/app.conf", "workers=4"), for_two);
    site.ok(&for_two);
    site.settle();
    assert_eq!(site.runs(), [1, 2, 1]);
}
