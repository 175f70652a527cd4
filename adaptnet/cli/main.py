"""Runs a command, and turns whatever goes wrong into a message and an exit status."""

import atexit
import gc
import io
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib import import_module
from typing import NoReturn

from cyclopts import CycloptsError, UnknownOptionError

from adaptnet.cli import commands
from adaptnet.cli.output import json_stream
from adaptnet.errors import InputError, RunError, suggest


def main(arguments: list[str] | None = None, on_loaded: Callable[[], None] = lambda: None) -> None:
    """`on_loaded` is called between the first imports and the first work."""
    if arguments is None:
        # The process is ours. Searching the libraries for garbage takes a fifth of a short run.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe's encoding lacks most letters
            sys.stdout.reconfigure(errors="backslashreplace")
    try:
        command, bound, _ = commands.app.parse_args(arguments, exit_on_error=False, print_error=False)
        if command.__module__ == commands.__name__ and command is not commands.init:
            import_module("adaptnet.public")
        on_loaded()
        json_stream.set(sys.stdout)
        others_output = sys.stderr if bound.kwargs.get("as_json") else sys.stdout  # a user's code may print
        with redirect_stdout(others_output):
            command(*bound.args, **bound.kwargs)
    except UnknownOptionError as error:
        _fail(2, _unknown_option(error))
    except (InputError, CycloptsError) as error:
        _fail(2, error)
    except RunError as error:
        _fail(1, error)
    except MemoryError:
        _fail(1, "The machine ran out of memory. Use fewer agents or trials, or a smaller dim.")
    except (KeyboardInterrupt, Exception) as error:
        if not _follows_ctrl_c(error):
            raise
        _fail(130, "Interrupted.")


def _unknown_option(error: UnknownOptionError) -> str:
    given = error.token.keyword or error.token.value
    known = [name for one in error.argument_collection if one.show for name in one.names if name[:2] == "--"]
    return f"{given} is not an option of this command. {suggest(given, [*known, '--help'])}"


def _fail(status: int, message: object) -> NoReturn:
    print(f"adaptnet: {message}", file=sys.stderr)
    sys.exit(status)


def _follows_ctrl_c(error: BaseException | None) -> bool:
    """An import that is interrupted may raise something else."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _follows_ctrl_c(error.__context__))
