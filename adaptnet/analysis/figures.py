"""Figures of a run. Each function draws on the axes that it is given."""

from itertools import cycle
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000", "#F0E442")
LEVELS: dict[str, Any] = {
    "lyapunov": ("--", "Lyapunov (11.178)"),
    "first_order": (":", "first order (11.118)"),
}
MOST_POINTS = 5000


def decibels(values: Any) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return 10 * np.log10(np.asarray(values, float))


def literal(text: object) -> str:
    """Users' text, safe from being typeset as mathematics."""
    return str(text).replace("$", r"\$")


def learning_curves(data: xr.Dataset, summary: dict[str, Any], ax: Axes) -> None:
    """Each strategy's measured network MSD, and the levels that the theory predicts."""
    shown = data.isel(round=slice(None, None, -(-data.sizes["round"] // MOST_POINTS)))
    ceiling = np.nan_to_num(decibels(data.msd[:, 0]).max(), neginf=0, posinf=0) + 40
    handles, drawn = [], set()
    widths = np.linspace(2.2, 0.9, len(summary["strategies"]) + 1)[1:]  # curves often coincide
    for (label, strategy), colour, width in zip(summary["strategies"].items(), cycle(PALETTE), widths):
        curve = decibels(shown.msd.sel(strategy=label))
        curve[~(curve < ceiling)] = np.nan  # a strategy that blows up would flatten the others
        remark = f" ({strategy['verdict']})" * (strategy["verdict"] in ("diverged", "unsettled"))
        handles += ax.plot(
            shown["round"], curve, color=colour, linewidth=width, label=literal(label) + remark
        )
        for theory, (style, _) in LEVELS.items():
            if strategy["stable"] is not False and (level := strategy["msd"][theory]):
                ax.axhline(float(decibels(level)), color=colour, linestyle=style, linewidth=1)
                drawn.add(theory)
    for theory, (style, name) in LEVELS.items():
        if theory in drawn:
            handles.append(Line2D([], [], color="0.3", linestyle=style, linewidth=1, label=name))
    ax.set(xlabel="round", ylabel="network MSD (dB)", xlim=(0, summary["rounds"]))
    ax.grid(alpha=0.25)
    ax.legend(handles=handles, loc="upper right")
