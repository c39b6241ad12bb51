"""Calls filter, test and lookup plugins for Moorline, on the installed ansible-core.

Standard input is a socket that carries one JSON message a line; wire.rs describes them.
"""

import datetime
import json
import math
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import Any

REQUESTS = os.fdopen(os.dup(0), encoding="utf-8")
REPLIES = os.fdopen(os.dup(0), "w", encoding="utf-8")
OLDEST_ANSIBLE = (2, 19)


def send(message: dict[str, Any]) -> None:
    print(json.dumps(message), file=REPLIES, flush=True)


def encode(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return {"int": str(value)}
    if value is None or isinstance(value, (int, float)):
        return value
    if isinstance(value, (str, bytes)):
        return (value.encode(errors="surrogateescape") if isinstance(value, str) else value).decode()
    if isinstance(value, datetime.date):
        return {"date": value.isoformat()}
    if isinstance(value, Mapping):
        return {"map": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, Iterable):
        return [encode(item) for item in value]
    raise TypeError(f"its result holds a '{type(value).__name__}', which is not data")


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "date" in value:
        return (datetime.datetime if "T" in value["date"] else datetime.date).fromisoformat(value["date"])
    if "int" in value:
        return int(value["int"])
    if "float" in value:
        return float(value["float"])
    return {decode(key): decode(item) for key, item in value["map"]}


class Variables(MutableMapping[str, Any]):
    """The caller's variables, or those under `path`. Each is rendered when a plugin first reads it."""

    def __init__(self, server: "Server", path: list[str], known: dict[str, Any]) -> None:
        self.server, self.path, self.known = server, path, known

    def __getitem__(self, name: str) -> Any:
        if name not in self.known:
            answer = self.server.ask({"read": [*self.path, name]})
            if "lazy" in answer:
                self.known[name] = Variables(self.server, [*self.path, name], {})
            elif "value" in answer:
                self.known[name] = decode(answer["value"])
            else:
                raise KeyError(name)
        return self.known[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.known[name] = value

    def __delitem__(self, name: str) -> None:
        del self.known[name]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self.server.ask({"names": self.path})["value"], *self.known]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __deepcopy__(self, memo: Any) -> "Variables":
        return self.copy()

    def copy(self) -> "Variables":
        return Variables(self.server, self.path, dict(self.known))


class Server:
    def __init__(self, bases: list[str], collections: list[str]) -> None:
        from ansible import release, template  # type: ignore[import-not-found]
        from ansible.parsing.dataloader import DataLoader  # type: ignore[import-not-found]
        from ansible.plugins import loader  # type: ignore[import-not-found]

        if tuple(map(int, release.__version__.split(".")[:2])) < OLDEST_ANSIBLE:
            raise ImportError(f"ansible-core {release.__version__} is too old")
        loader.init_plugin_loader(collections)
        for base in bases:
            loader.add_all_plugin_dirs(base)
        self.template, self.lookups, self.files = template, loader.lookup_loader, DataLoader
        self.warnings: list[str] = []

    def ask(self, question: dict[str, Any]) -> dict[str, Any]:
        """Rendering a variable may need another plugin, so requests can come before the answer."""
        send(question)
        return self.serve()

    def serve(self) -> dict[str, Any]:
        """Carries out requests until an answer comes. It exits when Moorline has gone."""
        for line in REQUESTS:
            request: dict[str, Any] = json.loads(line)
            if "find" not in request and "call" not in request:
                return request
            try:
                reply = self.find(**request["find"]) if "find" in request else self.call(**request["call"])
                send({"value": encode(reply)})
            except Exception as error:  # noqa: BLE001 - a plugin may raise anything
                is_undefined = "Undefined" in type(error).__name__
                send({"undefined" if is_undefined else "failed": encode(str(error) or type(error).__name__)})
        os._exit(0)

    def evaluate(self, expression: str, variables: dict[str, Any]) -> Any:
        templar = self.template.Templar(loader=self.files(), variables=variables)
        return templar.evaluate_expression(self.template.trust_as_template(expression))

    def look_up(self, name: str, terms: list[Any], options: dict[str, Any]) -> Any:
        """Ansible's own `query` takes no variables that are rendered on demand."""
        variables, files = Variables(self, [], {}), self.files()
        files.set_basedir(variables.get("playbook_dir", "."))
        templar = self.template.Templar(loader=files, variables=variables)
        return self.lookups.get(name, loader=files, templar=templar).run(terms, variables=variables, **options)

    def find(self, kind: str, name: str) -> bool | str:
        """True, or else what Ansible printed: it only warns, and once, of a plugin file that does not load."""
        with tempfile.TemporaryFile() as warnings:
            os.dup2(warnings.fileno(), 2)
            found = self.lookups.has_plugin(name) if kind == "lookup" else self.evaluate(f"'{name}' is {kind}", {})
            sys.stderr.flush()
            os.dup2(1, 2)
            warnings.seek(0)
            self.warnings += warnings.read().decode(errors="replace").split()
            return bool(found) or " ".join(self.warnings)

    def call(self, kind: str, name: str, arguments: list[Any], options: Any) -> Any:
        if kind == "lookup":
            return self.look_up(name, decode(arguments), decode(options))
        given = {"_arguments": decode(arguments), "_options": decode(options)}
        operator = "is" if kind == "test" else "|"
        return self.evaluate(f"_arguments[0] {operator} {name}(*_arguments[1:], **_options)", given)


def main() -> None:
    # Neither a plugin nor a program that it starts may read the socket.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        server = Server(**json.loads(sys.argv[1]))
    except Exception as error:  # noqa: BLE001 - Ansible's own start may raise anything
        send({"failed": str(error)})
        return
    send({"value": None})
    server.serve()


main()
