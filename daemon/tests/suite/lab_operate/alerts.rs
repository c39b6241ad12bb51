//! A real Prometheus, with the project's own configuration, rules and dashboard.

use serde_json::Value;

use crate::support::{APP, Lab, Site, checkout, installed, run, wait_until};

/// The series that a query gives now. There are none until Prometheus has started.
fn query(site: &Site, expression: &str) -> Vec<Value> {
    let argument = format!("query={expression}");
    let ran =
        run(site.command("curl").args(["-s", "--data-urlencode", &argument, "127.0.0.1:9090/api/v1/query"]));
    let answer: Value = serde_json::from_str(&ran.stdout).unwrap_or_default();
    assert_ne!(answer["status"], "error", "{expression}: {answer}");
    answer["data"]["result"].as_array().cloned().unwrap_or_default()
}

fn firing(site: &Site) -> Vec<String> {
    let name = |alert: &Value| {
        format!("{} {}", alert["metric"]["alertname"], alert["metric"]["host"]).replace('"', "")
    };
    query(site, r#"ALERTS{alertstate="firing"}"#).iter().map(name).collect()
}

#[test]
fn server_a_broken_host_fires_the_alert_and_mending_it_clears_it() {
    let mut site = Site::on_lab(Lab::up(2, &["--no-python"]), "sweep: 1s\npoll: 1s");
    let revision =
        site.commit(&[("site.yml", APP), ("group_vars/all.yml", "{root: /var/tmp/app, workers: 4}")]);
    site.start();
    site.await_convergence(&revision);

    // Only the times are shortened.
    let read = |path| std::fs::read_to_string(checkout(path)).unwrap();
    site.write("alerts.yml", &read("prometheus/alerts.yml").replacen("for: 5m", "for: 2s", 1));
    let config = read("prometheus/prometheus.yml").replace("15s", "1s");
    site.write("prometheus.yml", &config.replace("127.0.0.1:9470", &site.address()));
    let _prometheus = site.serve(&installed("prometheus"), &["--web.listen-address=127.0.0.1:9090"]);
    wait_until("Prometheus has scraped", || query(&site, "moorline_host_converged == 1").len() == 2);
    assert_eq!(firing(&site), [""; 0]);

    site.lab().on("h002", "cd /var/tmp/app && touch broken && echo edited > app.conf");
    wait_until("the alert fires", || firing(&site) == ["MoorlineHostUnconverged h002"]);

    let dashboard: Value = serde_json::from_str(&read("grafana/moorline.json")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    for target in panels.iter().flat_map(|panel| panel["targets"].as_array().unwrap()) {
        let variables =
            [("$environment", "prod"), ("$__range", "1h"), ("$__interval", "1h"), ("$__rate_interval", "1h")];
        let expression = target["expr"].as_str().unwrap().to_owned();
        let expression = variables.iter().fold(expression, |text, (name, value)| text.replace(name, value));
        let has_data = || query(&site, &expression).iter().any(|series| series["value"][1] != "NaN");
        wait_until(&format!("{expression} has data"), has_data);
    }
    assert_eq!(dashboard["templating"]["list"][1]["query"], "label_values(moorline_hosts, environment)");
    assert_eq!(query(&site, "count by (environment) (moorline_hosts)")[0]["metric"]["environment"], "prod");

    site.lab().on("h002", "rm /var/tmp/app/broken");
    site.ok("retry prod");
    wait_until("the alert clears", || firing(&site).is_empty());
    assert_eq!(site.states(), "converged converged");
}
