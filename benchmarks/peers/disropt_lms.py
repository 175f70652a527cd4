"""Diffusion LMS in DISROPT, with one MPI process per agent. Prints rounds per second.

Usage: mpiexec ... -n AGENTS python -m benchmarks.peers.disropt_lms ROUNDS
"""

import sys
import time

import numpy as np
from disropt.agents import Agent
from disropt.algorithms import SubgradientMethod
from disropt.functions import AbstractFunction
from disropt.problems import Problem
from mpi4py import MPI

from benchmarks.baselines.numpy_loop import graph

DIM, MU = 10, 0.01


class StreamingLeastSquares(AbstractFunction):
    def __init__(self, seed):
        self.input_shape, self.output_shape = (DIM, 1), (1, 1)
        self.differentiable, self.affine, self.quadratic = True, False, False
        self.rng = np.random.default_rng(seed)

    def subgradient(self, w):
        u = self.rng.standard_normal(DIM)
        return (-2 * (u @ (1 - w[:, 0]) + 0.1 * self.rng.standard_normal()) * u)[:, None]


world, rounds = MPI.COMM_WORLD, int(sys.argv[1])
neighbours = sorted(graph(world.size)[world.rank])
weights = np.zeros(world.size)
weights[[*neighbours, world.rank]] = 1 / (1 + len(neighbours))
agent = Agent(list(neighbours), list(neighbours), in_weights=weights.tolist())
agent.set_problem(Problem(StreamingLeastSquares(world.rank)))
method = SubgradientMethod(agent, np.zeros((DIM, 1)))
method.run(5, MU)
world.Barrier()
start = time.perf_counter()
method.run(rounds, MU)
world.Barrier()
if world.rank == 0:
    print(round(rounds / (time.perf_counter() - start), 1))
