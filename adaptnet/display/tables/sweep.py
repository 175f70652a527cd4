"""A sweep as a table in dB: a line per point, and a column per strategy."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from adaptnet.display.tables.run import COLOURS, reference_lines
from adaptnet.display.text import counted, db_text, formatted
from adaptnet.experiment.summary import (
    PointSummary,
    StrategySummary,
    SweepSummary,
    has_clock,
    has_msd,
    target_of,
)

MOST_ACROSS = 3  # more strategies than this take a line each


def render(summary: SweepSummary) -> Group:
    points = summary["points"]
    shown = "predicted" if summary["theory_only"] else "measured/predicted"
    parts: list[Text | Table] = []
    if any(map(has_msd, points)):
        parts += [
            Text(f"{counted(len(points), 'point')}: MSD in dB, {shown}", "bold"),
            table_of(points, "MSD", cell),
        ]
    if all(point.get("curves") for point in points):
        data = points[0]["data"]
        assert data
        score = "accuracy" if data["classes"] else "rmse"
        rows = "held_out" if data["held_out_rows"] else "training"
        heading = Text(
            f"\nFinal {rows.replace('_', '-')} {score}: the agents' mean/the averaged model", "bold"
        )
        parts += [heading, table_of(points, score, partial(score_cell, score, rows))]
    if all(targets := list(map(target_of, points))):
        unit, form = ("seconds", ".3g") if all(map(has_clock, points)) else ("rounds", ",.0f")
        by_accuracy = bool(points[0].get("target_accuracy"))
        target = targets[0] if len(set(targets)) == 1 else "the target"
        heading = Text(
            f"\n{unit.capitalize()} to reach {target}{'' if by_accuracy else f', {shown}'}", "bold"
        )
        parts += [
            heading,
            table_of(points, unit, partial(target_cell, f"{unit}_to_target", form, by_accuracy)),
        ]
    return Group(*parts, *reference_lines(points), *reasons(points))


def table_of(points: list[PointSummary], title: str, cell_of: Callable[[StrategySummary], Text]) -> Table:
    strategies = list(dict.fromkeys(label for point in points for label in point["strategies"]))
    is_across = len(strategies) <= MOST_ACROSS
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    for key in points[0]["settings"]:
        table.add_column(Text(key.rpartition(".")[2]), overflow="fold")
    for name in ["gap", *(strategies if is_across else ["strategy", title])]:
        table.add_column(Text(name), justify="right", overflow="fold", no_wrap=not is_across)
    for point in points:
        gap = formatted(point["spectral_gap"], ".2g")
        start = [*map(setting, point["settings"].values()), Text(gap)]
        cells = {label: cell_of(strategy) for label, strategy in point["strategies"].items()}
        if is_across:
            table.add_row(*start, *(cells.get(label, Text()) for label in strategies))
        else:
            for label, text in cells.items():
                table.add_row(*start, Text(label), text)
    return table


def target_cell(key: str, form: str, by_accuracy: bool, strategy: Any) -> Text:
    if by_accuracy:
        return Text(f"{formatted(strategy[key].get('measured'), form)} at mu = {strategy['mu']:.3g}")
    return Text("/".join(formatted(value, form) for value in strategy[key].values()))


def score_cell(score: str, rows: str, strategy: Any) -> Text:
    if strategy.get("verdict") == "diverged":
        return Text("diverged", COLOURS["diverged"])
    found = strategy.get(score, {}).get(rows, {})
    form = ".1%" if score == "accuracy" else ".4g"
    return Text("/".join(formatted(found.get(kind), form) for kind in ("measured", "averaged")))


def reasons(points: list[PointSummary]) -> list[Text]:
    """The first for each strategy and verdict."""
    first: dict[tuple[str, str | None], str] = {}
    count = 0
    for point in points:
        where = ", ".join(f"{key} = {setting(value)}" for key, value in point["settings"].items())
        for label, one in point["strategies"].items():
            if one.get("reason"):
                first.setdefault((label, one["verdict"]), f"{label} at {where}: {one['reason']}")
                count += 1
    more = [f"summary.csv has {counted(count - len(first), 'more reason')}."] if count > len(first) else []
    return list(map(Text, [*first.values(), *more]))


def setting(value: Any) -> Text:
    return Text(f"{value:g}" if isinstance(value, float) else str(value))


def cell(strategy: StrategySummary) -> Text:
    msd = strategy["msd"]
    verdict = strategy.get("verdict")
    predicted = "unstable" if strategy["stable"] is False else db_text(msd["exact"] or msd["lyapunov"])
    if verdict is None:
        return Text(predicted)
    if verdict == "diverged":
        return Text(verdict, COLOURS[verdict])
    measured = verdict if msd["measured"] is None else db_text(msd["measured"])
    remark = " disagrees" if verdict == "disagrees" else ""
    return Text(f"{measured}/{predicted}{remark}", COLOURS[verdict])
