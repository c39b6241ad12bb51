//! Notifications and commit statuses. The test against a real Gitea is with the others that use one.

use std::net::TcpListener;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;

use super::add_to_top;
use crate::support::{APP, Receiver, Site, assert_contains, wait_until};

/// Such as `halted firing h1`.
fn heard(receiver: &Receiver) -> Vec<String> {
    let line = |body: serde_json::Value| {
        let words = [&body["topic"], &body["state"]].into_iter().chain(body["hosts"].as_array().unwrap());
        words.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    receiver.posts("/json").into_iter().map(|post| line(post.body)).collect()
}

#[track_caller]
fn await_count(receiver: &Receiver, path: &str, count: usize) {
    wait_until(&format!("{path} has had {count} posts"), || receiver.posts(path).len() >= count);
}

#[test]
fn a_change_is_told_once_and_so_is_its_end_even_across_a_restart() {
    let receiver = Receiver::start();
    let settings =
        format!("serial: 2\nnotify: [{{url: '{}/json', after: 0s, secret_file: token}}]", receiver.url);
    let mut site = Site::local(3, &settings);
    add_to_top(&site, "public_url: https://moorline.example/");
    site.commit(&[]);
    site.start();
    await_count(&receiver, "/json", 1);
    site.write("h1/broken", "");
    site.write("h2/broken", "");
    let revision = site.commit_workers(5);
    await_count(&receiver, "/json", 2);
    site.ok("retry prod");
    site.settle();
    site.stop();
    site.start();
    site.settle();
    site.remove("h1/broken");
    site.remove("h2/broken");
    site.ok("retry prod");
    await_count(&receiver, "/json", 4);
    site.write("h3/app.conf", "edited");
    await_count(&receiver, "/json", 5);
    let wanted = [
        "converged happened",
        "halted firing h1 h2",
        "halted cleared h1 h2",
        "converged happened",
        "healed happened h3",
    ];
    assert_eq!(heard(&receiver), wanted);

    let halt = &receiver.posts("/json")[1];
    assert_eq!(
        (&halt.body["revision"], &halt.body["url"]),
        (&json!(revision), &json!("https://moorline.example/#/prod"))
    );
    assert_eq!(halt.body["reasons"][0]["hosts"], json!(["h1", "h2"]));
    let mac = Hmac::<sha2::Sha256>::new_from_slice(super::TOKEN.as_bytes()).unwrap().chain_update(&halt.text);
    assert_eq!(
        halt.headers["x-moorline-signature-256"],
        format!("sha256={}", hex::encode(mac.finalize().into_bytes()))
    );
}

#[test]
fn a_new_receiver_hears_what_its_first_run_does_and_nothing_older() {
    let receivers = [Receiver::start(), Receiver::start()];
    let site = Site::local(1, "");
    site.commit(&[]);
    for receiver in &receivers {
        site.configure(&format!("notify: [{{url: '{}/json'}}]", receiver.url));
        site.ok("run --once");
    }
    assert_eq!(receivers.each_ref().map(|receiver| heard(receiver).join(", ")), ["converged happened", ""]);
}

#[test]
fn each_trouble_of_an_environment_begins_and_ends() {
    let receiver = Receiver::start();
    let settings = format!("on_commit: approve\nnotify: [{{url: '{}/json'}}]", receiver.url);
    let site = Site::local(1, &settings);
    let mut told = 0;
    let mut hears = |wanted: &str| {
        site.cli("run --once");
        let heard = heard(&receiver);
        assert_eq!(heard[std::mem::replace(&mut told, heard.len())..].join(", "), wanted);
    };
    let first = site.commit(&[]);
    hears("approval firing h1");
    hears("");
    site.ok(&format!("approve prod {first}"));
    hears("approval cleared h1, converged happened");
    site.commit(&[("site.yml", "- [")]);
    site.ok("pause prod");
    hears("refused firing, paused firing");
    std::fs::rename(site.path("repo"), site.path("gone")).unwrap();
    site.ok("resume prod");
    hears("git firing, paused cleared");
    std::fs::rename(site.path("gone"), site.path("repo")).unwrap();
    site.commit(&[("site.yml", APP)]);
    hears("git cleared, refused cleared, converged happened");
    site.ok("rollback prod");
    hears("rolled_back happened, converged happened");
    site.configure(&format!("{settings}\nextra_vars_file: missing.yml"));
    hears("fault firing");
}

#[test]
fn chat_gets_only_its_topics_as_text_that_mentions_nobody() {
    let receiver = Receiver::start();
    let mut site = Site::local(
        1,
        "on_drift: report\nnotify: [{url_file: hook, format: slack, after: 1s, only: drifted}]",
    );
    site.write("hook", &format!("{}/slack\n", receiver.url));
    site.commit(&[("site.yml", &APP.replace("name: Configure", "name: <!channel> @all ``` & more"))]);
    site.start();
    site.settle();
    site.write("h1/app.conf", "edited");
    await_count(&receiver, "/slack", 1);
    site.ok("hold prod h1");
    await_count(&receiver, "/slack", 2);
    let texts: Vec<_> = receiver.posts("/slack").into_iter().map(|post| post.body["text"].clone()).collect();
    let drift = "h1: differs in &lt;!channel&gt; @\u{200b}all ''' &amp; more; `on_drift` is `report`"
        .replace('`', "'");
    let wanted = [
        format!("🟡 prod: drift on 1 host is not being healed\n```\n{drift}\n```"),
        "✅ prod: the drift has cleared\n```\nh1: now held\n```".to_owned(),
    ];
    assert_eq!(texts, wanted);
}

#[test]
fn a_dead_receiver_holds_nothing_up_and_then_hears_how_things_stand() {
    let (receiver, silent) = (Receiver::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    receiver.refuse(Some(503));
    let receivers =
        [format!("http://{}/hook-secret", silent.local_addr().unwrap()), format!("{}/json", receiver.url)];
    let receivers = receivers.map(|url| json!({"url": url, "after": "0s"}));
    let site = Site::converged(1, &format!("notify: {}", json!(receivers)), APP);
    wait_until("the refusal is logged", || {
        site.log().contains("notify[1] was not told: it answered with 503")
    });
    let revisions = [5, 6, 7].map(|workers| {
        let revision = site.commit_workers(workers);
        site.await_convergence(&revision);
        revision
    });
    receiver.refuse(None);
    await_count(&receiver, "/json", 1);
    assert_eq!(heard(&receiver), ["converged happened"]);
    assert_eq!(receiver.posts("/json")[0].body["revision"], revisions[2]);
    drop(silent);
    wait_until("the other's failure is logged", || site.log().contains("notify[0] was not told"));
    assert!(!site.log().contains("hook-secret"));
    assert!(!site.metrics().contains(r#"result="failed"} 0"#));
}

#[test]
fn each_forge_gets_a_commits_status_in_its_own_words() {
    let forges = [
        ("github", "/repos/ops/infra", "pending error pending success pending failure"),
        ("gitlab", "/projects/ops%2Finfra", "pending canceled pending success pending failed"),
    ];
    for (forge, path, wanted) in forges {
        let receiver = Receiver::start();
        let status =
            json!({"forge": forge, "api": receiver.url, "project": "ops/infra", "token_file": "token"});
        let site = Site::local(1, &format!("on_commit: approve\ncommit_status: {status}"));
        site.write("token", "sesame\n");
        let (mut revisions, once) = (Vec::new(), || site.cli("run --once"));
        for workers in [4, 5, 6] {
            revisions.push(site.commit_workers(workers));
            once();
            if workers > 4 {
                site.ok(&format!("approve prod {}", revisions.last().unwrap()));
                once();
                site.write("h1/broken", "");
            }
        }
        once();
        let of = |revision| receiver.posts(&format!("{path}/statuses/{revision}"));
        let posts: Vec<_> = revisions.iter().flat_map(of).collect();
        let states: Vec<_> = posts.iter().map(|post| post.body["state"].as_str().unwrap()).collect();
        assert_eq!(states.join(" "), wanted, "{forge}");
        assert_eq!(posts[0].headers["authorization"], "Bearer sesame");
        assert_contains(posts[0].headers["user-agent"].to_str().unwrap(), "moorline/");
        assert_eq!(
            (&posts[5].body["context"], &posts[5].body["description"]),
            (&json!("moorline/prod"), &json!("Failed on h1"))
        );
    }
}

#[test]
fn a_commit_that_the_forge_has_lost_is_given_up_and_holds_no_other_up() {
    let receiver = Receiver::start();
    let status = json!({"forge": "gitlab", "api": receiver.url, "project": "ops", "token_file": "token"});
    let site = Site::local(1, &format!("on_commit: approve\ncommit_status: {status}"));
    site.write("token", "sesame");
    let lost = site.commit(&[]);
    site.cli("run --once");
    receiver.lose(&lost);
    let next = site.commit_workers(5);
    assert_contains(&site.cli("run --once").stderr, "refused with 404, and is dropped");
    assert_eq!(receiver.posts(&format!("/projects/ops/statuses/{next}")).len(), 1);
    assert!(!site.cli("run --once").stderr.contains("with 404"));
}
