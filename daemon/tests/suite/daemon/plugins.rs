//! What Python plugins may do in a preview, and what they may show.

use crate::support::{Site, assert_contains};

const STAMP: &str = "
from ansible.plugins.action import ActionBase
class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        try:
            self._low_level_execute_command('mkdir -p {0}; echo >> {0}/runs'.format(task_vars['root']))
        except Exception:
            pass
        return {}
";
const SAFE: &str = "
from pathlib import Path
from ansible.plugins.vars import BaseVarsPlugin
class VarsModule(BaseVarsPlugin):
    def get_vars(self, loader, path, entities):
        return {'token': (Path.home() / 'safe').read_text()}
";

fn play(task: &str) -> String {
    format!("- hosts: all\n  gather_facts: false\n  tasks: [{task}]")
}

#[test]
fn an_action_plugin_that_runs_a_command_is_unverified_and_runs_once() {
    let mut site = Site::local(1, "").with_ansible();
    let revision = site.commit(&[("site.yml", &play("stamp: ")), ("action_plugins/stamp.py", STAMP)]);
    site.start();
    site.await_convergence(&revision);
    site.settle();
    assert_eq!(site.runs(), [1]);
    assert_eq!(site.status()["hosts"]["h1"]["unverified_tasks"], 1);
}

#[test]
fn a_vars_plugin_is_asked_again_at_each_sweep_and_its_values_are_secret() {
    let mut site = Site::local(1, "").with_ansible();
    site.write("home/safe", "marker-one");
    let task = "file: {path: '{{ root }}', state: directory}, copy: {dest: '{{ root }}/token', content: '{{ token }}'}";
    let revision = site.commit(&[("site.yml", &play(task)), ("vars_plugins/safe.py", SAFE)]);
    site.start();
    site.await_convergence(&revision);
    site.write("home/safe", "marker-two");
    let plan = site.cli("plan");
    assert_contains(&plan.stdout, "withheld");
    site.settle();
    assert_eq!(site.each("token"), "marker-two");
    assert!(!format!("{plan:?}{}{}", site.log(), site.ok("history --all --json")).contains("marker-"));
}
