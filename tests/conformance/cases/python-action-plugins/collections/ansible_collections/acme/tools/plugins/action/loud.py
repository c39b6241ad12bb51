from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return self._execute_module(module_args={"word": self._task.args["word"].upper()}, task_vars=task_vars)
