"""The error's second moment under a linear system that is stable in the mean: steady, and round by round."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from adaptnet.agents.costs.modes import Modes, adjoint, outer, trace
from adaptnet.analysis.theory.dense import krylov
from adaptnet.analysis.theory.dense.coupled import CoupledNoise
from adaptnet.analysis.theory.dense.noise import Noise
from adaptnet.analysis.theory.dense.roots import crossing
from adaptnet.analysis.theory.dense.system import System
from adaptnet.analysis.theory.estimate import Estimate, estimate


@dataclass(frozen=True)
class Moments:
    """With gradient noise that grows with the error this is exact. Held at the target's, it is eq. 11.178."""

    system: System
    modes: Modes
    is_exact: bool
    is_approximate = False  # as for a Course

    @cached_property
    def noise(self) -> Noise | CoupledNoise:
        return self.system.noise_for(self.modes, self.is_exact)

    @cached_property
    def mean(self) -> np.ndarray:
        """The state's mean in steady state."""
        return self.system.B.fixed_point(self.system.drift)

    @cached_property
    def bias(self) -> np.ndarray:
        return self.system.per_agent(self.system.W @ self.mean) - self.modes.target

    @cached_property
    def seen_on_average(self) -> np.ndarray:
        return self.system.per_site(self.system.E @ self.mean + self.system.shift)

    def feedback(self, noise: np.ndarray) -> np.ndarray:
        """The further noise that this noise causes, by way of the error."""
        return self.noise.growth(self.system.steady_blocks(noise) + self.system.seen_directly(noise))

    @property
    def is_apart(self) -> bool:
        """Whether the feedback only scales each agent's noise, as for lone agents with one mode."""
        return self.system.Q.shape[1:] == (1, 1) and len(self.noise.positive()) == 1

    def gain(self, enough: float = 0.0) -> float:
        """The feedback's spectral radius: mean-square stable if below 1. A bound under `enough` will do."""
        if not self.noise.grows:
            return 0.0
        H = self.noise.positive()
        fed_back = self.feedback(H)
        bound = float(abs(np.linalg.solve(H, fed_back)).sum(-1).max())  # as the map is positive
        if bound < enough or self.is_apart:
            return bound
        scale = self.noise.sizes(fed_back)
        return krylov.largest_eigenvalue(lambda x: self.feedback(scale * x) / scale, fed_back / scale)

    @cached_property
    def steady(self) -> np.ndarray | None:
        """The state's covariance, given that it is mean-square stable. None if too near the edge to find."""
        noise = self.noise.at(self.seen_on_average)
        if self.noise.grows and self.is_apart and len(self.system.links) <= 1:
            H = self.noise.positive()
            noise = noise / (1 - self.feedback(H) / H)
        elif self.noise.grows:
            scale = self.noise.sizes(noise + self.feedback(noise)) if len(self.system.links) > 1 else 1.0
            scaled = krylov.fixed_point(lambda x: self.feedback(scale * x) / scale, noise / scale)
            if scaled is None:
                return None
            noise = scale * scaled
        return self.system.B.solve(self.system.driven_by(noise))

    @cached_property
    def squared_bias(self) -> np.ndarray:
        return self.over_phases(outer(self.bias, self.bias))

    @cached_property
    def performance(self) -> Estimate | None:
        if self.steady is None:
            return None
        X = self.over_phases(self.system.seen_through(self.system.W, self.steady))
        return estimate(self.modes, X + self.squared_bias)

    @cached_property
    def disagreement(self) -> float | None:
        """The MSD, less that of the network's average iterate."""
        if self.steady is None or self.performance is None:
            return None
        system = self.system
        modes, agents, m, _ = self.modes.H.shape
        systems, _, n = system.W.shape
        average = system.W.reshape(systems, system.phases, -1, m, n).sum(2).reshape(systems, -1, n) / agents
        variance = np.vdot(average, average @ self.steady).real
        # Each agent may have a target of its own, so the means are compared as they are.
        means = system.per_agent(system.W @ self.mean).reshape(modes, system.phases, agents, -1)
        spread = np.sum(abs(means - means.mean(2, keepdims=True)) ** 2) / agents
        total = self.performance.msd.mean() - trace(self.squared_bias).mean()
        found = float(total + (spread - variance) / system.phases)
        return found if found > 1e-9 * self.performance.msd.mean() else 0.0

    def over_phases(self, X: np.ndarray) -> np.ndarray:
        return X.reshape(len(X), self.system.phases, -1, *X.shape[2:]).mean(1)

    def advanced(self, mean: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The state's mean and covariance one round later."""
        system = self.system
        floor = self.noise.at(system.per_site(system.E @ mean + system.shift))
        return system.B.times(mean) + system.drift, self._next_covariance(X, floor)

    def network_levels(self, mean: np.ndarray, X: np.ndarray) -> tuple[float, float]:
        """The MSD and the ER of a state with this mean and covariance."""
        system = self.system
        error = system.per_agent(system.W @ mean) - self.modes.target
        msd, er, _ = estimate(self.modes, system.seen_through(system.W, X) + outer(error, error))
        return msd.sum() / len(msd), er.sum() / len(er)

    def _next_covariance(self, X: np.ndarray, floor: np.ndarray) -> np.ndarray:
        system = self.system
        from_state = system.seen_at_ports(X)
        noise = floor + self.noise.growth(from_state)
        for _ in range(system.depth):  # a port may see the noise of those before it
            noise = floor + self.noise.growth(from_state + system.seen_directly(noise))
        return system.B.around(X) + system.driven_by(noise)

    def rate(self) -> float:
        """The spectral radius of the recursion for the covariance, if it is mean-square stable.

        Divided by that, the recursion is on the edge of stability: the gain of its feedback is one.
        """
        system = self.system
        least = system.B.radius**2

        def gain(nearness: float) -> float:
            root = math.sqrt(least + 1 / nearness)
            return replace(
                self, system=replace(system, B=system.B.divided_by(root), Q=system.Q / root)
            ).gain()

        if not self.noise.grows or gain(1e7 / (1 - least)) < 1:
            return least
        return least + 1 / (crossing(cache(gain), 1 / (1 - least)) or math.inf)

    def curves(self, stride: int, count: int) -> np.ndarray | None:
        """The network's (MSD, ER) after stride, 2 stride, ... rounds, as (2, count).

        The state's mean and second moment, measured from their steady values, obey a linear recursion.
        """
        system = self.system
        steady = self.steady
        n = self.system.Q.shape[1]
        if steady is None or self.performance is None or system.phases > 1:
            return None

        def step(moments: np.ndarray) -> np.ndarray:
            centre = self.seen_on_average
            shift = system.per_site(system.E @ moments[..., n:])
            from_mean = (self.noise.at(centre + shift) - self.noise.at(centre - shift)) / 2  # the linear term
            second = self._next_covariance(moments[..., :n], from_mean)
            return np.concatenate([second, system.B.times(moments[..., n:])], axis=-1)

        def observe(moments: np.ndarray) -> np.ndarray:
            cross = outer(system.per_agent(system.W @ moments[..., n:]), self.bias)
            X = system.seen_through(system.W, moments[..., :n]) + cross + adjoint(cross)
            return np.mean(estimate(self.modes, X)[:2], axis=1)

        gap = system.start - self.mean
        start = np.concatenate([outer(gap, gap) - steady, gap], axis=-1)
        if not start.any() or (transient := krylov.trajectory(step, start, observe, stride, count)) is None:
            return None
        return np.maximum(transient + np.mean(self.performance[:2], axis=1), 0).T
