"""ATC diffusion LMS in decent-bench, without its snapshots. Prints agent updates per second."""

import sys
import time

import numpy as np
from decent_array import interoperability as iop
from decent_array.types import Devices, Frameworks
from decent_bench.agents import Agent
from decent_bench.algorithms.p2p import ATC
from decent_bench.costs import Cost
from decent_bench.networks import P2PNetwork

from benchmarks.baselines.numpy_loop import graph

AGENTS, DIM, MU = 20, 10, 0.01


class StreamingLeastSquares(Cost):
    shape, m_smooth, m_cvx = (DIM,), 2.0, 2.0
    function = hessian = proximal = None

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def gradient(self, w):
        u = self.rng.standard_normal(DIM)
        return iop.from_numpy(-2 * (u @ (1 - iop.to_numpy(w)) + 0.1 * self.rng.standard_normal()) * u)


iop.set_backend(Frameworks.NUMPY, Devices.CPU)
rounds = int(sys.argv[1])
agents = [Agent(StreamingLeastSquares(k), state_snapshot_period=rounds) for k in range(AGENTS)]
network, start = P2PNetwork(graph(AGENTS), agents), time.perf_counter()
ATC(step_size=MU).run(network, rounds)
print(AGENTS * rounds / (time.perf_counter() - start))
assert abs(iop.to_numpy(agents[0].x) - 1).max() < 0.1
