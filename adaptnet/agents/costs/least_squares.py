"""Streaming least squares: in every round agent k measures d = u w°_k + v, for a fresh Gaussian row u."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from adaptnet.agents.costs.drift import Drift, Motion, drift_for
from adaptnet.agents.costs.losses import Sample, empty_sample
from adaptnet.agents.costs.protocol import Risk, pooled, weighted_error
from adaptnet.agents.draws import Normals, normals_for
from adaptnet.agents.jit import inlined, kernel


@dataclass(frozen=True)
class Regression:
    """The cost J_k(w) = E|d - u w|^2 of each agent, with E u^H u = power_k * shape_k."""

    model: np.ndarray  # (agent, dim), complex if the data are
    noise_variance: np.ndarray  # (agent,)
    power: np.ndarray  # (agent,)
    shape: np.ndarray | None = None  # (agent, dim, dim), (1, dim, dim) if shared, None if white
    motion: Motion | None = None
    risk_spacing = 0

    @property
    def dim(self) -> int:
        return int(self.model.shape[1])

    @property
    def dtype(self) -> np.dtype:
        return self.model.dtype

    @property
    def h(self) -> int:
        """The book's h: 1 for real data, 2 for complex data."""
        return self.dtype.itemsize // 8

    @cached_property
    def shares_minimiser(self) -> bool:
        return bool((self.model == self.model[0]).all())

    def minimiser(self, q: np.ndarray | None) -> np.ndarray:
        """w* = (sum_k q_k R_k)^-1 sum_k q_k R_k w°_k (eq. 11.162)."""
        if self.shares_minimiser:
            return self.model[:1]
        if q is None:
            return self.model
        weights = q * self.power
        if self.shape is None or len(self.shape) == 1:
            return (weights @ self.model / weights.sum())[None]
        R = weights[:, None, None] * self.shape
        return np.linalg.solve(R.sum(0), np.einsum("kij,kj->i", R, self.model))[None]

    def excess_risk(self, q: np.ndarray | None, w_star: np.ndarray) -> Risk | float:
        power = pooled(self.power, q)
        if self.shape is None and np.ptp(power) == 0:
            return float(power[0])
        if self.shape is None or len(self.shape) == 1 or q is None:
            return partial(weighted_error, w_star, power, self.shape)
        return partial(weighted_error, w_star, np.ones(1), pooled(self.power[:, None, None] * self.shape, q))

    def take(self, agents: np.ndarray) -> Self:
        shape = self.shape if self.shape is None or len(self.shape) == 1 else self.shape[agents]
        return type(self)(
            self.model[agents], self.noise_variance[agents], self.power[agents], shape, self.motion
        )

    def stream(self, seed: int, agents: np.ndarray, trials: range) -> "RegressionStream":
        root = np.empty((0, 0, 0)) if self.shape is None else np.linalg.cholesky(self.shape).conj()
        return RegressionStream(
            sample=empty_sample((len(agents), self.dim, len(trials)), self.dtype),
            normals=normals_for(seed, agents, trials, self.dim + 1, parts=self.h),
            model=np.array(self.model[:1] if self.shares_minimiser else self.model),
            scale=np.sqrt(self.power / self.h),  # real and imaginary parts share the variance
            noise=np.sqrt(self.noise_variance / self.h),
            root=np.ascontiguousarray(root, self.dtype),
            drift=drift_for(self.motion, seed, trials, self.dtype),
        )


class RegressionStream(NamedTuple):
    """The current round's measurements for a block of agents and trials."""

    sample: Sample
    normals: Normals
    model: np.ndarray  # like `root`, it has a single row if all agents share it
    scale: np.ndarray
    noise: np.ndarray
    root: np.ndarray  # u = scale * z root', where z is white
    drift: Drift

    @kernel
    def draw(self, round: int, stream: int) -> None:
        _, agents, trials = self.sample.d.shape
        self.drift.move_to(round)
        for first in range(0, agents, self.normals.owners):
            count = self.normals.fill(first, stream, round, 0)
            for k in range(first, first + count):
                _measure(self, k, k - first)
        u, d, offset = self.sample.u[0], self.sample.d[0], self.drift.offset
        for k in range(agents if len(offset) else 0):
            for m in range(len(offset)):
                for t in range(trials):
                    d[k, t] += u[k, m, t] * offset[m, t]


@inlined
def _measure(stream: RegressionStream, agent: int, owner: int) -> None:
    """This agent's u and d, from that owner's normals."""
    k, i, z = np.uint64(agent), np.uint64(owner), stream.normals.z
    u, d, scale = stream.sample.u[0, k], stream.sample.d[0, k], stream.scale[k]
    model, (dim, trials) = stream.model[k if len(stream.model) > 1 else np.uint64(0)], u.shape
    if trials == 1 and not len(stream.root):  # the same as below, with the sum kept in a register
        total = stream.noise[k] * z[dim, i, 0]
        for m in range(dim):
            u[m, 0] = entry = scale * z[m, i, 0]
            total += entry * model[m]
        d[0] = total
        return
    noise = stream.noise[k]
    for t in range(trials):
        d[t] = noise * z[dim, i, t]
    for m in range(dim):
        weight = model[m]
        if not len(stream.root):
            for t in range(trials):
                u[m, t] = entry = scale * z[m, i, t]
                d[t] += entry * weight
            continue
        root = stream.root[k if len(stream.root) > 1 else np.uint64(0), m]
        u[m] = 0
        for j in range(m + 1):
            factor = scale * root[j]
            for t in range(trials):
                u[m, t] += factor * z[j, i, t]
        for t in range(trials):
            d[t] += u[m, t] * weight
