"""Starts Ray's workers as forks of one process that has imported what they need.

Importing Ray and Numba is most of an actor's start, and of its memory. The raylet runs this file in place of its
own script for a new worker, and that only asks the server for a fork. So nothing slow is imported at the top.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import socket
import sys
from contextlib import suppress

ADDRESS = "ADAPTNET_FORK_SERVER"  # in the environment
PRELOADED = ("ray._private.workers.default_worker", "adaptnet.orchestrator.ray.host_actor")
# Ray imports these in every worker, if they are installed.
ALSO_PRELOADED = ("ray._common.pydantic_compat", "ray._common.usage.usage_lib", "pyarrow.json")
LAUNCHER_OPTIONS = ("--language", "--serialized-runtime-env-context")  # the worker itself takes neither


def server_command(listener: socket.socket) -> list[str]:
    return [sys.executable, "-P", "-c", f"import {__name__} as server; server.serve({listener.fileno()})"]


def serve(listening: int) -> None:
    gc.disable()  # importing makes many objects and no garbage
    for module in PRELOADED:
        importlib.import_module(module)
    for module in ALSO_PRELOADED:
        with suppress(ImportError):
            importlib.import_module(module)
    gc.freeze()  # or each fork would copy the pages that its collector walks
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leaves no zombies
    with socket.socket(fileno=listening) as listener:
        while True:
            with listener.accept()[0] as client, client.makefile("rb") as file:
                request = file.read()
            if os.fork() == 0:
                break
    _become_worker(*json.loads(request))


def _become_worker(arguments: list[str], environment: dict[str, str]) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = [one for one in arguments if not one.startswith(LAUNCHER_OPTIONS)]
    runpy.run_path(sys.argv[0], run_name="__main__")


def ask_for_worker() -> None:
    arguments = [one for one in sys.argv[1:] if one not in ("-s", "-S")]  # those are for Python
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ[ADDRESS])
        server.sendall(json.dumps([arguments, dict(os.environ)]).encode())


if __name__ == "__main__":
    ask_for_worker()
