"""Figures of a sweep, drawn from its rows. A filled marker is a measurement, and an open one the theory."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator

from adaptnet.display.figures.legends import add_key, legend_below, legend_beside
from adaptnet.display.figures.style import MARKERS, PALETTE, Paper, decibels, literal, new_panels

AXES = {
    "spectral_gap": "spectral gap",
    "bytes": "bytes sent in one trial",
    "simulated_seconds": "simulated seconds",
    "seconds_to_settle": "simulated seconds to settle",
}
DASHES: list[Any] = ["-", "--", ":", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5)), (0, (8, 3))]
MOST_IN_LEGEND = 16
MOST_IN_PANEL = 9  # lines, beyond which each strategy gets a panel


def panels(frame: pd.DataFrame, x: str, paper: Paper) -> Figure:
    """The MSD against one column."""
    lines = _groups(frame, _distinguishing(frame, _along(frame, x), None))[1]
    strategies = [None] if len(lines) <= MOST_IN_PANEL or x == "strategies" else frame["strategy"].unique()
    figure, axes = new_panels(len(strategies), paper)
    for ax, strategy in zip(axes, strategies):
        msd_against(frame, x, ax, strategy)
    return legend_below(figure)


def msd_against(
    frame: pd.DataFrame, x: str, ax: Axes, strategy: str | None = None, legend: bool = True
) -> None:
    """Draw the MSD of one strategy, or of all, against any column.

    A line joins the points that differ only in the setting that moves x. Of the other settings, the one with most
    values sets the colour, and the rest set the dashes.
    """
    along = _along(frame, x)
    others = sorted(_distinguishing(frame, along, strategy), key=lambda key: -frame[key].nunique())
    hue, hues = _groups(frame, others[:1])
    dash, dashes = _groups(frame, others[1:])
    mark, marks = _groups(frame, [along] if along != x else [])
    has_marks = 1 < len(marks) <= len(MARKERS)  # then the marker tells which point is which
    colours: Any = (
        PALETTE if len(hues) <= len(PALETTE) else colormaps["viridis"](np.linspace(0, 0.9, len(hues)))
    )

    def style_of(i: int, j: int) -> dict[str, Any]:
        turn = i if has_marks and len(dashes) == 1 else j
        return dict(color=colours[i], linestyle=DASHES[turn % len(DASHES)], linewidth=1.2)

    is_number = pd.api.types.is_any_real_numeric_dtype(frame[x])
    position = (
        _numeric_axis(frame[x], ax) if is_number else _named_axis(frame[x], hue * len(dashes) + dash, ax)
    )
    markers = np.take(list(MARKERS), mark if has_marks else hue, mode="wrap")
    rows = frame.assign(x=position, hue=hue, dash=dash, marker=markers).sort_values("x")
    if strategy is not None:
        rows = rows[rows["strategy"] == strategy]
        ax.set_title(literal(strategy))
    for (i, j), line in rows.groupby(["hue", "dash"]):
        _draw(line, ax, style_of(i, j))
    ax.set(xlabel=AXES.get(x, literal(x)), ylabel="network MSD (dB)")
    ax.grid(True, alpha=0.25, axis="both" if is_number else "y")

    for i in range(0, len(hues) * bool(others), -(-len(hues) // MOST_IN_LEGEND)):
        add_key(
            ax, hues[i], marker="" if has_marks else MARKERS[i % len(MARKERS)], markersize=5, **style_of(i, 0)
        )
    if 1 < len(dashes) <= len(DASHES):
        for name, linestyle in zip(dashes, DASHES):
            add_key(ax, name, linestyle=linestyle, linewidth=1.2)
    for name, marker in zip(marks, MARKERS * has_marks):
        add_key(ax, name, marker=marker, markersize=5, linestyle="")
    _add_kinds(rows, ax)
    if legend:
        legend_beside(ax)


def swept(frame: pd.DataFrame) -> list[str]:
    return list(frame.columns[: frame.columns.get_loc("strategy")])


def varies(frame: pd.DataFrame, x: str) -> bool:
    """Whether a column that was not swept differs between some strategy's points, by more than rounding."""
    values = frame.groupby("strategy")[x]
    return bool((values.max() > values.min() * (1 + 1e-6)).any())


