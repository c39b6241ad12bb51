//! What the daemon makes of hosts that fail or lie.

use super::*;
use crate::support::Site;

fn site_on(hosts: usize, settings: &str, playbook: &str) -> Site {
    let site = Site::on_lab(Lab::up(hosts, &["--no-python"]), settings);
    site.write("repo/site.yml", playbook);
    site
}

fn wait_on(site: &Site, condition: &str) {
    wait_until(condition, || site.lab().on(HOST, &format!("if {condition}; then echo yes; fi")) == "yes\n");
}

#[test]
fn a_handler_that_loses_its_connection_is_owed_until_it_has_run() {
    let playbook = format!(
        "
- hosts: fleet
  gather_facts: false
  vars: {{ansible_ssh_extra_args: {IMPATIENT} -o ConnectTimeout=10}}
  handlers:
    - name: Reload
      shell: touch /tmp/begun; until [ -e /tmp/go ]; do sleep 0.1; done; cp /tmp/conf /tmp/running
  tasks:
    - {{copy: {{content: '{{{{ text }}}}', dest: /tmp/conf}}, notify: Reload}}"
    );
    let mut site = site_on(1, "poll: 1s\nsweep: 1s\nretry_after: 1s", &playbook);
    let nft = |site: &Site, script: &str| succeed(site.command("nft").arg(script));
    site.commit(&[("group_vars/all.yml", "text: cut")]);
    site.start();
    for fault in ["cut", "dropped"] {
        let revision = site.commit(&[("group_vars/all.yml", &format!("text: {fault}"))]);
        wait_on(&site, "test -e /tmp/begun");
        // Until the fault ends, the host can't be reached again.
        let ports = if fault == "cut" { "tcp dport 22 tcp flags == syn" } else { "tcp dport 22" };
        let chain = format!("chain out {{ type filter hook output priority 0; {ports} drop; }}");
        nft(&site, &format!("table ip fault {{ {chain}; }}"));
        if fault == "cut" {
            site.lab().on(HOST, "kill -KILL $(pgrep -u deploy sshd)");
        }
        wait_until("the run fails", || matches!(&*site.states(), "failed" | "unreachable"));
        assert_eq!(site.status()["hosts"][HOST]["owed_handlers"], json!(["Reload"]));
        site.lab().on(HOST, "kill $(pgrep -f '[u]ntil'); touch /tmp/go");
        nft(&site, "delete table ip fault");
        site.await_convergence(&revision);
        assert_eq!(site.lab().on(HOST, "cat /tmp/running; rm /tmp/go /tmp/begun"), fault);
    }
}

#[test]
fn a_task_that_never_ends_is_stopped_and_other_environments_go_on() {
    let playbook = "
- hosts: fleet
  gather_facts: false
  tasks:
    - {raw: sleep 1000, when: inventory_hostname == 'h001', ignore_errors: true}
    - {shell: 'test -e /tmp/go || { sleep 1000 & sleep 1000; }'}";
    let mut site = site_on(2, "limit: h001\ntask_timeout: 2s\nretry_after: 1s\nsweep: 1s", playbook);
    let config = site.read("moorline.yml");
    let other = config.split_once("  prod:").unwrap().1.replace("h001", "h002").replace("2s", "1h");
    site.write("moorline.yml", &format!("{config}  stuck:{other}"));
    let revision = site.commit(&[]);
    site.start();
    wait_until("the limit is reached", || !site.events("host_failed").is_empty());
    assert_contains(&site.events("host_failed")[0].to_string(), "was stopped at its time limit");
    site.lab().on(HOST, "touch /tmp/go");
    site.await_convergence(&revision);
    wait_on(&site, "! pgrep -x sleep >/dev/null");
    wait_until("the other is still stuck", || site.lab().on("h002", "pgrep -cx sleep || true") == "2\n");
}

