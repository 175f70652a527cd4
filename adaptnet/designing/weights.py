"""The weights and the step size that are best in the model, on given links, by L-BFGS."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from adaptnet.designing.model import Unstable, Value

Goal = Callable[[np.ndarray, float], Value]
Pullback = Callable[[np.ndarray], np.ndarray]  # from a gradient by the weights to that by the parameters
REACH = 9.0  # of a parameter: no weight vanishes, so the network stays connected
MU_SCALE = 0.1  # the step size counts for about as much as a hundred weights


class Proposal(NamedTuple):
    A: np.ndarray
    mu: float
    value: Value  # of the goal


@dataclass(frozen=True)
class Free:
    """Any positive weights: a_lk = u_lk / (1 + sum_j u_jk), with u = exp(x)."""

    links: np.ndarray  # [l, k]: true where there is one

    def parameters(self, A: np.ndarray) -> np.ndarray:
        return np.log((A + 1e-3) / (A.diagonal() + 1e-3))[self.links]

    def weights(self, x: np.ndarray) -> tuple[np.ndarray, Pullback]:
        U = np.eye(len(self.links))
        U[self.links] = np.exp(x)
        A = U / U.sum(0)
        return A, lambda by_weight: (A * (by_weight - np.sum(self.links * A * by_weight, axis=0)))[self.links]


@dataclass(frozen=True)
class Reversible:
    """Weights that keep a Perron vector p, and with it the limit: a_lk = u_lk / (p_k (1 + max(s_l, s_k))).

    u = exp(x) is symmetric, and s_k = sum_j u_jk / p_k.
    """

    links: np.ndarray
    p: np.ndarray  # with a mean of one

    def parameters(self, A: np.ndarray) -> np.ndarray:
        flows = (A * self.p + (A * self.p).T) / 2 + 1e-3
        return np.log(flows / np.minimum.outer(A.diagonal(), A.diagonal()).clip(0.05))[np.triu(self.links)]

    def weights(self, x: np.ndarray) -> tuple[np.ndarray, Pullback]:
        l, k = np.triu(self.links).nonzero()
        u = np.exp(x)
        load = (np.bincount(l, u, len(self.p)) + np.bincount(k, u, len(self.p))) / self.p
        busier = np.where(load[l] > load[k], l, k)
        flows = u / (1 + load[busier])
        A = np.zeros(self.links.shape)
        A[l, k] = flows / self.p[k]
        A[k, l] = flows / self.p[l]

        def pullback(by_weight: np.ndarray) -> np.ndarray:
            by_flow = by_weight[l, k] / self.p[k] + by_weight[k, l] / self.p[l]
            by_load = np.bincount(busier, -by_flow * flows / (1 + load[busier]), len(self.p)) / self.p
            return by_flow * flows + u * (by_load[l] + by_load[k])

        return A + np.diag(1 - A.sum(0)), pullback


def optimised(goal: Goal, family: Free | Reversible, A: np.ndarray, mu: float, iterations: int) -> Proposal:
    """From these weights, which need not be of the family, and this step size."""
    start = family.parameters(A.clip(0)).clip(-REACH, REACH)
    first = at_its_best_step(goal, family.weights(start)[0], mu, factor=1.05)
    best = [first]

    def value_and_gradient(x: np.ndarray) -> tuple[float, np.ndarray]:
        A, pullback = family.weights(x[1:])
        mu = first.mu * math.exp(MU_SCALE * x[0])
        try:
            found = goal(A, mu)
        except Unstable:
            return first.value.value + 10, 0 * x
        if found.value < best[0].value.value:
            best[0] = Proposal(A, mu, found)
        return found.value, np.r_[MU_SCALE * mu * found.by_mu, pullback(found.by_weight)]

    bounds = [(-30 / MU_SCALE, 30 / MU_SCALE)] + [(-REACH, REACH)] * len(start)
    options = dict(maxiter=iterations, maxfun=2 * iterations, maxcor=30, ftol=1e-7, gtol=0)
    minimize(value_and_gradient, np.r_[0, start], jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return best[0]


def at_its_best_step(goal: Goal, A: np.ndarray, mu: float, factor: float = 1.5) -> Proposal:
    """Roughly, by the sign of the slope, in steps that grow until it turns, and then shrink."""
    has_turned = False
    was_rising = None
    found: list[Proposal] = []
    for _ in range(40):
        try:
            found.append(Proposal(A, mu, goal(A, mu)))
            is_rising = found[-1].value.by_mu > 0
        except Unstable:
            is_rising = True
        has_turned |= was_rising is not None and is_rising != was_rising
        factor = math.sqrt(factor) if has_turned else min(factor**1.5, 4)
        if factor < 1.04:
            break
        mu *= 1 / factor if is_rising else factor
        was_rising = is_rising
    if not found:
        raise Unstable
    return min(found, key=lambda one: one.value.value)
