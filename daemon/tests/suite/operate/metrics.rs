//! /metrics, and the files that rest on it.

use std::fs::{self, File};

use crate::support::{APP, Site, assert_contains, checkout, installed, succeed, wait_until};

/// The values of the series whose line starts so, after `moorline_`.
fn values(site: &Site, start: &str) -> String {
    let metrics = site.metrics();
    let lines = metrics.lines().filter(|line| line.starts_with(&format!("moorline_{start}")));
    lines.map(|line| line.rsplit(' ').next().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_values_are_right_straight_after_a_restart() {
    let mut site = Site::converged(3, "", APP);
    site.write("h2/app.conf", "edited");
    site.settle();
    site.write("h1/broken", "");
    site.commit_workers(5);
    site.settle();
    let expected = [
        ("hosts{", "0 2 0 0 1 0 0 0"),
        ("rollout_hosts{", "0 1 2"),
        ("rollout_halted{", "1"),
        ("host_owed_handlers{", "1 0 0"),
        ("host_needs_attention{", "1 0 0"),
        ("drifts_total{", "0 1"),
        ("changes_total{", "12 0 4 0 0 0"),
        ("run_duration_seconds_count{", "3"),
    ];
    expected.iter().for_each(|(start, wanted)| assert_eq!(values(&site, start), *wanted, "{start}"));
    let lasting = |site: &Site| {
        let is_lasting =
            |line: &&str| !["_duration_", "_fetch_", "_verified_"].iter().any(|it| line.contains(it));
        site.metrics().lines().filter(is_lasting).collect::<Vec<_>>().join("\n")
    };
    let (before, verified) = (lasting(&site), values(&site, "host_verified"));
    assert_contains(&before, "moorline_commit_to_converged_seconds{");
    site.stop();

    // A Git server that never answers keeps the new daemon from learning anything.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    site.configure(&format!("repo: http://{}/infra.git", silent.local_addr().unwrap()));
    site.start();
    assert_eq!(lasting(&site), before);
    // A host may have reported a change, and been looked at again, just before the stop.
    let recalled = values(&site, "host_verified");
    assert!(recalled.split(' ').count() == 3 && recalled >= verified, "{recalled} after {verified}");
}

#[test]
fn a_host_that_leaves_takes_its_series_along_and_only_info_has_the_commit() {
    let site = Site::converged(3, "", APP);
    assert_contains(&site.metrics(), r#"host="h3""#);
    let revision = site.commit(&[("hosts.ini", &site.inventory(2))]);
    site.await_convergence(&revision);
    let metrics = site.metrics();
    assert!(!metrics.contains("h3"), "{metrics}");
    let with_commit: Vec<_> = metrics.lines().filter(|line| line.contains(&revision[..8])).collect();
    assert_eq!(
        with_commit,
        [format!(r#"moorline_revision_info{{environment="prod",revision="{revision}"}} 1"#)]
    );
}

#[test]
fn a_hold_or_a_rollout_that_waits_as_planned_needs_no_attention() {
    let mut site = Site::converged(3, "on_drift: report", APP);
    site.ok("hold prod h2");
    site.write("h1/app.conf", "edited");
    site.write("h2/app.conf", "edited");
    site.settle();
    assert_eq!(
        (site.states(), values(&site, "host_needs")),
        ("drifted held converged".into(), "1 0 0".into())
    );
    site.stop();
    assert_eq!(site.status()["hosts"]["h1"]["needs_attention"], true);
    site.write("h1/app.conf", "workers=4");
    site.start();
    site.settle();
    site.ok("pause prod");
    site.commit_workers(5);
    site.settle();
    assert_eq!((site.states(), values(&site, "host_needs")), ("pending held pending".into(), "0 0 0".into()));
}

#[test]
fn a_refused_commit_and_a_failed_fetch_are_told_apart() {
    let site = Site::converged(1, "", APP);
    site.commit(&[("site.yml", "- [")]);
    wait_until("the commit is refused", || values(&site, "commit_refused") == "1");
    assert_eq!(values(&site, "fetch_ok"), "1");
    fs::rename(site.path("repo"), site.path("gone")).unwrap();
    site.ok("sweep");
    assert_eq!((values(&site, "fetch_ok"), values(&site, "fault")), ("0".into(), "0".into()));
    assert_ne!(values(&site, "fetch_failures_total"), "0");
}

#[test]
fn the_docs_have_every_metric_and_a_runbook_for_every_alert() {
    let read = |path| fs::read_to_string(checkout(path)).unwrap();
    let (metrics, page) = (Site::converged(1, "", APP).metrics(), read("docs/monitoring.md"));
    let names: Vec<_> =
        metrics.lines().filter_map(|line| line.strip_prefix("# TYPE moorline_")?.split(' ').next()).collect();
    assert!(names.len() > 30, "{metrics}");
    names.iter().for_each(|name| assert_contains(&page, &format!("`{name}`")));

    let rules: serde_json::Value = serde_yaml::from_str(&read("prometheus/alerts.yml")).unwrap();
    for rule in rules["groups"][0]["rules"].as_array().unwrap() {
        let alert = rule["alert"].as_str().unwrap();
        assert_eq!(rule["annotations"]["runbook_url"], format!("docs/runbooks.md#{}", alert.to_lowercase()));
        assert_contains(&read("docs/runbooks.md"), &format!("\n## {alert}\n"));
        assert_contains(&read("prometheus/alerts.test.yml"), &format!("alertname: {alert}\n"));
        // The rules' own tests would not notice a name that the daemon does not export.
        let words = rule["expr"].as_str().unwrap().split(|c: char| !c.is_alphanumeric() && c != '_');
        words
            .filter_map(|word| word.strip_prefix("moorline_"))
            .for_each(|name| assert!(names.contains(&name), "{name}"));
    }
}

#[test]
fn server_promtool_accepts_the_metrics_and_tests_the_rules() {
    let site = Site::converged(2, "", APP);
    site.write("metrics", &site.metrics());
    let promtool = || site.command(&installed("promtool"));
    succeed(promtool().args(["check", "metrics"]).stdin(File::open(site.path("metrics")).unwrap()));
    succeed(promtool().args(["check", "config"]).arg(checkout("prometheus/prometheus.yml")));
    succeed(promtool().args(["test", "rules"]).arg(checkout("prometheus/alerts.test.yml")));
}
