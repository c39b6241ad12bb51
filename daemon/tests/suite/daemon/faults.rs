//! Faults of Git and of the clock. The status stays true, and the fleet converges once the fault ends.

use std::fs;
use std::net::TcpListener;

use crate::support::{APP, Site, assert_contains, succeed, wait_until};

const MIRROR: &str = "state/environments/prod/mirror.git";

fn is_healed(site: &Site, wanted: &str) {
    site.write("h1/app.conf", "edited");
    wait_until("h1 is healed", || site.read("h1/app.conf") == wanted);
}

#[test]
fn healing_goes_on_while_the_remote_is_gone_or_lacks_its_branch() {
    let mut site = Site::converged(1, "poll: 200ms", APP);
    site.git(&["branch", "-m", "main", "other"]);
    wait_until("the fault shows", || site.rollout().contains("has no branch `main`"));
    is_healed(&site, "workers=4");
    site.stop();
    fs::rename(site.path("repo"), site.path("away")).unwrap();
    site.start();
    is_healed(&site, "workers=4");
    assert_contains(&site.rollout(), "there is no repository");
    fs::rename(site.path("away"), site.path("repo")).unwrap();
    site.git(&["branch", "-m", "other", "main"]);
    site.await_convergence(&site.commit_workers(8));
    assert_eq!(site.rollout(), "idle");
}

#[test]
fn a_remote_that_hangs_holds_up_neither_healing_nor_the_end() {
    let mut site = Site::converged(1, "", APP);
    site.stop();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    site.configure(&format!("repo: http://{}/infra.git", silent.local_addr().unwrap()));
    site.start();
    is_healed(&site, "workers=4");
    assert_contains(&site.log(), "is taking longer than");
    site.stop();
}

#[test]
fn a_damaged_clone_is_fetched_anew() {
    let damages = [
        "rm -r objects/pack",
        "for pack in objects/pack/*.pack; do truncate -s 100 $pack; done",
        "for pack in objects/pack/*.pack; do dd if=/dev/zero of=$pack bs=1 seek=40 count=300 conv=notrunc; done",
        "for index in objects/pack/*.idx; do : > $index; done",
        "rm $(ls -tr objects/pack/*.pack | head -n 1)",
        "for ref in refs/fetched/*; do echo garbage > $ref; done",
        "for ref in refs/fetched/*; do touch $ref.lock; done",
        "echo '[[' > config; rm HEAD",
        "touch $(seq -f objects/pack/%g.pack 500)",
    ];
    let site = Site::local(1, "");
    let mut workers = 10..;
    for damage in damages {
        for _ in 0..2 {
            site.commit_workers(workers.next().unwrap());
            site.ok("run --once");
        }
        succeed(site.command("sh").current_dir(site.path(MIRROR)).args(["-ec", damage]));
        let wanted = workers.next().unwrap();
        site.commit_workers(wanted);
        let ran = site.cli("run --once");
        assert_eq!(
            (ran.code, site.read("h1/running.conf")),
            (Some(0), format!("workers={wanted}")),
            "{damage}: {ran:?}"
        );
    }
    assert!(fs::read_dir(site.path(MIRROR).join("objects/pack")).unwrap().count() < 10);
}

#[test]
fn a_hundred_commits_in_a_rush_end_in_the_last() {
    let site = Site::converged(3, "", APP);
    (100..199).for_each(|workers| _ = site.commit_workers(workers));
    site.await_convergence(&site.commit_workers(199));
    assert_eq!(site.each("running.conf"), ["workers=199"; 3].join(" "));
    assert_eq!((site.events("host_failed").len(), site.events("revision_refused").len()), (0, 0));
}

#[test]
fn setting_the_clock_neither_shortens_nor_stretches_a_soak() {
    let mut site = Site::local(2, "soak: 1h\nretention: 30d");
    let library = format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
    let clock = site.path("clock").display().to_string();
    let faked = [
        ("LD_PRELOAD", &*library),
        ("FAKETIME_TIMESTAMP_FILE", &clock),
        ("FAKETIME_NO_CACHE", "1"),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
    ];
    let set_clock = |site: &Site, days: i64| {
        site.write("clock.new", &format!("{days:+}d"));
        fs::rename(site.path("clock.new"), site.path("clock")).unwrap();
    };
    let assert_soaks_for_the_hour = |site: &Site, days: i64| {
        site.settle();
        let until: jiff::Timestamp = site.rollout().split("soaks until ").nth(1).unwrap().parse().unwrap();
        let minutes = until.duration_since(jiff::Timestamp::now()).as_mins() - days * 24 * 60;
        assert!((45..=75).contains(&minutes), "{minutes} minutes are left after {days} days");
        assert_eq!(site.runs(), [1, 0]);
    };
    set_clock(&site, 0);
    site.commit(&[]);
    site.start_with(&faked);
    wait_until("h1 soaks", || site.rollout().contains("soaks until"));
    for days in [400, -400, 20] {
        set_clock(&site, days);
        assert_soaks_for_the_hour(&site, days);
    }
    site.kill();
    site.start();
    assert_soaks_for_the_hour(&site, 0);
    assert_contains(&site.ok("history"), "the clock was set back by");
}
