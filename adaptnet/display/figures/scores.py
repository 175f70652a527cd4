"""Curves of the loss and of the accuracy."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from adaptnet.display.figures.curves import ABSCISSAS, draw_target, label_abscissa
from adaptnet.display.figures.legends import add_key, legend_below
from adaptnet.display.figures.style import Paper, draw_curve, new_panels
from adaptnet.experiment.summary import ScoreCurves, Summary


def score_curves(
    curves: dict[str, ScoreCurves], summary: Summary, ax: Axes, metric: str, against: str
) -> None:
    """A line for the agents' mean, and a dashed one for their averaged model."""
    label_abscissa(ax, against, is_log=True)  # most is learned in the first few rounds
    for label, one in curves.items():
        x, mean, averaged = (np.array(one[key], float) for key in (against, metric, f"{metric}_averaged"))
        colour = draw_curve(ax, x, mean, label).get_color()
        ax.plot(x, averaged, color=colour, linewidth=0.9, linestyle="--")
    add_key(ax, "the averaged model", linewidth=0.9, linestyle="--")
    assert summary["data"]
    rows = "held-out" if summary["data"]["held_out_rows"] and metric != "loss" else "training"
    ax.set_ylabel(f"{rows} {metric.replace('rmse', 'RMSE')}")
    if metric == "accuracy":
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        if target := summary.get("target_accuracy"):
            draw_target(ax, target)
    elif any((np.array(one[metric], float) > 0).any() for one in curves.values()):
        ax.set_yscale("log")


def score_panels(curves: dict[str, ScoreCurves], summary: Summary, metric: str, paper: Paper) -> Figure:
    """Against the rounds, the bytes and any seconds."""
    first = next(iter(curves.values()))
    abscissas = [against for against in ABSCISSAS if first[against][-1] is not None]
    figure, panels = new_panels(len(abscissas), paper)
    for against, ax in zip(abscissas, panels):
        score_curves(curves, summary, ax, metric, against)
    return legend_below(figure)
