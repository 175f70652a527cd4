"""Figures of a run. Each function draws on the axes that it is given."""

from itertools import cycle
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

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
MOST_POINTS = 5000


def decibels(values: Any) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return 10 * np.log10(np.asarray(values, float))


def literal(text: object) -> str:
    """Users' text, safe from being typeset as mathematics."""
    return str(text).replace("$", r"\$")


def learning_curves(data: xr.Dataset, summary: dict[str, Any], ax: Axes, metric: str = "msd") -> None:
    """Each strategy's measured "msd" or "er" for the network, under the theory's curves and levels."""
    rounds = data[metric].dims[1]
    shown = data.isel({rounds: slice(None, None, -(-data.sizes[rounds] // MOST_POINTS))})
    ceiling = np.nan_to_num(decibels(data[metric][:, 0]).max(), neginf=0, posinf=0) + 40
    handles, theories = [], {}
    widths = np.linspace(3, 1.2, len(summary["strategies"]) + 1)[1:]  # curves often coincide
    for (label, strategy), colour, width in zip(summary["strategies"].items(), cycle(PALETTE), widths):
        one = shown.sel(strategy=label)
        curve = decibels(one[metric])
        curve[~(curve < ceiling)] = np.nan  # a strategy that blows up would flatten the others
        remark = f" ({strategy['verdict']})" * (strategy["verdict"] in ("diverged", "unsettled"))
        handles += ax.plot(one[rounds], curve, color=colour, linewidth=width, label=literal(label) + remark)
        if (exact := one[f"{metric}_exact"]).notnull().any():
            ax.plot(one[rounds], decibels(exact), color="black", linewidth=0.6, zorder=3)
            theories["exact"] = Line2D([], [], color="black", linewidth=0.6, label="exact")
        for theory, style in LEVELS.items():
            if strategy["stable"] is not False and (level := strategy[metric][theory]):
                ax.axhline(float(decibels(level)), color=colour, linestyle=style, linewidth=1)
                theories[theory] = Line2D([], [], color="0.3", linestyle=style, label=NAMES[metric][theory])
    ax.set(xlabel="round", ylabel=NAMES[metric]["axis"], xlim=(0, summary["rounds"]))
    ax.grid(alpha=0.25)
    ax.legend(handles=[*handles, *theories.values()], loc="upper right")
