"""The summary as a table in dB."""

import math
from typing import Any

from rich import box
from rich.console import Group
from rich.markup import escape
from rich.table import Table
from rich.text import Text

from adaptnet.analysis.display.data_table import data_tables

COLOURS = {
    "agrees": "green",
    "disagrees": "red",
    "diverged": "red",
    "unsettled": "yellow",
    "no-theory": "dim",
}
MOST_GROUPS = 12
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
    if metric == "msd":
        table.add_column("verdict" if is_measured else "stable")
    for label, strategy in strategies.items():
        values = strategy[metric]
        cells: list[Any] = [with_error(values[theory], values.get(f"{theory}_stderr")) for theory in HEADINGS]
        if is_measured:
            cells.insert(0, with_error(values["measured"], values["stderr"]))
        if metric == "msd" and is_measured:
            cells.append(Text(strategy["verdict"], COLOURS[strategy["verdict"]]))
        elif metric == "msd":
            cells.append({True: "yes", False: "no", None: "unknown"}[strategy["stable"]])
        table.add_row(Text(label), *cells)
    return table


def rate_table(strategies: dict[str, Any], is_measured: bool) -> Table:
    table = Table("Rate", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in ["measured"] * is_measured + ["(11.47)", "radius of B", "max mu: mean", "mean square"]:
        table.add_column(heading, justify="right")
    for label, strategy in strategies.items():
        rates = ("-" if rate is None else f"{rate:.5f}" for rate in strategy["rate"].values())
        limits = ("-" if mu is None else f"{mu:.3g}" for mu in strategy["largest_stable_mu"].values())
        table.add_row(Text(label), *rates, *limits)
    return table


def has_clock(summary: dict[str, Any]) -> bool:
    return any(one.get("simulated_seconds") is not None for one in summary["strategies"].values())


def traffic_table(summary: dict[str, Any]) -> Table:
    counts = ["messages", "bytes", "delivered"]
    times = {"simulated_seconds": "seconds", "seconds_to_settle": "to settle"} if has_clock(summary) else {}
    table = Table("One trial", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in [*counts, *times.values()]:
        table.add_column(heading, justify="right", overflow="fold")
    for label, strategy in summary["strategies"].items():
        seconds = ("-" if strategy[key] is None else f"{strategy[key]:.4g}" for key in times)
        table.add_row(Text(label), *(f"{strategy[key]:,}" for key in counts), *seconds)
    return table


def group_table(strategies: dict[str, Any]) -> Table:
    groups = next(iter(strategies.values()))["groups"]
    kinds = " / ".join(next(iter(groups.values())))
    table = Table(
        f"MSD (dB) by group: {kinds}", *map(escape, strategies), box=box.SIMPLE_HEAD, pad_edge=False
    )
    for name in list(groups)[:MOST_GROUPS]:
        cells = (" / ".join(map(decibels, one["groups"][name].values())) for one in strategies.values())
        table.add_row(Text(name), *cells)
    table.caption = f"and {len(groups) - MOST_GROUPS} more" if len(groups) > MOST_GROUPS else None
    return table


def render(summary: dict[str, Any]) -> Group:
    strategies, is_measured = summary["strategies"], "actors" in summary
    heading = ", ".join(counted(summary[f"{noun}s"], noun) for noun in ("agent", "trial", "round"))
    if is_measured:
        place = f"on {counted(summary['actors'], 'actor')}" if summary["actors"] else "in this process"
        heading += f", {place}: {summary['seconds']['simulation']:.2f} s"
    notes = [Text(f"{label}: {one['note']}") for label, one in strategies.items() if one["note"]]
    tables = [metric_table(strategies, metric, is_measured) for metric in ("msd", "er")]
    if any(one["groups"] for one in strategies.values()):
        tables.append(group_table(strategies))
    if has_clock(summary) or not summary.get("perfect_links", True):
        tables.append(traffic_table(summary))
    learned = data_tables(summary) if summary["data"] else []
    return Group(Text(heading, "bold"), *tables, rate_table(strategies, is_measured), *learned, *notes)
