//! Soak times and health checks between batches.

use crate::support::{APP, Site, assert_contains, free_address, installed, wait_until};

const NOT_EIGHT: &str = "checks: [{name: workers, command: '! grep 8 {{ root }}/running.conf', attempts: 1}]";

#[test]
fn a_soak_survives_a_crash_and_a_new_commit_ends_it() {
    let mut site = Site::local(2, "soak: 1h");
    site.commit(&[]);
    site.start();
    wait_until("h1 soaks", || site.rollout().contains("soaks until"));
    site.kill();
    site.start();
    site.settle();
    assert_contains(&site.rollout(), "waiting: the last batch soaks until");
    assert_eq!((site.states().as_str(), site.runs()), ("pending pending", vec![1, 0]));
    site.commit_workers(8);
    wait_until("the new commit starts", || site.read("h1/running.conf") == "workers=8");
}

#[test]
fn batches_are_a_soak_apart() {
    let site = Site::local(2, "soak: 1s");
    site.commit(&[]);
    site.ok("run --once");
    let time = |entry: &serde_json::Value| entry["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let gap = time(&site.events("batch_started")[1]).duration_since(time(&site.events("batch_finished")[0]));
    assert!(gap.as_millis() >= 990, "{gap}");
}

#[test]
fn a_failed_check_halts() {
    let site = Site::converged(2, NOT_EIGHT, APP);
    site.commit_workers(8);
    site.settle();
    site.ok("retry prod");
    site.settle();
    assert_eq!((site.states().as_str(), site.runs()), ("failed pending", vec![3, 1]));
    assert_contains(&site.ok("status"), "`health check: workers`");
}

#[test]
fn a_failed_check_can_roll_back() {
    let site = Site::converged(2, &format!("{NOT_EIGHT}\non_failed_check: rollback"), APP);
    site.commit_workers(8);
    site.settle();
    assert_contains(&site.rollout(), "idle: rolled back to");
    assert_eq!((site.each("running.conf").as_str(), site.runs()), ("workers=4 workers=4", vec![3, 1]));
}

#[test]
fn a_check_that_cannot_be_evaluated_holds_the_rollout() {
    let site = Site::local(2, "checks: [{command: 'test {{ nobody_set_this }}', attempts: 1}]");
    site.commit(&[]);
    let shown = site.cli("run --once").stdout;
    assert_contains(&shown, "rollout waiting: a health check can't be evaluated");
    assert_contains(&shown, "nobody_set_this");
    assert_eq!(site.runs(), [1, 0]);
}

#[test]
fn an_http_probe_is_made_for_each_host() {
    let address = free_address();
    let site = Site::local(
        3,
        &format!("checks: [{{http: 'http://{address}/{{{{ inventory_hostname }}}}/healthy', attempts: 1}}]"),
    );
    let _server = site
        .serve("python3", &["-m", "http.server", "--bind", "127.0.0.1", address.rsplit(':').next().unwrap()]);
    wait_until("the server listens", || std::net::TcpStream::connect(&address).is_ok());
    site.write("h1/healthy", "");
    site.commit(&[]);
    assert_contains(&site.cli("run --once").stdout, "404");
    assert_eq!(site.states(), "converged failed pending");
}

#[test]
fn server_prometheus_scrapes_the_daemon_and_answers_its_checks() {
    let address = free_address();
    let query = r#"sum(moorline_hosts{environment="prod"}) * {{ workers }}"#;
    let mut site = Site::local(
        2,
        &format!(
            "soak: 0s\nchecks: [{{prometheus: 'http://{address}', query: '{query}', max: 10, attempts: 1}}]"
        ),
    );
    let first = site.commit(&[]);
    site.start();
    site.settle();
    assert_contains(&site.rollout(), "can't be evaluated");
    let job = format!(
        "{{job_name: moorline, scrape_interval: 1s, static_configs: [{{targets: ['{}']}}]}}",
        site.address()
    );
    site.write("prometheus.yml", &format!("scrape_configs: [{job}]"));
    let _server = site.serve(
        &installed("prometheus"),
        &[
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=tsdb",
            &format!("--web.listen-address={address}"),
        ],
    );
    site.await_convergence(&first);
    site.commit_workers(8);
    site.settle();
    assert_contains(&site.ok("status"), "16 is above 10");
}

#[test]
fn drift_is_seen_and_healed_while_a_batch_soaks() {
    for (policy, wanted) in [("heal", "workers=8 workers=4"), ("report", "workers=8 edited")] {
        let mut site = Site::converged(2, "", APP);
        site.stop();
        site.configure(&format!("soak: 1h\non_drift: {policy}"));
        site.start();
        site.commit_workers(8);
        wait_until("h1 soaks", || site.rollout().contains("soaks until"));
        site.write("h2/app.conf", "edited");
        wait_until("the edit is seen", || !site.events("host_drifted").is_empty());
        site.settle();
        assert_eq!(site.each("app.conf"), wanted);
        assert_contains(&site.rollout(), "soaks until");
    }
}

#[test]
fn a_rollback_has_succeeded_only_once_the_gates_pass() {
    let site = Site::converged(2, "checks: [{command: 'test ! -e {{ root }}/ill', attempts: 1}]", APP);
    site.await_convergence(&site.commit_workers(8));
    site.write("h1/ill", "");
    site.ok("rollback prod");
    site.settle();
    assert_eq!(
        (site.rollout().as_str(), site.each("app.conf").as_str()),
        ("halted: h1 failed", "workers=4 workers=8")
    );
    site.remove("h1/ill");
    site.ok("retry prod");
    site.settle();
    assert_contains(&site.rollout(), "idle: rolled back to");
}
