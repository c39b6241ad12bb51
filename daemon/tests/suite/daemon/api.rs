//! The HTTP server.

use crate::support::{APP, Site, assert_contains, wait_until};

const PAUSE: &str = "POST /api/v1/environments/prod/pause";

#[test]
fn reading_is_free_on_loopback_and_changing_is_not() {
    let site = Site::converged(1, "", APP);
    for path in [
        "/healthz",
        "/readyz",
        "/metrics",
        "/api/v1/environments/prod/history?limit=1",
        "/api/v1/environments/prod/hosts/h1",
    ] {
        assert_eq!(site.http(&format!("GET {path}"), &[], "").0, 200, "{path}");
    }
    let status: serde_json::Value =
        serde_json::from_str(&site.http("GET /api/v1/status", &[], "").1).unwrap();
    assert_eq!(status["environments"]["prod"], site.status());
    assert_eq!(site.http("GET /api/v1/status", &["Host: rebound.example"], "").0, 403);
    assert_eq!((site.http(PAUSE, &[], "").0, site.rollout().as_str()), (403, "idle"));
}

#[test]
fn with_a_public_address_no_request_counts_as_local() {
    let mut site = Site::local(1, "");
    site.write("moorline.yml", &(site.read("moorline.yml") + "public_url: https://moorline.example\n"));
    site.start();
    assert_eq!(
        ["/api/v1/status", "/metrics"].map(|path| site.http(&format!("GET {path}"), &[], "").0),
        [403, 200]
    );
}

#[test]
fn the_token_opens_the_commands_verbs() {
    let mut site = Site::local(1, "");
    site.write("moorline.yml", &(site.read("moorline.yml") + "api_token_file: token\n"));
    site.write("token", "\u{feff}sesame\r\n");
    site.commit(&[]);
    site.start();
    assert_eq!(site.http(PAUSE, &["Authorization: Bearer sesam"], "").0, 401);
    let cases = [
        ("prod/sweep", "", 200, "hosts"),
        ("prod/plan", r#"{"offline": true}"#, 200, "hosts"),
        ("prod/hold", r#"{"host": "h1", "reason": "disk", "by": "bob"}"#, 200, "held by bob (API): disk"),
        ("prod/hold", r#"{"host": "h1", "untl": "x"}"#, 400, "unknown field `untl`"),
        ("prod/resume", "", 409, "not paused"),
        ("test/pause", "", 404, "no environment `test`"),
    ];
    for (path, body, code, wanted) in cases {
        let answer =
            site.http(&format!("POST /api/v1/environments/{path}"), &["Authorization: Bearer sesame"], body);
        assert_eq!(answer.0, code, "{path}: {answer:?}");
        assert_contains(&answer.1, wanted);
    }
}

#[test]
fn a_webhook_with_the_secret_prompts_a_fetch() {
    let mut site = Site::local(1, "webhook_secret_file: secret\nrepo: later");
    site.write("secret", "sesame");
    let revision = site.commit(&[]);
    site.start();
    wait_until("the first fetch fails", || site.rollout().contains("no repository"));
    std::fs::rename(site.path("repo"), site.path("later")).unwrap();
    assert_eq!(site.http("POST /hooks/prod", &["X-Gitlab-Token: wrong"], "{}").0, 401);
    assert_eq!(site.http("POST /hooks/prod", &["X-Gitlab-Token: sesame"], "{}").0, 202);
    site.await_convergence(&revision);
}
