"""Draws which links are open, for many independent paths of the theory. A run's own draws are keyed, in agents/."""

from typing import NamedTuple

import numpy as np

from adaptnet.topology.links import LinkModel
from adaptnet.topology.records import link_keys


class Links(NamedTuple):
    """What is set for the links from l to k. Chances and levels are columns."""

    l: np.ndarray
    k: np.ndarray
    drop: np.ndarray
    renewal: np.ndarray  # that a link draws its state anew, in place of keeping the last
    failure: np.ndarray
    pair: np.ndarray
    levels: np.ndarray  # of the quantiser, on each side of zero
    edge: np.ndarray  # both directions have one number
    delay: np.ndarray
    noise: np.ndarray  # a standard deviation


class LinkDraws:
    def __init__(self, model: LinkModel, agents: int, paths: int, rng: np.random.Generator) -> None:
        self.model = model
        self.agents = agents
        self.paths = paths
        self.rng = rng
        self.present: np.ndarray | None = None  # (agent, path)
        self._known: dict[int, Links] = {}
        self._edges: dict[int, int] = {}
        self._is_down: dict[tuple[int, int], np.ndarray] = {}

    def of(self, l: np.ndarray, k: np.ndarray) -> Links:
        """The same arrays always give the same answer."""
        if id(l) not in self._known:
            model = self.model
            drop = model.drop.at(l, k)
            keys = link_keys(np.minimum(l, k), np.maximum(l, k)).tolist() if model.failure else []
            edge = np.array([self._edges.setdefault(key, len(self._edges)) for key in keys], int)
            renewal = model.renewal(l, k)
            chances = (
                x[:, None]
                for x in (drop, renewal, model.failure.at(l, k), model.gossip.at(l, k), model.levels(l, k))
            )
            delay = model.delay.at(l, k).astype(int)
            self._known[id(l)] = Links(l, k, *chances, edge, delay, np.sqrt(model.noise_variance.at(l, k)))  # type: ignore[call-arg]
        return self._known[id(l)]

    def begin_round(self) -> None:
        """Absences, gossip and failures hold for all the exchanges of a round."""
        if self.model.participation is not None:
            self.present = self._uniform(self.agents) < self.model.participation[:, None]
        self._pair = self.rng.integers(1, self.model.gossip.values.max(initial=1) + 1, self.paths)
        self._by_edge = self._uniform(0)

    def arrivals(self, links: Links, exchange: int) -> np.ndarray:
        """(link, path). A link to oneself is open if one is present."""
        model = self.model
        is_open = ~self._losses(links, exchange) if model.drop else np.ones((len(links.l), self.paths), bool)
        if self.present is not None:
            is_open &= self.present[links.l] & self.present[links.k]
        if model.gossip:
            is_open &= (links.pair == self._pair) | (links.l == links.k)[:, None]
        if model.failure:
            self._by_edge = np.vstack([self._by_edge, self._uniform(len(self._edges) - len(self._by_edge))])
            is_open &= self._by_edge[links.edge] >= links.failure
        return is_open

    def _losses(self, links: Links, exchange: int) -> np.ndarray:
        is_down = self._uniform(len(links.l)) < links.drop
        if self.model.burst:
            key = id(links.l), exchange
            keeps = self._uniform(len(links.l)) >= links.renewal
            self._is_down[key] = is_down = np.where(keeps, self._is_down.get(key, is_down), is_down)
        return is_down

    def _uniform(self, rows: int) -> np.ndarray:
        return self.rng.random((rows, self.paths), np.float32)
