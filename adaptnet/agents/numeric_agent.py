"""The `agent` that a step sees when it runs as written, on numbers. `strategies.protocol.Agent` describes it."""

from functools import cached_property

import numpy as np

from adaptnet.agents.compiler.schedule import Channel, Channels
from adaptnet.agents.environment import Environment
from adaptnet.agents.kernels.draws import FIRST_STATE, STRATEGY
from adaptnet.agents.kernels.jit import kernel
from adaptnet.agents.kernels.keyed_random import KeyedRandom
from adaptnet.agents.links.mixing import as_rows, weighted_sums


class NumericAgent:
    def __init__(self, environment: Environment, planned: list[Channel]) -> None:
        self._environment = environment
        self._channels = Channels(planned)

    @property
    def round(self) -> int:
        return int(self._environment.round)

    @property
    def mu(self) -> np.ndarray:
        return self._environment.mu

    def gradient(self, w: np.ndarray, sample: int = 0) -> np.ndarray:
        return self._environment.gradient(w, sample)

    def combine(self, x: np.ndarray, weights: str = "A", bytes: int | None = None) -> np.ndarray:
        environment = self._environment
        channel = self._channels.next(weights)
        message = environment.conform(x, whole=False)
        received = self._exchange(channel, message)
        out = np.empty_like(message)
        environment.links.combine(channel, environment.round, as_rows(message), received, as_rows(out))
        return out.real if np.isrealobj(x) else out

    def neighbours(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        environment = self._environment
        channel = self._channels.next("A")
        message = environment.conform(x, whole=False)
        received = self._exchange(channel, message)
        values, arrived = environment.deliver(channel, message, received, environment.impaired)
        return values.real if np.isrealobj(x) else values, arrived

    def to_links(self, x: np.ndarray) -> np.ndarray:
        return np.repeat(x, np.diff(self._starts), axis=0)

    def sum_links(self, y: np.ndarray) -> np.ndarray:
        starts = self._starts - self._starts[0]
        if y.ndim != 3 or len(y) != starts[-1]:
            raise ValueError(f"expected an array (link, dim, trial) with a row for each link, not {y.shape}")
        y = np.ascontiguousarray(y, np.result_type(y, float))
        out = np.empty((len(starts) - 1, *y.shape[1:]), y.dtype)
        links = np.arange(len(y), dtype=np.uint32)  # NumPy's own sums promise no order
        weighted_sums(starts, links, np.ones(len(y)), as_rows(y), as_rows(y), as_rows(out))
        return out

    def squared_norm(self, x: np.ndarray) -> np.ndarray:
        out = np.zeros((len(x), 1, x.shape[2]))
        _add_squares(np.ascontiguousarray(x, np.result_type(x, float)), out)
        return out

    def uniform(self, count: int) -> np.ndarray:
        return self._random_in_this_round().uniform(count)

    def normal(self, count: int) -> np.ndarray:
        return self._random_in_this_round().normal(count)

    def end_round(self) -> None:
        """For the host, once the step has returned."""
        self._channels.end_round()

    @property
    def entries(self) -> slice:
        """Where the rows of a link array lie among the entries of the host's Mixing."""
        return slice(self._starts[0], self._starts[-1])

    def _exchange(self, channel: int, message: np.ndarray) -> np.ndarray:
        return self._environment.exchange_rows(channel, self.round, as_rows(message))

    @cached_property
    def _starts(self) -> np.ndarray:
        channel = dict(self._channels.planned)["A"]
        return self._environment.block.mixing.starts_in(channel, 0)

    @cached_property
    def _random(self) -> KeyedRandom:
        block = self._environment.block
        return KeyedRandom(block.seed, block.agents, block.trials)

    def _random_in_this_round(self) -> KeyedRandom:
        stream = FIRST_STATE if self._environment.is_starting else STRATEGY
        if (self._random.round, self._random.stream) != (self.round, stream):
            self._random.seek(self.round, stream)
        return self._random


@kernel
def _add_squares(x: np.ndarray, out: np.ndarray) -> None:
    for k in range(x.shape[0]):
        for m in range(x.shape[1]):
            for t in range(x.shape[2]):
                out[k, 0, t] += (x[k, m, t] * x[k, m, t].conjugate()).real
