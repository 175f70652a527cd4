"""A model of diffusion with one number for each agent, quick enough to optimise and with its gradient.

It only proposes weights, and the exact theory judges them. It is that theory for ATC and CTA on white data with lossy
and noisy links, but for the transient, which it takes from the mean alone. With F = 1 - mu h, in each round

    G = F C F + diag(mu^2 (s + g diag C)),    C = E[A]' G E[A] + diag(the noise of the links) + drift.

The gradient comes from the adjoint equation, for every weight and every absent link at once.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from adaptnet.agents.costs.modes import Modes, trace
from adaptnet.analysis.theory.dense.stein import Dense
from adaptnet.experiment.problem import Problem

# The share of the target up to which the steady state counts as it is. Beyond, it goes on in a line.
NEAREST = 0.98
SETTLED = 3e-3  # the change in the noise at which its feedback is complete
MOST_SWEEPS = 40


class Value(NamedTuple):
    """Of a logarithm."""

    value: float
    by_weight: np.ndarray  # [l, k], where the receiver's own weight makes up the difference
    by_mu: float


class Unstable(Exception):
    pass


@dataclass(frozen=True)
class Model:
    curvature: np.ndarray  # (agent,), like the next two: h, s and g
    noise: np.ndarray
    growth: np.ndarray
    gradients: np.ndarray  # (agent, entry): the mean gradients at the target
    arrival: np.ndarray  # [l, k], like the next
    link_noise: np.ndarray  # summed over the entries, like the drift
    drift: float
    adapts_last: bool
    initial: float  # the MSD at the start
    target: float

    def rounds(self, A: np.ndarray, mu: float) -> Value:
        """Until the transient fits between the steady state and the target."""
        level, slowness = self._level_and_slowness(A, mu)
        share = math.exp(level.value) / self.target
        slope = 1 / (1 - min(share, NEAREST))
        distance = math.log(max(self.initial / self.target, math.e) * slope) + slope * max(share - NEAREST, 0)
        weight = slope * share / distance
        return Value(
            math.log(distance / 2) + slowness.value,
            weight * level.by_weight + slowness.by_weight,
            weight * level.by_mu + slowness.by_mu,
        )

    def level(self, A: np.ndarray, mu: float) -> Value:
        """The steady MSD."""
        return self._level_and_slowness(A, mu)[0]

    def _level_and_slowness(self, A: np.ndarray, mu: float) -> tuple[Value, Value]:
        agents = len(A)
        links = A - np.diag(A.diagonal())
        mean = links * self.arrival + np.diag(1 - (links * self.arrival).sum(0))
        F = 1 - mu * self.curvature
        if abs(F).max() >= 1:
            raise Unstable
        B = mean.T * F
        variance, by_mean, by_link, by_mu = self._variance(links, mean, mu, Dense(B[None]))

        # The mean error: its bias, and its sum over all rounds from a start of one, which is its time constant.
        inverse = np.linalg.inv(np.eye(agents) - B)
        bias = inverse @ (-mu * mean.T @ self.gradients)
        response = inverse.T @ (2 * bias / agents)
        by_mean = by_mean + (F[:, None] * bias - mu * self.gradients) @ response.T
        by_mu -= np.sum(mean @ response * (self.curvature[:, None] * bias + self.gradients))
        total = inverse.sum(axis=1)
        share = inverse.mean(axis=0)
        constant = total.mean()
        if not constant > 1:
            raise Unstable
        slowness = -1 / math.log(1 - 1 / constant)
        slope = slowness / (constant * (constant - 1))

        def by_weight(by_mean: np.ndarray) -> np.ndarray:
            return self.arrival * (by_mean - by_mean.diagonal())

        level = variance + np.sum(bias**2) / agents
        return Value(math.log(level), (by_weight(by_mean) + by_link) / level, by_mu / level), Value(
            math.log(slowness),
            slope * by_weight(np.outer(F * total, share)),
            -slope * (mean @ share) @ (self.curvature * total),
        )

    def _variance(
        self, links: np.ndarray, mean: np.ndarray, mu: float, B: Dense
    ) -> tuple[float, np.ndarray, np.ndarray, float]:
        """With its gradients by the mean weights, by the weights through their links' noise, and by mu."""
        agents = len(mean)
        F = 1 - mu * self.curvature
        keep = np.outer(F, F)
        flicker = self.arrival * (1 - self.arrival)

        def on_each_link(G: np.ndarray) -> np.ndarray:
            return flicker * (G.diagonal()[:, None] + G.diagonal() - 2 * G) + self.arrival * self.link_noise

        def added(C: np.ndarray) -> np.ndarray:
            return np.diag(mu**2 * (self.noise + self.growth * C.diagonal()))

        C = np.zeros_like(mean)
        sweeps = 0
        before = -1.0
        while abs(C.trace() - before) > SETTLED * before:
            if (sweeps := sweeps + 1) > MOST_SWEEPS:
                raise Unstable
            before = C.trace()
            from_links = np.sum(links**2 * on_each_link(keep * C + added(C)), axis=0)
            C = B.solve(mean.T @ added(C) @ mean + np.diag(from_links) + self.drift)[0]
        G = keep * C + added(C)

        def through_links(P: np.ndarray) -> np.ndarray:
            weights = links**2 * flicker * P.diagonal()
            measured = np.eye(agents) / agents if self.adapts_last else 0
            return np.diag(weights.sum(0) + weights.sum(1)) - weights - weights.T + measured

        P = R = np.zeros_like(mean)
        backwards = B.transposed()
        for _ in range(sweeps - 1):  # the last one hardly changed anything
            source = np.diag(mu**2 * self.growth * R.diagonal() + (0 if self.adapts_last else 1 / agents))
            P = backwards.solve(source + keep * through_links(P))[0]
            mixed = mean @ P
            R = mixed @ mean.T + through_links(P)
        by_mu = 2 * mu * R.diagonal() @ (self.noise + self.growth * C.diagonal())
        by_mu -= 2 * self.curvature @ np.sum(R * F * C, axis=1)
        by_link = 2 * links * on_each_link(G) * P.diagonal()
        variance = (G if self.adapts_last else C - self.drift).trace() / agents
        return variance, 2 * G @ mixed, by_link, by_mu


def model_of(problem: Problem, modes: Modes, initial: float, target: float) -> Model:
    """Other data count by their mean curvature, and other random links as if they lost messages."""
    assert modes.noise
    (label,) = problem.strategies
    agents = problem.agents
    dim = problem.cost.dim
    links = problem.links_of(label)
    l, k = np.indices((agents, agents)).reshape(2, -1)
    unit = np.broadcast_to(np.eye(modes.H.shape[-1]), modes.H.shape)
    present = 1 if links.participation is None else links.participation
    gradients = (modes.H @ modes.target + modes.intercept).swapaxes(0, 1).reshape(agents, -1)
    return Model(
        curvature=present * trace(modes.H) / trace(unit),
        noise=present * trace(modes.S),
        growth=present * trace(modes.noise.growth(unit)) / trace(unit),
        gradients=np.ascontiguousarray(gradients).view(float) * np.reshape(present, (-1, 1)),
        arrival=links.arrival(l, k).reshape(agents, agents),
        link_noise=dim * links.noise_variance.at(l, k).reshape(agents, agents),
        drift=dim * problem.cost.motion.variance if problem.cost.motion else 0.0,
        adapts_last=not problem.schedules[label].calls[-1].weights,
        initial=initial,
        target=target,
    )
