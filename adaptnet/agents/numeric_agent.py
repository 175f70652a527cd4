"""The `agent` that a step sees when it runs as written, on numbers. `strategies.protocol.Agent` describes it."""

from functools import cached_property

import numpy as np

from adaptnet.agents.block import Program
from adaptnet.agents.environment import Environment
from adaptnet.agents.kernels import rows
from adaptnet.agents.kernels.draws import FIRST_STATE, STRATEGY
from adaptnet.agents.kernels.keyed_random import KeyedRandom
from adaptnet.agents.links.mixing import as_rows
from adaptnet.agents.strategies.base_agent import BaseAgent
from adaptnet.agents.tracing.schedule import Channels


class NumericAgent(BaseAgent):
    def __init__(self, environment: Environment, program: Program) -> None:
        self._environment = environment
        self._channels = Channels(program.channels)
        self.step_size = program.mu[:, None, None]
        self.decay = program.decay
        self._drawing_in: tuple[int, int, int] | None = None

    @property
    def round(self) -> int | np.ndarray:
        environment = self._environment
        return environment.steps[:, None, None].copy() if environment.scheduled else int(environment.round)

    @property
    def id(self) -> np.ndarray:
        return self._environment.block.agents[:, None, None].astype(int)

    def gradient(self, w: np.ndarray, sample: int = 0) -> np.ndarray:
        return self._environment.gradient(w, sample)

    def data(self, sample: int = 0) -> tuple[np.ndarray, np.ndarray]:
        self._environment.draw(sample)
        u, d = self._environment.drawn_rows()
        return u.copy(), d.copy()

    def combine(self, x: np.ndarray, weights: str = "A", bytes: int | None = None) -> np.ndarray:
        environment = self._environment
        channel = self._channels.next(weights)
        message = environment.as_message(x)
        received = self._exchange(channel, message)
        out = np.empty_like(message)
        environment.links.combine(channel, environment.turn, as_rows(message), received, as_rows(out))
        return _shaped_like(x, out)

    def neighbours(
        self, x: np.ndarray, weights: str = "A", bytes: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        environment = self._environment
        channel = self._channels.next(weights)
        message = environment.as_message(x)
        received = self._exchange(channel, message)
        values, arrived = environment.deliver(channel, message, received, environment.links)
        return _shaped_like(x, values), arrived

    def link_weights(self, weights: str = "A") -> np.ndarray:
        starts = self._starts(weights)
        return self._environment.block.mixing.weights[starts[0] : starts[-1], None, None].copy()

    def to_links(self, x: np.ndarray, weights: str = "A") -> np.ndarray:
        return np.repeat(x, np.diff(self._starts(weights)), axis=0)

    def sum_links(self, y: np.ndarray, weights: str = "A") -> np.ndarray:
        starts, y, out = self._over_links(y, weights)
        rows.sum_each(starts, as_rows(y), as_rows(out))
        return out

    def trimmed_mean(self, y: np.ndarray, trim: float, weights: str = "A") -> np.ndarray:
        starts, y, out = self._over_links(y, weights)
        scratch = np.empty((2, as_rows(y).shape[1]))
        rows.trimmed_mean_of_each(starts, as_rows(y.copy()), float(trim), scratch, as_rows(out))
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
        starts = self._starts("A")
        return slice(starts[0], starts[-1])

    def _exchange(self, channel: int, message: np.ndarray) -> np.ndarray:
        return self._environment.exchange_rows(channel, as_rows(message))

    def _starts(self, weights: str) -> np.ndarray:
        return self._environment.block.mixing.starts_in(
            self._channels.any_with(weights), self._environment.round
        )

    def _over_links(self, y: np.ndarray, weights: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where each agent's links start, y as a kernel takes it, and room for a row for each agent."""
        starts = self._starts(weights)
        if len(y) != starts[-1] - starts[0]:
            raise ValueError(f"expected an array (link, dim, trial) with a row for each link, not {y.shape}")
        y = np.ascontiguousarray(y, np.result_type(y, float))
        return starts, y, np.empty((len(starts) - 1, *y.shape[1:]), y.dtype)

    @cached_property
    def _random(self) -> KeyedRandom:
        block = self._environment.block
        return KeyedRandom(block.seed, block.agents, block.trials, self._environment.steps)

    def _random_in_this_round(self) -> KeyedRandom:
        environment = self._environment
        stream = FIRST_STATE if environment.is_starting else STRATEGY
        if self._drawing_in != (now := (environment.round, environment.wave, stream)):
            self._drawing_in = now
            self._random.seek(environment.round, stream)
        return self._random


def _shaped_like(sent: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """A message travels flat and, among complex data, as complex."""
    heard = heard.reshape(len(heard), *sent.shape[1:-1], -1)
    return heard.real if np.isrealobj(sent) else heard
