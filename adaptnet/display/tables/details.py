"""The rest of a summary as tables, each with its key."""

from typing import Any

from rich import box
from rich.markup import escape
from rich.table import Table
from rich.text import Text

from adaptnet.display.text import compact_table, db_text, formatted, key, with_error
from adaptnet.experiment.summary import (
    GroupLevels,
    Metric,
    Summary,
    has_clock,
    has_msd,
    is_measured,
    target_of,
)

MOST_GROUPS = 12
TITLES: dict[Metric, str] = {"msd": "MSD", "msd_own": "MSD from own model", "er": "Excess risk"}
HEADINGS = ["exact", "Lyapunov", "first order"]
KEYS = {
    "msd": "The exact level holds at any step size, the Lyapunov level (eq. 11.178 of Sayed's book) at small ones, "
    "and the first-order level (11.118) at very small ones. A dash is a value that is not known.",
    "msd_own": "The same distance, from the model that is best for each agent's own data.",
    "er": "The excess risk is how far the cost stays above its minimum.",
    "disagreement": "The disagreement is the agents' mean squared distance from their own average.",
    "rate": "The rate is the factor by which the MSD falls in a round, on its way down: less is quicker. The last "
    "column is that factor for the mean error, which is the spectral radius of the book's matrix B.",
    "stability": "Above the first step size the mean error grows without bound, and above the second the MSD does.",
}


def level_tables(summary: Summary) -> list[Table | Text]:
    """All that was measured and predicted of the errors."""
    parts: list[Table | Text] = [*target_tables(summary)]
    for metric in TITLES if has_msd(summary) else ():
        if all(one.get(metric) for one in summary["strategies"].values()):
            parts += [metric_table(summary, metric), key(KEYS[metric])]
    for table in disagreement_tables(summary):
        parts += [table, key(KEYS["disagreement"])]
    if has_msd(summary):
        parts += [rate_table(summary), key(KEYS["rate"]), stability_table(summary), key(KEYS["stability"])]
    return parts


def metric_table(summary: Summary, metric: Metric) -> Table:
    headings = ["measured", *HEADINGS] if is_measured(summary) else HEADINGS
    table = compact_table(f"{TITLES[metric]} (dB)", headings, no_wrap=True)
    for label, strategy in summary["strategies"].items():
        levels = strategy[metric]
        assert levels
        cells = [
            db_text(levels["exact"]),
            with_error(levels["lyapunov"], levels.get("lyapunov_stderr")),
            db_text(levels["first_order"]),
        ]
        if is_measured(summary):
            cells.insert(0, with_error(levels["measured"], levels["stderr"]))
        table.add_row(Text(label), *cells)
    return table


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


def rate_table(summary: Summary) -> Table:
    kinds = {
        "measured": "measured",
        "exact": "exact",
        "first_order": "first order",
        "spectral_radius": "of the mean",
    }
    if not is_measured(summary):
        del kinds["measured"]
    table = compact_table("Rate", list(kinds.values()))
    for label, strategy in summary["strategies"].items():
        table.add_row(Text(label), *(formatted(strategy["rate"].get(kind), ".5f") for kind in kinds))
    return table


def stability_table(summary: Summary) -> Table:
    table = compact_table("Largest stable mu", ["in the mean", "in the mean square"])
    for label, strategy in summary["strategies"].items():
        table.add_row(Text(label), *(formatted(mu, ".3g") for mu in strategy["largest_stable_mu"].values()))
    return table


def traffic_table(summary: Summary) -> Table:
    is_timed = has_clock(summary)
    headings = ["messages", "bytes", "delivered"]
    table = compact_table(
        "Traffic in one trial",
        [*headings, "seconds", "seconds to settle"] if is_timed else headings,
        overflow="fold",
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
    if not (by_strategy and has_msd(summary)):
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
