//! A host reports changes to what a preview looked at.

use moorline_transport::Watcher;
use tokio::time::timeout;

use super::*;

impl Rig {
    fn preview(&self, watcher: &Watcher, calls: &[(&str, Value)]) {
        let mut jobs: Vec<_> = calls.iter().map(|(module, args)| job(module, args.clone())).collect();
        jobs.iter_mut().for_each(|job| job.call.mode = Mode::Check);
        let (pool, at) = (self.pool.watching(watcher, [ADDRESS]), endpoint(&self.target("")));
        self.runtime.block_on(pool.run(&at, Some(&root()), jobs)).unwrap();
    }

    fn reports_within(&self, watcher: &Watcher, patience: Duration) -> bool {
        let hosts = self.runtime.block_on(async { timeout(patience, watcher.changed()).await });
        hosts.inspect(|hosts| assert_eq!(*hosts, [ADDRESS.to_owned()].into())).is_ok()
    }

    fn reports(&self, watcher: &Watcher) -> bool {
        self.reports_within(watcher, Duration::from_secs(60))
    }

    fn is_quiet(&self, watcher: &Watcher) -> bool {
        !self.reports_within(watcher, Duration::from_millis(400))
    }
}

fn line_in(path: &str) -> (&'static str, Value) {
    ("lineinfile", json!({"path": path, "line": "a", "create": true}))
}

#[test]
fn each_kind_of_edit_is_reported() {
    let (rig, watcher) = (Rig::up(1), Watcher::new());
    rig.on_host("mkdir -p /srv/a/b /opt/c; echo a | tee /srv/a/b/f /opt/c/real; ln -s /opt/c/real /srv/link");
    let cases = [
        (line_in("/srv/a/b/f"), "echo b >>/srv/a/b/f"),
        (line_in("/srv/a/b/f"), "sed -i d /srv/a/b/f"),
        (line_in("/srv/a/b/f"), "chmod 600 /srv/a/b/f"),
        (line_in("/srv/a/b/f"), "mv /srv/a/b /srv/a/moved"),
        (line_in("/srv/link"), "echo b >/opt/c/real"),
        (("file", json!({"path": "/srv/not/yet", "state": "absent"})), "mkdir -p /srv/not/yet"),
        (("file", json!({"path": "~deploy/.ssh", "state": "directory"})), "chmod 750 ~deploy/.ssh"),
        (("command", json!({"cmd": "true", "creates": "/opt/c/real"})), "rm /opt/c/real"),
        (("command", json!({"cmd": "true", "chdir": "/opt/c", "creates": "made"})), "touch /opt/c/made"),
        (
            ("known_hosts", json!({"name": "a", "state": "absent"})),
            "install -D /dev/null /root/.ssh/known_hosts",
        ),
        (("user", json!({"name": "deploy"})), "usermod -c edited deploy"),
        (("apt", json!({"name": "tree"})), "dpkg -i /srv/apt/tree_*.deb"),
    ];
    for (call, edit) in cases {
        rig.preview(&watcher, &[call]);
        rig.on_host(edit);
        assert!(rig.reports(&watcher), "{edit}");
    }
}

#[test]
fn a_unit_that_stops_or_is_disabled_is_reported() {
    let (rig, watcher) = (Rig::on(Lab::up(1, &["--systemd"])), Watcher::new());
    for edit in ["systemctl stop cron", "systemctl disable cron"] {
        rig.preview(&watcher, &[("service", json!({"name": "cron", "state": "started", "enabled": true}))]);
        assert!(rig.is_quiet(&watcher));
        rig.on_host(edit);
        assert!(rig.reports(&watcher), "{edit}");
    }
}

#[test]
fn reads_neighbours_and_our_own_writes_prompt_nothing() {
    let (rig, watcher) = (Rig::up(1), Watcher::new());
    rig.on_host("touch /srv/log /srv/f");
    rig.preview(&watcher, &[line_in("/srv/f"), line_in("/srv/dropped")]);
    rig.shell(&rig.target(""), Some(&root()), "echo a >/srv/f").unwrap();
    rig.preview(&watcher, &[line_in("/srv/f"), ("file", json!({"path": "/srv/log", "mode": "0644"}))]);
    rig.on_host("cat /srv/f; touch /srv/other /srv/dropped; echo entry >>/srv/log");
    assert!(rig.is_quiet(&watcher));
}

#[test]
fn a_storm_is_one_report_for_each_watcher() {
    let (rig, watchers) = (Rig::up(1), [Watcher::new(), Watcher::new()]);
    watchers.iter().for_each(|watcher| rig.preview(watcher, &[line_in("/srv/f")]));
    rig.on_host("for n in $(seq 2000); do echo $n >>/srv/f; done");
    assert!(watchers.iter().all(|watcher| rig.reports(watcher)));
    rig.on_host("echo more >>/srv/f");
    assert!(rig.is_quiet(&watchers[0]));
}

#[test]
fn a_lost_agent_is_reported_and_one_that_we_end_is_not() {
    let (rig, watcher) = (Rig::up(1), Watcher::new());
    rig.preview(&watcher, &[line_in("/srv/f")]);
    rig.on_host("kill -KILL $(pgrep ^agent-)");
    assert!(rig.reports(&watcher));

    rig.preview(&watcher, &[line_in("/srv/f")]);
    rig.reset();
    assert!(rig.is_quiet(&watcher));
}
