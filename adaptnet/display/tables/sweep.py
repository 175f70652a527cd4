"""A sweep as a table in dB: a line per point, and a column per strategy."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from adaptnet.display.ranking import (
    UNITS,
    Case,
    Ranking,
    best_sentence,
    by_msd,
    by_score,
    by_time_to_target,
    has_failed,
    main_score,
    predicted_level,
)
from adaptnet.display.tables.run import COLOURS, MSD_KEY, reference_lines
from adaptnet.display.text import counted, db_text, formatted, key
from adaptnet.experiment.summary import (
    PointSummary,
    StrategySummary,
    SweepSummary,
    has_clock,
    has_msd,
    target_of,
)

MOST_ACROSS = 3  # more strategies than this take a line each
BEST, FAILED = "bold", "red"  # the styles of rows


def render(summary: SweepSummary) -> Group:
    points = summary["points"]
    parts = [*point_tables(summary), *reasons(points)]
    if sentence := best_sentence(cases_in(points)):
        parts.insert(0, Text(sentence, "bold"))
    if any(map(has_msd, points)):
        parts.append(key(f"{MSD_KEY} The gap is the spectral gap: the larger, the sooner the agents agree."))
    return Group(*parts)


def point_tables(summary: SweepSummary) -> list[Text | Table]:
    points = summary["points"]
    shown = "predicted" if summary["theory_only"] else "measured/predicted"
    cases = cases_in(points)
    parts: list[Text | Table] = []
    if any(map(has_msd, points)):
        heading = Text(f"{counted(len(points), 'point')}: MSD in dB, {shown}")
        parts += [heading, table_of(points, "MSD", cell, by_msd(cases))]
    if all(point.get("curves") for point in points):
        score, rows, form = main_score(points[0])
        heading = Text(f"Final {rows.replace('_', '-')} {score}: the agents' mean/the averaged model")
        parts += [heading, table_of(points, score, partial(score_cell, score, rows, form), by_score(cases))]
    if all(targets := list(map(target_of, points))):
        unit = "seconds" if all(map(has_clock, points)) else "rounds"
        by_accuracy = bool(points[0].get("target_accuracy"))
        target = targets[0] if len(set(targets)) == 1 else "the target"
        heading = Text(f"{unit.capitalize()} to reach {target}{'' if by_accuracy else f', {shown}'}")
        cell_of = partial(target_cell, f"{unit}_to_target", UNITS[unit][1], by_accuracy)
        parts += [heading, table_of(points, unit, cell_of, by_time_to_target(cases))]
    return [*parts, *reference_lines(points)]


def cases_in(points: list[PointSummary]) -> list[Case]:
    return [
        Case(f"{label} at {where(point)}", point, one)
        for point in points
        for label, one in point["strategies"].items()
    ]


def where(point: PointSummary) -> str:
    return ", ".join(f"{name} = {setting(value)}" for name, value in point["settings"].items())


def table_of(
    points: list[PointSummary], title: str, cell_of: Callable[[StrategySummary], Text], ranking: Ranking
) -> Table:
    """The rows of the best case and of those that blew up stand out."""
    strategies = list(dict.fromkeys(label for point in points for label in point["strategies"]))
    is_across = len(strategies) <= MOST_ACROSS
    best = next((case.strategy for case, _ in ranking), None)
    table = Table(box=box.SIMPLE_HEAD, padding=0)
    for name in short_names(list(points[0]["settings"])):
        table.add_column(Text(name), overflow="fold")
    for name in ["gap", *(strategies if is_across else ["strategy", title])]:
        table.add_column(Text(name), justify="right", overflow="fold", no_wrap=not is_across)

    def marked(one: StrategySummary) -> Text:
        return Text("best: ", BEST) + cell_of(one) if one is best else cell_of(one)

    def style_of(*row: StrategySummary) -> str | None:
        return BEST if any(one is best for one in row) else FAILED if any(map(has_failed, row)) else None

    for point in points:
        start = [*map(setting, point["settings"].values()), Text(formatted(point["spectral_gap"], ".2g"))]
        found = point["strategies"]
        if is_across:
            cells = (marked(found[label]) if label in found else Text() for label in strategies)
            table.add_row(*start, *cells, style=style_of(*found.values()))
        else:
            for label, one in found.items():
                table.add_row(*start, Text(label), marked(one), style=style_of(one))
    return table


def short_names(keys: list[str]) -> list[str]:
    """Without their sections, unless two would then be the same."""
    ends = [name.rpartition(".")[2] for name in keys]
    return [end if ends.count(end) == 1 else name for name, end in zip(keys, ends)]


def target_cell(name: str, form: str, by_accuracy: bool, strategy: Any) -> Text:
    if by_accuracy:
        return Text(f"{formatted(strategy[name].get('measured'), form)} at mu = {strategy['mu']:.3g}")
    return Text("/".join(formatted(value, form) for value in strategy[name].values()))


def score_cell(score: str, rows: str, form: str, strategy: Any) -> Text:
    if strategy.get("verdict") == "diverged":
        return Text("diverged", COLOURS["diverged"])
    found = strategy.get(score, {}).get(rows, {})
    return Text("/".join(formatted(found.get(kind), form) for kind in ("measured", "averaged")))


def reasons(points: list[PointSummary]) -> list[Text]:
    """The first for each strategy and verdict."""
    first: dict[tuple[str, str | None], str] = {}
    count = 0
    for point in points:
        for label, one in point["strategies"].items():
            if one.get("reason"):
                first.setdefault((label, one["verdict"]), f"{label} at {where(point)}: {one['reason']}")
                count += 1
    more = [f"summary.csv has {counted(count - len(first), 'more reason')}."] if count > len(first) else []
    return list(map(Text, [*first.values(), *more]))


def setting(value: Any) -> Text:
    return Text(f"{value:g}" if isinstance(value, float) else str(value))


def cell(strategy: StrategySummary) -> Text:
    msd = strategy["msd"]
    verdict = strategy.get("verdict")
    predicted = "unstable" if strategy["stable"] is False else db_text(predicted_level(msd))
    if verdict is None:
        return Text(predicted)
    if verdict == "diverged":
        return Text(verdict, COLOURS[verdict])
    measured = verdict if msd["measured"] is None else db_text(msd["measured"])
    remark = " disagrees" if verdict == "disagrees" else ""
    return Text(f"{measured}/{predicted}{remark}", COLOURS[verdict])
