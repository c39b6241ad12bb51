//! A ledger that is damaged or can't be written.

use super::app_with;
use crate::support::{APP, Site, assert_contains, wait_until};

const JOURNAL: &str = "state/environments/prod/journal.jsonl";

#[test]
fn a_crash_skips_completed_hosts_and_runs_the_one_in_flight_again() {
    let mut site =
        Site::converged(3, "", &app_with("- shell: while [ -e {{ root }}/wait ]; do sleep 0.05; done"));
    site.write("h2/wait", "");
    let revision = site.commit_workers(8);
    wait_until("h2 runs", || site.read("h2/app.conf") == "workers=8");
    site.kill();
    site.remove("h2/wait");
    std::fs::remove_dir_all(site.path("state/sled")).unwrap();
    site.write(JOURNAL, &(site.read(JOURNAL) + r#"{"sum":"0123"#));
    assert_eq!(site.states(), "converged pending pending");
    site.start();
    site.await_convergence(&revision);
    assert_eq!(
        (site.each("running.conf").as_str(), site.runs()),
        ("workers=8 workers=8 workers=8", vec![2, 3, 2])
    );
    assert!(site.events("host_failed").is_empty());
}

#[test]
fn a_damaged_journal_stops_everything_and_says_where() {
    let mut site = Site::converged(1, "", APP);
    site.stop();
    site.write(JOURNAL, &site.read(JOURNAL).replacen("Change", "Chance", 1));
    site.commit_workers(8);
    site.start();
    assert_contains(&site.cli("sweep").stderr, "the ledger is damaged, so nothing will run: line 2 of");
    assert_contains(&site.rollout(), "line 2 of");
    assert_eq!((site.http("GET /readyz", &[], "").0, site.read("h1/app.conf").as_str()), (503, "workers=4"));
}

#[test]
fn retention_drops_history_and_runs_nothing_again() {
    let mut site = Site::converged(1, "", APP);
    site.stop();
    site.configure("retention: 100ms");
    wait_until("history is gone", || {
        site.ok("run --once").contains("1 converged") && site.ok("history").is_empty()
    });
    site.ok("run --once");
    assert_eq!(site.runs(), [1]);
}
