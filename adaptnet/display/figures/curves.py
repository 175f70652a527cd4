"""Figures of a run. Each function draws on the axes that it is given."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter
from scipy.special import stdtrit

from adaptnet.display.figures.legends import add_key
from adaptnet.display.figures.style import decibels, draw_curve
from adaptnet.display.ranking import has_failed
from adaptnet.experiment.summary import Curve, Summary, is_measured

LEVELS = {
    "lyapunov": ("Lyapunov level", "--"),
    "first_order": ("first-order level", ":"),
    "predicted": ("predicted level", "--"),
}
ORDINATES = {
    "msd": "network MSD (dB)",
    "msd_own": "MSD from each agent's own model (dB)",
    "er": "excess risk (dB)",
    "disagreement": "disagreement (dB)",
    "prediction_error": "prediction error, a running mean (dB)",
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
    data: xr.Dataset, summary: Summary, ax: Axes, metric: Curve, against: str, names: dict[str, str]
) -> None:
    """Each strategy's measured curve for the network, under the theory's. A prediction has only the latter."""
    if metric == "prediction_error":  # each round has only a row or so for each agent
        window = max(1, data.sizes["round"] // SMOOTHING)
        data = data.assign(prediction_error=data[metric].rolling(round=window, min_periods=1).mean())
    drawn = metric if is_measured(summary) else f"{metric}_exact"
    rounds = data[drawn].dims[1]
    shown = data.isel({rounds: slice(None, None, -(-data.sizes[rounds] // MOST_POINTS))})
    abscissas = data[ABSCISSAS[against][0]].sel(round=shown[rounds].values).values.astype(float)
    abscissas = np.broadcast_to(abscissas, shown[drawn].shape)
    ends = abscissas[:, -1]
    label_abscissa(ax, against, is_log=ends.max() > WIDEST_LINEAR * ends.min(where=ends > 0, initial=np.inf))
    ceiling = _ceiling(decibels(data[drawn][:, 0]), summary)
    for (label, strategy), x in zip(summary["strategies"].items(), abscissas):
        one = shown.sel(strategy=label)
        curve = decibels(one[drawn])
        verdict = strategy.get("verdict", "no curve" if np.isnan(curve).all() else None)
        if verdict == "diverged":
            curve[~(curve < ceiling)] = np.nan
        remark = f" ({verdict})" if verdict in ("diverged", "unsettled", "no curve") else ""
        if not x.any():
            remark += f" (no {against})"
        colour = draw_curve(ax, x, curve, names[label] + remark).get_color()
        if f"{metric}_stderr" in one and summary["trials"] > 1:
            _draw_band(ax, x, curve, one[f"{metric}_stderr"].values, summary["trials"], colour)
        exact = one.get(f"{metric}_exact")
        if drawn == metric and exact is not None and exact.notnull().any():
            predicted = decibels(exact)
            if has_failed(strategy):
                predicted[predicted > ceiling] = np.nan
            ax.plot(x, predicted, color="black", linewidth=0.6, zorder=3)
            add_key(ax, "predicted curve", linewidth=0.6)
        if metric != "prediction_error" and strategy["stable"] is not False:
            _draw_levels(ax, strategy[metric], colour)
    if metric == "msd" and (target := summary.get("target_db")) is not None:
        draw_target(ax, target)
    ax.set_ylabel(ORDINATES[metric])


def label_abscissa(ax: Axes, against: str, is_log: bool) -> None:
    ax.set_xlabel(ABSCISSAS[against][1])
    if is_log:
        ax.set_xscale("log", nonpositive="mask")
    if against == "bytes":
        ax.xaxis.set_major_formatter(EngFormatter("B"))
    ax.set_xmargin(0)
    if ax.get_xscale() == "linear":
        ax.locator_params("x", nbins=6)  # long numbers need room
        ax.update_datalim([(0, 0)], updatey=False)
    ax.grid(True, alpha=0.25)


def draw_target(ax: Axes, level: float) -> None:
    style: dict[str, Any] = dict(color="black", linestyle="-.", linewidth=0.8)
    ax.axhline(level, **style)
    add_key(ax, "target", **style)


def _ceiling(starts: np.ndarray, summary: Summary) -> float:
    """Well above where the sound curves begin. One that blows up is cut there, or it would flatten the others."""
    is_sound = np.array([not has_failed(one) for one in summary["strategies"].values()])
    highest = np.fmax.reduce(starts[is_sound] if is_sound.any() else starts)
    return float(np.nan_to_num(highest, neginf=0, posinf=0)) + 40


def _draw_levels(ax: Axes, levels: Any, colour: Any) -> None:
    for theory, (name, dashes) in LEVELS.items():
        if level := (levels or {}).get(theory):
            ax.axhline(float(decibels(level)), color=colour, linestyle=dashes, linewidth=0.9)
            add_key(ax, name, linestyle=dashes, linewidth=0.9)


def _draw_band(
    ax: Axes, x: np.ndarray, curve: np.ndarray, stderr: np.ndarray, trials: int, colour: Any
) -> None:
    """Student's interval for the mean across trials, around a curve in dB."""
    kept = np.unique(np.linspace(0, len(x) - 1, MOST_IN_BAND).astype(int))
    mean = 10 ** (curve[kept] / 10)
    margin = stdtrit(trials - 1, (1 + CONFIDENCE) / 2) * stderr[kept]
    floor = np.fmin.reduce(curve) - 3  # with few trials the interval reaches zero, which has no dB
    low = np.fmax(decibels(mean - margin), floor)
    high = decibels(mean + margin)
    ax.fill_between(x[kept], low, high, color=colour, alpha=0.25, linewidth=0)
    add_key(ax, f"{CONFIDENCE:.0%} confidence", alpha=0.25, linewidth=7, solid_capstyle="butt")


def agent_distribution(levels: dict[str, np.ndarray], ax: Axes) -> None:
    """How each strategy's MSD in dB is spread over the agents."""
    shares = np.linspace(0, 1, 201)
    for label, row in levels.items():
        if np.isfinite(row).any():
            draw_curve(ax, 100 * shares, np.quantile(row[np.isfinite(row)], shares), label)
    ax.set(xlabel="agents, from the best to the worst (%)", ylabel="an agent's MSD (dB)", xlim=(0, 100))
    ax.grid(True, alpha=0.25)
