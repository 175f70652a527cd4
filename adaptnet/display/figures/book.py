"""Figures that only the book's examples draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from adaptnet.display.figures.legends import legend_beside
from adaptnet.display.figures.style import PALETTE, decibels, new_figure

MARKERS = "osx+"


def titled_figure(title: str, footnote: str, panels: int) -> Figure:
    figure = new_figure({1: 8.5, 2: 13, 3: 14}[panels], 4.6)
    figure.suptitle(title)
    figure.supxlabel(footnote, fontsize=7, color="0.4")
    return figure


def agent_levels(data: xr.Dataset, ax: Axes) -> None:
    """Each agent's steady MSD, beside its first-order value."""
    agents = data.agent.astype(str)
    for name, colour, marker in zip(data.strategy.values, PALETTE, MARKERS):
        one = data.sel(strategy=name)
        ax.plot(agents, decibels(one.agent_msd), marker, color=colour, label=name)
        ax.plot(agents, decibels(one.agent_msd_first_order), ":", color=colour)
    ax.set(xlabel="agent", ylabel="MSD (dB): measured, and first order (dotted)")
    legend_beside(ax)


def agent_profile(agents: np.ndarray, values: np.ndarray, label: str, ax: Axes) -> None:
    ax.plot(agents.astype(str), values, "o-", color=PALETTE[0])
    ax.set(xlabel="agent", ylabel=label)


def mode_shares(terms: xr.DataArray, ax: Axes) -> None:
    """From terms (strategy, a_mode, h_mode)."""
    for name, colour, marker in zip(terms.strategy.values, PALETTE, MARKERS):
        ax.plot(terms.lambda_A, decibels(terms.loc[name].sum("h_mode")), marker, color=colour, label=name)
    ax.set(xlabel="eigenvalue of A", ylabel="share of the network MSD (dB)")
    legend_beside(ax)


def region_maps(
    a: np.ndarray, b: np.ndarray, maps: dict[str, np.ndarray], names: list[str], axes: Sequence[Axes]
) -> None:
    """Each map gives, at every (a, b), an index into the names of the regions."""
    colours = [*PALETTE[:3], "0.85", PALETTE[3]]
    for ax, (title, regions) in zip(axes, maps.items()):
        ax.pcolormesh(a, b, regions, cmap=ListedColormap(colours), vmin=-0.5, vmax=len(names) - 0.5)
        ax.plot([0, 1], [0, 1], ":", color="white")
        ax.set(title=title, xlabel="a", ylabel="b", aspect="equal")
    handles = [Patch(color=colour, label=name) for colour, name in zip(colours, names)]
    axes[-1].legend(handles=handles, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)


def excess_over_first_order(
    mu: list[float],
    levels: dict[Any, np.ndarray],
    strategies: list[str],
    metric: str,
    equation: str,
    ax: Axes,
) -> None:
    """From levels (step size, strategy) in dB, measured and by each theory. `equation` is the Lyapunov value's."""
    for i, (name, colour, marker) in enumerate(zip(strategies, PALETTE, MARKERS)):
        excess = {kind: values[:, i] - levels["first_order"][:, i] for kind, values in levels.items()}
        ax.semilogx(mu, excess["measured"], marker, color=colour, label=f"{name}, measured")
        ax.semilogx(mu, excess["lyapunov"], "--", color=colour, label=f"{name}, {equation}")
        if np.isfinite(excess["exact"]).any():
            ax.semilogx(mu, excess["exact"], color=colour, linewidth=0.8, label=f"{name}, exact")
    ax.axhline(0, color="0.3", linestyle=":")
    ax.set(xlabel="step size μ", ylabel=f"{metric.upper()} over first order (dB)")
    legend_beside(ax)
