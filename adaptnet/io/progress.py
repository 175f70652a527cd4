"""What a user is told while waiting, on standard error."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

PATIENCE_SECONDS = 1.0  # a shorter wait needs no explaining
LONG_SECONDS = 60  # a longer one is announced even if progress is not shown


def tell(message: str, shown: bool) -> None:
    """A line on standard error. It appears above a bar that is running."""
    if shown:
        print(message, file=sys.stderr, flush=True)


def tell_readings(files: Iterable[dict[str, Any]], shown: bool) -> None:
    """How each file was read, once each."""
    for line in dict.fromkeys(file["line"] for file in files):
        tell(line, shown)


@contextmanager
def waiting(message: str, shown: bool) -> Iterator[None]:
    """Say what the wait is for, if the block takes long."""
    timer = threading.Timer(PATIENCE_SECONDS if shown else LONG_SECONDS, tell, (message, True))
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


@contextmanager
def progress_bar(description: str, total: int, shown: bool) -> Iterator[Callable[[int, int], None]]:
    """Gives the function to call with the count done and the total. Without a terminal there is no bar."""
    tell(description, shown)
    console = Console(stderr=True, quiet=not shown)
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    is_live = shown and (console.is_terminal or console.is_jupyter)
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task = bar.add_task("starting", total=total)
    if is_live:
        bar.start()
    try:
        yield lambda done, total: bar.update(task, description="running", completed=done, total=total)
    finally:
        if is_live:
            bar.stop()


class TimeEstimate:
    """Says how long a run will take, once its pace shows, and again whenever it is made longer."""

    def __init__(self, shown: bool) -> None:
        self.shown = shown
        self.announced = 0
        self.start: tuple[float, int] | None = None

    def update(self, done: int, rounds: int) -> None:
        self.start = self.start or (time.perf_counter(), done)
        elapsed = time.perf_counter() - self.start[0]
        timed = done - self.start[1]
        if rounds == self.announced or elapsed < PATIENCE_SECONDS or timed <= 0:
            return
        seconds = elapsed / timed * (rounds - done)
        message = f"{rounds:,} rounds will take about {duration(seconds)} more."
        tell(message, seconds > (PATIENCE_SECONDS if self.shown else LONG_SECONDS))
        self.announced = rounds


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
