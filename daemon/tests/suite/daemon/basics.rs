//! The main job, and the life of the process.

use std::fs;
use std::net::TcpListener;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::app_with;
use crate::support::{APP, MOORLINE, Site, assert_contains, isolated, succeed, wait_until};

#[test]
fn the_demo_needs_nothing_and_leaves_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let (program, scratch) = (dir.path().join("moorline"), dir.path().join("tmp"));
    // Copied by another process, as a file that any thread here holds open for writing can't be run.
    succeed(isolated("cp", dir.path()).arg(MOORLINE).arg(&program));
    fs::create_dir(&scratch).unwrap();
    let shown =
        succeed(isolated(&program, dir.path()).arg("demo").current_dir(dir.path()).env("TMPDIR", &scratch));
    for wanted in ["+workers=8", "batch 2 [Web servers]: web2, web3", "web3 drifted", "5 converged"] {
        assert_contains(&shown, wanted);
    }
    let left = fs::read_dir(&scratch).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(left.filter(|name| name.to_string_lossy().contains("demo")).count(), 0);
}

#[test]
fn a_commit_rolls_out_in_batches_with_no_timer() {
    let site = Site::converged(5, "serial: [1, 50%]", APP);
    let revision = site.commit_workers(8);
    site.await_convergence(&revision);
    assert_eq!(site.batches(&revision), "h1 | h2 h3 | h4 h5");
    assert_eq!(site.each("running.conf"), ["workers=8"; 5].join(" "));
    assert_eq!(site.runs(), [2; 5]);
    assert_contains(&site.ok("show prod"), "commit; changed: Count the run, Configure, Validate, Reload");
    assert_contains(&site.ok("show h1"), "action: Validate");
}

#[test]
fn only_the_hosts_that_a_commit_touches_run_and_a_restart_runs_none() {
    let mut site = Site::converged(3, "", APP);
    site.await_convergence(&site.commit(&[("host_vars/h2.yml", "workers: 6")]));
    site.await_convergence(&site.commit(&[("site.yml", &format!("# Lines move.\n\n{APP}"))]));
    site.stop();
    assert_contains(&site.ok("status"), "not running");
    site.start();
    site.settle();
    assert_eq!((site.runs(), site.states().as_str()), (vec![1, 2, 1], "converged converged converged"));
}

#[test]
fn a_failed_canary_halts_the_rollout_and_it_stays_halted() {
    let mut site = Site::converged(3, "", APP);
    site.write("h1/broken", "");
    let revision = site.commit_workers(8);
    site.settle();
    site.stop();
    site.start();
    site.settle();
    assert_eq!(
        (site.rollout().as_str(), site.states().as_str()),
        ("halted: h1 failed", "failed pending pending")
    );
    assert_eq!(site.runs(), [2, 1, 1]);
    assert_contains(&site.ok("show prod"), "at `Validate`");
    site.remove("h1/broken");
    site.ok("retry prod");
    site.await_convergence(&revision);
    assert_eq!(site.each("running.conf"), "workers=8 workers=8 workers=8");
}

#[test]
fn once_says_whether_every_host_converged() {
    let site = Site::local(2, "");
    site.commit(&[]);
    assert_contains(&site.ok("run --once"), "2 converged");
    site.write("h2/broken", "");
    site.commit_workers(8);
    let ran = site.cli("run --once --log-format json");
    assert_eq!(ran.code, Some(1));
    assert_contains(&ran.stdout, "1 converged, 1 failed");
    let warning: serde_json::Value =
        serde_json::from_str(ran.stderr.lines().find(|line| line.contains("WARN")).unwrap()).unwrap();
    assert_eq!(warning["span"]["environment"], "prod");
}

