//! Colour, progress, completions and signals.

use std::process::Stdio;

use rustix::process::Signal;

use crate::support::{APP, MOORLINE, Site, assert_contains, succeed, wait_until};

const COLOUR: &str = "\x1b[32m";

/// `moorline` with those words, on a terminal whose screen goes to the file `screen`.
fn on_terminal(site: &Site, words: &str) -> std::process::Command {
    let mut command = site.command("script");
    command
        .args(["-qfec", &format!("stty cols 100 rows 24; {MOORLINE} {words}"), "screen"])
        .env("TERM", "xterm");
    command
}

#[test]
fn colour_is_for_terminals_that_have_not_refused_it() {
    let site = Site::local(1, "");
    site.commit(&[]);
    let cases =
        [("NO_COLOR", "", true), ("NO_COLOR", "1", false), ("NO_COLOR", "0", false), ("TERM", "dumb", false)];
    for (variable, value, is_coloured) in cases {
        let screen = succeed(on_terminal(&site, "run --once").env(variable, value));
        assert_eq!(screen.contains(COLOUR), is_coloured, "{variable}={value}: {screen}");
    }
    assert!(!site.cli("run --once").stdout.contains('\x1b'));
}

#[test]
fn a_long_run_says_where_it_is() {
    let site = Site::local(2, "");
    let wait = "    - name: Warm up\n      shell: while [ -e {{ root }}/slow ]; do sleep 0.1; done\n";
    site.commit(&[("site.yml", &format!("{APP}{wait}"))]);
    let cases = [
        ("playbook -i repo/hosts.ini repo/site.yml", "Warm up: 1 of 2 hosts done"),
        ("run --once", "prod: batch 2, 1 of 2 hosts done"),
    ];
    for (words, wanted) in cases {
        site.write("h2/slow", "");
        let mut run = on_terminal(&site, words).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        let _keyboard = run.stdin.take();
        wait_until(&format!("the screen says {wanted}"), || site.read("screen").contains(wanted));
        site.remove("h2/slow");
        assert!(run.wait().unwrap().success());
        let screen = site.read("screen");
        assert_contains(screen.rsplit(wanted).next().unwrap(), "\x1b[2K");
    }
}

#[test]
fn a_reader_that_has_gone_is_no_error() {
    let site = Site::local(1, "");
    for words in
        ["check -i repo/hosts.ini repo/site.yml", "adhoc all -i repo/hosts.ini --list-hosts", "status"]
    {
        succeed(site.command(MOORLINE).args(words.split(' ')).stdout(std::io::pipe().unwrap().1));
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let site = Site::local(1, "");
    site.write("completions", &site.ok("completions bash"));
    let complete = |line: &str| {
        let call = r#"COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _moorline moorline "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}""#;
        let script = format!(". ./completions; COMP_WORDS=({line}); {call}; echo ${{COMPREPLY[*]}}");
        succeed(site.command("bash").args(["-c", &script]))
    };
    assert_eq!(complete("moorline appr"), "approve\n");
    assert_eq!(complete("moorline plan --mark"), "--markdown\n");
}

#[test]
fn a_configuration_that_is_swapped_as_kubernetes_does_it_is_taken_up() {
    let mut site = Site::local(1, "");
    let text = site.read("moorline.yml");
    let link = |target: &str, name: &str| std::os::unix::fs::symlink(target, site.path(name)).unwrap();
    site.remove("moorline.yml");
    site.write("..4/moorline.yml", &text);
    link("..4", "..data");
    link("..data/moorline.yml", "moorline.yml");
    let revision = site.commit(&[]);
    site.start();
    site.await_convergence(&revision);
    for workers in [5, 6] {
        site.write(
            &format!("..{workers}/moorline.yml"),
            &format!("{text}    extra_vars: {{workers: {workers}}}\n"),
        );
        let swap = format!("ln -s ..{workers} ..new && mv -T ..new ..data && rm -r ..{}", workers - 1);
        succeed(site.command("sh").args(["-c", &swap]));
        wait_until("the new variable is applied", || {
            site.read("h1/app.conf") == format!("workers={workers}")
        });
    }
}

#[test]
fn a_hangup_does_not_end_the_daemon() {
    let site = Site::converged(1, "", APP);
    site.signal(Signal::HUP);
    site.await_convergence(&site.commit_workers(5));
}
