"""What a run prints: which strategy did best, one table, and what the reader must know of it."""

from collections.abc import Sequence
from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text

from adaptnet.display.ranking import (
    UNITS,
    best_sentence,
    cases_of,
    has_failed,
    is_about_scores,
    main_score,
    predicted_level,
    unit_of,
)
from adaptnet.display.tables.data import data_sentences, fit_tables
from adaptnet.display.tables.details import group_tables, level_tables, pace_tables, traffic_table
from adaptnet.display.text import compact_table, counted, db_text, formatted, key, with_error
from adaptnet.experiment.summary import StrategySummary, Summary, has_msd, is_measured, target_of

COLOURS = {
    "agrees": "green",
    "disagrees": "red",
    "diverged": "red",
    "unsettled": "yellow",
    "no-theory": "dim",
}
REFERENCES = {
    "limit": "the strategy's own limit",
    "own": "each agent's own minimiser",
    "pooled": "the minimiser of the plain sum of the costs, since the limit is unknown",
}
WITH_LIARS = {"pooled": "the minimiser of the plain sum of the honest agents' costs"}
WITH_A_TIMEOUT = {
    "pooled": "the minimiser of the plain sum of the costs. Fast agents can pull the limit away from it"
}
MSD_KEY = (
    "MSD is the mean-square deviation: how far the agents stay from the best model. Lower is better, and 10 dB less "
    "is a tenth."
)
Columns = dict[str, list[str | Text]]  # by heading, a cell for each strategy


def render(summary: Summary) -> Group:
    return Group(*_overview(summary), key("For every table, add --details, or print result.details."))


def detailed(summary: Summary) -> Group:
    tables = *level_tables(summary), *group_tables(summary), traffic_table(summary), *pace_tables(summary)
    return Group(*_overview(summary), *tables, *fit_tables(summary))


def main_table(summary: Summary) -> Table:
    columns = {} if is_about_scores(summary) else _msd_columns(summary)
    if summary["data"] and is_measured(summary):
        columns |= _score_columns(summary)
    if target_of(summary):
        columns |= _target_columns(summary)
    verdicts: list[str | Text] = list(map(verdict_cell, summary["strategies"].values()))
    columns["verdict" if is_measured(summary) else "stable"] = verdicts
    table = compact_table("strategy", list(columns), overflow="fold")
    for label, *cells in zip(summary["strategies"], *columns.values()):
        table.add_row(Text(label), *cells)
    return table


def _overview(summary: Summary) -> list[Text | Table]:
    strategies = summary["strategies"]
    best = [Text(sentence, "bold") for sentence in [best_sentence(cases_of(summary))] if sentence]
    notes = [Text(f"{label}: {remark}") for label, one in strategies.items() for remark in remarks(one)]
    return [
        Text(_size(summary)),
        *data_sentences(summary),
        *best,
        main_table(summary),
        *reference_lines([summary]),
        *notes,
        *([key(MSD_KEY)] if has_msd(summary) else []),
    ]


def _size(summary: Summary) -> str:
    sizes = dict(agent=summary["agents"], trial=summary["trials"], round=summary["rounds"])
    size = ", ".join(counted(count, noun) for noun, count in sizes.items())
    if span := summary.get("round_seconds"):
        size += f" of {span:.3g} simulated s"
    if is_measured(summary):
        place = f"on {counted(summary['actors'], 'actor')}" if summary["actors"] else "in this process"
        size += f", {place}: {summary['seconds']['simulation']:.2f} s"
    return size


def _msd_columns(summary: Summary) -> Columns:
    strategies = summary["strategies"].values()
    columns: Columns = {}
    if is_measured(summary):
        columns["measured MSD (dB)"] = [
            "-" if has_failed(one) else _measured(one["msd"]) for one in strategies
        ]
    columns["predicted MSD (dB)"] = [db_text(predicted_level(one["msd"])) for one in strategies]
    own = [levels for one in strategies if (levels := one.get("msd_own"))]
    if len(own) == len(strategies) and not summary["data"]:
        cells = map(_measured, own) if is_measured(summary) else map(db_text, map(predicted_level, own))
        columns["from own model (dB)"] = list(cells)
    return columns


def _measured(levels: Any) -> str:
    if levels["measured"] is None and levels.get("final") is not None:
        return f"{db_text(levels['final'])} at the end"
    return with_error(levels["measured"], levels["stderr"])


def _score_columns(summary: Summary) -> Columns:
    score, rows, form = main_score(summary)
    strategies: Any = summary["strategies"].values()
    heading = f"{rows.replace('_', '-')} {score.replace('rmse', 'RMSE')}"
    return {heading: [formatted(one[score][rows]["measured"], form) for one in strategies]}


def _target_columns(summary: Summary) -> Columns:
    unit = unit_of(summary)
    strategies: Any = summary["strategies"].values()
    kind = "measured" if is_measured(summary) else "predicted"
    times = [formatted(one[f"{unit}_to_target"].get(kind), UNITS[unit][1]) for one in strategies]
    return {"mu": [f"{one['mu']:.3g}" for one in strategies], f"{unit} to {target_of(summary)}": list(times)}


def verdict_cell(strategy: StrategySummary) -> Text:
    """A prediction has no verdict but its stability."""
    if "verdict" in strategy:
        return Text(verdict, COLOURS[verdict]) if (verdict := strategy["verdict"]) else Text("trained")
    unchecked = "in the mean" if strategy.get("stable_in_mean") else "unknown"
    return Text({True: "yes", False: "no", None: unchecked}[strategy["stable"]])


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
