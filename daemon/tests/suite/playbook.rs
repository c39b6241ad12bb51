//! `playbook`, `adhoc` and `check`, as they are typed. What a play does is the conformance suite's matter.

use std::fs;
use std::os::unix::fs::symlink;

use tempfile::TempDir;

use crate::support::{MOORLINE, Ran, assert_contains, isolated, run, write};

struct Repository(TempDir);

impl Repository {
    fn new(files: &[(&str, &str)]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        write(dir.path().join("ansible.cfg"), "[defaults]\ninventory = hosts\n");
        write(dir.path().join("hosts"), "[web]\nh1 ansible_connection=local\nh2 ansible_connection=local\n");
        files.iter().for_each(|(name, text)| write(dir.path().join(name), text));
        Self(dir)
    }

    fn run(&self, args: &[&str]) -> Ran {
        run(isolated(MOORLINE, self.0.path()).current_dir(self.0.path()).args(args))
    }
}

const SITE: &str = "
- name: Web
  hosts: web
  gather_facts: false
  tags: site
  roles: [{role: app, tags: [b, a]}]
  tasks:
    - debug: {msg: last}
    - {name: Hidden, fail: , tags: never}
";
const ROLE: (&str, &str) = ("roles/app/tasks/main.yml", "- {name: Greet, debug: {msg: hello}}");

#[test]
fn listings_have_ansible_s_layout() {
    let repository = Repository::new(&[("site.yml", SITE), ROLE]);
    let heading = "\n  play #1 (web): Web\tTAGS: [site]\n";
    let cases = [
        ("--syntax-check", String::new()),
        ("--list-hosts", format!("{heading}    pattern: ['web']\n    hosts (1):\n      h2\n")),
        (
            "--list-tasks",
            format!(
                "{heading}    tasks:\n      app : Greet\tTAGS: [a, b, site]\n      debug\tTAGS: [site]\n"
            ),
        ),
        ("--list-tags", format!("{heading}      TASK TAGS: [a, b, site]\n")),
    ];
    for (flag, expected) in cases {
        let ran = repository.run(&["playbook", "site.yml", "-l", "h2", flag]);
        assert_eq!((ran.code, ran.stdout), (Some(0), format!("\nplaybook: site.yml\n{expected}")), "{flag}");
    }
}

#[test]
fn each_way_of_ending_has_its_exit_code_and_message() {
    let task = |task: &str| format!("- hosts: web\n  gather_facts: false\n  tasks:\n    - {task}\n");
    let cases = [
        (task("ping:"), &["absent.yml"][..], 1, "there is no playbook absent.yml"),
        (task("ping:"), &["site.yml", "-l", "nobody"], 1, "the limit leaves no host"),
        (task("{command: id, notify: nobody}"), &["site.yml"], 1, "site.yml:4: no handler is named `nobody`"),
        (
            task("fail: msg=no"),
            &["site.yml"],
            2,
            "fatal: [h1]: FAILED! => {\"changed\": false, \"msg\": \"no\"}",
        ),
        (
            task("debug: msg={{ absent }}"),
            &["site.yml"],
            2,
            "site.yml:4: 'absent' is undefined\n  | - debug:",
        ),
        (
            task("cpy: src=a"),
            &["site.yml"],
            4,
            "there is no module `cpy`\n  | - cpy: src=a\n  hint: did you mean `copy`?",
        ),
        (task("ping:\n      wen: true"), &["site.yml"], 4, "site.yml:5: `wen` is not a keyword of a task"),
    ];
    for (site, args, code, message) in cases {
        let ran = Repository::new(&[("site.yml", &site)]).run(&[&["playbook"], args].concat());
        assert_eq!(ran.code, Some(code), "{site}{ran:?}");
        assert_contains(&format!("{}{}", ran.stdout, ran.stderr), message);
    }
}

#[test]
fn adhoc_prints_each_host_s_answer() {
    let repository = Repository::new(&[]);
    let cases = [
        (&["h1", "-a", "echo {{ inventory_hostname }}"][..], 0, "h1 | CHANGED | rc=0 >>\nh1\n"),
        (&["h1", "-m", "ping", "-o"], 0, "h1 | SUCCESS => {\"changed\": false, \"ping\": \"pong\"}\n"),
        (&["h1", "-m", "debug", "-a", "{\"msg\": [1]}", "-o"], 0, "h1 | SUCCESS => {\"msg\": [1]}\n"),
        (&["h2", "-m", "shell", "-a", "echo a; exit 3", "-o"], 2, "h2 | FAILED | rc=3 | (stdout) a\n"),
        (&["h1", "-a", "true", "--check"], 0, "h1 | SKIPPED\n"),
        (&["web", "--list-hosts"], 0, "  hosts (2):\n    h1\n    h2\n"),
        (&["web"], 5, ""),
    ];
    for (args, code, expected) in cases {
        let ran = repository.run(&[&["adhoc"], args].concat());
        assert_eq!((ran.code, &*ran.stdout), (Some(code), expected), "{args:?}: {}", ran.stderr);
    }
}

