"""Combination rules: the weight a_lk that receiver k gives each neighbour l. Its own completes the column.

n_k counts the agents that k hears, itself included.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array, diags_array

from adaptnet.topology.graph import Graph


def averaging(l: np.ndarray, k: np.ndarray, n: np.ndarray) -> np.ndarray:
    """a_lk = 1 / n_k (Sayed 2014, eq. 11.148)."""
    return 1 / n[k]


def metropolis(l: np.ndarray, k: np.ndarray, n: np.ndarray) -> np.ndarray:
    """a_lk = 1 / max(n_k, n_l), which makes A symmetric."""
    return 1 / np.maximum(n[k], n[l])


@dataclass(frozen=True)
class Rule:
    weights: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    allows_directed: bool = False


RULES = {
    "averaging": Rule(averaging, allows_directed=True),
    "metropolis": Rule(metropolis),
}


def apply_rule(name: str, graph: Graph) -> csc_array:
    """The combination matrix A, whose columns sum to one."""
    l, k = graph.links.nonzero()
    n = 1 + np.bincount(k, minlength=graph.agents)
    weights = RULES[name].weights(l, k, n)
    # bincount adds in the order given, so the bits are the same on every machine.
    own = 1.0 - np.bincount(k, weights, minlength=graph.agents)
    return csc_array((weights, (l, k)), shape=graph.links.shape) + diags_array(own, format="csc")
