from ansible.errors import AnsibleActionFail, AnsibleActionSkip
from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        _, args = self.validate_argument_spec({"suffix": {"required": True}, "only_if": {"default": "true"}})
        if not self._templar.evaluate_conditional(self._task.args.get("only_if", True)):
            raise AnsibleActionSkip("not wanted")
        names = [name for name in task_vars if name.endswith(args["suffix"])]
        if not names:
            raise AnsibleActionFail("nothing to sum")
        total = sum(self._templar.template(task_vars[name]) for name in names)
        said = self._low_level_execute_command("cat; exit 3", in_data=b"piped")
        return {"ansible_facts": {"total": total}, "said": [said["stdout"], said["rc"]]}
