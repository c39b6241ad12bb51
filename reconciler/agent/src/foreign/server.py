"""Runs Ansible's Python modules on a host, each in a fork of this process, which has imported what all need.

The argument is the folder that holds ansible-core's module_utils. Each line of input is a request, and gets a line
of output, both in JSON.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import runpy
import select
import signal
import site
import sys
import tempfile
from typing import IO, Any

# The agent relies on this process for only half as long.
IDLE_SECONDS = 20
# The package `ansible`, spread over several folders. A module that starts another interpreter imports it from a file.
PACKAGE = """
import sys, types
sys.path[:0] = ROOTS
__path__ = [root + "/ansible" for root in ROOTS]
__file__ = __path__[-1] + "/__init__.py"
module_utils = sys.modules.setdefault("ansible.module_utils", types.ModuleType("ansible.module_utils"))
module_utils.__path__ = [path + "/module_utils" for path in __path__]
module_utils.__file__ = module_utils.__path__[-1] + "/__init__.py"
"""


def spread_over(roots: list[str]) -> str:
    source = f"ROOTS = {roots!r}{PACKAGE}"
    exec(source, vars(sys.modules.setdefault("ansible", type(sys)("ansible"))))  # noqa: S102
    return source


def wait_for(child: int, limit: float | None) -> int:
    signal.signal(signal.SIGALRM, lambda *_: os.killpg(child, signal.SIGKILL))
    signal.setitimer(signal.ITIMER_REAL, limit or 0)
    status = os.waitpid(child, 0)[1]
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    return os.WEXITSTATUS(status) if os.WIFEXITED(status) else -os.WTERMSIG(status)


def text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


def serve() -> Any:
    """Returns a request in each child, and nothing in the end."""
    while select.select([sys.stdin], [], [], IDLE_SECONDS)[0] and (line := sys.stdin.buffer.readline()):
        request = json.loads(line)
        scratch = request["scratch"]
        with tempfile.TemporaryFile(dir=scratch) as stdout, tempfile.TemporaryFile(dir=scratch) as stderr:
            child = os.fork()
            if not child:
                os.setpgid(0, 0)
                for number, target in enumerate([os.open(os.devnull, os.O_RDONLY), stdout.fileno(), stderr.fileno()]):
                    os.dup2(target, number)
                return request
            code = wait_for(child, request["limit"])
            print(json.dumps([code, text_of(stdout), text_of(stderr)]), flush=True)
    return None


def run(request: Any) -> None:
    # An earlier task may have installed a library.
    site.main()
    sys.path_importer_cache.clear()
    os.makedirs(f"{request['scratch']}/ansible")
    with open(f"{request['scratch']}/ansible/__init__.py", "w") as package:
        package.write(spread_over(request["roots"]))
    os.chdir(request["directory"] or os.curdir)
    version = importlib.import_module("ansible.module_utils.ansible_release").__version__
    arguments = json.dumps({"ANSIBLE_MODULE_ARGS": {**request["args"], "_ansible_version": version}})
    vars(sys.modules["ansible.module_utils.basic"]).update(_ANSIBLE_ARGS=arguments.encode(), _ANSIBLE_PROFILE="legacy")
    del sys.argv[1:]
    names = {"_module_fqn": request["import"], "_modlib_path": request["scratch"]}
    runpy.run_module(request["import"], names, "__main__", alter_sys=True)


def main() -> None:
    # Nothing is to be imported from the working directory.
    sys.path[:] = filter(None, sys.path)
    spread_over(sys.argv[1:])
    for name in ("basic", "ansible_release"):
        importlib.import_module(f"ansible.module_utils.{name}")
    # Sparing the collector all that keeps a child from copying it.
    gc.freeze()
    if request := serve():
        run(request)


main()
