"""Curves of the loss and of the accuracy."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter

from adaptnet.display.figures.curves import ABSCISSAS
from adaptnet.display.figures.style import PALETTE, literal, new_figure
from adaptnet.experiment.summary import ScoreCurves, Summary


def score_curves(
    curves: dict[str, ScoreCurves], summary: Summary, ax: Axes, metric: str, against: str
) -> list[Line2D]:
    """A line for the agents' mean, and a dashed one for their averaged model. Gives the legend's entries."""
    handles = []
    for (label, one), colour in zip(curves.items(), cycle(PALETTE)):
        x, mean, averaged = (np.array(one[key], float) for key in (against, metric, f"{metric}_averaged"))
        handles += ax.plot(x, mean, color=colour, linewidth=1.6, label=literal(label))
        ax.plot(x, averaged, color=colour, linewidth=0.9, linestyle="--")
    handles.append(Line2D([], [], color="0.3", linewidth=0.9, linestyle="--", label="the averaged model"))
    assert summary["data"]
    rows = "held-out" if summary["data"]["held_out_rows"] and metric != "loss" else "training"
    ax.set(xlabel=ABSCISSAS[against][1], ylabel=f"{rows} {metric.replace('rmse', 'RMSE')}")
    ax.set_xscale("log")  # most is learned in the first few rounds
    if metric == "accuracy":
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        if target := summary.get("target_accuracy"):
            handles.append(ax.axhline(target, color="black", linestyle="-.", linewidth=0.8, label="target"))
    elif any((np.array(one[metric], float) > 0).any() for one in curves.values()):
        ax.set_yscale("log")
    if against == "bytes":
        ax.xaxis.set_major_formatter(EngFormatter("B"))
    ax.grid(alpha=0.25)
    return handles


def score_panels(curves: dict[str, ScoreCurves], summary: Summary, metric: str) -> Figure:
    """Against the rounds, the bytes and any seconds, side by side."""
    first = next(iter(curves.values()))
    axes = [against for against in ABSCISSAS if first[against][-1] is not None]
    figure = new_figure(3.2 + 3.8 * len(axes), 4.4, dpi=130)
    panels: Any = figure.subplots(ncols=len(axes), sharey=True)
    for against, ax in zip(axes, panels):
        handles = score_curves(curves, summary, ax, metric, against)
        ax.label_outer()
    figure.legend(handles=handles, loc="outside right upper", frameon=False, fontsize="small")
    return figure
