"""The modes and the true excess risk of agents that sample their own rows."""

import zlib
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from adaptnet.agents.costs.rows import Rows
from adaptnet.analysis.theory.modes import Modes, modes_from_moments, modes_of, weighted_error, weighted_mean
from adaptnet.datasets.batch import softplus, solve

# The logistic risk of a table would cost far more than the run. So each measurement takes a random sample of
# the rows, of a size between these two.
FEWEST_ROWS = 16  # for each iterate
LOSSES_AT_ONCE = 40_000  # for all of them together


def logistic_excess(
    cost: Rows, rows: slice, weights: np.ndarray, w_star: np.ndarray, w: np.ndarray
) -> np.ndarray:
    """J(w) - J(w*), from (agent, dim, trial) to (agent, trial).

    The tangent at w*, which sums to zero, is taken out of each row's loss. Then no row's term is negative, and
    a sample of them is close to their mean. Each trial has its own sample, so its error is in the standard error.
    """
    X, y, (agents, _, trials) = cost.X[rows], cost.y[rows], w.shape
    if (count := max(FEWEST_ROWS, LOSSES_AT_ONCE // (agents * trials))) < len(y):
        rng = np.random.default_rng(zlib.crc32(w[0].tobytes()))  # the same on every placement
        chosen = rng.choice(len(y), (trials, count), p=weights / weights.sum())
        X, y, weights = X[chosen], y[chosen], np.full(count, weights.sum() / count)
    X, error = X * y[..., None], (w - w_star[:, None]).T
    best, change = (X @ w_star)[..., None], X @ error
    losses = softplus(-best - change) - softplus(-best) + expit(-best) * change
    return (weights @ losses + cost.ridge @ error**2 / 2).T


@modes_of.register
def _rows(cost: Rows, agents: int, q: np.ndarray | None) -> Modes:
    parts, w_star, H, S, gradient = solve(cost, q)

    def logistic(w: np.ndarray) -> np.ndarray:
        groups = zip(parts, w_star, np.split(w, len(parts)))
        return np.concatenate(
            [logistic_excess(cost, rows, weights, best, one) for (rows, weights, _), best, one in groups]
        )

    quadratic = partial(weighted_error, w_star, np.ones(1), weighted_mean(H[None], q)[0] / 2)
    modes = modes_from_moments(H, S, gradient, w_star, q, logistic if cost.is_logistic else quadratic)
    return replace(modes, risk_rounds=2000 // (cost.dim * cost.batch) if cost.is_logistic else 0)
