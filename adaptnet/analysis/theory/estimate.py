"""The steady state that follows from the error's second moment, and its first-order formula."""

from typing import NamedTuple

import numpy as np

from adaptnet.agents.costs.modes import Modes, trace
from adaptnet.budget import spend_on


class Estimate(NamedTuple):
    """A steady state, per agent."""

    msd: np.ndarray
    er: np.ndarray
    error: float = 0.0  # the relative standard error of the network's value, if it is sampled


def estimate(modes: Modes, X: np.ndarray) -> Estimate:
    """MSD_k = tr(X_kk) (eq. 11.178) and ER_k = (h/2) tr(Hbar X_kk) (eq. 11.210)."""
    return Estimate(trace(X), trace(modes.risk @ X))


def first_order(modes: Modes, q: np.ndarray, alone: bool) -> tuple[Estimate, float]:
    """MSD (eq. 11.118), ER (eq. 11.186) and rate (eq. 11.47), to first order in the step sizes."""
    qH = q[:, None, None] * modes.H
    qS = q[:, None, None] ** 2 * modes.S
    if not alone:
        qH, qS = qH.sum(1, keepdims=True), qS.sum(1, keepdims=True)
    spend_on(qH, 6)
    msd, er, _ = estimate(modes, np.linalg.solve(qH, qS) / 2)
    rate = 1 - 2 * np.linalg.eigvalsh(qH).min()
    return Estimate(np.broadcast_to(msd, len(q)), np.broadcast_to(er, len(q))), float(rate)
