"""The summary as a table in dB."""

from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Group
from rich.markup import escape
from rich.table import Table
from rich.text import Text

from adaptnet.display.tables.data import data_tables
from adaptnet.display.text import compact_table, counted, db_text, formatted, with_error
from adaptnet.experiment.summary import (
    GroupLevels,
    Metric,
    StrategySummary,
    Summary,
    has_clock,
    has_msd,
    is_measured,
    target_of,
)

COLOURS = {
    "agrees": "green",
    "disagrees": "red",
    "diverged": "red",
    "unsettled": "yellow",
    "no-theory": "dim",
}
MOST_GROUPS = 12
TITLES: dict[Metric, str] = {"msd": "MSD", "msd_own": "MSD from own", "er": "ER"}
HEADINGS = ["exact", "Lyapunov", "first order"]
REFERENCES = {
    "limit": "the strategy's own limit",
    "own": "each agent's own minimiser",
    "pooled": "the minimiser of the plain sum of the costs, since the limit is unknown",
}
WITH_LIARS = {"pooled": "the minimiser of the plain sum of the honest agents' costs"}
WITH_A_TIMEOUT = {
    "pooled": "the minimiser of the plain sum of the costs. Fast agents can pull the limit away from it"
}


def metric_table(summary: Summary, metric: Metric) -> Table:
    headings = ["measured", *HEADINGS] if is_measured(summary) else HEADINGS
    table = compact_table(f"{TITLES[metric]} (dB)", headings, no_wrap=True)
    if metric == "msd":
        table.add_column("verdict" if is_measured(summary) else "stable")
    for label, strategy in summary["strategies"].items():
        levels = strategy[metric]
        assert levels
        cells: list[str | Text] = [
            db_text(levels["exact"]),
            with_error(levels["lyapunov"], levels.get("lyapunov_stderr")),
            db_text(levels["first_order"]),
        ]
        if is_measured(summary):
            cells.insert(0, with_error(levels["measured"], levels["stderr"]))
        if metric == "msd":
            cells.append(verdict_cell(strategy))
        table.add_row(Text(label), *cells)
    return table


def verdict_cell(strategy: StrategySummary) -> Text:
    """A prediction has no verdict but its stability."""
    if verdict := strategy.get("verdict"):
        return Text(verdict, COLOURS[verdict])
    unchecked = "in the mean" if strategy.get("stable_in_mean") else "unknown"
    return Text({True: "yes", False: "no", None: unchecked}[strategy["stable"]])


def level_tables(summary: Summary) -> list[Table | Text]:
    """The steady states and, wherever it matters, the points that they are measured from."""
    if not has_msd(summary):
        return [*reference_lines([summary]), *target_tables(summary), *disagreement_tables(summary)]
    metrics = [metric for metric in TITLES if all(one.get(metric) for one in summary["strategies"].values())]
    first, *others = (metric_table(summary, metric) for metric in metrics)
    return [
        first,
        *reference_lines([summary]),
        *target_tables(summary),
        *others,
        *disagreement_tables(summary),
    ]


def target_tables(summary: Summary) -> list[Table]:
    """None, without a target."""
    if not (target := target_of(summary)):
        return []
    forms = {"rounds": ",.0f", **({"seconds": ".4g"} if has_clock(summary) else {}), "bytes": ".3g"}
    kinds = "measured / predicted" if is_measured(summary) else "predicted"
    is_predicted = not summary.get("target_accuracy")
    table = compact_table(f"To {target}, {kinds}" if is_predicted else f"To {target}", ["mu", *forms])
    for label, one in summary["strategies"].items():
        found: Any = one
        cells = (
            " / ".join(
                formatted(x, form) for x in list(found[f"{unit}_to_target"].values())[: 1 + is_predicted]
            )
            for unit, form in forms.items()
        )
        table.add_row(Text(label), f"{one['mu']:.3g}", *cells)
    return [table]


def disagreement_tables(summary: Summary) -> list[Table]:
    """None, if it has no value."""
    levels = {label: one.get("disagreement") for label, one in summary["strategies"].items()}
    if not any(one and (one.get("measured") or one["predicted"]) for one in levels.values()):
        return []
    table = compact_table(
        "Disagreement (dB)", ["measured", "predicted"] if is_measured(summary) else ["predicted"]
    )
    for label, one in levels.items():
        assert one
        measured = [with_error(one["measured"], one["stderr"])] if is_measured(summary) else []
        table.add_row(Text(label), *measured, db_text(one["predicted"]))
    return [table]


def reference_lines(summaries: Sequence[Summary]) -> list[Text]:
    """Nothing, if all agents are honest and have one minimiser."""
    labels: dict[str, dict[str, None]] = {kind: {} for kind in REFERENCES}
    for summary in summaries:
        for label, one in summary["strategies"].items():
            if "reference" in one and has_msd(summary) and (one["msd_own"] or summary["data"]):
                labels[one["reference"]][label] = None
    has_liars = any(summary.get("liars") for summary in summaries)
    has_timeout = any(summary.get("round_seconds") for summary in summaries)
    points = REFERENCES | (WITH_LIARS if has_liars else WITH_A_TIMEOUT if has_timeout else {})
    lines = [f"{', '.join(some)}: the MSD is from {points[kind]}." for kind, some in labels.items() if some]
    return list(map(Text, [*lines, *(["Every figure is over the honest agents."] if has_liars else [])]))


