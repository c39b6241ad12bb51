//! Calls that travel ahead of their tasks must give what they would have given in their turn.

use crate::support::{Lab, MOORLINE, assert_contains, run, write};

const SITE: &str = "
- hosts: fleet
  gather_facts: false
  vars: {mine: '/var/tmp/{{ inventory_hostname }}'}
  tasks:
    - stat: {path: /etc}
    - {stat: {path: '{{ mine }}'}, failed_when: _task.result.stat.exists}
    - copy: {dest: '{{ mine }}', content: ''}
    - {stat: {path: '{{ mine }}'}, failed_when: not _task.result.stat.exists}
    - {lineinfile: {path: '{{ mine }}', line: '{{ item }}'}, loop: [a, a, b]}
    - {lineinfile: {path: '{{ mine }}', line: b}, register: again}
    - {file: {path: '{{ mine }}', state: absent}, when: again is changed}
    - {stat: {path: '{{ mine }}'}, failed_when: _task.result.stat.size != 4}
    - stat: {path: \"/{{ lookup('pipe', 'echo >> lookups') }}\"}
    - {file: {path: '{{ mine }}', state: absent}, check_mode: true}
    - {file: {path: '{{ mine }}', state: absent}, tags: never}
    - stat: {path: /etc}
    # Only the first host has anything to change, and the second sees it.
    - {file: {path: /var/tmp/shared, state: directory}, when: inventory_hostname == 'one'}
    - {stat: {path: /var/tmp/shared}, failed_when: not _task.result.stat.exists}
    - {file: {path: /var/tmp/none/at/all, state: file}}
    - {file: {path: '{{ mine }}', state: absent}}
";

#[test]
fn a_guess_never_alters_a_result() {
    let lab = Lab::up(1, &["--no-python"]);
    let inventory = std::fs::read_to_string(lab.path("inventory.ini")).unwrap();
    let line = inventory.lines().find(|line| line.starts_with("h001")).unwrap();
    let twice = format!("{}\n{}", line.replacen("h001", "one", 1), line.replacen("h001", "two", 1));
    write(lab.path("twice.ini"), inventory.replace(line, &twice));
    write(lab.path("site.yml"), SITE);
    let ran = run(lab.command(MOORLINE).args(["playbook", "-i", "twice.ini", "site.yml"]));
    let recap = ran.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_contains(&recap, "one : ok=12 changed=4 unreachable=0 failed=1 skipped=1");
    assert_contains(&recap, "two : ok=11 changed=3 unreachable=0 failed=1 skipped=2");
    assert_eq!(lab.on("h001", "cat /var/tmp/one /var/tmp/two"), "a\nb\na\nb\n");
    assert_eq!(std::fs::read_to_string(lab.path("lookups")).unwrap(), "\n\n");
}
