//! Playbooks must do what ansible-core did when `tests/conformance/conform --record` ran them.

use std::collections::BTreeSet;
use std::{fs, thread};

use crate::support::{MOORLINE, checkout, isolated, lab_tool, run};

#[test]
fn each_case_gives_ansible_s_exit_code_recap_and_files() {
    let topic = |case: fs::DirEntry| case.file_name().to_str().unwrap().split('-').next().unwrap().to_owned();
    let cases = fs::read_dir(checkout("tests/conformance/cases")).unwrap();
    let topics: BTreeSet<_> = cases.map(|case| topic(case.unwrap())).collect();
    let home = tempfile::tempdir().unwrap();
    let peers = lab_tool("peers");
    let conform = |topic: &String| {
        let mut command = isolated(checkout("tests/conformance/conform"), home.path());
        command.env("MOORLINE_PYTHON", format!("{peers}/python3"));
        run(command.args(["-v", "--only", &format!("{topic}*"), MOORLINE, "playbook"]))
    };
    let failures: Vec<_> = thread::scope(|scope| {
        let runs: Vec<_> = topics.iter().map(|topic| scope.spawn(|| conform(topic))).collect();
        runs.into_iter().map(|run| run.join().unwrap()).filter(|ran| ran.code != Some(0)).collect()
    });
    let report: String = failures.iter().map(|ran| format!("{}{}", ran.stdout, ran.stderr)).collect();
    assert!(!topics.is_empty() && failures.is_empty(), "{report}");
}
