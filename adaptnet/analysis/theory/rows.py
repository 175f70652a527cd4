"""The modes and the true excess risk of agents that sample their own rows."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from adaptnet.agents.costs.rows import Rows
from adaptnet.analysis.theory.modes import Modes, modes_from_moments, modes_of, weighted_error, weighted_mean
from adaptnet.datasets.batch import softplus, solve

RISK_ROWS = 20_000  # beyond this, the logistic risk is measured on a fixed sample of the rows


def logistic_excess(
    cost: Rows, rows: slice, weights: np.ndarray, w_star: np.ndarray, w: np.ndarray
) -> np.ndarray:
    """J(w) - J(w*), from (agent, dim, trial) to (agent, trial).

    The tangent at w*, which sums to zero, is taken out of each row's loss. So no row's term is negative.
    """
    X = cost.X[rows] * cost.y[rows, None]
    if len(X) > RISK_ROWS:
        X, weights = (
            X[np.random.default_rng(0).choice(len(X), RISK_ROWS, p=weights)],
            np.full(RISK_ROWS, 1 / RISK_ROWS),
        )
    best = (X @ w_star)[:, None]

    def excess(error: np.ndarray) -> np.ndarray:
        change = X @ error
        losses = softplus(-best - change) - softplus(-best) + expit(-best) * change
        return weights @ losses + cost.ridge @ error**2 / 2

    errors = (w - w_star[:, None]).swapaxes(0, 1).reshape(cost.dim, -1)
    parts = np.array_split(errors, min(errors.shape[1], 1 + len(X) * errors.shape[1] // 100_000), axis=1)
    return np.concatenate([excess(part) for part in parts]).reshape(len(w), -1)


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
    return replace(
        modes,
        risk_rounds=min(len(cost.y), RISK_ROWS) * 40 // (cost.dim * cost.batch) if cost.is_logistic else 0,
    )
