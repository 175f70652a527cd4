"""Consensus LMS in tvopt, which has no ATC. Prints agent updates per second.

Its cost is vectorised over the agents, which is faster than tvopt's own SeparableCost.
"""

import sys
import time

import networkx as nx
import numpy as np
from tvopt import costs, distributed_solvers, networks, sets

from benchmarks.baselines.numpy_loop import graph

AGENTS, DIM, MU = 20, 10, 0.01


class StreamingLeastSquares(costs.Cost):
    def __init__(self):
        super().__init__(sets.R(DIM, AGENTS))
        self.rng = np.random.default_rng(0)

    def gradient(self, w):
        u = self.rng.standard_normal((DIM, AGENTS))
        return -2 * u * ((u * (1 - w)).sum(0) + 0.1 * self.rng.standard_normal(AGENTS))


problem = {"f": StreamingLeastSquares(), "network": networks.Network(nx.to_numpy_array(graph(AGENTS)))}
rounds, start = int(sys.argv[1]), time.perf_counter()
w = distributed_solvers.dpgm(problem, MU, num_iter=rounds)
print(AGENTS * rounds / (time.perf_counter() - start))
assert abs(w - 1).max() < 0.1
