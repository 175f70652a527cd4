"""Numbers and tables as text."""

import math
from typing import Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text


def db_text(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{10 * math.log10(value):.2f}" if value > 0 else "-inf"


def with_error(value: float | None, stderr: float | None) -> str:
    return db_text(value) + (f" ± {10 / math.log(10) * stderr / value:.2f}" if value and stderr else "")


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def plain_text(*parts: RenderableType) -> str:
    """As a terminal would show them, for a `repr`."""
    console = Console(width=100, color_system=None, force_jupyter=False)
    with console.capture() as text:
        console.print(Group(*parts))
    return "\n".join(line.rstrip() for line in text.get().splitlines())


def compact_table(title: str, headings: list[str], **options: Any) -> Table:
    """With names on the left, and columns of numbers."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column(Text(title), overflow="fold")
    for heading in headings:
        table.add_column(Text(heading), justify="right", **options)
    return table


def formatted(value: Any, form: str) -> str:
    return "-" if value is None else format(value, form)


def key(text: str) -> Text:
    """What a table's headings mean."""
    return Text(text, "dim")
