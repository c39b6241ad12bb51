//! Connections and hosts that fail in the middle of the work. Each time the error is true, nothing is
//! half-written or run twice, and the next call succeeds unaided.

use std::net::TcpListener;

use moorline_protocol::Reply;
use tokio::task::JoinHandle;

use super::*;

const CUT: &str = "kill -KILL $(pgrep -u deploy sshd)";
const WAITS_FOR_GO: &str =
    "echo started >>/tmp/log; until [ -e /tmp/go ]; do sleep 0.1; done; echo ended >>/tmp/log";

impl Rig {
    fn begin(&self, job: Job) -> JoinHandle<Result<Vec<Reply>, Error>> {
        let (pool, at) = (self.pool.clone(), endpoint(&self.target(IMPATIENT)));
        self.runtime.spawn(async move { pool.run(&at, Some(&root()), vec![job]).await })
    }

    fn outcome(&self, call: JoinHandle<Result<Vec<Reply>, Error>>) -> Result<Reply, Error> {
        self.runtime.block_on(call).unwrap().map(|mut replies| replies.remove(0))
    }

    fn begin_command(&self) -> JoinHandle<Result<Vec<Reply>, Error>> {
        self.on_host("rm -f /tmp/log /tmp/go");
        let call = self.begin(job("shell", json!({"cmd": WAITS_FOR_GO})));
        self.wait_on_host("test -e /tmp/log");
        call
    }

    fn let_command_end(&self) {
        self.on_host("touch /tmp/go");
        self.wait_on_host("grep -q ended /tmp/log");
    }

    #[track_caller]
    fn assert_recovers(&self) {
        assert_eq!(self.outcome(self.begin(job("ping", json!({})))).unwrap().status, Status::Done);
    }
}

#[test]
fn a_connection_cut_or_dropped_during_a_command() {
    let rig = Rig::up(1);
    let call = rig.begin_command();
    rig.on_host(CUT);
    assert_unreachable(rig.outcome(call), "the connection to 10.77.0.2 port 22 was lost");
    rig.assert_recovers();
    rig.let_command_end();
    assert_eq!(rig.on_host("cat /tmp/log"), "started\nended");

    let call = rig.begin_command();
    rig.partition();
    assert_unreachable(rig.outcome(call), "was lost: the host stopped answering");
    rig.mend();
    rig.assert_recovers();
    rig.let_command_end();
    assert_eq!(rig.on_host("cat /tmp/log"), "started\nended");
}

#[test]
fn a_connection_cut_or_dropped_during_a_transfer_leaves_the_old_file() {
    let rig = Rig::up(1);
    rig.on_host("mkdir /srv/app; echo old >/srv/app/file");
    let content = vec![7; 12 << 20];
    for is_silent in [false, true] {
        rig.assert_recovers();
        // The link goes dead a megabyte into the file.
        rig.here(
            "nft add table ip fault
            nft add chain ip fault out '{ type filter hook output priority 0; }'
            nft add rule ip fault out quota over 1 mbytes drop",
        );
        let call = rig.begin(copy_job("/srv/app/file", &content));
        rig.wait_on_host("[ $(ls -A /srv/app | wc -l) = 2 ]");
        if !is_silent {
            rig.on_host(CUT);
        }
        assert_unreachable(rig.outcome(call), "was lost");
        rig.mend();
        rig.wait_on_host("[ $(ls -A /srv/app | wc -l) = 1 ]");
        assert_eq!(rig.on_host("cat /srv/app/file"), "old");
    }
    assert!(rig.outcome(rig.begin(copy_job("/srv/app/file", &content))).unwrap().changed());
}

#[test]
fn a_connection_that_died_while_idle_is_replaced_before_work_is_sent() {
    let rig = Rig::up(1);
    let target = rig.target("-o ConnectTimeout=15");
    let port = rig.shell(&target, None, "set -- $SSH_CLIENT; echo $2").unwrap();
    rig.here(&format!(
        "nft add table ip fault
        nft add chain ip fault out '{{ type filter hook output priority 0; }}'
        nft add rule ip fault out tcp sport {port} drop
        sleep 2.1"
    ));
    assert_eq!(rig.shell(&target, None, "echo once >>/tmp/log; cat /tmp/log").unwrap(), "once");
}

