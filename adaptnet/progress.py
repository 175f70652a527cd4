"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn


def tell(message: str, shown: bool) -> None:
    """A line on standard error. It appears above a bar that is running."""
    if shown:
        print(message, file=sys.stderr, flush=True)


@contextmanager
def progress_bar(description: str, total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    """Gives the function to call with the count done. Without a terminal, only the description appears."""
    tell(description, shown)
    console = Console(stderr=True, quiet=not shown)
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    is_live = shown and (console.is_terminal or console.is_jupyter)
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task = bar.add_task("starting", total=total)
    if is_live:
        bar.start()
    try:
        yield lambda done: bar.update(task, description="running", completed=done)
    finally:
        if is_live:
            bar.stop()
