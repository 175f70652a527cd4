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
METRICS = {"msd": "MSD", "msd_own": "MSD from own", "er": "ER"}
REFERENCES = {
    "limit": "the strategy's own limit",
    "own": "each agent's own minimiser",
    "pooled": "the minimiser of the plain sum of the costs, since the limit is unknown",
}


def decibels(value: float | None) -> str:
    return "-" if value is None else f"{10 * math.log10(value):.2f}" if value > 0 else "-inf"


def with_error(value: float | None, stderr: float | None) -> str:
    return decibels(value) + (f" ± {10 / math.log(10) * stderr / value:.2f}" if value and stderr else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def metric_table(strategies: dict[str, Any], metric: str, is_measured: bool) -> Table:
    table = Table(f"{METRICS[metric]} (dB)", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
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
            unchecked = "in the mean" if strategy.get("stable_in_mean") else "unknown"
            cells.append({True: "yes", False: "no", None: unchecked}[strategy["stable"]])
        table.add_row(Text(label), *cells)
    return table


def level_tables(summary: dict[str, Any]) -> list[Table | Text]:
    """The steady states and, wherever it matters, the points that they are measured from."""
    strategies = summary["strategies"]
    metrics = [metric for metric in METRICS if all(one.get(metric) for one in strategies.values())]
    parts: list[Table | Text] = [metric_table(strategies, metric, "actors" in summary) for metric in metrics]
    return [parts[0], *reference_lines([summary]), *parts[1:]]


def reference_lines(summaries: list[dict[str, Any]]) -> list[Text]:
    """Nothing, if all agents have one minimiser."""
    labels: dict[str, dict[str, None]] = {kind: {} for kind in REFERENCES}
    for summary in summaries:
        for label, one in summary["strategies"].items():
            if "reference" in one and (one["msd_own"] or summary["data"]):
                labels[one["reference"]][label] = None
    return [
        Text(f"{', '.join(some)}: the MSD is from {REFERENCES[kind]}.")
        for kind, some in labels.items()
        if some
    ]


def readings(summaries: list[dict[str, Any]]) -> list[Text]:
    """How each file was read."""
    return list(
        map(Text, dict.fromkeys(file["line"] for summary in summaries for file in summary.get("files", [])))
    )


def remarks(strategy: dict[str, Any]) -> list[str]:
    """The reason for its verdict, and whatever that leaves out."""
    found: list[str] = []
    for key in ("reason", "broken_invariant", "note"):
        if strategy.get(key) and not any(strategy[key] in earlier for earlier in found):
            found.append(strategy[key])
    return found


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


def group_tables(strategies: dict[str, Any]) -> list[Table]:
    kinds = list(next(iter(next(iter(strategies.values()))["groups"].values())))
    from_own = [kind for kind in kinds if kind.endswith("_own")]
    by_metric = {"msd": [kind for kind in kinds if kind not in from_own], "msd_own": from_own}
    return [group_table(strategies, metric, some) for metric, some in by_metric.items() if some]


def group_table(strategies: dict[str, Any], metric: str, kinds: list[str]) -> Table:
    groups = next(iter(strategies.values()))["groups"]
    title = f"{METRICS[metric]} (dB) by group: {' / '.join(kind.removesuffix('_own') for kind in kinds)}"
    table = Table(title, *map(escape, strategies), box=box.SIMPLE_HEAD, pad_edge=False)
    for name in list(groups)[:MOST_GROUPS]:
        cells = (
            " / ".join(decibels(one["groups"][name][kind]) for kind in kinds) for one in strategies.values()
        )
        table.add_row(Text(name), *cells)
    table.caption = f"and {len(groups) - MOST_GROUPS} more" if len(groups) > MOST_GROUPS else None
    return table


def render(summary: dict[str, Any]) -> Group:
    strategies, is_measured = summary["strategies"], "actors" in summary
    heading = ", ".join(counted(summary[f"{noun}s"], noun) for noun in ("agent", "trial", "round"))
    if is_measured:
        place = f"on {counted(summary['actors'], 'actor')}" if summary["actors"] else "in this process"
        heading += f", {place}: {summary['seconds']['simulation']:.2f} s"
    notes = [Text(f"{label}: {remark}") for label, one in strategies.items() for remark in remarks(one)]
    tables = level_tables(summary)
    if any(one["groups"] for one in strategies.values()):
        tables += group_tables(strategies)
    if has_clock(summary) or not summary.get("perfect_links", True):
        tables.append(traffic_table(summary))
    learned = data_tables(summary) if summary["data"] else []
    return Group(Text(heading, "bold"), *tables, rate_table(strategies, is_measured), *learned, *notes)
