"""A task's variables, which stay in Moorline until a plugin reads them."""

import functools
import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from typing import Any

from ansible.template import Templar  # type: ignore[import-not-found]
from moorline_wire import Channel, decode

# A template that has one of these may read a variable that it does not name.
READS_ANY = {"include", "import", "extends", "lookup", "query", "q", "vars"}


class Variables(ChainMap[str, Any]):
    """Those under `path`. It is a ChainMap because Ansible's templar can be given no other lazy mapping."""

    def __init__(self, channel: Channel, path: list[str], known: dict[str, Any]) -> None:
        super().__init__(known)
        self.channel, self.path, self.known = channel, path, known

    def load(self, name: Any, how: str) -> bool:
        if name not in self.known and isinstance(name, str):
            answer = self.channel.ask({how: [*self.path, name]})
            if "lazy" in answer:
                self.known[name] = Variables(self.channel, [*self.path, name], {})
            elif "value" in answer:
                self.known[name] = decode(answer["value"])
        return name in self.known

    def names(self) -> list[str]:
        unlisted = [] if self.path else ["hostvars"]
        return list(dict.fromkeys([*self.channel.ask({"names": self.path})["value"], *unlisted, *self.known]))

    def __contains__(self, name: object) -> bool:
        return self.load(name, "read")

    def __getitem__(self, name: str) -> Any:
        self.load(name, "read")
        return self.known[name]

    def __iter__(self) -> Iterator[str]:
        return iter([name for name in self.names() if self.load(name, "peek")])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def __deepcopy__(self, memo: Any) -> "Variables":
        return self.copy()

    def copy(self) -> "Variables":
        return Variables(self.channel, self.path, dict(self.known))

    __copy__ = copy


def loaded(source: str, variables: Any) -> Any:
    """The templar takes only plain dictionaries, so this loads all that `source` could name."""
    if isinstance(variables, Variables):
        words = set(re.findall(r"\w+", source))
        for name in variables.names():
            if name in words or words & READS_ANY:
                variables.load(name, "peek")
        return variables.known
    if isinstance(variables, ChainMap):
        return ChainMap(*(loaded(source, layer) for layer in variables.maps))
    return variables


def loading(render: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(render)
    def wrapper(templar: Any, *arguments: Any, **options: Any) -> Any:
        lazy = templar.available_variables
        templar.available_variables = loaded(str((arguments, options)), lazy)
        try:
            return render(templar, *arguments, **options)
        finally:
            templar.available_variables = lazy

    return wrapper


for method in ("template", "evaluate_expression", "evaluate_conditional", "resolve_variable_expression"):
    setattr(Templar, method, loading(getattr(Templar, method)))
