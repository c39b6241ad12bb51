//! What prompts a look at a host, and what finds a change that no watch saw.

use std::fs;

use rustix::process::{Signal, kill_process};

use crate::support::{APP, Site, succeed, wait_until};

#[test]
fn our_own_writes_prompt_no_check() {
    let site = Site::converged(2, "", APP);
    site.await_convergence(&site.commit_workers(8));
    // A report of the rollout's writes would come before this one, or with it.
    wait_until("h2 reports", || {
        succeed(site.command("touch").arg("h2/app.conf"));
        site.log().contains("h2 reports a change")
    });
    assert!(!site.log().contains("h1 reports a change"));
}

#[test]
fn an_edit_that_an_overflow_swallows_is_healed() {
    let site = Site::converged(1, "", APP);
    let room = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    // Some systems have room for millions. There the edit is simply seen.
    let room = room.trim().parse::<usize>().unwrap().min(1 << 16);
    let neighbours = ["h1/a", "h1/b"].map(|name| fs::File::create(site.path(name)).unwrap());
    let agents = site.children();
    agents.iter().for_each(|agent| kill_process(*agent, Signal::STOP).unwrap());
    // By turns, as the kernel merges an event with one like it just before.
    neighbours.iter().cycle().take(2 * room).for_each(|file| file.set_len(1).unwrap());
    site.write("h1/app.conf", "edited");
    agents.iter().for_each(|agent| kill_process(*agent, Signal::CONT).unwrap());
    wait_until("h1 is healed", || site.read("h1/app.conf") == "workers=4");
}

#[test]
fn the_sweep_heals_an_edit_that_no_watch_sees() {
    let mut site = Site::local(1, "sweep: 500ms");
    site.write("h1/app.conf", "workers=4");
    // A write under this name raises no event in the host's folder.
    fs::hard_link(site.path("h1/app.conf"), site.path("alias")).unwrap();
    let revision = site.commit(&[]);
    site.start();
    site.await_convergence(&revision);
    site.write("alias", "edited");
    wait_until("h1 is healed", || site.read("h1/app.conf") == "workers=4");
    assert!(!site.log().contains("reports a change"));
}
