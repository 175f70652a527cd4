"""Legends, which always stand outside the axes."""

import textwrap
from collections.abc import Callable
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from adaptnet.display.figures.fonts import letters_covered
from adaptnet.display.figures.style import WIDE, Paper, new_panels

KEY = "key"  # marks an entry that explains a style, and follows those that name a curve
MOST_IN_COLUMN = 20
MOST_LETTERS = 36  # in a line
STYLE: dict[str, Any] = dict(frameon=False, fontsize=9, handlelength=2.4)


def add_key(ax: Axes, label: str, **style: Any) -> None:
    """An entry that the legend shows once, however often it is added."""
    if not any(line.get_label() == label and line.get_gid() == KEY for line in ax.lines):
        style.setdefault("color", "black")
        ax.plot([], [], label=label, gid=KEY, **style)


def legend_beside(ax: Axes) -> None:
    """Of all that the axes hold so far, whoever drew it."""
    if not (entries := _entries(ax)):
        return
    figure = ax.get_figure(root=True)
    if figure and figure.get_layout_engine() is None and ax.get_subplotspec():
        figure.set_layout_engine("tight")  # or the legend would lie beyond the edge
    columns = -(-len(entries) // MOST_IN_COLUMN)
    with letters_covered(ax):
        ax.legend(entries, _labels(entries), loc="upper left", bbox_to_anchor=(1, 1), ncols=columns, **STYLE)


def legend_below(figure: Figure) -> Figure:
    """One for all the panels, in place of their own. The figure grows to hold it."""
    for ax in figure.axes:
        if legend := ax.get_legend():
            legend.remove()
    entries = list({one.get_label(): one for ax in figure.axes for one in _entries(ax)}.values())
    if not entries:
        return figure
    labels = _labels(entries)
    letters = max(len(line) for label in labels for line in label.split("\n"))
    columns = max(1, int(figure.get_figwidth() / (0.07 * letters + 0.65)))
    with letters_covered(figure):
        legend = figure.legend(entries, labels, loc="outside lower center", ncols=columns, **STYLE)
        figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)
    return figure


def figure_of(draw: Callable[[Axes], object], paper: Paper = WIDE) -> Figure:
    """One panel, with its legend below."""
    figure, (ax,) = new_panels(1, paper)
    draw(ax)
    return legend_below(figure)


def _entries(ax: Axes) -> list[Artist]:
    """Unlike Matplotlib, this keeps a curve whose name begins with an underscore."""
    handles = ax.get_legend_handles_labels()[0]
    named = [line for line in ax.lines if line.get_markevery() is not None and line not in handles]
    return sorted([*handles, *named], key=lambda one: one.get_gid() == KEY)


def _labels(entries: list[Artist]) -> list[str]:
    return [textwrap.fill(str(one.get_label()), MOST_LETTERS) for one in entries]
