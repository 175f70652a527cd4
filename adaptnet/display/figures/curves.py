"""Figures of a run. Each function draws on the axes that it is given."""

from itertools import cycle
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter
from scipy.special import stdtrit

from adaptnet.display.figures.style import PALETTE, decibels, literal
from adaptnet.experiment.summary import Curve, Summary, is_measured

LEVELS: dict[str, Any] = {"lyapunov": "--", "first_order": ":", "predicted": "--"}
NAMES = {
    "msd": {
        "lyapunov": "Lyapunov (11.178)",
        "first_order": "first order (11.118)",
        "axis": "network MSD (dB)",
    },
    "msd_own": {
        "lyapunov": "Lyapunov (11.178)",
        "first_order": "first order (11.118)",
        "axis": "MSD from each agent's own minimiser (dB)",
    },
    "er": {
        "lyapunov": "Lyapunov (11.210)",
        "first_order": "first order (11.186)",
        "axis": "excess risk (dB)",
    },
    "disagreement": {"predicted": "predicted", "axis": "disagreement (dB)"},
    "prediction_error": {"axis": "prediction error, a running mean (dB)"},
}
ABSCISSAS = {  # the variable, and the axis's label
    "round": ("round", "round"),
    "seconds": ("simulated_seconds", "simulated seconds"),
    "bytes": ("bytes_sent", "bytes sent in one trial"),
}
MOST_POINTS = 5000
SMOOTHING = 40  # windows in a run
MOST_IN_BAND = 600
CONFIDENCE = 0.95
WIDEST_LINEAR = 10  # the ratio between the curves' lengths beyond which the axis is logarithmic


def learning_curves(
    data: xr.Dataset, summary: Summary, ax: Axes, metric: Curve = "msd", against: str = "round"
) -> None:
    """Each strategy's measured curve for the network, under the theory's. A prediction has only the latter."""
    if metric == "prediction_error":  # each round has only a row or so for each agent
        window = max(1, data.sizes["round"] // SMOOTHING)
        data = data.assign(prediction_error=data[metric].rolling(round=window, min_periods=1).mean())
    drawn = metric if is_measured(summary) else f"{metric}_exact"
    rounds = data[drawn].dims[1]
    shown = data.isel({rounds: slice(None, None, -(-data.sizes[rounds] // MOST_POINTS))})
    variable, xlabel = ABSCISSAS[against]
    ceiling = np.nan_to_num(np.fmax.reduce(decibels(data[drawn][:, 0])), neginf=0, posinf=0) + 40
    handles, ends = [], []
    theories: dict[str, Line2D | Patch] = {}
    widths = np.linspace(3, 1.2, len(summary["strategies"]) + 1)[1:]  # curves often coincide
    for (label, strategy), colour, width in zip(summary["strategies"].items(), cycle(PALETTE), widths):
        one = shown.sel(strategy=label)
        x = data.sel(strategy=label)[variable].sel(round=one[rounds].values).values
        curve = decibels(one[drawn])
        verdict = strategy.get("verdict", "no curve" if np.isnan(curve).all() else None)
        if verdict == "diverged":  # it would flatten the others
            curve[~(curve < ceiling)] = np.nan
        remark = f" ({verdict})" if verdict in ("diverged", "unsettled", "no curve") else ""
        if not x.any():
            remark += f" (no {against})"
        ends.append(float(x[-1]))
        handles += ax.plot(x, curve, color=colour, linewidth=width, label=literal(label) + remark)
        if f"{metric}_stderr" in one and summary["trials"] > 1:
            _draw_band(ax, x, curve, one[f"{metric}_stderr"].values, summary["trials"], colour)
            theories["band"] = Patch(
                color="0.3", alpha=0.25, linewidth=0, label=f"{CONFIDENCE:.0%} confidence"
            )
        exact = one.get(f"{metric}_exact")
        if drawn == metric and exact is not None and exact.notnull().any():
            ax.plot(x, np.minimum(decibels(exact), ceiling), color="black", linewidth=0.6, zorder=3)
            theories["exact"] = Line2D([], [], color="black", linewidth=0.6, label="predicted curve")
        levels: Any = None if strategy["stable"] is False else strategy[metric]
        for theory, style in LEVELS.items():
            if theory in NAMES[metric] and levels and (level := levels[theory]):
                ax.axhline(float(decibels(level)), color=colour, linestyle=style, linewidth=1)
                theories[theory] = Line2D([], [], color="0.3", linestyle=style, label=NAMES[metric][theory])
    if metric == "msd" and (target := summary.get("target_db")) is not None:
        theories["target"] = ax.axhline(target, color="black", linestyle="-.", linewidth=0.8, label="target")
    ax.set(xlabel=xlabel, ylabel=NAMES[metric]["axis"])
    if is_wide := max(ends) > WIDEST_LINEAR * min(filter(None, ends), default=np.inf):
        ax.set_xscale("log", nonpositive="mask")
    else:
        ax.set_xlim(0, summary["rounds"] if against == "round" else max(ends) or 1)
    if against == "bytes":
        ax.xaxis.set_major_formatter(EngFormatter("B"))
    ax.grid(alpha=0.25)
    ax.legend(handles=[*handles, *theories.values()], loc="lower left" if is_wide else "upper right")


def _draw_band(
    ax: Axes, x: np.ndarray, curve: np.ndarray, stderr: np.ndarray, trials: int, colour: str
) -> None:
    """Student's interval for the mean across trials, around a curve in dB."""
    kept = np.unique(np.linspace(0, len(x) - 1, MOST_IN_BAND).astype(int))
    mean = 10 ** (curve[kept] / 10)
    margin = stdtrit(trials - 1, (1 + CONFIDENCE) / 2) * stderr[kept]
    floor = np.fmin.reduce(curve) - 3  # with few trials the interval reaches zero, which has no dB
    low = np.fmax(decibels(mean - margin), floor)
    high = decibels(mean + margin)
    ax.fill_between(x[kept], low, high, color=colour, alpha=0.25, linewidth=0)


def agent_histogram(msd: xr.DataArray, ax: Axes) -> None:
    """How each strategy's MSD, given as (strategy, agent), is spread over the agents."""
    levels = decibels(msd)
    bins = np.histogram_bin_edges(levels[np.isfinite(levels)], 40)
    for label, row, colour in zip(msd.strategy.values, levels, cycle(PALETTE)):
        if np.isfinite(row).any():
            ax.stairs(*np.histogram(row, bins), color=colour, linewidth=1.5, label=literal(label))
    ax.set(xlabel="an agent's MSD (dB)", ylabel="agents")
    ax.legend()
