"""Starts the helper. Standard input is a socket, whose first line has the other modules and the settings."""

import json
import os
import sys
import types

OLDEST_ANSIBLE = (2, 19)


def main() -> None:
    incoming, outgoing = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(0), "w", encoding="utf-8")
    # Neither a plugin nor a program that it starts may read the socket.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    settings = json.loads(incoming.readline())
    try:
        from ansible import release  # type: ignore[import-not-found]

        if tuple(map(int, release.__version__.split(".")[:2])) < OLDEST_ANSIBLE:
            raise ImportError(f"ansible-core {release.__version__} is too old")
        for name, source in settings.pop("modules"):
            sys.modules[name] = types.ModuleType(name)
            exec(compile(source, name, "exec"), vars(sys.modules[name]))  # noqa: S102 - Moorline's own code
        channel = sys.modules["moorline_wire"].Channel(incoming, outgoing)
        sys.modules["moorline_server"].Server(channel, **settings)
    except Exception as error:  # noqa: BLE001 - Ansible's own start may raise anything
        print(json.dumps({"failed": str(error)}), file=outgoing, flush=True)
        return
    try:
        channel.ask({"value": None})
    finally:
        # A plugin's threads must not keep it alive when Moorline has gone.
        os._exit(0)


main()
