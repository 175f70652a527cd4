"""A sweep as a table in dB: a line per point, and a column per strategy."""

from typing import Any

from rich import box
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from adaptnet.analysis.table import COLOURS, counted, decibels


def render(summary: dict[str, Any]) -> Group:
    points = summary["points"]
    strategies = dict.fromkeys(label for point in points for label in point["strategies"])
    table = Table(
        *(Column(Text(key.removeprefix("network.")), overflow="fold") for key in points[0]["settings"]),
        *(Column(Text(name), justify="right", overflow="fold") for name in ("gap", *strategies)),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=0,
    )
    for point in points:
        settings = (
            f"{value:g}" if type(value) is float else str(value) for value in point["settings"].values()
        )
        gap = "-" if point["spectral_gap"] is None else f"{point['spectral_gap']:.2g}"
        cells = (cell(point["strategies"].get(label)) for label in strategies)
        table.add_row(*map(Text, settings), gap, *cells)
    shown = "predicted" if summary["theory_only"] else "measured/predicted"
    return Group(Text(f"{counted(len(points), 'point')}: MSD in dB, {shown}", "bold"), table)


def cell(strategy: dict[str, Any] | None) -> Text:
    if strategy is None:
        return Text()
    msd, verdict = strategy["msd"], strategy.get("verdict")
    predicted = "unstable" if strategy["stable"] is False else decibels(msd["exact"] or msd["lyapunov"])
    if verdict is None:
        return Text(predicted)
    if verdict == "diverged":
        return Text(verdict, COLOURS[verdict])
    measured = verdict if msd["measured"] is None else decibels(msd["measured"])
    return Text(f"{measured}/{predicted}" + " disagrees" * (verdict == "disagrees"), COLOURS[verdict])
