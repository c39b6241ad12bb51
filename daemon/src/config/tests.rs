use std::time::Duration;

use moorline_engine::BatchSize::{Hosts, Percent};
use moorline_rollout::{OnCommit, OnDrift};
use serde_json::json;

use super::values::Schedule;
use super::*;

fn with(lines: &str) -> Result<Config> {
    let lines: String = lines.lines().map(|line| format!("    {line}\n")).collect();
    Config::parse(
        &format!("environments:\n  prod:\n    repo: ../infra\n{lines}"),
        Path::new("/etc/moorline/moorline.yml"),
    )
}

fn prod(lines: &str) -> Environment {
    with(lines).unwrap().environments["prod"].clone()
}

#[test]
fn only_the_repository_is_required() {
    let config = with("").unwrap();
    assert_eq!(
        (config.state_dir.to_str(), config.listen.to_string()),
        (Some("/var/lib/moorline"), "127.0.0.1:9470".into())
    );
    let Environment { remote, branch, poll, sweep, settings, .. } = prod("");
    assert_eq!(
        (&*remote.url, &*branch, &*settings.playbooks[0]),
        ("/etc/moorline/../infra", "main", "site.yml")
    );
    assert_eq!((poll, sweep), (Duration::from_secs(30), Schedule::Every(Duration::from_secs(60))));
    assert_eq!((settings.policy.on_commit, settings.policy.on_drift), (OnCommit::Apply, OnDrift::Heal));
    assert_eq!(settings.serial.0, [Hosts(1), Percent(25)]);
}

#[test]
fn values_mean_what_was_typed() {
    assert_eq!(prod("branch: 1.10").branch, "1.10");
    assert_eq!(prod("serial: 2").settings.serial.0, [Hosts(2)]);
    assert_eq!(prod("serial: [1, 50%]").settings.serial.0, [Hosts(1), Percent(50)]);
    assert_eq!(prod("poll: 1h30m").poll, Duration::from_secs(5400));
    assert_eq!(prod("sweep: '*/5 * * * *'").sweep, Schedule::Cron("0 */5 * * * *".into()));
    assert_eq!(prod("sweep: '*/5 * * * MON-FRI'").sweep.longest_gap(), Duration::from_secs(48 * 3600 + 300));
    assert_eq!(prod("tags: web, db").settings.tags, ["web", "db"]);
    assert!(prod("run_probes: yes").settings.run_probes);
    let vars = prod("extra_vars: {debug: no, mode: 0644, unset: null}").settings.extra_vars;
    assert_eq!(
        moorline_template::Value::Map(vars.into()).to_json(),
        json!({"debug": false, "mode": 420, "unset": null})
    );
    let calendar = prod("timezone: UTC\nfreezes: [{from: 2027-12-24, to: 2027-12-26}]\nwindows: [{days: fri-mon, from: 22:00, to: 6:00}]").settings.policy.calendar;
    assert_eq!(calendar.freezes[0].until.to_string(), "2027-12-27T00:00:00Z");
    assert_eq!((calendar.windows[0].days.len(), calendar.windows[0].from.hour()), (4, 22));
}

#[test]
fn a_prometheus_check_waits_for_a_scrape() {
    let soak = |lines: &str| prod(lines).settings.policy.soak.as_secs();
    let check = "checks: [{prometheus: 'http://localhost', query: up, min: 1}]";
    assert_eq!([check, &format!("{check}\nsoak: 0s"), "checks: [command: 'true']"].map(soak), [120, 0, 0]);
}

#[test]
fn a_forges_api_follows_from_the_repository() {
    let cases = [
        ("github", "git@github.com:ops/infra.git", "https://api.github.com/repos/ops/infra"),
        ("github", "ssh://git@ssh.github.com:443/ops/infra", "https://api.github.com/repos/ops/infra"),
        ("github", "https://me:pw@git.example/ops/infra/", "https://git.example/api/v3/repos/ops/infra"),
        ("gitlab", "ssh://git@git.example:2222/a/b/c.git", "https://git.example/api/v4/projects/a%2Fb%2Fc"),
        (
            "forgejo",
            "http://git.example:3000/git/ops/x.git",
            "http://git.example:3000/git/api/v1/repos/ops/x",
        ),
    ];
    for (forge, repo, wanted) in cases {
        let text = format!(
            "environments: {{a: {{repo: '{repo}', commit_status: {{forge: {forge}, token_file: t}}}}}}"
        );
        let config = Config::parse(&text, Path::new("/moorline.yml")).unwrap();
        assert_eq!(
            config.environments["a"].audience.forge.as_ref().unwrap().endpoint,
            format!("{wanted}/statuses/")
        );
    }
}

#[test]
fn a_mistake_is_named() {
    let cases = [
        ("pol: 30s", "unknown field `pol`"),
        ("poll: 30", "environments.prod.poll: `30` is not a duration"),
        ("poll: 30", "line 4"),
        ("poll: 0s", "too short"),
        ("poll: 1,500s", "not a duration"),
        ("soak: -5m", "not a duration"),
        ("sweep: '61 * * * *'", "not a cron expression"),
        ("sweep: '0 3 31 4 *'", "never comes"),
        ("serial: [1, 0]", "can't be of 0 hosts"),
        ("serial: 250%", "from 1% to 100%"),
        ("on_commit: aply", "unknown variant `aply`"),
        ("limit:", "`limit` at line 4 has no value"),
        ("limit: []", "the list is empty"),
        ("branch: a\nbranch: b", "duplicate entry"),
        ("branch: a b", "not a branch's name"),
        ("follows: prod", "in a circle"),
        ("follows: stage", "no environment `stage`"),
        ("windows: [{from: 22:00, to: 6:00}]", "`timezone`"),
        ("timezone: UTC\nfreezes: [{from: 01/02/2027, to: 2027-03-01}]", "not a date"),
        ("notify: https://hooks.example/secret", "prod.notify: found text, expected a sequence at line 4"),
        ("notify: ['https://hooks.example/secret']", "notify[0]: found text, expected a mapping with `url`"),
        ("notify: [{format: slack}]", "exactly one of `url` and `url_file`"),
        ("notify: [{url: hooks.example/x}]", "not an http:// or https:// address"),
        ("notify: [{url_file: x, only: halt}]", "unknown variant `halt`"),
        ("commit_status: {forge: gitea, token_file: x}", "needs `api`"),
        ("checks: [{http: x, command: y}]", "exactly one of"),
        ("checks: [{prometheus: x, query: up}]", "`min` or `max`"),
    ];
    for (lines, wanted) in cases {
        let message = format!("{:#}", with(lines).unwrap_err());
        assert!(message.contains(wanted), "{lines}: {message}");
    }
}
