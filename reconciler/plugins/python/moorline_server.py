"""Calls plugins for Moorline, on the installed ansible-core."""

import os
import sys
import tempfile
from typing import Any

import moorline_action
from ansible.inventory.group import Group  # type: ignore[import-not-found]
from ansible.inventory.host import Host  # type: ignore[import-not-found]
from ansible.parsing.dataloader import DataLoader  # type: ignore[import-not-found]
from ansible.parsing.vault import VaultSecret, VaultSecretsContext  # type: ignore[import-not-found]
from ansible.plugins import loader  # type: ignore[import-not-found]
from ansible.template import Templar, trust_as_template  # type: ignore[import-not-found]
from moorline_variables import Variables
from moorline_wire import Channel, Message, decode, encode


class Password(VaultSecret):  # type: ignore[misc]
    """Tells Moorline when a plugin opens a vault, which makes its result a secret."""

    channel: Channel

    @property
    def bytes(self) -> Any:
        self.channel.ask({"secret": None})
        return super().bytes


class Server:
    def __init__(self, channel: Channel, bases: list[str], collections: list[str], passwords: list[Any]) -> None:
        loader.init_plugin_loader(collections)
        for base in bases:
            loader.add_all_plugin_dirs(base)
        self.passwords = [(name, Password(bytes(password))) for name, password in passwords]
        VaultSecretsContext.initialize(VaultSecretsContext(self.passwords))
        self.channel = channel
        self.warnings: list[str] = []
        channel.handlers = {"find": self.find, "call": self.call, "vars": self.vars, "action": self.action}

    def files(self, channel: Channel) -> Any:
        Password.channel = channel
        files = DataLoader()
        files.set_vault_secrets(self.passwords)
        return files

    def evaluate(self, expression: str, variables: dict[str, Any]) -> Any:
        templar = Templar(loader=self.files(self.channel), variables=variables)
        return templar.evaluate_expression(trust_as_template(expression))

    def look_up(self, name: str, terms: list[Any], options: dict[str, Any]) -> Any:
        """Ansible's own `query` takes no variables that are rendered on demand."""
        variables, files = Variables(self.channel, [], {}), self.files(self.channel)
        files.set_basedir(variables.get("playbook_dir", "."))
        plugin = loader.lookup_loader.get(name, loader=files, templar=Templar(loader=files, variables=variables))
        return plugin.run(terms, variables=variables, **options)

    def find(self, kind: str, name: str) -> bool | str:
        """True, or else what Ansible printed: it only warns, and once, of a plugin file that does not load."""
        with tempfile.TemporaryFile() as warnings:
            os.dup2(warnings.fileno(), 2)
            is_lookup = kind == "lookup"
            found = loader.lookup_loader.has_plugin(name) if is_lookup else self.evaluate(f"'{name}' is {kind}", {})
            sys.stderr.flush()
            os.dup2(1, 2)
            warnings.seek(0)
            self.warnings += warnings.read().decode(errors="replace").split()
            return bool(found) or " ".join(self.warnings)

    def call(self, kind: str, name: str, arguments: list[Any], options: Any) -> Any:
        if kind == "lookup":
            return encode(self.look_up(name, decode(arguments), decode(options)))
        given = {"_arguments": decode(arguments), "_options": decode(options)}
        plugin = (loader.test_loader if kind == "test" else loader.filter_loader).get(name)
        if "context" == getattr(getattr(plugin.j2_function, "jinja_pass_arg", None), "name", None):
            given |= Variables(self.channel, [], {}).items()
        operator = "is" if kind == "test" else "|"
        return encode(self.evaluate(f"_arguments[0] {operator} {name}(*_arguments[1:], **_options)", given))

    def vars(self, name: str, is_enabled: bool, folder: str, names: list[str], are_hosts: bool) -> Any:
        """A plugin that no setting names runs unless it asks to be named."""
        plugin = loader.vars_loader.get(name)
        if plugin is None:
            raise LookupError("Ansible does not find it")
        if not is_enabled and getattr(plugin, "REQUIRES_ENABLED", False):
            return encode({})
        entities = [Host(name) if are_hosts else Group(name) for name in names]
        return encode(plugin.get_vars(self.files(self.channel), folder, entities), keeps_templates=True)

    def action(self, incoming: str, outgoing: str, call: Message) -> None:
        moorline_action.start(incoming, outgoing, self.files, call)
