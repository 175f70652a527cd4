"""The MSD to show for each agent."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from adaptnet.display.figures.style import decibels
from adaptnet.experiment.summary import Summary, has_msd

KINDS = {"agent_msd": "measured", "agent_msd_exact": "predicted", "agent_msd_lyapunov": "predicted"}
FAILURES = ("diverged", "unstable")


class AgentLevels(NamedTuple):
    kind: str  # measured or predicted, or why there is none
    values: np.ndarray | None  # in dB; NaN for a liar


def agent_levels(data: xr.Dataset, summary: Summary) -> dict[str, AgentLevels]:
    """By strategy."""
    liars = liars_in(data)

    def levels_of(label: str) -> AgentLevels:
        if summary["strategies"][label].get("verdict") == "diverged":
            return AgentLevels("diverged", None)
        if summary["strategies"][label]["stable"] is False:
            return AgentLevels("unstable", None)
        for name, kind in KINDS.items():
            if name in data:
                msd = data[name].sel(strategy=label).values.copy()
                msd[liars] = np.nan
                if np.isnan(msd).sum() == len(liars):
                    return AgentLevels(kind, decibels(msd))
        return AgentLevels("no steady MSD" if has_msd(summary) else "", None)

    return {label: levels_of(label) for label in summary["strategies"]}


def liars_in(data: xr.Dataset) -> np.ndarray:
    """Their positions."""
    return np.flatnonzero(data.is_liar.values if "is_liar" in data else [])
