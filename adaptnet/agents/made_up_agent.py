"""An `agent` on made-up numbers, for checking and tracing a step before there is a network."""

from collections.abc import Sequence

import numpy as np

from adaptnet.agents.strategies.base_agent import BaseAgent, Decay

PERIOD = 20_000  # of the made-up numbers along dim


def links_under(weights: str) -> int:
    """Of each agent: to itself, and to imaginary neighbours. Only those of "A" can be part of a state."""
    return 2 if weights == "A" else 3


class MadeUpAgent(BaseAgent):
    """Each answer depends only on the agent's own values, its id, the trial and the round."""

    def __init__(
        self,
        ids: Sequence[int],
        trials: range,
        dim: int,
        dtype: np.dtype,
        decay: Decay | None = None,
        own_pace: bool = False,
        precision: int = 8,
    ) -> None:
        self.ids = np.array(ids)
        self.trials = trials
        self.dim = dim
        self.dtype = dtype
        self.decay = decay
        self.precision = precision
        self.own_pace = own_pace
        self.count = 0  # of rounds
        self.step_size = 0.011 + 0.001 * (self.ids % 7)[:, None, None]
        self.was_asked_for_id = False

    @property
    def id(self) -> np.ndarray:
        self.was_asked_for_id = True
        return self.ids[:, None, None].copy()

    @property
    def round(self) -> int | np.ndarray:
        return np.full((len(self.ids), 1, 1), self.count) if self.own_pace else self.count

    def zeros(self) -> np.ndarray:
        return np.zeros((len(self.ids), self.dim, len(self.trials)), self.dtype)

    def gradient(self, w: np.ndarray, sample: int = 0) -> np.ndarray:
        u, _ = self.data(sample)
        return w + (
            u if w.shape[1] <= self.dim else self.normal(w.shape[1])
        )  # buffers may follow the parameters

    def data(self, sample: int = 0) -> tuple[np.ndarray, np.ndarray]:
        if not 0 <= sample < 1024:
            raise ValueError(f"sample = {sample}: a round has the samples 0 to 1023")
        numbers = self.normal(self.dim + 1) * (0.6 + 0.8j if self.dtype.kind == "c" else 1)
        return numbers[:, 1:].copy(), numbers[:, :1].copy()

    def combine(self, x: np.ndarray, weights: str = "A", bytes: int | None = None) -> np.ndarray:
        return 0.9 * np.broadcast_to(x, (len(self.ids), *x.shape[1:-1], len(self.trials)))

    def neighbours(
        self, x: np.ndarray, weights: str = "A", bytes: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        heard = self.combine(x)
        others = [heard] * (links_under(weights) - 1)
        values = np.stack(np.broadcast_arrays(x, *others), axis=1).reshape(-1, *heard.shape[1:])
        return values, np.ones((len(values), 1, len(self.trials)), bool)

    def link_weights(self, weights: str = "A") -> np.ndarray:
        return np.tile([0.5, 0.3, 0.2][: links_under(weights)], len(self.ids))[:, None, None]

    def to_links(self, x: np.ndarray, weights: str = "A") -> np.ndarray:
        return np.repeat(x, links_under(weights), axis=0)

    def sum_links(self, y: np.ndarray, weights: str = "A") -> np.ndarray:
        if np.ndim(y) < 3 or len(y) != links_under(weights) * len(self.ids):
            raise ValueError("expected a link array (link, dim, trial), as agent.neighbours gives")
        return 1.0 * y.reshape(len(self.ids), -1, *y.shape[1:]).sum(axis=1)

    def trimmed_mean(self, y: np.ndarray, trim: float, weights: str = "A") -> np.ndarray:
        return self.sum_links(y, weights) / links_under(weights)

    def uniform(self, count: int) -> np.ndarray:
        agent, index, trial = np.ix_(self.ids, np.arange(min(count, PERIOD)), np.array(self.trials))
        numbers = np.sin(1 + 3.1 * agent + 1.7 * index + 5.3 * trial + self.count) ** 2
        return np.tile(numbers, (1, -(-count // PERIOD), 1))[:, :count]

    def normal(self, count: int) -> np.ndarray:
        return 4 * self.uniform(count) - 2
