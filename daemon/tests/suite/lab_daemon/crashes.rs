//! The daemon is killed, or its disk fills, in the middle of rollouts.

use std::time::Duration;

use super::{app_file, app_on, size_from};
use crate::support::{PATIENCE, Site, assert_contains, seeded, succeed, wait_until};

const HOSTS: [&str; 3] = ["h001", "h002", "h003"];
const JOURNAL: &str = "state/environments/prod/journal.jsonl";
/// A rollout to three hosts writes more lines than this.
const LINES_PER_ROLLOUT: u64 = 17;

fn runs(site: &Site, host: &str) -> usize {
    app_file(site, host, "runs").lines().count()
}

/// `TEST_KILLS` sets the number of kills. Each comes some time after a seeded line of the journal.
#[test]
fn a_kill_at_any_point_repeats_no_completed_host_and_loses_no_handler() {
    let mut site = app_on(HOSTS.len(), "");
    let first = site.commit(&[]);
    site.start();
    site.await_convergence(&first);
    let mut random = seeded(1);
    for workers in (10..).take(size_from("TEST_KILLS", 12)) {
        site.settle();
        let line = site.read(JOURNAL).lines().count() + 1 + random(LINES_PER_ROLLOUT) as usize;
        let (revision, wanted) = (site.commit_workers(workers), format!("workers={workers}"));
        let started = std::time::Instant::now();
        while site.read(JOURNAL).lines().count() < line {
            assert!(started.elapsed() < PATIENCE, "the rollout stalled");
            std::thread::sleep(Duration::from_millis(2));
        }
        std::thread::sleep(Duration::from_millis(random(20)));
        site.kill();
        match random(3) {
            0 => std::fs::remove_dir_all(site.path("state/sled")).unwrap(),
            1 => site.write(JOURNAL, &(site.read(JOURNAL) + r#"{"sum":"0123456789abcdef","data":{"seq"#)),
            _ => {}
        }
        let status = site.status();
        let done = HOSTS.into_iter().filter(|host| status["hosts"][host]["revision"] == *revision);
        let done: Vec<_> = done.map(|host| (host, runs(&site, host))).collect();
        done.iter().for_each(|(host, _)| {
            assert_eq!(app_file(&site, host, "running.conf"), wanted, "{host} is recorded as done")
        });
        site.start();
        site.await_convergence(&revision);
        done.iter().for_each(|(host, before)| assert_eq!(runs(&site, host), *before, "{host} ran again"));
        HOSTS.iter().for_each(|host| {
            assert_eq!(app_file(&site, host, "running.conf"), wanted, "{host} lost its handler")
        });
    }
    assert_eq!(site.events("host_failed"), Vec::<serde_json::Value>::new());
}

struct SmallDisk(std::path::PathBuf);

impl Drop for SmallDisk {
    fn drop(&mut self) {
        _ = std::process::Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

#[test]
fn a_full_disk_stops_the_rollout_until_there_is_room() {
    let mut site = app_on(HOSTS.len(), "");
    let disk = SmallDisk(site.path("state"));
    std::fs::create_dir(&disk.0).unwrap();
    succeed(site.command("mount").args(["-t", "tmpfs", "-o", "size=16m", "tmpfs", "state"]));
    // The journal's last page has room for a few lines, so a run has to write more than a page.
    let notifying: String = (0..20).map(|n| format!("    - {{copy: {{content: '{{{{ workers }}}}', dest: '{{{{ root }}}}/{n}'}}, notify: Reload}}\n")).collect();
    let wait = "    - shell: while [ -e /var/tmp/wait ]; do sleep 0.05; done\n";
    let first = site.commit(&[("site.yml", &(site.read("repo/site.yml") + wait + &notifying))]);
    site.start();
    site.await_convergence(&first);
    site.lab().on("h001", "touch /var/tmp/wait");
    let revision = site.commit_workers(8);
    wait_until("h001 runs", || app_file(&site, "h001", "app.conf") == "workers=8");
    assert!(std::fs::write(site.path("state/filler"), vec![0; 16 << 20]).is_err());
    site.lab().on("h001", "rm /var/tmp/wait");
    wait_until("the fault shows", || site.rollout().contains("No space left"));
    assert_contains(&site.states(), "pending");
    assert_eq!(app_file(&site, "h003", "app.conf"), "workers=4");
    site.remove("state/filler");
    site.await_convergence(&revision);
    HOSTS.iter().for_each(|host| assert_eq!(app_file(&site, host, "running.conf"), "workers=8"));
    site.stop();
    assert_contains(&site.ok("run --once"), "3 converged");
}