#[test]
fn once_does_not_succeed_on_the_ledgers_word_when_it_is_stopped() {
    let site = Site::local(1, "");
    site.commit(&[]);
    site.ok("run --once");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    silent.set_nonblocking(true).unwrap();
    site.configure(&format!("repo: http://{}/infra.git", silent.local_addr().unwrap()));
    let once = site.command(MOORLINE).args(["run", "--once"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut fetch = None;
    wait_until("it fetches", || {
        fetch = silent.accept().ok();
        fetch.is_some()
    });
    kill_process(Pid::from_child(&once), Signal::TERM).unwrap();
    let ended = once.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    assert_contains(&String::from_utf8_lossy(&ended.stderr), "stopped before its end");
}

#[test]
fn sigterm_finishes_the_batch_and_the_next_start_goes_on() {
    let mut site = Site::local(3, "");
    let revision = site
        .commit(&[("site.yml", &app_with("- shell: until [ -e {{ root }}/../go ]; do sleep 0.05; done"))]);
    site.start();
    wait_until("h1 runs", || site.path("h1/app.conf").exists());
    assert_eq!(site.states(), "applying pending pending");
    site.signal(Signal::TERM);
    wait_until("the signal arrives", || site.log().contains("stopping"));
    site.write("go", "");
    site.stop();
    assert_eq!(site.states(), "converged pending pending");
    site.start();
    site.await_convergence(&revision);
    assert_eq!(site.runs(), [1, 1, 1]);
}

#[test]
fn sigterm_stops_the_other_environments_while_a_new_configuration_waits_for_a_batch() {
    let mut site = Site::local(2, "limit: h1");
    let other = "  other: {repo: repo, inventory: hosts.ini, limit: h2, on_commit: report}\n";
    site.write("moorline.yml", &(site.read("moorline.yml") + other));
    site.commit(&[("site.yml", &app_with("- shell: until [ -e {{ root }}/../go ]; do sleep 0.05; done"))]);
    site.start();
    wait_until("h1 runs", || site.path("h1/app.conf").exists());
    site.write("moorline.yml", &site.read("moorline.yml").replace("poll: 1h", "poll: 2h"));
    assert_contains(&site.cli("sweep prod").stderr, "is stopping");
    site.signal(Signal::TERM);
    wait_until("the other stops", || site.cli("sweep other").stderr.contains("is stopping"));
    site.write("go", "");
    site.stop();
    assert_eq!(site.states(), "converged");
}

#[test]
fn a_state_directory_has_one_daemon() {
    let site = Site::converged(1, "", APP);
    assert_contains(&site.cli("run --once").stderr, "a daemon is already running");
}

#[test]
fn a_bad_key_is_named_and_nothing_is_made() {
    let site = Site::local(1, "on_comit: apply");
    let ran = site.cli("run");
    assert_eq!((ran.code, ran.stderr.lines().count()), (Some(1), 1));
    assert_contains(&ran.stderr, "moorline.yml: environments.prod: unknown field `on_comit`");
    assert!(!site.path("state").exists());
}

#[test]
fn a_change_to_the_configuration_is_taken_up_unless_it_is_bad() {
    let site = Site::converged(1, "", APP);
    site.configure("poll: often");
    wait_until("the fault shows", || site.ok("status").contains("keeps its old configuration"));
    site.configure("extra_vars: {workers: 9}");
    wait_until("the variable arrives", || site.read("h1/running.conf") == "workers=9");
    site.settle();
    assert_eq!(site.events("host_applied")[1]["cause"], "input");
}

#[test]
fn a_cron_schedule_sweeps() {
    let site = Site::converged(1, "sweep: '* * * * * *'", APP);
    let verified = || site.status()["hosts"]["h1"]["verified_at"].clone();
    for _ in 0..2 {
        let before = verified();
        wait_until("the next sweep", || verified() != before);
    }
}

#[test]
fn an_environment_narrows_its_hosts_and_tags() {
    let site = Site::local(3, "limit: h1,h3\nskip_tags: risky");
    site.commit(&[("site.yml", &app_with("- {fail: {}, tags: risky}"))]);
    assert_contains(&site.ok("run --once"), "2 converged");
    assert!(!site.path("h2").exists());
}
