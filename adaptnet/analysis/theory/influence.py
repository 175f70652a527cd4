"""How much say each agent has in the point that the network approaches."""

from functools import reduce

import numpy as np
from scipy import sparse

from adaptnet.agents.strategies.book import Centralized, General, NonCooperative
from adaptnet.problem import Problem
from adaptnet.topology.spectrum import perron


def influence(problem: Problem, label: str) -> tuple[np.ndarray, np.ndarray]:
    """The Perron vector p of A1 Ao A2, and each agent's weight q = mu A2 p in the limit (eq. 9.7).

    Random weights count by their mean, and weights that cycle by the mean of p over the cycle.
    """
    strategy, links, mu = problem.strategies[label], problem.links_of(label), problem.mu
    if isinstance(strategy, NonCooperative | Centralized):
        p = np.full(problem.agents, 1 / problem.agents if isinstance(strategy, Centralized) else 1.0)
        return p, mu * p
    if links.participation is not None:
        mu = mu * links.participation
    if isinstance(strategy, General):
        stages = [[links.mean(matrix) for matrix in phase.values()] for phase in problem.weights[label]]
        cycle = cyclic_perron([reduce(sparse.csc_array.__matmul__, matrices) for matrices in stages])
        return cycle.mean(0), mu * np.mean([A2 @ p for (*_, A2), p in zip(stages, cycle)], axis=0)
    is_fixed = len(problem.phases) == 1 and not links
    p = problem.perron if is_fixed else cyclic_perron([links.mean(A) for A in problem.phases]).mean(0)
    return p, strategy.influence(mu, p)


def cyclic_perron(phases: list[sparse.csc_array]) -> np.ndarray:
    """(phase, agent): the weight of each agent's value after that phase in what all agree on in the end."""
    count = len(phases)
    blocks = [[phases[j] if (i + 1) % count == j else None for j in range(count)] for i in range(count)]
    return count * perron(sparse.block_array(blocks, format="csc")).reshape(count, -1)
