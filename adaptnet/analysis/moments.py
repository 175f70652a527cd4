"""The error's second moment under a linear system that is stable in the mean: steady, and round by round."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from adaptnet.analysis import krylov
from adaptnet.analysis.modes import GaussianNoise, Modes, adjoint, outer, trace
from adaptnet.analysis.system import System


class Estimate(NamedTuple):
    """A steady state, per agent."""

    msd: np.ndarray
    er: np.ndarray
    error: float = 0.0  # the relative standard error of the network's value, if it is sampled


def estimate(modes: Modes, X: np.ndarray) -> Estimate:
    """MSD_k = tr(X_kk) (eq. 11.178) and ER_k = (h/2) tr(Hbar X_kk) (eq. 11.210)."""
    return Estimate(trace(X), trace(modes.risk @ X))


def first_order(modes: Modes, q: np.ndarray, alone: bool) -> tuple[Estimate, float]:
    """MSD (eq. 11.118), ER (eq. 11.186) and rate (eq. 11.47), to first order in the step sizes."""
    qH, qS = q[:, None, None] * modes.H, q[:, None, None] ** 2 * modes.S
    if not alone:
        qH, qS = qH.sum(1, keepdims=True), qS.sum(1, keepdims=True)
    msd, er, _ = estimate(modes, np.linalg.solve(qH, qS) / 2)
    rate = 1 - 2 * np.linalg.eigvalsh(qH).min()
    return Estimate(np.broadcast_to(msd, len(q)), np.broadcast_to(er, len(q))), float(rate)


@dataclass(frozen=True)
class Moments:
    system: System
    modes: Modes

    @cached_property
    def mean(self) -> np.ndarray:
        """The state's mean in steady state."""
        return self.system.B.fixed_point(self.system.drift)

    @cached_property
    def bias(self) -> np.ndarray:
        return self.system.per_agent(self.system.W @ self.mean) - self.modes.target

    def covariance(self, noise: np.ndarray) -> np.ndarray:
        """The state's, in steady state, under gradient noise of this covariance."""
        return self.system.B.solve(self.system.driven_by(noise))

    def performance(self, covariance: np.ndarray) -> Estimate:
        X = self.system.seen_through(self.system.W, covariance)
        return estimate(self.modes, X + outer(self.bias, self.bias))

    def lyapunov(self) -> Estimate:
        """With the noise held at its value at the target (eq. 11.178), plus the squared bias."""
        return self.performance(self.covariance(self.modes.S))


@dataclass(frozen=True)
class GaussianMoments(Moments):
    """Exact for Gaussian least squares, where the noise grows with the error that it causes."""

    noise: GaussianNoise

    @cached_property
    def offset(self) -> np.ndarray:
        """The mean of (where the gradient is taken) - w°_k."""
        return self.system.per_agent(self.system.E @ self.mean + self.system.shift) - self.noise.model

    def feedback(self, noise: np.ndarray) -> np.ndarray:
        """The further noise that this noise causes, by way of the error."""
        return self.noise.growth(self.system.steady_blocks(self.system.E, noise))

    def gain(self, enough: float = 0.0) -> float:
        """The spectral radius of the feedback: mean-square stable if below 1. A bound under `enough` will do."""
        H = self.modes.H
        bound = float(abs(np.linalg.solve(H, self.feedback(H))).sum(-1).max())  # as the map is positive
        apart = len(H) == 1 and self.system.Q.shape[1:] == (1, 1)  # lone agents: each is an eigenvector
        return bound if bound < enough or apart else krylov.largest_eigenvalue(self.feedback, H)

    @cached_property
    def steady(self) -> np.ndarray | None:
        """The state's covariance, if it is mean-square stable."""
        first = self.noise.floor() + self.noise.growth(outer(self.offset, self.offset))
        noise = krylov.fixed_point(self.feedback, first)
        return None if noise is None else self.covariance(noise)

    def curves(self, stride: int, count: int) -> np.ndarray | None:
        """The network's (MSD, ER) after stride, 2 stride, ... rounds, as (2, count).

        The state's mean and second moment, measured from their steady values, obey a linear recursion.
        """
        system, steady, n = self.system, self.steady, self.system.Q.shape[1]
        if steady is None:
            return None

        def seen(rows: np.ndarray, centre: np.ndarray, moments: np.ndarray) -> np.ndarray:
            cross = outer(system.per_agent(rows @ moments[..., n:]), centre)
            return system.seen_through(rows, moments[..., :n]) + cross + adjoint(cross)

        def step(moments: np.ndarray) -> np.ndarray:
            noise = self.noise.growth(seen(system.E, self.offset, moments))
            second = system.B.around(moments[..., :n]) + system.driven_by(noise)
            return np.concatenate([second, system.B.times(moments[..., n:])], axis=-1)

        def observe(moments: np.ndarray) -> np.ndarray:
            return np.mean(estimate(self.modes, seen(system.W, self.bias, moments))[:2], axis=1)

        gap = system.start - self.mean
        start = np.concatenate([outer(gap, gap) - steady, gap], axis=-1)
        if not start.any() or (transient := krylov.trajectory(step, start, observe, stride, count)) is None:
            return None
        return np.maximum(transient + np.mean(self.performance(steady)[:2], axis=1), 0).T
