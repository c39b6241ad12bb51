//! The running daemon, with hosts that it reaches over SSH.

mod crashes;
mod example;
mod facts;
mod trust;

use crate::support::{APP, Lab, Site, assert_contains, checkout, seeded, succeed, wait_until};

fn app_on(hosts: usize, settings: &str) -> Site {
    let site = Site::on_lab(Lab::up(hosts, &["--no-python"]), settings);
    site.write("repo/site.yml", APP);
    site.write("repo/group_vars/fleet.yml", "root: /var/tmp/app");
    site.write("repo/group_vars/all.yml", "workers: 4");
    site
}

/// From the host's disk, and empty if there is no such file.
fn app_file(site: &Site, host: &str, name: &str) -> String {
    std::fs::read_to_string(site.lab().path(format!("hosts/{host}/root/var/tmp/app/{name}")))
        .unwrap_or_default()
}

fn size_from(variable: &str, default: usize) -> usize {
    std::env::var(variable).map_or(default, |text| text.parse().unwrap())
}

/// `TEST_HOSTS` sets the size of the fleet.
#[test]
fn the_workload_converges_rolls_out_and_heals() {
    let hosts = size_from("TEST_HOSTS", 8);
    let mut site = Site::on_lab(Lab::up(hosts, &["--no-python"]), "");
    succeed(site.command("cp").arg("-rT").arg(checkout("tests/workload")).arg("repo"));
    let first = site.commit(&[]);
    site.start();
    site.await_convergence(&first);

    let variables = site.read("repo/group_vars/fleet.yml").replace("app_workers: 4", "app_workers: 8");
    let second = site.commit(&[("group_vars/fleet.yml", &variables)]);
    site.await_convergence(&second);
    let names: Vec<_> = (1..=hosts).map(|number| format!("h{number:03}")).collect();
    let batches: Vec<_> =
        [&names[..1]].into_iter().chain(names[1..].chunks(hosts / 4)).map(|batch| batch.join(" ")).collect();
    assert_eq!(site.batches(&second), batches.join(" | "));
    names
        .iter()
        .for_each(|host| assert_contains(&site.lab().on(host, "cat /srv/app/active.conf"), "workers=8"));

    site.lab().on("h003", "echo workers=1 > /srv/app/conf/app.conf");
    wait_until("h003 is healed", || site.events("host_applied").len() > 2 * hosts);
    site.settle();
    assert_contains(&site.lab().on("h003", "cat /srv/app/conf/app.conf"), "workers=8");
    assert_eq!(site.batches(&second), batches.join(" | ") + " | h003");
    assert_contains(&site.ok("history --host h003"), "h003 drifted: app : Write the main configuration");
    assert_contains(&site.ok("status"), &format!("{hosts} converged"));
    let metrics = site.metrics();
    assert_contains(&metrics, &format!(r#"moorline_hosts{{environment="prod",state="converged"}} {hosts}"#));
    assert_contains(&metrics, r#"moorline_host_converged{environment="prod",host="h003"} 1"#);
    assert_contains(
        &metrics,
        &format!(r#"moorline_host_runs_total{{environment="prod",cause="commit"}} {}"#, 2 * hosts),
    );
}

#[test]
fn whatever_is_damaged_a_heal_leaves_a_full_run_nothing_to_do() {
    let mut site = Site::on_lab(Lab::up(2, &["--no-python"]), "");
    succeed(site.command("cp").arg("-rT").arg(checkout("tests/workload")).arg("repo"));
    let revision = site.commit(&[]);
    site.start();
    site.await_convergence(&revision);
    let files = [
        "/etc/motd",
        "/etc/sudoers.d/admins",
        "/etc/cron.d/app",
        "/srv/app/conf/app.conf",
        "/srv/app/conf/sites/api.conf",
    ];
    let listing = format!(
        "for file in {} /srv/app/active.conf; do cat $file; done; stat -c %a /etc/motd /srv/app/conf/app.conf",
        files.join(" ")
    );
    let disks = || ["h001", "h002"].map(|host| site.lab().on(host, &listing));
    assert!(site.sweeps_with_no_preview());
    let (before, mut random) = (disks(), seeded(6));
    for file in files {
        let (host, damage) = (["h001", "h002"][random(2) as usize], ["rm", ": >"][random(2) as usize]);
        site.lab().on(host, &format!("{damage} {file}"));
        site.settle();
        assert_eq!(disks(), before, "after `{damage} {file}` on {host}");
    }
    let mut playbook = site.command(crate::support::MOORLINE);
    let recap =
        succeed(playbook.args(["playbook", "repo/site.yml", "-i"]).arg(site.lab().path("inventory.ini")));
    assert_eq!(recap.matches("changed=0").count(), 2, "{recap}");
    // Its commands may not run, and that alone is no difference.
    site.git(&["checkout", "-qb", "proposal"]);
    site.commit(&[("README", "")]);
    site.ok("plan --rev proposal");
}

#[test]
fn a_wrong_host_key_and_a_refused_connection_are_named_and_the_hosts_catch_up() {
    let mut site = app_on(3, "");
    let known_hosts = site.lab().path("known_hosts");
    let right = std::fs::read_to_string(&known_hosts).unwrap();
    let (address, _) = right.split_once(' ').unwrap();
    let stranger = succeed(site.command("ssh-keygen").arg("-yf").arg(site.lab().path("key")));
    let others: String = right.split_inclusive('\n').skip(1).collect();
    std::fs::write(&known_hosts, format!("{address} {stranger}{others}")).unwrap();
    site.commit(&[("host_vars/h002.yml", "ansible_port: 1")]);
    site.start();
    site.settle();
    assert_eq!(
        (site.states().as_str(), site.rollout().as_str()),
        ("unreachable unreachable converged", "idle")
    );
    let faults: Vec<_> =
        site.events("host_unreachable").iter().map(|event| event["message"].to_string()).collect();
    assert_eq!(faults.len(), 2);
    assert_contains(&faults[0], "host key");
    assert_contains(&faults[1], "refused");
    assert_eq!(app_file(&site, "h001", "runs") + &app_file(&site, "h002", "runs"), "");
    assert_eq!(site.cli("plan").code, Some(1));

    std::fs::write(&known_hosts, right).unwrap();
    site.remove("repo/host_vars/h002.yml");
    site.await_convergence(&site.commit(&[]));
}

#[test]
fn a_host_that_is_lost_during_its_run_has_failed() {
    let site = app_on(2, "");
    site.commit(&[("site.yml", &format!("{APP}    - shell: kill -9 $PPID\n"))]);
    assert_contains(&site.cli("run --once").stdout, "halted: h001 failed");
    assert_eq!(app_file(&site, "h002", "runs"), "");
}

#[test]
fn two_daemons_take_turns_on_a_host() {
    let mut site = app_on(1, "");
    let revision = site.commit(&[(
        "site.yml",
        &format!("{APP}    - shell: until [ -e /var/tmp/go ]; do sleep 0.05; done\n"),
    )]);
    site.write(
        "other.yml",
        &site.read("moorline.yml").replace("state_dir: state", "state_dir: other").replace("prod:", "other:"),
    );
    let mut other = site
        .command(crate::support::MOORLINE)
        .args(["run", "--once", "-c", "other.yml"])
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the other runs", || !app_file(&site, "h001", "app.conf").is_empty());
    site.start();
    wait_until("ours waits", || site.rollout().contains("environment other"));
    assert_eq!(app_file(&site, "h001", "runs"), "run\n");
    site.lab().on("h001", "touch /var/tmp/go");
    assert!(other.wait().unwrap().success());
    site.await_convergence(&revision);
}

/// Over SSH, a loop's items travel together.
#[test]
fn a_handler_that_an_item_or_a_result_names_is_owed_too() {
    let site = app_on(1, "");
    let playbook = r#"
- hosts: fleet
  gather_facts: false
  handlers:
    - {name: a, command: "touch {{ root }}/a-ran"}
    - {name: b, command: "touch {{ root }}/b-ran"}
    - {name: c, command: "touch {{ root }}/c-ran"}
  tasks:
    - {file: {path: "{{ root }}/{{ item }}", state: directory}, loop: [a, b], notify: "{{ item }}"}
    - {file: {path: "{{ root }}/c", state: directory}, register: made, notify: "{{ made.path | basename }}"}
    - command: test -e {{ root }}/mended
"#;
    site.commit(&[("site.yml", playbook)]);
    site.cli("run --once");
    assert_eq!(site.status()["hosts"]["h001"]["owed_handlers"], serde_json::json!(["a", "b", "c"]));
    site.lab().on("h001", "touch /var/tmp/app/mended");
    site.ok("retry prod");
    site.ok("run --once");
    assert_eq!(site.lab().on("h001", "cd /var/tmp/app; echo *-ran"), "a-ran b-ran c-ran\n");
}