def readings(summaries: Sequence[Summary]) -> list[Text]:
    """How each file was read."""
    return list(
        map(Text, dict.fromkeys(file["line"] for summary in summaries for file in summary.get("files", [])))
    )


def remarks(strategy: StrategySummary) -> list[str]:
    """The reason for its verdict, and whatever that leaves out."""
    found: list[str] = []
    for remark in (
        strategy.get("reason"),
        strategy.get("broken_invariant"),
        strategy.get("note"),
        strategy.get("not_compiled"),
    ):
        if remark and not any(remark in earlier for earlier in found):
            found.append(remark)
    return found


def rate_table(summary: Summary) -> Table:
    headings = ["exact", "(11.47)", "radius of B", "max mu: mean", "mean square"]
    kinds = ["measured", "exact", "first_order", "spectral_radius"]
    table = compact_table("Rate", ["measured", *headings] if is_measured(summary) else headings)
    for label, strategy in summary["strategies"].items():
        rates = (
            formatted(rate, ".5f") for rate in map(strategy["rate"].get, kinds[not is_measured(summary) :])
        )
        limits = (formatted(mu, ".3g") for mu in strategy["largest_stable_mu"].values())
        table.add_row(Text(label), *rates, *limits)
    return table


def traffic_table(summary: Summary) -> Table:
    is_timed = has_clock(summary)
    headings = ["messages", "bytes", "delivered"]
    table = compact_table(
        "One trial", [*headings, "seconds", "to settle"] if is_timed else headings, overflow="fold"
    )
    for label, one in summary["strategies"].items():
        cells = [f"{count:,}" for count in (one["messages"], one["bytes"], one["delivered"])]
        if is_timed:
            cells += [formatted(one["simulated_seconds"], ".4g"), formatted(one["seconds_to_settle"], ".4g")]
        table.add_row(Text(label), *cells)
    return table


def pace_tables(summary: Summary) -> list[Table]:
    """None, without a timeout."""
    paces = {label: pace for label, one in summary["strategies"].items() if (pace := one.get("pace"))}
    if not paces:
        return []
    table = compact_table("An agent's steps", ["fewest", "mean", "most", "time waiting", "message age (s)"])
    for label, pace in paces.items():
        steps = (f"{count:,.0f}" for count in (pace["fewest_steps"], pace["mean_steps"], pace["most_steps"]))
        table.add_row(Text(label), *steps, f"{pace['waiting']:.0%}", formatted(pace["age"], ".3g"))
    return [table]


def group_tables(summary: Summary) -> list[Table]:
    """None, if the network has no groups."""
    by_strategy = {label: one["groups"] for label, one in summary["strategies"].items() if one["groups"]}
    if not by_strategy:
        return []
    groups = next(iter(by_strategy.values()))
    kinds = list(next(iter(groups.values())))
    tables = [group_table(by_strategy, "msd", [kind for kind in kinds if not kind.endswith("_own")])]
    if from_own := [kind for kind in kinds if kind.endswith("_own")]:
        tables.append(group_table(by_strategy, "msd_own", from_own))
    return tables


def group_table(by_strategy: dict[str, GroupLevels], metric: Metric, kinds: list[str]) -> Table:
    names = list(next(iter(by_strategy.values())))
    title = f"{TITLES[metric]} (dB) by group: {' / '.join(kind.removesuffix('_own') for kind in kinds)}"
    table = Table(title, *map(escape, by_strategy), box=box.SIMPLE_HEAD, pad_edge=False)
    for name in names[:MOST_GROUPS]:
        cells = (" / ".join(db_text(groups[name][kind]) for kind in kinds) for groups in by_strategy.values())
        table.add_row(Text(name), *cells)
    if len(names) > MOST_GROUPS:
        table.caption = f"and {len(names) - MOST_GROUPS} more"
    return table


def render(summary: Summary) -> Group:
    sizes = dict(agent=summary["agents"], trial=summary["trials"], round=summary["rounds"])
    heading = ", ".join(counted(count, noun) for noun, count in sizes.items())
    if span := summary.get("round_seconds"):
        heading += f" of {span:.3g} simulated s"
    if is_measured(summary):
        place = f"on {counted(summary['actors'], 'actor')}" if summary["actors"] else "in this process"
        heading += f", {place}: {summary['seconds']['simulation']:.2f} s"
    tables = [*level_tables(summary), *(group_tables(summary) if has_msd(summary) else [])]
    if has_clock(summary) or not summary.get("perfect_links", True):
        tables += [traffic_table(summary), *pace_tables(summary)]
    notes = [
        Text(f"{label}: {remark}") for label, one in summary["strategies"].items() for remark in remarks(one)
    ]
    if not has_msd(summary):
        return Group(Text(heading, "bold"), *data_tables(summary), *tables, *notes)
    return Group(Text(heading, "bold"), *tables, rate_table(summary), *data_tables(summary), *notes)
