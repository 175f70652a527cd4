"""Figures of a run. Each function draws on the axes that it is given."""

from itertools import cycle
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000", "#F0E442")
LEVELS: dict[str, Any] = {"lyapunov": "--", "first_order": ":"}
NAMES = {
    "msd": {
        "lyapunov": "Lyapunov (11.178)",
        "first_order": "first order (11.118)",
        "axis": "network MSD (dB)",
    },
    "er": {
        "lyapunov": "Lyapunov (11.210)",
        "first_order": "first order (11.186)",
        "axis": "excess risk (dB)",
    },
}
ABSCISSAS = {  # the variable, and the axis's label
    "round": ("round", "round"),
    "seconds": ("simulated_seconds", "simulated seconds"),
    "bytes": ("bytes_sent", "bytes sent in one trial"),
}
MOST_POINTS = 5000
WIDEST_LINEAR = 10  # the ratio between the curves' lengths beyond which the axis is logarithmic


def decibels(values: Any) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return 10 * np.log10(np.asarray(values, float))


def literal(text: object) -> str:
    """Users' text, safe from being typeset as mathematics."""
    return str(text).replace("$", r"\$")


def learning_curves(
    data: xr.Dataset, summary: dict[str, Any], ax: Axes, metric: str = "msd", against: str = "round"
) -> None:
    """Each strategy's measured "msd" or "er" for the network, under the theory's curves and levels."""
    rounds = data[metric].dims[1]
    shown = data.isel({rounds: slice(None, None, -(-data.sizes[rounds] // MOST_POINTS))})
    variable, xlabel = ABSCISSAS[against]
    ceiling = np.nan_to_num(decibels(data[metric][:, 0]).max(), neginf=0, posinf=0) + 40
    handles, theories, ends = [], {}, []
    widths = np.linspace(3, 1.2, len(summary["strategies"]) + 1)[1:]  # curves often coincide
    for (label, strategy), colour, width in zip(summary["strategies"].items(), cycle(PALETTE), widths):
        one = shown.sel(strategy=label)
        x = data.sel(strategy=label)[variable].sel(round=one[rounds].values).values
        curve = decibels(one[metric])
        curve[~(curve < ceiling)] = np.nan  # a strategy that blows up would flatten the others
        remark = f" ({strategy['verdict']})" * (strategy["verdict"] in ("diverged", "unsettled"))
        remark += f" (no {against})" * (not x.any())
        ends.append(float(x[-1]))
        handles += ax.plot(x, curve, color=colour, linewidth=width, label=literal(label) + remark)
        if (exact := one[f"{metric}_exact"]).notnull().any():
            ax.plot(x, decibels(exact), color="black", linewidth=0.6, zorder=3)
            theories["exact"] = Line2D([], [], color="black", linewidth=0.6, label="exact")
        for theory, style in LEVELS.items():
            if strategy["stable"] is not False and (level := strategy[metric][theory]):
                ax.axhline(float(decibels(level)), color=colour, linestyle=style, linewidth=1)
                theories[theory] = Line2D([], [], color="0.3", linestyle=style, label=NAMES[metric][theory])
    ax.set(xlabel=xlabel, ylabel=NAMES[metric]["axis"])
    if is_wide := max(ends) > WIDEST_LINEAR * min(filter(None, ends), default=np.inf):
        ax.set_xscale("log", nonpositive="mask")
    else:
        ax.set_xlim(0, summary["rounds"] if against == "round" else max(ends) or 1)
    if against == "bytes":
        ax.xaxis.set_major_formatter(EngFormatter("B"))
    ax.grid(alpha=0.25)
    ax.legend(handles=[*handles, *theories.values()], loc="lower left" if is_wide else "upper right")
