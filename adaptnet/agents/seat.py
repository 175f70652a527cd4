"""The `agent` that a step sees when it runs as written, on numbers."""

import weakref
from typing import TYPE_CHECKING

import numpy as np

from adaptnet.agents.itinerary import Channels
from adaptnet.agents.mixing import as_rows

if TYPE_CHECKING:
    from adaptnet.agents.host import Host


class Seat:
    def __init__(self, host: "Host", channels: Channels) -> None:
        self.host, self.channels, self.mu = weakref.proxy(host), channels, host.mu

    def gradient(self, w: np.ndarray, sample: int = 0) -> np.ndarray:
        out = np.empty(self.host.shape, self.host.dtype)
        self.host.draw(sample)
        self.host.data.sample.gradient(self.host.conform(w), out)
        return out

    def combine(self, x: np.ndarray, weights: str = "A") -> np.ndarray:
        host, channel = self.host, self.channels.next(weights)
        own, out = as_rows(host.conform(x)), np.empty(host.shape, host.dtype)
        host.links.combine(channel, host.round, own, host.swap(channel, host.round, own), as_rows(out))
        return out
