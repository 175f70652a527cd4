"""The effective number of neighbours (Vogels, Hendrikx and Jaggi 2022): by how much a network averages noise out."""

import numpy as np
from scipy.sparse import csc_array

MEMORY = 0.9  # the share of its variance that an agent's noise keeps from one round to the next
ROUNDS = 130  # after which a millionth is left
NUMBERS = 250_000


def effective_neighbours(A: csc_array) -> float:
    """The variance of a lone agent over that in the network: 1 with no links, and N on a complete graph.

    Beyond 500 agents it is estimated from random probes, to within about 1%.
    """
    agents = A.shape[0]
    columns = max(1, NUMBERS // agents)
    rng = np.random.default_rng(0)
    x = np.eye(agents) if columns >= agents else rng.choice([-1.0, 1.0], (agents, columns)) / np.sqrt(columns)
    variances = []
    for _ in range(ROUNDS):
        x = A.T @ x
        variances.append(np.vdot(x, x) / agents)
    weights = MEMORY ** np.arange(ROUNDS)
    return float(weights.sum() / (weights @ variances))
