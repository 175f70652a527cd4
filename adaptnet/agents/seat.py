"""The `agent` that a step sees when it runs as written, on numbers. `strategy.Agent` describes it."""

import weakref
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from adaptnet.agents.dice import Dice
from adaptnet.agents.draws import STRATEGY
from adaptnet.agents.impaired import ImpairedMixing
from adaptnet.agents.itinerary import Channels
from adaptnet.agents.jit import kernel
from adaptnet.agents.mixing import Mixing, as_rows, weighted_sums

if TYPE_CHECKING:
    from adaptnet.agents.host import Host


class Seat:
    def __init__(self, host: "Host", channels: Channels) -> None:
        self.host, self.channels = weakref.proxy(host), channels

    @property
    def round(self) -> int:
        return int(self.host.round)

    @property
    def mu(self) -> np.ndarray:
        after, power = self.host.block.mu_decay
        return self.host.mu / (1 + self.round / after) ** power if power else self.host.mu

    def gradient(self, w: np.ndarray, sample: int = 0) -> np.ndarray:
        out = np.empty(self.host.shape, self.host.dtype)
        self.host.draw(sample)
        self.host.data.sample.gradient(self.host.conform(w), out)
        return out

    def combine(self, x: np.ndarray, weights: str = "A", bytes: int | None = None) -> np.ndarray:
        host, channel, message = self.host, self.channels.next(weights), self.host.conform(x, whole=False)
        out = np.empty_like(message)
        host.links.combine(channel, host.round, as_rows(message), self.swap(channel, message), as_rows(out))
        return out.real if np.isrealobj(x) else out

    def neighbours(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        channel, message = self.channels.next("A"), self.host.conform(x, whole=False)
        values, arrived = self.listen(self.host.links, channel, message, self.swap(channel, message))
        return values.real if np.isrealobj(x) else values, arrived

    def swap(self, channel: int, message: np.ndarray) -> np.ndarray:
        return self.host.swap(channel, self.round, as_rows(message))

    def listen(
        self, links: Mixing | ImpairedMixing, channel: int, message: np.ndarray, received: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """What each of the host's links delivers, and whether it does."""
        mixing, own = self.host.block.mixing, as_rows(message)
        starts = mixing.starts[mixing.matrices[channel, self.round % mixing.matrices.shape[1]]]
        entries = slice(starts[0], starts[-1])
        values = np.concatenate([own, received]).take(mixing.senders[entries], axis=0)
        heard = values.view(message.dtype).reshape(len(values), *message.shape[1:])
        if not isinstance(links, ImpairedMixing) or links.gates.table.slot[channel] < 0:
            return heard, np.ones((len(values), 1, self.host.shape[2]), bool)
        links.listen(channel, self.round, own, received, values)
        arrived = links.gates.is_open[entries, None] > 0
        return np.where(arrived, heard, np.repeat(message, np.diff(starts), axis=0)), arrived

    def to_links(self, x: np.ndarray) -> np.ndarray:
        return np.repeat(x, np.diff(self.starts), axis=0)

    def sum_links(self, y: np.ndarray) -> np.ndarray:
        if y.ndim != 3 or len(y) != self.starts[-1] - self.starts[0]:
            raise ValueError(f"expected an array (link, dim, trial) with a row for each link, not {y.shape}")
        y = np.ascontiguousarray(y, np.result_type(y, float))
        out = np.empty((self.host.shape[0], *y.shape[1:]), y.dtype)
        links = np.arange(len(y), dtype=np.uint32)  # NumPy's own sums promise no order
        weighted_sums(
            self.starts - self.starts[0], links, np.ones(len(y)), as_rows(y), as_rows(y), as_rows(out)
        )
        return out

    def squared_norm(self, x: np.ndarray) -> np.ndarray:
        out = np.zeros((len(x), 1, x.shape[2]))
        _add_squares(np.ascontiguousarray(x, np.result_type(x, float)), out)
        return out

    def uniform(self, count: int) -> np.ndarray:
        return self._dice().uniform(count)

    def normal(self, count: int) -> np.ndarray:
        return self._dice().normal(count)

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each agent's links lie among the entries of the host's Mixing."""
        mixing = self.host.block.mixing
        return mixing.starts[mixing.matrices[dict(self.channels.planned)["A"], 0]]

    @property
    def entries(self) -> slice:
        return slice(self.starts[0], self.starts[-1])

    @cached_property
    def dice(self) -> Dice:
        return Dice(self.host.block.seed, self.host.block.agents, self.host.block.trials)

    def _dice(self) -> Dice:
        # What `init` draws is apart from what round 0 does.
        place = (self.round, STRATEGY + self.host.is_starting)
        if (self.dice.round, self.dice.stream) != place:
            self.dice.seek(*place)
        return self.dice


@kernel
def _add_squares(x: np.ndarray, out: np.ndarray) -> None:
    for k in range(x.shape[0]):
        for m in range(x.shape[1]):
            for t in range(x.shape[2]):
                out[k, 0, t] += (x[k, m, t] * x[k, m, t].conjugate()).real
