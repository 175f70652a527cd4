"""Combination rules: the weight a_lk that receiver k gives each neighbour l. Its own completes the column.

n_k counts the agents that k hears, itself included.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csc_array, diags_array

from adaptnet.errors import InputError
from adaptnet.topology.fastest_mixing import fastest
from adaptnet.topology.graph import Graph

# Per agent, y_k = 1 / (mu_k^2 tr R_s,k) and theta_k = tr(H^-1 R_s,k), where R_s,k is its gradient noise.
Profile = Callable[[Graph], tuple[np.ndarray, np.ndarray]]


def averaging(l: np.ndarray, k: np.ndarray, n: np.ndarray) -> np.ndarray:
    """a_lk = 1 / n_k (Sayed 2014, eq. 11.148)."""
    return 1 / n[k]


def metropolis(l: np.ndarray, k: np.ndarray, n: np.ndarray) -> np.ndarray:
    """a_lk = 1 / max(n_k, n_l), which makes A symmetric."""
    return 1 / np.maximum(n[k], n[l])


def laplacian(l: np.ndarray, k: np.ndarray, n: np.ndarray) -> np.ndarray:
    """a_lk = 1 / max_j n_j."""
    return np.full(len(l), 1 / n.max())


def maximum_degree(l: np.ndarray, k: np.ndarray, n: np.ndarray) -> np.ndarray:
    """a_lk = 1 / N. Some authors swap this name with the Laplacian rule's."""
    return np.full(len(l), 1 / len(n))


def relative_degree(l: np.ndarray, k: np.ndarray, n: np.ndarray) -> np.ndarray:
    """a_lk = n_l / sum_j n_j, over the agents j that k hears."""
    return relative_variance(l, k, n, y=n)


def relative_variance(l: np.ndarray, k: np.ndarray, n: np.ndarray, y: np.ndarray) -> np.ndarray:
    """a_lk = y_l / sum_j y_j, over the agents j that k hears: the less noise, the more weight."""
    return y[l] / (y + np.bincount(k, y[l], minlength=len(n)))[k]


def hastings(l: np.ndarray, k: np.ndarray, n: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """a_lk = theta_k / max(n_k theta_k, n_l theta_l), which minimises the first-order MSD."""
    return theta[k] / np.maximum(n[k] * theta[k], n[l] * theta[l])


@dataclass(frozen=True)
class Rule:
    weights: Callable[..., np.ndarray]
    allows_directed: bool = False
    needs: str | None = None  # "y" or "theta", of the noise profile
    is_solved: bool = False  # whether it takes a solver


RULES = {
    "averaging": Rule(averaging, allows_directed=True),
    "metropolis": Rule(metropolis),
    "laplacian": Rule(laplacian),
    "maximum-degree": Rule(maximum_degree),
    "relative-degree": Rule(relative_degree, allows_directed=True),
    "relative-variance": Rule(relative_variance, allows_directed=True, needs="y"),
    "hastings": Rule(hastings, needs="theta"),
    "fastest-mixing": Rule(partial(fastest, "fastest-mixing"), is_solved=True),
    "fastest-averaging": Rule(partial(fastest, "fastest-averaging"), is_solved=True),
}


def apply_rule(name: str, graph: Graph, profile: Profile | None = None) -> csc_array:
    """The combination matrix A. Without a `profile`, all agents count as equally noisy."""
    rule = RULES[name]
    l, k = graph.links.nonzero()
    n = 1 + np.bincount(k, minlength=graph.agents)
    noise = [_noise(name, graph, profile)] if rule.needs else []
    A = complete_columns(graph.agents, l, k, rule.weights(l, k, n, *noise))
    A.data[(A.data < 0) & (A.data > -1e-9)] = 0  # rounding can leave a tiny own weight below zero
    A.eliminate_zeros()
    return A


def complete_columns(agents: int, l: np.ndarray, k: np.ndarray, weights: np.ndarray) -> csc_array:
    """The matrix with these a_lk, and the diagonal that makes each column sum to one."""
    # bincount adds in the order given, so the bits are the same on every machine.
    own = 1.0 - np.bincount(k, weights, minlength=agents)
    return csc_array((weights, (l, k)), shape=(agents, agents)) + diags_array(own, format="csc")


def _noise(name: str, graph: Graph, profile: Profile | None) -> np.ndarray:
    if profile is None:
        return np.ones(graph.agents)
    y, theta = profile(graph)
    values = y if RULES[name].needs == "y" else theta
    usable = np.isfinite(values) & (values > 0)
    if not usable.all():
        raise InputError(
            f"network.rule = {name!r} weights agents by their gradient noise, and agent "
            f"{graph.labels[usable.argmin()].item()!r} has none. Give every agent a positive "
            "cost.noise_variance and mu, or choose another rule."
        )
    return values
