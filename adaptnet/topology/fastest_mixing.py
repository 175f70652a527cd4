"""The symmetric weights that mix fastest: non-negative (Boyd, Diaconis and Xiao 2004), or any (Xiao and Boyd 2004)."""

import warnings
from functools import lru_cache

import numpy as np
from scipy.sparse import csc_array

from adaptnet.errors import InputError
from adaptnet.topology.graph import Graph

MOST_AGENTS = 100  # the solver takes time in N^6
NEGLIGIBLE = 1e-7  # what the solver leaves on a link that is best unused


def fastest(rule: str, l: np.ndarray, k: np.ndarray, n: np.ndarray) -> np.ndarray:
    """The a_lk = a_kl that minimise the second-largest eigenvalue modulus of A."""
    if len(n) > MOST_AGENTS:
        raise InputError(
            f"network.rule = {rule!r} is limited to {MOST_AGENTS} agents, and the network has "
            f"{len(n)}. Use 'metropolis'."
        )
    if not len(l):
        return np.zeros(0)
    return _best_matrix(rule, len(n), tuple(l[l < k].tolist()), tuple(k[l < k].tolist()))[l, k]


@lru_cache(maxsize=32)  # a sweep asks for the same graph many times
def _best_matrix(rule: str, agents: int, l: tuple[int, ...], k: tuple[int, ...]) -> np.ndarray:
    """The weights off the diagonal, from a semidefinite program."""
    try:
        import cvxpy as cp
    except ImportError:
        raise InputError(
            f"network.rule = {rule!r} needs cvxpy. Install it: pip install 'adaptnet[optimal]'."
        ) from None

    edge = np.arange(len(l))
    incidence = csc_array((np.repeat([1.0, -1.0], len(l)), (l + k, np.tile(edge, 2))), (agents, len(l)))
    # A round of a sequence may leave the agents in several parts. Each then tends to its own average.
    _, part = Graph.from_indices(agents, np.array(l), np.array(k)).components()
    average = (part[:, None] == part) / np.bincount(part)[part]

    is_mixing = rule == "fastest-mixing"
    weights = cp.Variable(len(l), nonneg=is_mixing)
    slem = cp.Variable()
    I = np.eye(agents)
    A = I - incidence @ cp.diag(weights) @ incidence.T
    limits = [A - average << slem * I, A >> -slem * I]
    if is_mixing:
        limits.insert(0, abs(incidence) @ weights <= 1)
    program = cp.Problem(cp.Minimize(slem), limits)
    with warnings.catch_warnings(action="ignore"):  # the status says the same
        program.solve(cp.CLARABEL)
    if program.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):  # the latter is within about 1e-4
        raise InputError(
            f"network.rule = {rule!r}: the solver did not reach the optimum on this graph. Use 'metropolis'."
        )

    best = np.zeros((agents, agents))
    found = np.asarray(weights.value)
    best[l, k] = best[k, l] = np.where(abs(found) > NEGLIGIBLE, found, 0)
    # The solver may overstep a limit by its tolerance.
    return best / max(best.sum(axis=0).max(), 1) if is_mixing else best
