"""Any linear step on any network: the series X = sum_n B^n Y (B^H)^n (eq. 11.58), by running the step."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from scipy import sparse

from adaptnet.agents.strategies.protocol import State
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.analysis.theory.linearising import LinearisingAgent
from adaptnet.analysis.theory.sampled.chebyshev import TOLERANCE, Spectrum


@dataclass(frozen=True)
class Series:
    """One mode. Vectors are (agent, m, column)."""

    recursion: Recursion
    weights: dict[str, sparse.csc_array]
    mu: np.ndarray
    H: np.ndarray
    most_terms: int

    def agent(self, added: np.ndarray | float = 0.0) -> LinearisingAgent:
        return LinearisingAgent(self.weights, self.mu, self.H[None], added)

    def responses(self, noise: np.ndarray) -> Iterator[np.ndarray]:
        return islice(self.after_impulse(noise), self.terms)

    def start(self, gradient: np.ndarray) -> State:
        """What this gradient puts into the first state. Where the iterates start is no part of a response."""
        given, at_rest = (self.recursion.init(self.agent(added), 0 * gradient) for added in (gradient, 0.0))
        return {name: value - at_rest[name] for name, value in given.items()}

    def bias(self, gradient: np.ndarray) -> np.ndarray:
        state = self.start(gradient)
        for _ in range(3 * self.terms):  # the mean decays half as fast as its square
            state = self.recursion.step(self.agent(gradient), **state)
        return state["w"]

    def after_impulse(self, noise: np.ndarray) -> Iterator[np.ndarray]:
        """W B^n Q noise, for n = 0, 1, ..."""
        state = self.recursion.step(self.agent(noise), **self.start(0 * noise))
        while True:
            yield state["w"]
            state = self.recursion.step(self.agent(), **state)

    @cached_property
    def energies(self) -> list[float] | None:
        """Of a trial impulse, until it has died out or blown up. None if it does neither in time."""
        noise = 1 + np.random.default_rng(0).standard_normal((*self.H.shape[:2], 1)).astype(self.H.dtype)
        energies: list[float] = []
        for w in islice(self.after_impulse(noise), self.most_terms):
            energies.append(np.vdot(w, w).real)
            if len(energies) > 10:
                factor = shrinkage(energies)
                died = energies[-1] <= TOLERANCE * (1 - factor) * sum(energies)
                if died or not energies[-1] < 1e12 * max(energies[:3]):
                    return energies
        return None

    @property
    def terms(self) -> int:
        return len(self.energies or [])

    @property
    def spectrum(self) -> Spectrum | None:
        """Only the size of B's largest eigenvalue shows, and only roughly."""
        if self.energies is None:
            return None
        radius = shrinkage(self.energies) ** 0.5
        return Spectrum(radius, False, -radius, radius)


def shrinkage(energies: list[float]) -> float:
    """The factor per round, over the last quarter."""
    rounds = len(energies) // 4
    return float((energies[-1] / energies[-1 - rounds]) ** (1 / rounds)) if energies[-1] else 0.0
