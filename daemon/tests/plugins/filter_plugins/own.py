import os
import time


def refuse(value):
    raise ValueError(f"will not take {value}")


class FilterModule:
    def filters(self):
        return {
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
