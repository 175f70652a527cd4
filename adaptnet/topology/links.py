"""What can go wrong on the links of a network, as chances and sizes. The draws are made by the agents."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from adaptnet.topology.records import link_keys


@dataclass(frozen=True)
class PerLink:
    """One value for every link, but for some exceptions."""

    default: float = 0.0
    keys: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # ascending
    values: np.ndarray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, default: float, l: np.ndarray, k: np.ndarray, values: np.ndarray | float) -> PerLink:
        keys, first = np.unique(link_keys(l, k), return_index=True)
        return cls(default, keys, np.broadcast_to(values, len(l))[first].astype(float))

    def at(self, l: np.ndarray, k: np.ndarray) -> np.ndarray:
        """The values of the links from l to k. An agent's link to itself is perfect, and gets zero."""
        found = np.full(len(l), self.default)
        if len(self.keys):
            keys = link_keys(l, k)
            place = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
            found = np.where(self.keys[place] == keys, self.values[place], found)
        return np.where(l == k, 0.0, found)

    def __bool__(self) -> bool:
        return bool(self.default or self.values.any())


class Event(NamedTuple):
    """In rounds `start` to `stop` - 1, counted from 0, some agents are away and some links are cut."""

    start: int
    stop: int
    absent: np.ndarray  # (agent,)
    cut: PerLink

    def silences(self, l: np.ndarray, k: np.ndarray) -> np.ndarray:
        """On which of the links from l to k nothing is sent."""
        return (self.cut.at(l, k) > 0) | self.absent[l]


class Attack(NamedTuple):
    is_liar: np.ndarray  # (agent,)
    kind: str
    size: float


@dataclass(frozen=True)
class LinkModel:
    drop: PerLink = field(default_factory=PerLink)  # the share of messages that are lost
    burst: PerLink = field(default_factory=PerLink)  # the mean length of a run of losses; 0 if independent
    failure: PerLink = field(default_factory=PerLink)  # the chance that both directions are down in a round
    noise_variance: PerLink = field(default_factory=PerLink)
    delay: PerLink = field(default_factory=PerLink)
    bits: PerLink = field(default_factory=PerLink)  # per real number; 0 sends it whole
    participation: np.ndarray | None = None  # (agent,)
    events: tuple[Event, ...] = ()
    gossip: PerLink = field(default_factory=PerLink)  # the pairs, numbered from 1: one is open in a round
    attack: Attack | None = None
    timeout: float | None = None  # the seconds after which an agent stops waiting, if it ever does

    def __bool__(self) -> bool:
        return bool(
            self.is_random or self.burst or self.delay or self.events or self.attack or self.has_timeout
        )

    @property
    def has_timeout(self) -> bool:
        return self.timeout is not None

    @property
    def is_shared(self) -> bool:
        """Whether one draw decides several links, or all the exchanges of a round."""
        chances = np.r_[
            self.failure.default,
            self.failure.values,
            [] if self.participation is None else self.participation,
        ]
        return bool(self.gossip or ((chances > 0) & (chances < 1)).any())

    @property
    def between_events(self) -> LinkModel:
        return replace(self, events=())

    def during(self, round: int, l: np.ndarray, k: np.ndarray, agents: int) -> LinkModel:
        """For the links from l to k in one round: its events, and messages that are not yet due, as certainties."""
        is_closed = self.delay.at(l, k) > round
        present = np.ones(agents) if self.participation is None else self.participation
        for event in self.events:
            if event.start <= round < event.stop:
                is_closed |= event.cut.at(l, k) > 0
                present = present * ~event.absent
        failure = PerLink.of(0, l, k, np.where(is_closed, 1, self.failure.at(l, k)))
        return replace(self, events=(), failure=failure, participation=present if present.min() < 1 else None)

    @property
    def is_random(self) -> bool:
        """Whether anything but fixed delays and events happens to the messages."""
        drawn = self.drop or self.failure or self.noise_variance or self.bits or self.gossip
        return bool(drawn) or self.participation is not None

    @property
    def longest_delay(self) -> int:
        return int(max(self.delay.default, self.delay.values.max(initial=0)))

    @property
    def longest_burst(self) -> float:
        return float(max(self.burst.default, self.burst.values.max(initial=0)))

    def sending(self, l: np.ndarray) -> np.ndarray:
        """The chance that l sends on a given link in a round, outside events."""
        chance = np.ones(len(l)) if self.participation is None else self.participation[l]
        return chance / self.gossip.values.max() if self.gossip else chance

    def size(self, l: np.ndarray, k: np.ndarray, numbers: int, whole: int) -> np.ndarray:
        """The bytes of a message on each link. A quantised one also carries its scale."""
        bits = self.bits.at(l, k)
        return np.where(bits > 0, np.minimum(np.ceil(bits * numbers / 8) + 8, whole), whole)

    def renewal(self, l: np.ndarray, k: np.ndarray) -> np.ndarray:
        """The chance that a link draws its state anew. A run of losses ends when it does, and comes up."""
        return 1 / np.maximum(self.burst.at(l, k) * (1 - self.drop.at(l, k)), 1)

    def levels(self, l: np.ndarray, k: np.ndarray) -> np.ndarray:
        """Of each link's quantiser, on each side of zero. Without one, 0."""
        bits = self.bits.at(l, k)
        return np.where(bits > 0, 2 ** (bits - 1) - 1, 0)

    def arrival(self, l: np.ndarray, k: np.ndarray) -> np.ndarray:
        """The chance that k hears l in a round, outside events."""
        chance = self.sending(l) * (1 - self.drop.at(l, k)) * (1 - self.failure.at(l, k))
        if self.gossip:  # a strategy's own matrix may have links that the graph lacks
            chance = chance * ((self.gossip.at(l, k) > 0) | (l == k))
        return chance if self.participation is None else chance * self.participation[k]

    def lift(self, l: np.ndarray, k: np.ndarray) -> np.ndarray:
        """For any two of these links in one round, the chance that both are open over the product of their chances.

        Losses are drawn apart. A link from an agent to itself is open whenever the agent takes part.
        """
        is_link = l != k
        edge = link_keys(np.minimum(l, k), np.maximum(l, k))
        both_links = np.outer(is_link, is_link)
        same_edge = both_links & (edge[:, None] == edge)
        works = 1 - self.failure.at(l, k)
        lift = 1 / np.where(same_edge, np.maximum.outer(works, works).clip(1e-150), 1)
        if self.gossip:
            lift *= np.where(both_links, same_edge * self.gossip.values.max(), 1)
        if self.participation is not None:
            rarity = 1 / self.participation.clip(1e-50)
            lift *= np.where((k[:, None] == l) | (k[:, None] == k), rarity[k, None], 1)
            lift *= np.where(is_link[:, None] & ((l[:, None] == l) | (l[:, None] == k)), rarity[l, None], 1)
        return lift

    def mean(self, A: sparse.csc_array) -> sparse.csc_array:
        """The expected weights: what does not arrive is given to the receiver itself."""
        if not self:
            return A
        entries = A.tocoo()
        lost = entries.data * (1 - self.arrival(entries.row, entries.col)) * (entries.row != entries.col)
        missing = sparse.csc_array((lost, (entries.row, entries.col)), shape=A.shape)
        return A - missing + sparse.diags_array(missing.sum(axis=0), format="csc")


def numbered_pairs(links: sparse.csr_array) -> PerLink:
    """Both directions of each undirected link, under one number."""
    l, k = sparse.triu(links, 1).nonzero()
    return PerLink.of(0, np.r_[l, k], np.r_[k, l], np.tile(np.arange(1, len(l) + 1), 2))
