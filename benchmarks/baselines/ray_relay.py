"""The obvious Ray program: one actor per agent, vectors passed as object references, one barrier a round."""

import time

import numpy as np
import ray

from adaptnet.orchestrator.ray.embedded import embedded_ray

DIM, MU = 10, 0.01


@ray.remote(num_cpus=0, enable_task_events=False)
class Agent:
    def __init__(self, k):
        self.rng, self.w = np.random.default_rng(k), np.zeros(DIM)

    def adapt(self):
        u = self.rng.standard_normal(DIM)
        self.psi = self.w + 2 * MU * (u @ (1 - self.w) + 0.1 * self.rng.standard_normal()) * u
        return self.psi

    def combine(self, *received):
        self.w = (self.psi + sum(received)) / (1 + len(received))


def step(agents, g):
    psi = [agent.adapt.remote() for agent in agents]
    ray.get([agent.combine.remote(*(psi[l] for l in g[k])) for k, agent in enumerate(agents)])


def rounds_per_second(g, rounds):
    """Start-up excluded."""
    with embedded_ray(len(g)):
        agents = [Agent.remote(k) for k in g]
        for _ in range(10):
            step(agents, g)
        start = time.perf_counter()
        for _ in range(rounds):
            step(agents, g)
        return rounds / (time.perf_counter() - start)


def empty_actors_seconds(count, forks):
    """From nothing to this many actors that have each answered once. Ray's own way is without `forks`."""

    @ray.remote(num_cpus=0, enable_task_events=False)
    class Empty:
        def answer(self):
            pass

    start = time.perf_counter()
    with embedded_ray(count, forks):
        actors = [Empty.remote() for _ in range(count)]
        ray.get([actor.answer.remote() for actor in actors])
        return time.perf_counter() - start
