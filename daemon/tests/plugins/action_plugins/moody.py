import os
import time
from pathlib import Path

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        match self._task.args.get("end"):
            case "fail":
                raise ValueError("this action fails")
            case "hush":
                return {"failed": True, "msg": "a private reason", "_ansible_no_log": True}
            case "die":
                os._exit(1)
            case "hang":
                (Path.home() / "process").write_text(str(os.getpid()))
                time.sleep(600)
        return {}
