//! Approvals, pauses, holds, freezes and rollbacks.

use super::app_with;
use crate::support::{APP, Site, assert_contains, wait_until};

const WAIT_FOR_GO: &str = "- shell: while [ -e {{ root }}/../wait ]; do sleep 0.05; done";

#[test]
fn an_approval_is_for_one_commit_and_one_plan() {
    let mut site = Site::local(2, "on_commit: approve");
    let first = site.commit(&[]);
    site.start();
    site.ok(&format!("approve prod {first}"));
    site.await_convergence(&first);
    let older = site.commit_workers(8);
    site.settle();
    assert_eq!(site.rollout(), "waiting: the revision needs approval");
    let newer = site.commit_workers(9);
    site.settle();
    assert_contains(&site.cli(&format!("approve prod {older}")).stderr, "the plan that waits is for");
    site.write("h1/app.conf", "edited");
    site.settle();
    assert_eq!(site.each("app.conf"), "workers=4 workers=4");
    site.stop();
    site.ok(&format!("approve prod {newer}"));
    site.start();
    site.await_convergence(&newer);
    assert_contains(&site.ok("show prod"), "alice approved");
}

#[test]
fn a_host_that_joins_after_an_approval_needs_another() {
    let mut site = Site::local(1, "on_commit: approve");
    site.write("outside.ini", &site.inventory(1));
    site.configure(&format!("on_commit: approve\ninventory: {}", site.path("outside.ini").display()));
    let revision = site.commit(&[]);
    site.start();
    site.ok(&format!("approve prod {revision}"));
    site.await_convergence(&revision);
    site.write("outside.ini", &site.inventory(2));
    site.settle();
    assert_eq!((site.states().as_str(), site.runs()), ("converged pending", vec![1, 0]));
}

#[test]
fn a_reported_commit_runs_nowhere() {
    let site = Site::local(1, "on_commit: report");
    site.commit(&[]);
    assert_contains(&site.cli("run --once").stdout, "`on_commit` is `report`");
    assert!(!site.path("h1").exists());
}

#[test]
fn a_pause_stops_at_the_batch_and_survives_a_restart() {
    let mut site = Site::converged(3, "", &app_with(WAIT_FOR_GO));
    site.write("wait", "");
    let revision = site.commit_workers(8);
    wait_until("h1 runs", || site.read("h1/app.conf") == "workers=8");
    site.ok("pause prod --reason incident");
    site.remove("wait");
    site.settle();
    site.stop();
    site.start();
    site.settle();
    assert_eq!((site.rollout().as_str(), site.runs()), ("paused: paused by alice: incident", vec![2, 1, 1]));
    site.ok("resume prod");
    site.await_convergence(&revision);
}

#[test]
fn a_new_commit_takes_over_at_the_batch() {
    let site = Site::converged(3, "", &app_with(WAIT_FOR_GO));
    site.write("wait", "");
    let older = site.commit_workers(8);
    wait_until("h1 runs", || site.read("h1/app.conf") == "workers=8");
    let newer = site.commit_workers(9);
    wait_until("the commit is fetched", || site.log().contains(&format!("fetched {}", &newer[..8])));
    site.remove("wait");
    site.await_convergence(&newer);
    assert_eq!((site.batches(&older).as_str(), site.runs()), ("h1", vec![3, 2, 2]));
}

#[test]
fn a_held_host_is_left_alone_until_it_is_released_or_the_hold_ends() {
    let mut site = Site::converged(3, "", APP);
    site.ok("hold prod h1 --reason debugging");
    site.ok("hold prod h2");
    site.kill();
    site.start();
    let revision = site.commit_workers(8);
    site.settle();
    assert_eq!((site.states().as_str(), site.runs()), ("held held converged", vec![1, 1, 2]));
    assert_contains(&site.ok("status"), "held by alice: debugging");
    site.ok("release prod h1");
    wait_until("a hold arrives before its end", || site.cli("hold prod h2 --for 2s").code == Some(0));
    site.await_convergence(&revision);
}

#[test]
fn drift_is_seen_and_not_healed_during_a_freeze() {
    let site = Site::converged(1, "", APP);
    site.configure("timezone: UTC\nfreezes: [{from: 2020-01-01, to: 2099-12-31, reason: audit}]");
    wait_until("the freeze is read", || site.log().contains("new configuration"));
    site.write("h1/app.conf", "edited");
    site.settle();
    assert_eq!(
        (site.states().as_str(), site.rollout().as_str()),
        ("drifted", "waiting: a freeze lasts until 2100-01-01T00:00:00Z: audit")
    );
}

#[test]
fn a_rollback_pins_a_completed_revision_until_the_next_commit() {
    let site = Site::converged(2, "", APP);
    let good = site.git(&["rev-parse", "HEAD"]);
    let bad = site.commit_workers(8);
    site.await_convergence(&bad);
    site.settle();
    assert_contains(&site.cli("rollback prod 0000").stderr, "never completed");
    site.ok("rollback prod");
    site.settle();
    assert_eq!(
        (site.each("running.conf").as_str(), site.batches(&good).as_str()),
        ("workers=4 workers=4", "h1 | h2 | h1 | h2")
    );
    assert_contains(&site.rollout(), "idle: rolled back to");
    site.await_convergence(&site.commit_workers(9));
}

#[test]
fn a_failed_host_is_retried_a_few_times() {
    let site = Site::converged(2, "retry_after: 100ms", APP);
    site.write("h1/broken", "");
    site.commit_workers(8);
    wait_until("the retries are spent", || site.ok("status").contains("needs a new commit"));
    site.settle();
    assert_eq!(site.runs(), [5, 1]);
}

#[test]
fn a_commit_waits_for_its_window() {
    let mut site = Site::converged(1, "", APP);
    let open_in = |site: &mut Site, hours: i64| {
        let now = jiff::Timestamp::now().in_tz("Asia/Tokyo").unwrap();
        let [from, to] = [hours, hours + 2]
            .map(|hours| (&now + jiff::SignedDuration::from_hours(hours)).strftime("%H:%M"));
        site.stop();
        site.configure(&format!("timezone: Asia/Tokyo\nwindows: [{{from: '{from}', to: '{to}'}}]"));
        site.start();
    };
    open_in(&mut site, 1);
    let revision = site.commit_workers(8);
    site.settle();
    assert_contains(&site.rollout(), "waiting: the next maintenance window opens at");
    assert_eq!(site.runs(), [1]);
    open_in(&mut site, -1);
    site.await_convergence(&revision);
}
