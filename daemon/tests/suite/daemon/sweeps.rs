//! A sweep that only compares the hosts' answers finds what a full preview does. No watch covers these changes.

use super::app_with;
use crate::support::{Site, succeed, wait_until};

fn shell(site: &Site, script: &str) {
    succeed(site.command("sh").args(["-ec", script]));
}

/// Each case has `in` say `one` and then `two`, which has to arrive in `out`. `IN` is that file's folder.
#[test]
fn whatever_a_task_reads_a_sweep_sees_it_change() {
    let write = |content: &str| format!("- copy: {{content: \"{content}\", dest: '{{{{ root }}}}/out'}}\n");
    let probe = "- {command: cat IN/in, register: said, check_mode: false, changed_when: false}\n";
    let cases = [
        (true, format!("- {{slurp: {{src: IN/in}}, register: read}}\n{}", write("{{ read.content | b64decode }}"))),
        (true, format!("{probe}{}", write("{{ said.stdout }}"))),
        (true, format!("- setup: {{fact_path: IN, gather_subset: min}}\n{}", write("{{ hostvars.h2.ansible_local.in.word }}"))),
        (true, "- copy: {src: IN/in, dest: '{{ root }}/out'}".to_owned()),
        (true, "- template: {src: IN/in, dest: '{{ root }}/out'}".to_owned()),
        (true, "- {copy: {src: IN/tree/, dest: '{{ root }}/'}}\n- {shell: 'cat {{ root }}/deep/* | tail -c 3 > {{ root }}/out'}".to_owned()),
        (true, format!("- include_vars: IN/in.fact\n{}", write("{{ word }}"))),
        (true, format!("- include_vars: {{dir: IN/vars}}\n{}", write("{{ word }}"))),
        (false, write("{{ lookup('pipe', 'cat IN/in') }}")),
        (false, write("{{ 'two' if 'IN/vars/two.yml' is exists else 'one' }}")),
    ];
    for (is_quick, tasks) in cases {
        let mut site = Site::local(2, "serial: 2");
        let say = |site: &Site, word: &str| {
            site.write("input/in", word);
            site.write("input/in.fact", &format!(r#"{{"word": "{word}"}}"#));
            site.write(&format!("input/vars/{word}.yml"), &format!("word: {word}"));
            site.write(&format!("input/tree/deep/{word}"), word);
        };
        say(&site, "one");
        site.commit(&[("site.yml", &app_with(&tasks.replace("IN", site.path("input").to_str().unwrap())))]);
        site.start();
        site.settle();
        assert_eq!(
            (site.each("out").as_str(), site.sweeps_with_no_preview()),
            ("one one", is_quick),
            "{tasks}"
        );
        say(&site, "two");
        site.settle();
        assert_eq!(site.each("out"), "two two", "{tasks}");
    }
}

#[test]
fn an_inventory_outside_git_is_read_again_only_as_far_as_it_has_changed() {
    for name in ["hosts.ini", "hosts.sh"] {
        let mut site = Site::local(0, "");
        let list = |site: &Site, hosts: &str| {
            let variables = format!(
                r#"{{"ansible_connection": "local", "root": "{}"}}"#,
                site.path("{{ inventory_hostname }}").display()
            );
            site.write("outside/group_vars/all.json", &variables);
            site.write("outside/hosts.ini", &format!("[fleet]\n{}", hosts.replace(' ', "\n")));
            site.write(
                "outside/list",
                &serde_json::json!({"fleet": Vec::from_iter(hosts.split(' ')), "_meta": {"hostvars": {}}})
                    .to_string(),
            );
        };
        list(&site, "h1");
        shell(
            &site,
            r"printf '#!/bin/sh\ncat %s/outside/list\n' $PWD > outside/hosts.sh; chmod +x outside/hosts.sh",
        );
        site.configure(&format!("inventory: {}", site.path("outside").join(name).display()));
        site.commit(&[]);
        site.start();
        site.settle();
        assert!(site.sweeps_with_no_preview(), "{name}");
        site.write("outside/host_vars/h1.yml", "workers: 6");
        site.settle();
        assert_eq!(site.each("app.conf"), "workers=6");
        site.write("outside/hosts.ini", "[fleet]\nh1\nh2");
        site.write("outside/list", r#"{"fleet": ["h1", "h2"], "_meta": {"hostvars": {}}}"#);
        site.settle();
        assert_eq!(site.each("app.conf"), "workers=6 workers=4");
    }
}

#[test]
fn a_probe_is_not_sent_once_its_condition_no_longer_holds() {
    let tasks = r#"
- {stat: {path: "{{ root }}-busy"}, register: busy}
- {shell: "echo >> {{ root }}-probed", when: not busy.stat.exists, check_mode: false, changed_when: false}
"#;
    let site = Site::converged(1, "", &app_with(tasks));
    assert!(site.sweeps_with_no_preview());
    site.write("h1-busy", "");
    site.remove("h1-probed");
    site.settle();
    assert!(!site.path("h1-probed").exists());
}

#[test]
fn a_condition_on_the_time_is_weighed_at_each_sweep() {
    for now in ["now(fmt='%s')", "ansible_facts.date_time.epoch"] {
        let mut site = Site::local(1, "");
        let due = jiff::Timestamp::now().as_second() + 4;
        let tasks = format!(
            "- setup: {{gather_subset: min}}\n- copy: {{content: late, dest: '{{{{ root }}}}/out'}}\n  when: {now} | int > {due}"
        );
        site.commit(&[("site.yml", &app_with(&tasks))]);
        site.start();
        wait_until("the time has come", || {
            site.ok("sweep").contains("converged") && site.read("h1/out") == "late"
        });
        assert!(!site.sweeps_with_no_preview());
    }
}
