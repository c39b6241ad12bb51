//! The plain path: one login, one agent for each user, calls and files.

use futures::future::join_all;
use moorline_transport::RawCommand;

use super::*;
use crate::support::write;

#[test]
fn one_connection_and_one_agent_for_each_user() {
    let rig = Rig::up(1);
    let target = rig.target("");
    let who = |user: Option<&Become>| rig.shell(&target, user, "echo $(id -un) $PPID").unwrap();
    let (plain, elevated) = (who(None), who(Some(&root())));
    assert!(plain.starts_with("deploy ") && elevated.starts_with("root "), "{plain}, {elevated}");
    assert_eq!((who(None), who(Some(&root()))), (plain.clone(), elevated));
    assert_eq!(who(Some(&via("sudo", "deploy", None))), plain);
    assert_eq!(rig.on_host("ss -Htn state established | wc -l"), "1");
    assert_eq!(rig.on_host("ss -Htulnp | grep -vc sshd || true"), "0");

    rig.reset();
    wait_until("the agents have gone", || rig.on_host("pgrep -c ^agent- || true") == "0");
}

#[test]
fn calls_travel_together_and_files_travel_both_ways() {
    let rig = Rig::up(1);
    let at = endpoint(&rig.target(""));
    let large: Vec<u8> = (0..5_000_000u32).map(|n| (n % 251) as u8).collect();
    write(rig.lab.path("large"), &large);
    let mut from_disk = copy_job("/etc/large", &large);
    from_disk.contents.insert(sha1_hex(&large), Content::File(rig.lab.path("large")));
    let jobs = vec![copy_job("/etc/small", b"small"), job("command", json!({"cmd": "false"})), from_disk];
    rig.runtime.block_on(async {
        let replies = rig.pool.run(&at, Some(&root()), jobs).await.unwrap();
        let statuses: Vec<_> = replies.iter().map(|reply| reply.status).collect();
        assert_eq!(statuses, [Status::Done, Status::Failed, Status::Done], "{replies:?}");

        let mut back = tokio::fs::File::create(rig.lab.path("back")).await.unwrap();
        assert_failed(rig.pool.download(&at, None, "/etc/shadow", &mut back).await, "Permission denied");
        rig.pool.download(&at, None, "/etc/large", &mut back).await.unwrap();
    });
    assert_eq!(rig.on_host("cat /etc/small"), "small");
    assert!(std::fs::read(rig.lab.path("back")).unwrap() == large);
}

#[test]
fn more_calls_at_once_than_sshd_allows_sessions() {
    let rig = Rig::up(1);
    let target = rig.target("");
    let script =
        "mktemp /tmp/met.XXXXXX >/dev/null; until [ $(ls /tmp/met.* | wc -l) = 14 ]; do sleep 0.3; done";
    let outcomes = rig.runtime.block_on(join_all((0..14).map(|_| shell(&rig.pool, &target, None, script))));
    assert!(outcomes.iter().all(Result::is_ok), "{outcomes:?}");
}

#[test]
fn a_new_checkout_keeps_the_connection_unless_it_leads_another_way() {
    let rig = Rig::up(2);
    let in_checkout = |revision: u32, address: &str, key: &str| {
        let fleet = rig.lab.path("").display().to_string();
        let config =
            format!("HostName {address}\nIdentityFile {key}\nUserKnownHostsFile {fleet}/known_hosts");
        let base_dir = rig.lab.path(revision.to_string());
        write(base_dir.join("ssh.cfg"), config);
        let args = vec!["-F ssh.cfg -o IdentityAgent=none".to_owned()];
        let target = SshTarget { args, base_dir, key_file: None, ..rig.target("") };
        rig.shell(&target, None, "echo $(uname -n) $SSH_CLIENT").unwrap()
    };
    let key = rig.lab.path("key").display().to_string();
    assert_eq!(in_checkout(1, ADDRESS, &key), in_checkout(2, ADDRESS, &key));
    assert_contains(&in_checkout(3, SECOND_ADDRESS, &key), "h002");
    (4..10).for_each(|revision| assert_contains(&in_checkout(revision, ADDRESS, "../key"), HOST));
    rig.wait_on_host("[ $(ss -Htn state established | wc -l) = 4 ]");
}

#[test]
fn raw_needs_no_agent() {
    let rig = Rig::up(1);
    let raw = |args: &str, user: Option<&Become>| {
        let command =
            RawCommand { line: "id -un; echo 'it is' >&2; exit 3".to_owned(), ..RawCommand::default() };
        let output = rig.runtime.block_on(rig.pool.raw(&endpoint(&rig.target(args)), user, command)).unwrap();
        (output.rc, output.stdout, output.stderr)
    };
    assert_eq!(raw("", None), (3, "deploy\r\nit is\r\n".to_owned(), String::new()));
    assert_eq!(raw("", Some(&root())), (3, "root\r\nit is\r\n".to_owned(), String::new()));
    assert_eq!(raw("-T", None), (3, "deploy\n".to_owned(), "it is\n".to_owned()));
    assert_eq!(rig.on_host("ls -A /var/tmp"), "");
}

#[test]
fn a_refused_connection_names_its_cause() {
    let rig = Rig::up(1);
    let outcome = rig.log_in(&rig.target("-p 2200"));
    assert_unreachable(outcome, "can't connect to 10.77.0.2 port 2200: Connection refused");
}

#[test]
fn the_controller_itself_runs_the_same_agent() {
    let (pool, runtime) = (new_pool(), Runtime::new().unwrap());
    let at = Endpoint { name: "localhost".to_owned(), route: Route::Local };
    let replies = runtime.block_on(pool.run(&at, None, vec![job("ping", json!({}))])).unwrap();
    assert_eq!(replies[0].fields["ping"], "pong");
}
