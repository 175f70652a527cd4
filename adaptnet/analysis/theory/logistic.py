"""The logistic risk of two Gaussian classes, solved offline.

The margin label * features'w is Gaussian, so every expectation over the whole population is an integral in
one dimension. The minimiser lies along the class centre, and every direction across it behaves alike.
"""

from functools import partial

import numpy as np
from scipy.special import expit

from adaptnet.agents.costs.logistic import TwoClasses
from adaptnet.analysis.theory.modes import Modes, modes_of
from adaptnet.datasets.batch import softplus


def quadrature(slope: float) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights for E f(slope z), z standard normal, to about 1e-11 for logistic functions f."""
    step = 0.7 / max(slope, 0.875)
    z = step * np.arange(-(7.5 // step), 7.5 // step + 1)
    weights = np.exp(-(z**2) / 2)
    return z, weights / weights.sum()


def excess_risk(cost: TwoClasses, w_star: np.ndarray, w: np.ndarray) -> np.ndarray:
    """J(w) - J(w*), from (agent, dim, trial) to (agent, trial)."""
    z, weights = quadrature(1.5 * np.sqrt(cost.power) * float(np.linalg.norm(w_star)))

    def risk(w: np.ndarray) -> np.ndarray:
        size = np.einsum("kmt,kmt->kt", w, w)
        mean, spread = np.einsum("m,kmt->kt", cost.centre, w), np.sqrt(cost.power * size)
        return cost.rho / 2 * size + sum(p * softplus(-mean - spread * node) for node, p in zip(z, weights))

    return risk(w) - risk(w_star[..., None])


@modes_of.register
def _two_classes(cost: TwoClasses, agents: int, q: np.ndarray | None) -> Modes:
    distance, sigma = float(np.linalg.norm(cost.centre)), np.sqrt(cost.power)
    z, weights = quadrature(2 * distance / sigma)  # w* is at most 2 centre / power
    along = distance + sigma * z  # label * features, in the direction of the centre
    size = 0.0
    for _ in range(200):  # Newton's method on |w|
        miss = expit(-size * along)
        gradient = cost.rho * size - weights @ (miss * along)
        curvature = cost.rho + weights @ (miss * (1 - miss) * along**2)
        size -= gradient / curvature
        if abs(gradient / curvature) <= 1e-15 * size:
            break
    H = [curvature, cost.rho + cost.power * weights @ (miss * (1 - miss))]
    S = [weights @ (miss * along - cost.rho * size) ** 2, (cost.dim - 1) * cost.power * weights @ miss**2]

    def as_modes(values: list[float], length: int) -> np.ndarray:
        return np.array(values[: cost.dim])[:, None, None, None].repeat(length, axis=1)

    target, w_star = as_modes([size, 0], 1), (size / distance * cost.centre)[None]
    return Modes(
        H=as_modes(H, agents),
        S=as_modes(S, agents),
        intercept=-as_modes(H, agents) * target,
        target=target,
        w_star=w_star,
        risk=as_modes(H, 1) / 2,
        excess_risk=partial(excess_risk, cost, w_star),
        copies=(1, cost.dim - 1)[: cost.dim],
        risk_rounds=1000 // cost.dim,
    )
