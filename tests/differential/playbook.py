"""Turns a scenario into a playbook that registers each result, and the host's state after it."""

from typing import Any

# Ansible's second preview would tell nothing, and recording is slow.
ANSIBLE_PHASES = ("check", "apply", "again")
PHASES = ("check", "apply", "recheck", "again")
OWN_KEYS = ("setup", "ignore", "compare", "instead", "once")

# Each line is a key, a tab and a value. Small text files are shown, and others digested.
LIST_FILES = r"""
find {paths} \( -type d -printf '%p\t%y %m %u:%g\n' \) -o -printf '%p\t%y %m %u:%g %n %l\n'
find {paths} -type f -size -9 -exec grep -IH --null '' {{}} + | tr '\0\r' '\t^'
find {paths} -type f -exec sha1sum {{}} + | sed -E 's/^(.{{8}}).{{34}}(.*)/\2\tsha1 \1/'
"""


def shell(script: str, **keywords: Any) -> dict[str, Any]:
    return {"raw": "{% raw %}" + script + "{% endraw %}", "changed_when": False, **keywords}


def snapshot(scenario: Any, variable: str) -> dict[str, Any]:
    watched = " ".join(scenario.get("watch", ["/srv/t"]))
    script = LIST_FILES.format(paths=watched) if watched else ""
    if "probe" in scenario:
        script += f"(\n{scenario['probe']}\n) | sed 's/^/probe\\t/'\n"
    return shell(f"exec 2>/dev/null; export LC_ALL=C\n{script}true", register=variable)


def phases_of(step: Any, phases: tuple[str, ...]) -> tuple[str, ...]:
    return phases[:2] if step.get("once") else phases


def playbook(scenario: Any, phases: tuple[str, ...]) -> list[Any]:
    tasks = [shell("set -e; cd /srv/t\n" + scenario.get("setup", ""))]
    for number, step in enumerate(scenario["steps"]):
        if "setup" in step:
            tasks.append(shell("set -e; cd /srv/t\n" + step["setup"]))
        if "setup" in step or number == 0:
            tasks.append(snapshot(scenario, f"state_{number}_before"))
        task = {key: value for key, value in step.items() if key not in OWN_KEYS}
        for phase in phases_of(step, phases):
            keywords = {"check_mode": "check" in phase, "ignore_errors": True}
            tasks.append(task | keywords | {"register": f"result_{number}_{phase}"})
            if phase != "recheck":
                tasks.append(snapshot(scenario, f"state_{number}_{phase}"))
    pairs = ", ".join(f"'{task['register']}': {task['register']}" for task in tasks if "register" in task)
    save = {"content": "{{ {" + pairs + "} | to_json }}", "dest": "{{ playbook_dir }}/registered.json"}
    return [
        {"hosts": "h001", "become": True, "gather_facts": False, "vars": scenario.get("vars", {}), "tasks": tasks},
        {"hosts": "h001", "gather_facts": False, "tasks": [{"copy": save, "delegate_to": "localhost"}]},
    ]