#[test]
fn the_agent_killed_or_sshd_restarted_during_a_task() {
    let rig = Rig::up(1);
    let call = rig.begin_command();
    rig.on_host("kill -HUP $(cat /run/sshd.pid)");
    rig.let_command_end();
    assert_eq!(rig.outcome(call).unwrap().status, Status::Done);

    let call = rig.begin_command();
    rig.on_host("kill -KILL $(pgrep ^agent-)");
    assert_failed(rig.outcome(call), "the agent stopped before it answered");
    rig.assert_recovers();
}

#[test]
fn an_agent_that_hangs_is_given_up() {
    let rig = Rig::up(1);
    rig.assert_recovers();
    rig.on_host("kill -STOP $(pgrep ^agent-)");
    let mut ping = job("ping", json!({}));
    ping.call.time_limit = Some(1);
    // However many calls travel together.
    let at = endpoint(&rig.target(IMPATIENT));
    let outcome = rig.runtime.block_on(rig.pool.run(&at, Some(&root()), vec![ping; 100]));
    assert_failed(outcome, "the task is stuck on the host: no result in 31s");
    rig.assert_recovers();
}

#[test]
fn a_source_that_changes_while_it_is_sent_leaves_the_old_file() {
    let rig = Rig::up(1);
    rig.on_host("echo old >/srv/file");
    for size in [10, 1 << 20] {
        let mut copy = copy_job("/srv/file", &vec![1; size]);
        copy.contents.values_mut().for_each(|content| *content = Content::Bytes(vec![2; size].into()));
        let reply = rig.outcome(rig.begin(copy)).unwrap();
        assert_contains(reply.fields["msg"].as_str().unwrap(), "changed on the controller");
        assert_eq!(rig.on_host("cat /srv/file"), "old");
    }
}

#[test]
fn a_server_that_accepts_and_never_answers() {
    let rig = Rig::up(1);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = Some(silent.local_addr().unwrap().port());
    let target = SshTarget { host: "127.0.0.1".to_owned(), port, ..rig.target("-o ConnectTimeout=1") };
    assert_unreachable(rig.log_in(&target), "the SSH server did not answer in 1s");
    rig.partition();
    assert_unreachable(rig.log_in(&rig.target("-o ConnectTimeout=1")), "port 22: no answer in 1s");
}

#[test]
fn a_full_or_read_only_disk_leaves_the_old_file() {
    let rig = Rig::up(1);
    rig.on_host("mount -t tmpfs -o size=256k none /srv; echo old >/srv/file");
    for (change, complaint) in [("true", "No space left"), ("mount -o remount,ro /srv", "Read-only")] {
        rig.on_host(change);
        let reply = rig.outcome(rig.begin(copy_job("/srv/file", &vec![7; 2 << 20]))).unwrap();
        assert_eq!(reply.status, Status::Failed);
        assert_contains(reply.fields["msg"].as_str().unwrap(), complaint);
        assert_eq!(rig.on_host("ls -A /srv; cat /srv/file"), "file\nold");
    }
}

#[test]
fn a_task_that_runs_out_of_time_or_is_given_up_takes_its_programs_along() {
    let rig = Rig::up(1);
    let mut endless = job("shell", json!({"cmd": "sleep 1000 & sleep 1000"}));
    let call = rig.begin(endless.clone());
    rig.wait_on_host("[ $(pgrep -cx sleep) = 2 ]");
    call.abort();
    rig.wait_on_host("! pgrep -x sleep >/dev/null");

    endless.call.time_limit = Some(1);
    assert_eq!(rig.outcome(rig.begin(endless)).unwrap().status, Status::Failed);
    rig.wait_on_host("! pgrep -x sleep >/dev/null");
    rig.assert_recovers();
}