#[test]
fn a_link_with_an_ansible_name_acts_as_that_command() {
    let repository = Repository::new(&[("site.yml", SITE), ROLE]);
    let cases = [
        (
            "ansible-playbook",
            &["site.yml"][..],
            "h2                         : ok=2    changed=0    unreachable=0",
        ),
        ("ansible", &["h1", "-m", "ping"], "h1 | SUCCESS"),
        ("ansible-inventory", &["--graph"], "|--h2"),
        ("ansible-vault", &["--help"], "encrypt_string"),
    ];
    for (name, args, expected) in cases {
        let (dir, link) = (repository.0.path(), repository.0.path().join(name));
        symlink(MOORLINE, &link).unwrap();
        assert_contains(&run(isolated(&link, dir).current_dir(dir).args(args)).stdout, expected);
    }
}

#[test]
fn nothing_made_from_a_secret_is_printed() {
    let site = "
- hosts: h1
  gather_facts: false
  vars_files: [secrets.yml]
  tasks:
    - name: Name {{ word }}
      copy: {content: '{{ word | upper }}', dest: written}
    - {command: 'echo {{ word }}', register: echoed}
    - set_fact: {derived: '{{ echoed.stdout }}', plain: visible}
    - {command: 'ls {{ item }}', loop: ['{{ derived }}'], ignore_errors: true}
    - {debug: {msg: '{{ word | int(default=none) + 1 }}'}, no_log: true, ignore_errors: true}
    - {include_vars: secrets.yml}
    - {command: 'echo {{ plain }}', when: word == 'swordfish'}
";
    let repository = Repository::new(&[("site.yml", site), ("secrets.yml", "word: swordfish"), ("key", "k")]);
    assert_eq!(
        repository.run(&["vault", "encrypt", "--vault-password-file", "key", "secrets.yml"]).code,
        Some(0)
    );
    let args = ["playbook", "site.yml", "--vault-password-file", "key", "--diff", "-vvv"];
    let ran = repository.run(&args);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    assert_eq!(fs::read_to_string(repository.0.path().join("written")).unwrap(), "SWORDFISH");
    let printed = format!("{}{}", ran.stdout, ran.stderr).to_lowercase();
    assert!(!printed.contains("swordfish"), "{printed}");
    assert_contains(&printed, "\"stdout\": \"visible\"");
    assert_contains(
        &repository.run(&[&args[..], &["--show-secrets"]].concat()).stdout,
        "\"stdout\": \"swordfish\"",
    );
}

#[test]
fn check_lists_every_problem_with_its_place() {
    let site = "- hosts: web
  strategy: clever
  roles: [absent]
  tasks:
    - acme.tools.widget: {}
    - file: {pth: /x}
    - template: {src: page.j2, dest: /x}
    - include_tasks: more.yml
    - {ping: , connection: winrm}
";
    let files = [
        ("site.yml", site),
        ("more.yml", "- ping:\n  when: a ==\n"),
        ("templates/page.j2", "a\n{{ b | uper }}\n"),
    ];
    let ran = Repository::new(&files).run(&["check"]);
    assert_eq!(ran.code, Some(1));
    let expected = [
        "site.yml:1: Moorline has the strategies",
        "site.yml:3: there is no role `absent`",
        "site.yml:5: there is no module `acme.tools.widget`",
        "site.yml:6: `file` has no parameter `pth`\n  | - file: {pth: /x}\n  hint: did you mean `path`?",
        "page.j2:2: there is no filter named `uper`",
        "more.yml:2: ",
        "site.yml:9: Moorline has the connections ssh and local, not `winrm`",
        "7 problems",
    ];
    expected.iter().for_each(|problem| assert_contains(&ran.stdout, problem));
    assert_eq!(Repository::new(&[("site.yml", SITE), ROLE]).run(&["check"]).code, Some(0));
}

#[test]
fn a_callback_plugin_is_reported_as_not_run() {
    let files = [
        ("site.yml", SITE),
        ROLE,
        ("ansible.cfg", "[defaults]\ninventory = hosts\ncallbacks_enabled = timer\n"),
    ];
    let ran = Repository::new(&files).run(&["playbook", "site.yml"]);
    assert_eq!(ran.code, Some(0));
    assert_contains(&ran.stderr, "does not run callback plugins: timer");
}

#[test]
fn a_vars_plugin_that_cannot_run_stops_the_run() {
    let repository = Repository::new(&[("site.yml", SITE), ROLE, ("vars_plugins/cmdb.py", "")]);
    let (ran, checked) = (repository.run(&["playbook", "site.yml"]), repository.run(&["check"]));
    assert_eq!((ran.code, checked.code), (Some(4), Some(1)));
    assert_contains(&ran.stderr, "pipx install ansible-core");
}
