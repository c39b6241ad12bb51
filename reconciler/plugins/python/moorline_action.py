"""Runs an action plugin in a process of its own. Moorline does for it all that touches a host."""

import contextlib
import functools
import os
import select
import signal
import threading
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleActionSkip, AnsibleError  # type: ignore[import-not-found]
from ansible.playbook.play_context import PlayContext  # type: ignore[import-not-found]
from ansible.playbook.task import Task  # type: ignore[import-not-found]
from ansible.plugins import loader  # type: ignore[import-not-found]
from ansible.plugins.action import ActionBase  # type: ignore[import-not-found]
from ansible.template import Templar  # type: ignore[import-not-found]
from moorline_variables import Variables
from moorline_wire import Channel, Message, decode, encode


def start(incoming: str, outgoing: str, make_files: Callable[[Channel], Any], call: Message) -> None:
    """Returns as soon as the pipes at those paths are open."""
    if loader.action_loader.get(call["name"], class_only=True) is None:
        raise LookupError(f"Ansible finds no action plugin `{call['name']}`")
    with open(incoming, encoding="utf-8") as reader, open(outgoing, "w", encoding="utf-8") as writer:
        if child := os.fork():
            os.waitpid(child, 0)
            return
        try:
            # Forking twice leaves the helper no child to wait for.
            if os.fork() == 0:
                os.setsid()
                threading.Thread(target=end_with, args=[reader.fileno()], daemon=True).start()
                channel = Channel(reader, writer)
                channel.reply(Action(channel, make_files(channel)).run, call)
        finally:
            os._exit(0)


def end_with(pipe: int) -> None:
    """Moorline closes the pipe when the task is out of time."""
    watch = select.poll()
    watch.register(pipe, select.POLLHUP)
    watch.poll()
    os.killpg(0, signal.SIGKILL)


class Action:
    def __init__(self, channel: Channel, files: Any) -> None:
        self.channel, self.files = channel, files
        self.connection: Any = None
        # Whether Ansible's own code is asking for a temporary folder or a home.
        self.is_preparing = False

    def run(self, name: str, args: Any, task: Message, login: Message, search_path: list[str]) -> Any:
        variables = Variables(self.channel, [], {})
        self.files.set_basedir(variables.get("playbook_dir", "."))
        described, context = Task(), PlayContext()
        for target, settings in ((described, task | {"args": decode(args)}), (context, task | login)):
            for key, value in settings.items():
                if key in target.fattributes:
                    setattr(target, key, value)
        described._resolved_action = name
        Task.get_search_path = lambda _: list(search_path)
        self.connect(context, login)
        templar = Templar(loader=self.files, variables=variables)
        plugin = loader.action_loader.get(name, described, self.connection, context, self.files, templar, loader)
        try:
            return encode(plugin.run(task_vars=variables))
        except (AnsibleActionFail, AnsibleActionSkip) as ending:
            outcome = "skipped" if isinstance(ending, AnsibleActionSkip) else "failed"
            return encode({**ending.result, outcome: True, "msg": str(ending)})
        finally:
            with contextlib.suppress(AnsibleError):
                plugin.cleanup()

    def connect(self, context: Any, login: Message) -> None:
        """A real connection plugin, for its settings. It never opens a connection."""
        connection = self.connection = loader.connection_loader.get(login["connection"], context)
        connection.set_options(direct=login | {"host": login.get("remote_addr")})
        # All runs as the task's user, who may have no home.
        connection._shell.set_options(direct={"remote_tmp": "/tmp"})
        connection._connect = lambda: connection
        connection.close = connection.reset = lambda: None
        connection.exec_command = self.command
        connection.put_file = lambda source, target: self.need("put", source=source, target=target)
        connection.fetch_file = lambda source, target: self.need("fetch", source=source, target=target)
        ActionBase._execute_module = lambda *given, **named: self.module(*given, **named)
        for method in ("_make_tmp_path", "_remove_tmp_path", "_remote_expand_user"):
            setattr(ActionBase, method, self.preparing(getattr(ActionBase, method)))

    def preparing(self, method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def wrapper(*arguments: Any, **options: Any) -> Any:
            outer, self.is_preparing = self.is_preparing, True
            try:
                return method(*arguments, **options)
            finally:
                self.is_preparing = outer

        return wrapper

    def need(self, kind: str, **details: Any) -> Any:
        answer = self.channel.ask({"need": {kind: details}})
        if "failed" in answer:
            raise AnsibleError(answer["failed"])
        return answer["value"]

    def command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        ran = self.need("command", line=encode(cmd), input=encode(in_data), is_harmless=self.is_preparing)
        return ran["rc"], ran["stdout"].encode(), ran["stderr"].encode()

    def module(self, plugin: Any, module_name: Any = None, module_args: Any = None, *_: Any, **how: Any) -> Any:
        args = plugin._task.args if module_args is None else module_args
        if how.get("ignore_unknown_opts"):
            args = {**args, "_ansible_ignore_unknown_opts": True}
        # A plugin that swaps its connection, as `synchronize` does, means the controller.
        is_local = plugin._connection is not self.connection
        if is_local and plugin._connection.transport != "local":
            raise AnsibleError(f"it asks for a connection of its own, by {plugin._connection.transport}")
        return self.need("module", name=module_name or plugin._task.action, args=encode(args), is_local=is_local)
