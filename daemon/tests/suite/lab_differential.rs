//! Modules must do on a lab host what ansible-core did when `tests/differential/differ --record` ran them.

use std::process::Command;

use crate::support::{MOORLINE, checkout, run};

#[test]
fn each_scenario_gives_ansible_s_results_and_state() {
    // Debian's own Python is the one that has PyYAML.
    let ran = run(Command::new("/usr/bin/python3").arg(checkout("tests/differential/differ")).arg(MOORLINE));
    assert_eq!(ran.code, Some(0), "{}{}", ran.stdout, ran.stderr);
}
