"""The helper's end of the messages that src/wire.rs describes: one JSON object a line."""

import datetime
import json
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TextIO

from ansible.parsing.vault import EncryptedString  # type: ignore[import-not-found]
from ansible.template import is_trusted_as_template, trust_as_template  # type: ignore[import-not-found]

Message = dict[str, Any]


def encode(value: Any, keeps_templates: bool = False) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return {"int": str(value)}
    if value is None or isinstance(value, (int, float)):
        return value
    if isinstance(value, EncryptedString):
        return str(value)
    if isinstance(value, (str, bytes)):
        text = (value.encode(errors="surrogateescape") if isinstance(value, str) else value).decode()
        return {"template": text} if keeps_templates and is_trusted_as_template(value) else text
    if isinstance(value, datetime.date):
        return {"date": value.isoformat()}
    if isinstance(value, Mapping):
        return {"map": [[encode(key), encode(item, keeps_templates)] for key, item in value.items()]}
    if isinstance(value, Iterable):
        return [encode(item, keeps_templates) for item in value]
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
    if "trusted" in value:
        return trust_as_template(value["trusted"])
    return {decode(key): decode(item) for key, item in value["map"]}


class Channel:
    def __init__(self, incoming: TextIO, outgoing: TextIO) -> None:
        self.incoming, self.outgoing = incoming, outgoing
        # What to do for each kind of request. Each gives encoded data.
        self.handlers: dict[str, Callable[..., Any]] = {}

    def send(self, message: Message) -> None:
        print(json.dumps(message), file=self.outgoing, flush=True)

    def ask(self, question: Message) -> Message:
        """Rendering a variable may need another plugin, so requests can come before the answer."""
        self.send(question)
        return self.serve()

    def serve(self) -> Message:
        """Carries out requests until an answer comes."""
        for line in self.incoming:
            message: Message = json.loads(line)
            [(kind, content)] = message.items()
            if kind not in self.handlers:
                return message
            self.reply(self.handlers[kind], content)
        raise SystemExit

    def reply(self, work: Callable[..., Any], arguments: Message) -> None:
        try:
            self.send({"value": work(**arguments)})
        except Exception as error:  # noqa: BLE001 - a plugin may raise anything
            is_undefined = "Undefined" in type(error).__name__
            self.send({"undefined" if is_undefined else "failed": encode(str(error) or type(error).__name__)})
