"""The summary as a table in dB."""

import math
from typing import Any

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

COLOURS = {
    "agrees": "green",
    "disagrees": "red",
    "diverged": "red",
    "unsettled": "yellow",
    "no-theory": "dim",
}
HEADINGS = {"exact": "exact", "lyapunov": "Lyapunov", "first_order": "first order"}


def decibels(value: float | None) -> str:
    return "-" if value is None else f"{10 * math.log10(value):.2f}" if value > 0 else "-inf"


def with_error(value: float | None, stderr: float | None) -> str:
    return decibels(value) + (f" ± {10 / math.log(10) * stderr / value:.2f}" if value and stderr else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def metric_table(strategies: dict[str, Any], metric: str, is_measured: bool) -> Table:
    table = Table(f"{metric.upper()} (dB)", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in ["measured"] * is_measured + list(HEADINGS.values()):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("verdict" if is_measured else "stable")
    for label, strategy in strategies.items():
        values = strategy[metric]
        cells = [decibels(values[theory]) for theory in HEADINGS]
        if is_measured:
            cells.insert(0, with_error(values["measured"], values["stderr"]))
            last = Text(strategy["verdict"], COLOURS[strategy["verdict"]])
        else:
            last = Text({True: "yes", False: "no", None: "unknown"}[strategy["stable"]])
        table.add_row(Text(label), *cells, last)
    return table


def rate_table(strategies: dict[str, Any]) -> Table:
    table = Table("Convergence", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in ("rate (11.47)", "radius of B"):
        table.add_column(heading, justify="right")
    for label, strategy in strategies.items():
        table.add_row(
            Text(label), *("-" if one is None else f"{one:.5f}" for one in strategy["rate"].values())
        )
    return table


def render(summary: dict[str, Any]) -> Group:
    strategies, is_measured = summary["strategies"], "actors" in summary
    heading = ", ".join(counted(summary[f"{noun}s"], noun) for noun in ("agent", "trial", "round"))
    if is_measured:
        place = f"on {counted(summary['actors'], 'actor')}" if summary["actors"] else "in this process"
        heading += f", {place}: {summary['seconds']['simulation']:.2f} s"
    notes = [Text(f"{label}: {one['note']}") for label, one in strategies.items() if one["note"]]
    return Group(
        Text(heading, "bold"), metric_table(strategies, "msd", is_measured), rate_table(strategies), *notes
    )
