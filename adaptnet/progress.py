"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn


@contextmanager
def progress_bar(description: str, total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    """Gives the function to call with the count done. Without a terminal, only the description appears."""
    console = Console(stderr=True, quiet=not shown)
    console.print(description, markup=False, highlight=False, soft_wrap=True)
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
