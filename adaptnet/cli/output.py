"""What a command prints, and where it keeps its results."""

import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from adaptnet.errors import RunError
from adaptnet.io.folders import json_text, new_folder

if TYPE_CHECKING:
    from adaptnet.api.description import Description
    from adaptnet.api.result import Result
    from adaptnet.book.catalogue import Catalogue
    from adaptnet.book.report import Reproduction
    from adaptnet.designing.design import Design
    from adaptnet.sweeps.result import SweepResult

json_stream: ContextVar[TextIO] = ContextVar("json_stream")


def show(
    result: "Result | Description | Design | Reproduction | SweepResult | Catalogue",
    as_json: bool,
    details: bool = False,
) -> None:
    from rich.console import Console

    if as_json:
        json_stream.get().write(json_text(result.summary))
    else:
        Console().print(getattr(result, "details", result) if details else result)


@contextmanager
def run_folder(out: Path | None, name: str) -> Iterator[Path]:
    folder = out or new_folder(name)
    is_ours = not (out and out.exists())
    try:
        yield folder
    finally:
        if is_ours:
            with suppress(OSError):
                folder.rmdir()  # if nothing came of the run
    print(f"Results are in {folder}", file=sys.stderr)


@contextmanager
def telling_how_to_resume(folder: Path) -> Iterator[None]:
    from adaptnet.orchestrator.checkpoints.file import CHECKPOINT
    from adaptnet.sweeps.store import PLAN

    try:
        yield
    except KeyboardInterrupt, RunError, MemoryError:
        for name, kept in {PLAN: "Finished points are kept", CHECKPOINT: "A checkpoint is kept"}.items():
            if (folder / name).exists():
                command = command_line("resume", folder)
                print(f"{kept}. Continue with: {command}", file=sys.stderr)
        raise


@contextmanager
def shown_as_sweep(folder: Path, as_json: bool) -> Iterator[None]:
    from adaptnet.sweeps.result import SweepResult

    with telling_how_to_resume(folder):
        yield
    show(SweepResult.read(folder), as_json)


def command_line(command: str, path: Path) -> str:
    """Quoted for this system's shell."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join(["adaptnet", command, str(path)])
