"""The batch solution on the agents' rows: w*, and each agent's Hessian, gradient and gradient noise there."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from adaptnet.agents.costs.rows import Rows
from adaptnet.errors import InputError


class Solution(NamedTuple):
    parts: list[tuple[slice, np.ndarray, str]]  # the rows, their weights and a name, for each cost minimised
    w_star: np.ndarray  # (part, dim)
    H: np.ndarray  # (agent, dim, dim)
    S: np.ndarray
    gradient: np.ndarray  # (agent, dim)


def solve(cost: Rows, q: np.ndarray | None) -> Solution:
    """At the minimiser of sum_k q_k J_k. Without q, at each agent's own."""
    agents = len(cost.share)
    own, counts = [slice(*pair) for pair in pairwise(cost.starts)], np.diff(cost.starts)
    per_row = np.repeat(cost.share / counts, counts)
    if q is None:
        parts = [(rows, per_row[rows], f"agent {k} alone") for k, rows in enumerate(own)]
    else:
        parts = [(slice(None), per_row * np.repeat(q / q.sum(), counts), "the network")]
    w_star = np.array([minimiser(cost, *part) for part in parts])

    H, S, gradient = np.empty((agents, cost.dim, cost.dim)), np.empty((agents, cost.dim, cost.dim)), []
    for k, (rows, w) in enumerate(zip(own, np.broadcast_to(w_star, (agents, cost.dim)))):
        X = cost.X[rows]
        slope, curvature = derivatives(cost, X @ w, cost.y[rows])
        H[k] = (X.T * (per_row[rows] * curvature)) @ X + np.diag(cost.ridge)
        each = cost.share[k] * slope[:, None] * X
        noise = each - each.mean(0)
        S[k] = noise.T @ noise / (len(X) * cost.batch)
        gradient.append(each.mean(0) + cost.ridge * w)

    return Solution(parts, w_star, H, S, np.array(gradient))


def softplus(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))


def derivatives(cost: Rows, margin: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first two of each row's loss, with respect to u w."""
    if not cost.is_logistic:
        return 2 * (margin - y), np.full(len(y), 2.0)
    miss = expit(-y * margin)
    return -y * miss, miss * (1 - miss)


def minimiser(cost: Rows, rows: slice, weights: np.ndarray, whose: str) -> np.ndarray:
    """Of the weighted loss over these rows, and the ridge, by Newton's method."""
    X, y, w = cost.X[rows], cost.y[rows], np.zeros(cost.dim)

    def risk(w: np.ndarray) -> float:
        return float(weights @ softplus(-y * (X @ w)) + cost.ridge @ w**2 / 2)

    for attempt in range(100):
        slope, curvature = derivatives(cost, X @ w, y)
        H = (X.T * (weights * curvature)) @ X + np.diag(cost.ridge)
        if attempt == 0:
            require_regular(H, whose)
        step = np.linalg.lstsq(H, X.T @ (weights * slope) + cost.ridge * w)[0]
        while cost.is_logistic and risk(w - step) > risk(w) + 1e-14:
            step /= 2
        w = w - step
        if np.linalg.norm(step) <= 1e-9 * np.linalg.norm(w) + 1e-14:
            if not cost.is_logistic or weights @ curvature > 1e-9:
                return w
            break
    raise InputError(
        f"The cost of {whose} has no minimiser, since the classes can be separated perfectly or only one occurs. "
        "Raise cost.rho, or change data.split."
    )


def require_regular(H: np.ndarray, whose: str) -> None:
    scale = np.sqrt(np.maximum(np.diag(H), 1e-300))
    values, vectors = np.linalg.eigh(H / scale / scale[:, None])
    if values[0] < 1e-11 * values[-1]:
        involved = ", ".join(map(str, np.flatnonzero(abs(vectors[:, 0]) > 1e-4)[:12] + 1))
        raise InputError(
            f"The Hessian of {whose} is singular: features {involved} (counted from 1, with the intercept last) "
            "depend on each other, or there are too few rows. Raise cost.rho, or leave one out of data.features."
        )
