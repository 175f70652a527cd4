"""What all figures share."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

# The first six are Okabe and Ito's, which colour-blind readers can tell apart. Black is the theory's.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9"),
    *("#8A5CD6", "#999933", "#B5305F", "#888888", "#9C6B3C", "#2FBFB0", "#F0807A", "#7DC242"),
)
MARKERS = "os^Dv*PX<>hpd"  # for grey print. Their number shares no factor with the colours'
MARKS = 7  # along a curve


class Paper(NamedTuple):
    """The size of one panel, in inches, and how many may stand side by side."""

    width: float
    height: float
    across: int


WIDE = Paper(7, 4, 3)
TALL = Paper(8, 6, 1)  # for a network
NARROW = Paper(4.8, 3.3, 1)  # small enough to read on a phone


def draw_curve(ax: Axes, x: np.ndarray, y: np.ndarray, label: str) -> Line2D:
    """In the axes' next colour and marker. The markers of curves that coincide fall in different places."""
    count = sum(line.get_markevery() is not None for line in ax.lines)
    with np.errstate(divide="ignore"):
        along = np.log(x) if ax.get_xscale() == "log" else x
    places = np.linspace(along.min(where=np.isfinite(along), initial=along[-1]), along[-1], MARKS + 1)
    shifted = places[:-1] + np.diff(places) * ((0.3 + 0.382 * count) % 1)
    (line,) = ax.plot(
        x,
        y,
        color=next_colour(ax),
        linewidth=1.4,
        marker=MARKERS[count % len(MARKERS)],
        markevery=np.unique(np.searchsorted(along, shifted).clip(max=len(x) - 1)).tolist(),
        markersize=7,
        markeredgecolor="white",
        markeredgewidth=0.6,
        label=literal(label),
    )
    return line


def next_colour(ax: Axes) -> Any:
    """Axes that are empty, and have Matplotlib's own colours, get ours."""
    (probe,) = ax.plot([], [])
    probe.remove()
    if ax.lines or not colors.same_color(probe.get_color(), "tab:blue"):
        return probe.get_color()
    ax.set_prop_cycle(color=[*PALETTE[1:], PALETTE[0]])
    return PALETTE[0]


def decibels(values: Any) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return 10 * np.log10(np.asarray(values, float))


def literal(text: object) -> str:
    """Users' text, safe from being typeset as mathematics."""
    return str(text).replace("$", r"\$")


def new_figure(width: float = WIDE.width, height: float = WIDE.height, dpi: int = 150) -> Figure:
    """One to save. Pyplot does not know of it, so it needs no screen and no closing."""
    return Figure(figsize=(width, height), dpi=dpi, layout="constrained")


def new_panels(count: int, paper: Paper = WIDE) -> tuple[Figure, list[Axes]]:
    """They share their vertical scale."""
    across = min(count, paper.across)
    down = -(-count // across)
    figure = new_figure(paper.width * (1 + 0.5 * (across - 1)), paper.height * down)
    first = figure.add_subplot(down, across, 1)
    return figure, [first, *(figure.add_subplot(down, across, i + 1, sharey=first) for i in range(1, count))]


def new_axes() -> Axes:
    """To show, in a window or a notebook."""
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(9, 4.5), layout="constrained")[1]
