"""Streaming least squares: in every round agent k measures d = u w°_k + v, for a fresh Gaussian row u."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from adaptnet.agents.draws import DATA, Lanes, fill_normals, lanes_for, room_for_normals
from adaptnet.agents.jit import inlined, kernel

LANES_AT_ONCE = 512  # so that their normals stay in the first-level cache


@dataclass(frozen=True)
class Regression:
    """The cost J_k(w) = E|d - u w|^2 of each agent, with E u^H u = power_k * shape_k."""

    model: np.ndarray  # (agent, dim), complex if the data are
    noise_variance: np.ndarray  # (agent,)
    power: np.ndarray  # (agent,)
    shape: np.ndarray | None = None  # (agent, dim, dim), (1, dim, dim) if shared, None if white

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
    def shares_model(self) -> bool:
        return bool((self.model == self.model[0]).all())

    def take(self, agents: np.ndarray) -> Self:
        """What these agents, and no others, know."""
        shape = self.shape if self.shape is None or len(self.shape) == 1 else self.shape[agents]
        return type(self)(self.model[agents], self.noise_variance[agents], self.power[agents], shape)

    def stream(self, seed: int, agents: np.ndarray, trials: range) -> "RegressionStream":
        h, width = self.h, len(trials)
        at_once = min(len(agents), max(1, LANES_AT_ONCE // (h * width)))
        normals = room_for_normals(self.dim + 1, at_once * h * width)
        root = np.empty((0, 0, 0)) if self.shape is None else np.linalg.cholesky(self.shape).conj()
        return RegressionStream(
            # The real and the imaginary part are neighbouring lanes, each with half of the variance.
            lanes=lanes_for(seed, agents, range(h * trials.start, h * trials.stop)),
            normals=normals,
            z=normals.view(np.complex64 if h == 2 else np.float32),
            model=np.ascontiguousarray(self.model),
            scale=np.sqrt(self.power / h),
            noise=np.sqrt(self.noise_variance / h),
            root=np.ascontiguousarray(root, self.dtype),
            u=np.empty((len(agents), self.dim, width), self.dtype),
            d=np.empty((len(agents), width), self.dtype),
            error=np.empty(width, self.dtype),
            h=h,
        )


class RegressionStream(NamedTuple):
    """The current round's measurements for a block of agents and trials."""

    lanes: Lanes
    normals: np.ndarray
    z: np.ndarray  # the normals again, paired up if the data are complex
    model: np.ndarray
    scale: np.ndarray
    noise: np.ndarray
    root: np.ndarray
    u: np.ndarray  # (agent, dim, trial)
    d: np.ndarray  # (agent, trial)
    error: np.ndarray
    h: int

    @kernel
    def draw(self, round: int) -> None:
        agents, _, trials = self.u.shape
        at_once, lanes = self.z.shape[1] // trials, self.h * trials
        for first in range(0, agents, at_once):
            count = min(at_once, agents - first)
            fill_normals(self.lanes, first * lanes, count * lanes, DATA, round, self.normals)
            # Told that there is one trial, the compiler drops the innermost loops.
            _measure(self, first, count, 1) if trials == 1 else _measure(self, first, count, trials)

    @kernel
    def gradient(self, w: np.ndarray, out: np.ndarray) -> None:
        """-(2/h) u^H (d - u w)"""
        trials = w.shape[2]
        _gradient(self, w, out, 1) if trials == 1 else _gradient(self, w, out, trials)


@inlined
def _measure(stream: RegressionStream, first: int, count: int, trials: int) -> None:
    z, u, d, dim = stream.z, stream.u, stream.d, stream.u.shape[1]
    for i in range(count):
        k, lane = np.uint64(first + i), np.uint64(i * trials)
        scale, noise = stream.scale[k], stream.noise[k]
        for t in range(trials):
            d[k, t] = noise * z[dim, lane + np.uint64(t)]
        for m in range(dim):
            model = stream.model[k, m]
            if len(stream.root) == 0:
                for t in range(trials):
                    u[k, m, t] = entry = scale * z[m, lane + np.uint64(t)]
                    d[k, t] += entry * model
                continue
            root = stream.root[min(first + i, len(stream.root) - 1), m]
            for t in range(trials):
                u[k, m, t] = 0
            for j in range(m + 1):
                factor = scale * root[j]
                for t in range(trials):
                    u[k, m, t] += factor * z[j, lane + np.uint64(t)]
            for t in range(trials):
                d[k, t] += u[k, m, t] * model


@inlined
def _gradient(stream: RegressionStream, w: np.ndarray, out: np.ndarray, trials: int) -> None:
    u, d, error, factor = stream.u, stream.d, stream.error, -2 / stream.h
    for k in range(len(w)):
        for t in range(trials):
            error[t] = d[k, t]
        for m in range(w.shape[1]):
            for t in range(trials):
                error[t] -= u[k, m, t] * w[k, m, t]
        for t in range(trials):
            error[t] *= factor
        for m in range(w.shape[1]):
            for t in range(trials):
                out[k, m, t] = u[k, m, t].conjugate() * error[t]