#[test]
fn what_a_host_says_stays_data() {
    let playbook = r#"
- hosts: fleet
  tasks:
    - {library_facts: }
    - {command: cat /srv/said, register: said}
    - {copy: {content: "{{ said.stdout }} {{ ansible_local.own.text }} {{ planted }}", dest: /tmp/echoed}}
    - {fetch: {src: "{{ ansible_local.own.path }}", dest: fetched}, ignore_errors: true}
    - {shell: cat /srv/said >&2; exit 1}"#;
    let mut site = site_on(1, "", playbook);
    let template = "{{ lookup('pipe', 'touch @') }}".replace('@', site.path("ran").to_str().unwrap());
    let disk = |path: &str| site.lab().path(format!("hosts/{HOST}/root/{path}"));
    let said = format!("{template}\x1b[2J\x1b]0;title\x07\u{9b}2J");
    crate::support::write(disk("srv/said"), &said);
    let own = json!({"text": template, "path": "/../../../../etc/hostname"});
    crate::support::write(disk("etc/ansible/facts.d/own.fact"), own.to_string());
    let facts = json!({"ansible_facts": {
        "planted": template, "ansible_connection": "local", "ansible_port": 1, "ansible_become_exe": "false",
        "ansible_ssh_extra_args": "-o Nonsense=1", "ansible_become": true, "inventory_hostname": "other",
    }});
    site.commit(&[("library/library_facts", &format!("#!/bin/sh\ncat <<'END'\n{facts}\nEND\n"))]);
    site.start();
    site.settle();
    assert_eq!(site.lab().on(HOST, "cat /tmp/echoed"), format!("{said} {template} {template}"));

    let mut playbook = site.command(crate::support::MOORLINE);
    playbook.args(["playbook", "-v", "--diff", "repo/site.yml", "-i"]).arg(site.lab().path("inventory.ini"));
    site.lab().on(HOST, "cp /srv/said /tmp/echoed");
    let printed = crate::support::run(&mut playbook).stdout;
    assert_contains(&printed, "would be saved outside");
    assert_contains(&site.ok("status"), "2J");
    for text in [
        printed,
        site.log(),
        site.ok("status"),
        site.ok("history"),
        site.ok("show prod h001"),
        site.cli("plan").stdout,
    ] {
        assert!(!text.contains(['\x1b', '\x07', '\u{9b}']), "{text:?}");
    }
    assert!(!site.path("ran").exists());
}

#[test]
fn cached_facts_stand_in_for_a_while_and_hold_private_ones_only_if_they_are_read() {
    let playbook = "
- hosts: fleet
- hosts: h001
  gather_facts: false
  tasks: [{copy: {content: '{{ wanted }}', dest: /tmp/peer}}]";
    let wanting =
        |fact: &str| format!("wanted: \"{{{{ hostvars.h002.ansible_facts.{fact} | default('none') }}}}\"");
    let mut site = site_on(2, "", playbook);
    // Restarts the daemon on a commit that writes that fact of h002, and gives what h001 then has.
    let attempt = |site: &mut Site, is_up: bool, fact: &str| {
        site.write("repo/host_vars/h002.yml", &format!("ansible_port: {}", if is_up { 22 } else { 1 }));
        site.commit(&[("group_vars/all.yml", &wanting(fact))]);
        site.start();
        site.settle();
        site.stop();
        site.lab().on(HOST, "cat /tmp/peer")
    };
    assert_eq!(attempt(&mut site, true, "user_id"), "deploy");
    assert_contains(&site.ok("show prod h002"), "Facts: gathered");
    assert_eq!(attempt(&mut site, false, "hostname"), "h002");
    assert_eq!(attempt(&mut site, false, "env.HOME"), "h002");
    assert_eq!(attempt(&mut site, true, "env.USER"), "deploy");
    assert_eq!(attempt(&mut site, false, "env.HOME"), "/home/deploy");
    assert_eq!(attempt(&mut site, false, "product_serial"), "/home/deploy");

    site.configure(&format!("inventory: {}\nfact_lifetime: 1s", site.lab().path("inventory.ini").display()));
    wait_until("they expire", || site.status()["hosts"]["h002"]["facts_gathered_at"].is_null());
    assert_eq!(attempt(&mut site, false, "hostname"), "/home/deploy");
}

#[test]
fn a_real_run_gathers_afresh_whatever_the_repository_caches() {
    let playbook =
        "[{hosts: fleet, tasks: [shell: 'echo {{ ansible_facts.date_time.iso8601_micro }} >>/tmp/times']}]";
    let site = site_on(1, "", playbook);
    let config = "[defaults]\ngathering = smart\nfact_caching = jsonfile\nfact_caching_connection = cache\n";
    site.commit(&[("ansible.cfg", config)]);
    site.ok("run --once");
    let between = site.lab().on(HOST, "date -u +%FT%T.%6NZ");
    site.commit(&[("site.yml", &playbook.replace("echo", "echo "))]);
    site.ok("run --once");
    assert!(site.lab().on(HOST, "tail -n 1 /tmp/times") > between);
}
