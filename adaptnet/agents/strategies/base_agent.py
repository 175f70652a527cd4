"""What every kind of `agent` builds from its own few primitives. `strategies.protocol.Agent` describes them all."""

import math
from typing import Any, NamedTuple, NoReturn

import numpy as np

from adaptnet.agents.strategies.protocol import Agent, Array
from adaptnet.errors import NoSuchAttribute


class Decay(NamedTuple):
    after: float
    power: float


class BaseAgent:
    step_size: Array  # (agent, 1, 1), before any decay
    decay: Decay | None = None
    precision = 8

    @property
    def mu(self: Any) -> Array:
        if not self.decay:
            return self.step_size
        return self.step_size / (1 + self.round / self.decay.after) ** self.decay.power

    @property
    def weights(self: Any) -> Array:
        return self.link_weights("A")

    def dot(self, x: Array, y: Array) -> Array:
        if x.ndim == y.ndim:
            return self._sum(x * y, axis=1)
        return self._sum(x * y[:, None], axis=2)[:, :, 0]

    def squared_norm(self, x: Array) -> Array:
        return self._sum(squared_magnitude(x), axis=1)

    def top_k(self, score: Array, k: int) -> Array:
        threshold = np.sort(score, axis=1)[:, -k, None]
        above = score > threshold
        tied = score == threshold
        return above | tied & (tied.cumsum(axis=1) + above.sum(axis=1, keepdims=True) <= k)

    def median(self: Any, y: Array, weights: str = "A") -> Array:
        return self.trimmed_mean(y, math.inf, weights)

    def _sum(self, x: Array, axis: int) -> Array:
        return in_order(x, np.add, (axis,))

    def __getattr__(self, name: str) -> NoReturn:
        raise NoSuchAttribute.of("agent", name, [known for known in vars(Agent) if not known.startswith("_")])


def squared_magnitude(x: Array) -> Array:
    return x.real * x.real + x.imag * x.imag if np.iscomplexobj(x) else x * x


def in_order(x: np.ndarray, ufunc: np.ufunc, axes: tuple[int, ...]) -> np.ndarray:
    """Reduce from the first entry to the last, keeping the axes. NumPy's own order depends on the trials' number."""
    lined_up = np.moveaxis(x, axes, range(len(axes))).reshape(math.prod(x.shape[i] for i in axes), -1)
    total = ufunc.accumulate(lined_up)[-1]
    return total.reshape([1 if i in axes else length for i, length in enumerate(x.shape)])
