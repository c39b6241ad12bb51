from pathlib import Path
from tempfile import NamedTemporaryFile

from ansible.plugins.action import ActionBase
from ansible.template import trust_as_template


class ActionModule(ActionBase):
    """Renders a file, and hands it to Ansible's own copy action."""

    def run(self, tmp=None, task_vars=None):
        super().run(tmp, task_vars)
        source = Path(self._find_needle("files", self._task.args["src"])).read_text()
        with NamedTemporaryFile("w") as rendered:
            rendered.write("# stamped\n" + self._templar.template(trust_as_template(source)))
            rendered.flush()
            task = self._task.copy()
            task.args = {"src": rendered.name, "dest": self._task.args["dest"], "mode": "0640"}
            copy = self._shared_loader_obj.action_loader.get(
                "ansible.legacy.copy", task, self._connection, self._play_context, self._loader, self._templar,
                self._shared_loader_obj,
            )
            return copy.run(task_vars=task_vars)
