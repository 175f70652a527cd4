"""Figures of a sweep, drawn from its rows. A dot is a measurement, and a ring around it the theory."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator

from adaptnet.display.figures.style import PALETTE, decibels, literal, new_figure

MARKERS = "os^Dv<>p"
AXES = {
    "spectral_gap": "spectral gap",
    "bytes": "bytes sent in one trial",
    "simulated_seconds": "simulated seconds",
    "seconds_to_settle": "simulated seconds to settle",
}
MOST_IN_LEGEND = 16
PANELS_ACROSS = 3


def panels(frame: pd.DataFrame, x: str) -> Figure:
    """The MSD against one column, with a panel for each strategy and one legend."""
    strategies = [None] if x == "strategies" else frame["strategy"].unique()
    across = min(len(strategies), PANELS_ACROSS)
    down = -(-len(strategies) // PANELS_ACROSS)
    figure = new_figure(2.8 + 3.6 * across, 4.6 * down, dpi=130)
    for i, strategy in enumerate(strategies):
        first = figure.axes[0] if i else None
        ax = figure.add_subplot(down, across, i + 1, sharex=first, sharey=first)
        handles = msd_against(frame, x, ax, strategy, legend=False)
        if i % across:
            ax.set_ylabel("")
            ax.tick_params(labelleft=False)
    figure.legend(handles=handles, loc="outside right upper", frameon=False, fontsize="small")
    return figure


def msd_against(
    frame: pd.DataFrame, x: str, ax: Axes, strategy: str | None = None, legend: bool = True
) -> list[Line2D]:
    """Draw the MSD of one strategy, or of all, against any column. Gives the legend's entries.

    Of the other swept settings, the one with most values sets the colour, and the rest set the marker.
    """
    others = sorted(_distinguishing(frame, x, strategy), key=lambda key: -frame[key].nunique())
    hue, hues = _groups(frame, others[:1])
    shape, shapes = _groups(frame, others[1:])
    colours: Any = (
        PALETTE if len(hues) <= len(PALETTE) else colormaps["viridis"](np.linspace(0, 0.9, len(hues)))
    )
    series = hue * len(shapes) + shape
    is_number = pd.api.types.is_any_real_numeric_dtype(frame[x])
    position = _numeric_axis(frame[x], ax) if is_number else _named_axis(frame[x], series, ax)
    rows = frame.assign(x=position, hue=hue, shape=shape).sort_values("x")
    if strategy is not None:
        rows = rows[rows["strategy"] == strategy]
        ax.set_title(literal(strategy))
    for (i, j), one in rows.groupby(["hue", "shape"]):
        _draw(one, ax, colours[i], MARKERS[j % len(MARKERS)], joined=is_number and x in swept(frame))
    ax.set(xlabel=AXES.get(x, literal(x)), ylabel="network MSD (dB)")
    ax.grid(alpha=0.25, axis="both" if is_number else "y")

    handles = [_key("theory", "0.3", "o", markerfacecolor="none", markersize=9)]
    if frame["msd_measured"].notna().any():
        handles.append(_key("measured", "0.3", "o", markersize=4))
    if _failed(frame).any():
        handles.append(_key("unstable or diverged", "0.3", "x"))
    if others:
        for i in range(0, len(hues), -(-len(hues) // MOST_IN_LEGEND)):
            handles.append(Line2D([], [], color=colours[i], linewidth=4, label=hues[i]))
    if 1 < len(shapes) <= len(MARKERS):
        handles += [_key(name, "0.3", marker) for name, marker in zip(shapes, MARKERS)]
    if legend:
        ax.legend(handles=handles, fontsize="small")
    return handles


def swept(frame: pd.DataFrame) -> list[str]:
    return list(frame.columns[: frame.columns.get_loc("strategy")])


def _distinguishing(frame: pd.DataFrame, x: str, strategy: str | None) -> list[str]:
    """The columns, apart from x, that tell the rows of one panel apart."""
    keys = [key for key in swept(frame) if key != x and frame.groupby("strategy")[key].nunique().max() > 1]
    if strategy is None and frame["strategy"].nunique() > 1:
        keys.append("strategy")
    return keys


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
    return slot + 0.8 * ((series + 0.5) / (series.max() + 1) - 0.5)


def _failed(rows: pd.DataFrame) -> pd.Series:
    return rows["stable"].eq(False) | rows["verdict"].eq("diverged")


def _draw(rows: pd.DataFrame, ax: Axes, colour: Any, marker: str, joined: bool) -> None:
    failed = _failed(rows)
    style = dict[str, Any](color=colour, marker=marker, linewidth=0.9)
    theory = decibels(rows["msd_exact"].fillna(rows["msd_lyapunov"]).mask(rows["stable"].eq(False)))
    ax.plot(rows["x"], theory, linestyle="-" if joined else "", markerfacecolor="none", markersize=8, **style)
    error = 10 / np.log(10) * rows["msd_stderr"] / rows["msd_measured"]
    ax.errorbar(rows["x"], decibels(rows["msd_measured"]), error, linestyle="", markersize=3.5, **style)
    # What has no level is marked along the top edge.
    at_top = rows["x"][failed], np.ones(failed.sum())
    if failed.any():
        ax.plot(*at_top, "x", color=colour, transform=ax.get_xaxis_transform(), clip_on=False)


def _key(label: str, colour: str, marker: str, **style: Any) -> Line2D:
    return Line2D([], [], linestyle="", label=label, color=colour, marker=marker, **style)
