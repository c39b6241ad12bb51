"""Records what ansible-core gives for each case in cases/*.txt, in one run.

Usage: python3 record.py PATH/TO/ansible-playbook [FILE...]

That Ansible needs the collections ansible.utils and community.general, with netaddr and jmespath.
This file is also the action plugin that evaluates the cases inside it.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

RESULT = "  => "
OUR_RESULT = "  ours => "


def evaluate(templar: Any, case: str) -> Any:
    from ansible.template import trust_as_template  # type: ignore[import-not-found]

    case = case.replace("⏎", "\n").replace("␍", "\r")
    if case.startswith("when: "):
        return templar.evaluate_conditional(trust_as_template(case.removeprefix("when: ")))
    if case.startswith("file: "):
        Path("case.j2").write_bytes(case.removeprefix("file: ").encode())
        case = "{{ lookup('template', 'case.j2') }}"
    return templar.template(trust_as_template(case))


def outcome(templar: Any, case: str) -> str:
    try:
        value = evaluate(templar, case)
    except Exception as error:  # noqa: BLE001 - any error is a result to record
        kinds = [kind for kind in ("undefined", "omitted") if kind in type(error).__name__.lower()]
        return kinds[0] if kinds else "error"
    return json.dumps(value, ensure_ascii=False, default=as_text)


def as_text(value: Any) -> Any:
    return value.isoformat() if hasattr(value, "isoformat") else f"<{type(value).__name__}>"


def record(templar: Any, path: Path) -> None:
    lines = []
    for line in path.read_text().split("\n"):
        if line.startswith(RESULT):
            continue
        lines.append(line)
        if line and not line.startswith(("# ", OUR_RESULT)):
            lines.append(RESULT + outcome(templar, line))
    path.write_text("\n".join(lines), errors="backslashreplace")


def main() -> None:
    cases = Path(__file__).resolve().parent / "cases"
    files = [str(Path(name).resolve()) for name in sys.argv[2:] or cases.glob("*.txt")]
    play = {"hosts": "localhost", "gather_facts": False, "tasks": [{"record": {"files": files}}]}
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(cases / "templates", Path(folder, "templates"))
        Path(folder, "action_plugins").mkdir()
        shutil.copy(__file__, Path(folder, "action_plugins"))
        Path(folder, "site.yml").write_text(json.dumps([play]))
        command = [os.path.abspath(sys.argv[1]), "site.yml", "-e", f"@{cases / 'vars.json'}"]
        settings = {"LC_ALL": "C.UTF-8", "TZ": "UTC", "ANSIBLE_DEPRECATION_WARNINGS": "false"}
        subprocess.run(command, cwd=folder, env=os.environ | settings, stdin=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    main()
else:
    from ansible.plugins.action import ActionBase  # type: ignore[import-not-found]

    class ActionModule(ActionBase):  # type: ignore[misc]
        def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, bool]:
            for name in self._task.args["files"]:
                record(self._templar, Path(name))
            return {"changed": False}
