import os
import time

from jinja2 import pass_context


def refuse(value):
    raise ValueError(f"will not take {value}")


class FilterModule:
    def filters(self):
        return {
            "from_context": pass_context(lambda context, name: context[name]),
            "same": lambda value: value,
            "arguments": lambda *given, **named: [list(given), named],
            "weekday": lambda day: day.isoweekday(),
            "wordcount": lambda value: "replaced",
            "process": lambda _: os.getpid(),
            "noisy": lambda value: print("noise") or value,
            "refuse": refuse,
            "die": lambda _: os._exit(1),
            "sleep": time.sleep,
        }
