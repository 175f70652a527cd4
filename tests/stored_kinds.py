"""The experiments behind format-1/kinds. Their checkpoints hold a digest of this text, so never edit it."""

import numpy as np

import adaptnet as an


class Heavy(an.Strategy):
    def __init__(self, beta):
        self.beta = beta

    def init(self, agent, w):
        return dict(w=w, velocity=0 * w, count=0)

    def step(self, agent, w, velocity, count):
        velocity = self.beta * velocity + agent.gradient(w)
        return dict(w=agent.combine(w - agent.mu * velocity), velocity=velocity, count=count + 1)


class Bowl(an.Cost):
    dim = 2
    minimiser = (1.0, 2.0)

    def gradient(self, agent, w):
        return w - np.array(self.minimiser)[:, None] + agent.normal(self.dim)


ROWS = np.arange(180.0).reshape(60, 3) ** 2 % 17
EVENTS = [dict(start=5, stop=15, absent=[1], cut=[[2, 3]])]
LINKS = dict(drop=0.3, burst=5, failure=0.1, noise_variance=1e-4, delay=2, quantisation_bits=8, events=EVENTS)
KINDS = {
    "least-squares": dict(cost=dict(dim=2, complex=True, regressor_covariance=[[2, 1], [1, 2]], drift=1e-6)),
    "logistic": dict(cost=dict(kind="logistic", dim=3)),
    "table": dict(data=an.Data(ROWS, batch=2)),
    "links": dict(links=LINKS | dict(participation=0.8), strategies=["atc", "adaptive-atc", "choco"]),
    "clock": dict(clock=dict(latency=0.01, bandwidth=1e6, compute=0.002, straggler_chance=0.1)),
    "strategy": dict(strategies=[Heavy(0.5)]),
    "cost": dict(cost=Bowl()),
}


def experiment_of(kind):
    return an.Experiment(network=an.Network("ring", agents=5), trials=2, rounds=60, seed=3, **KINDS[kind])