def _along(frame: pd.DataFrame, x: str) -> str:
    """The swept setting that moves x most."""
    keys = swept(frame)
    if x in keys or not pd.api.types.is_any_real_numeric_dtype(frame[x]):
        return x

    def spread(key: str) -> float:
        rest = [other for other in keys if other != key]
        return float(frame.groupby([*rest, "strategy"])[x].std().fillna(0).mean())

    return max(keys, key=spread, default=x)


def _distinguishing(frame: pd.DataFrame, along: str, strategy: str | None) -> list[str]:
    """The columns that tell the lines of one panel apart."""
    keys = [
        key for key in swept(frame) if key != along and frame.groupby("strategy")[key].nunique().max() > 1
    ]
    return ["strategy", *keys] if strategy is None and frame["strategy"].nunique() > 1 else keys


def _groups(frame: pd.DataFrame, keys: list[str]) -> tuple[np.ndarray, list[str]]:
    """Each row's number among the combinations of these columns, and the combinations' names."""
    names = [", ".join(map(_name, keys, values)) for values in frame[keys].to_numpy(object)]
    numbers, distinct = pd.factorize(np.array(names))
    return numbers, list(distinct)


def _name(key: str, value: Any) -> str:
    return literal(value if isinstance(value, str) else f"{key} = {value}")


def _numeric_axis(values: pd.Series, ax: Axes) -> np.ndarray:
    positive = values[values > 0]
    if positive.max() >= 10 * positive.min():
        if values.min() > 0:
            ax.set_xscale("log")
            ax.xaxis.set_major_locator(LogLocator(subs=[1, 3] if values.max() < 100 * values.min() else [1]))
            ax.xaxis.set_major_formatter("{x:g}")
            ax.xaxis.set_minor_formatter("")  # their labels would run into one another
        else:
            ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())))
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))  # long numbers need room
    if values.name == "bytes":
        ax.xaxis.set_major_formatter(EngFormatter("B"))
    return values.to_numpy(float)


def _named_axis(values: pd.Series, series: np.ndarray, ax: Axes) -> np.ndarray:
    """A slot for each name, in which the series stand side by side."""
    slot, names = pd.factorize(values)
    ax.set_xticks(range(len(names)), map(literal, names), rotation=35, ha="right", rotation_mode="anchor")
    ax.set_xticks(np.arange(len(names) + 1) - 0.5, minor=True)
    ax.tick_params(axis="x", which="minor", length=0)
    ax.grid(alpha=0.25, axis="x", which="minor")
    ax.set_xlim(-0.5, len(names) - 0.5)
    return slot + 0.4 * ((series + 0.5) / (series.max() + 1) - 0.5)


def _failed(rows: pd.DataFrame) -> pd.Series:
    return rows["stable"].eq(False) | rows["verdict"].eq("diverged")


def _predicted(rows: pd.DataFrame) -> pd.Series:
    return rows["msd_exact"].fillna(rows["msd_lyapunov"]).mask(rows["stable"].eq(False))


def _draw(rows: pd.DataFrame, ax: Axes, style: dict[str, Any]) -> None:
    """One line: through the measurements or, where there is none, through the theory."""
    colour = style["color"]
    ax.plot(rows["x"], decibels(rows["msd_measured"].fillna(_predicted(rows))), **style)
    for marker, some in rows.groupby("marker"):
        dots: dict[str, Any] = dict(color=colour, marker=marker, linestyle="", markeredgewidth=0.8)
        ax.plot(some["x"], decibels(_predicted(some)), markerfacecolor="none", markersize=10, **dots)
        error = 10 / np.log(10) * some["msd_stderr"] / some["msd_measured"]
        ax.errorbar(some["x"], decibels(some["msd_measured"]), error, markersize=4.5, elinewidth=0.9, **dots)
    # What has no level is marked along the top edge.
    if (failed := _failed(rows)).any():
        at_top = rows["x"][failed], np.ones(failed.sum())
        ax.plot(*at_top, "x", color=colour, transform=ax.get_xaxis_transform(), clip_on=False)


def _add_kinds(rows: pd.DataFrame, ax: Axes) -> None:
    if rows["msd_measured"].notna().any():
        add_key(ax, "measured (filled)", marker="o", markersize=4.5, linestyle="")
    if _predicted(rows).notna().any():
        add_key(ax, "theory (open)", marker="o", markersize=10, markerfacecolor="none", linestyle="")
    if _failed(rows).any():
        add_key(ax, "unstable or diverged", marker="x", linestyle="")
