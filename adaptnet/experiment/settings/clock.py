"""The [clock] section: how long links and agents take. Without a timeout it changes no iterate."""

from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from adaptnet.errors import InputError
from adaptnet.experiment.settings.base import Settings
from adaptnet.experiment.settings.distance import checked_distance, is_distance, travel_seconds
from adaptnet.experiment.settings.links import AMOUNT, Amount
from adaptnet.experiment.settings.per_link import per_link
from adaptnet.io.values import Checked, NonNegativePerAgent, PositivePerAgent, per_agent
from adaptnet.topology.graph import Graph
from adaptnet.topology.links import LinkModel, PerLink

Latency = Annotated[
    Any, Checked(lambda value: (checked_distance if is_distance(value) else AMOUNT.check)(value))
]


class Speeds(NamedTuple):
    latency: PerLink
    bandwidth: PerLink
    compute: np.ndarray  # (agent,), like the rest
    straggler_chance: np.ndarray
    straggler_factor: np.ndarray
    uplink: np.ndarray
    downlink: np.ndarray

    def all_reduce_seconds(self, size: int) -> float:
        """Around the agents in their order. Each of its hops waits for the slowest link."""
        agents = len(self.compute)
        if agents == 1:
            return 0.0
        l, k = ring_of(agents)
        speed = np.minimum(self.bandwidth.at(l, k), np.minimum(self.uplink[l], self.downlink[k]))
        return 2 * (agents - 1) * float(np.max(self.latency.at(l, k) + size / agents / speed))

    def quickest_step(self, graph: Graph, size: int, timeout: float) -> float:
        """Of any agent, if all begin together: a gradient, and then the wait for a message from each neighbour."""
        l, k = graph.links.nonzero()
        sent, received = (np.bincount(ends, minlength=graph.agents) for ends in (l, k))
        shared = np.maximum((sent / self.uplink)[l], (received / self.downlink)[k])
        waits = np.zeros(graph.agents)
        np.maximum.at(
            waits, k, self.latency.at(l, k) + size * np.maximum(1 / self.bandwidth.at(l, k), shared)
        )
        return round(float(np.min(self.compute + np.minimum(waits, timeout))), 9)


def ring_of(agents: int) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(agents), np.roll(np.arange(agents), -1)


class Clock(Settings):
    """Simulated time. An agent proceeds once its neighbours' messages have arrived, or after `timeout` seconds.

    Per link, `latency` is in seconds, or "distance", and `bandwidth` in bytes a second. Per agent, `uplink` and
    `downlink` are bytes a second that its links share, and `compute` is the seconds that one gradient takes.
    A speed that is left out has no limit. In each step, with `straggler_chance`, an agent computes
    `straggler_factor` times slower. With a timeout, `seconds` is the length of the run.
    """

    section: ClassVar[str] = "clock"

    latency: Latency = 0.0
    bandwidth: Amount | None = None
    uplink: PositivePerAgent | None = None
    downlink: PositivePerAgent | None = None
    compute: NonNegativePerAgent = 0.0
    straggler_chance: NonNegativePerAgent = 0.0
    straggler_factor: PositivePerAgent = 10.0
    timeout: Annotated[float, Field(ge=0, le=1e12, strict=True)] | None = None
    seconds: Annotated[float, Field(gt=0, le=1e12, strict=True)] | None = None

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.seconds and self.timeout is None:
            raise InputError(
                "clock.seconds is the length of a run with clock.timeout. Set that, or use rounds."
            )
        return self

    def build(self, graph: Graph, seed: int, links: LinkModel, used: dict[str, sparse.csr_array]) -> Speeds:
        """`used` holds each strategy's links, which must have a speed."""
        if links.participation is not None and not links.has_timeout:
            raise InputError(
                "clock cannot time links.participation without clock.timeout: neighbours would wait for ever for "
                "an agent that sits a round out. Set a timeout, or schedule the absences in links.events."
            )
        if links.gossip and links.delay:
            raise InputError(
                "clock cannot time gossip with links.delay: a pair would hear a message from a round in which "
                "none was sent. Use clock.latency in place of links.delay."
            )
        compute, chance, factor = (
            per_agent(getattr(self, key), graph.agents, seed, f"clock.{key}")
            for key in ("compute", "straggler_chance", "straggler_factor")
        )
        if chance.max() > 1:
            raise InputError(f"clock.straggler_chance reaches {chance.max():g}. Give a chance, of at most 1.")
        if factor.min() < 1:
            raise InputError(f"clock.straggler_factor falls to {factor.min():g}. Give a factor of 1 or more.")
        if chance.any() and not compute.any():
            raise InputError("clock.straggler_chance is set, but computing takes no time. Set clock.compute.")
        everywhere = sum(used.values(), graph.links)
        if is_distance(self.latency):
            l, k = everywhere.nonzero()
            latency = PerLink.of(0, l, k, travel_seconds(self.latency, graph, l, k))
        else:
            latency = per_link(self.latency, graph, seed, "clock.latency", AMOUNT, everywhere)
        bandwidth, uplink, downlink = (
            np.inf if speed is None else speed for speed in (self.bandwidth, self.uplink, self.downlink)
        )
        speeds = Speeds(
            latency,
            per_link(bandwidth, graph, seed, "clock.bandwidth", AMOUNT, everywhere),
            compute,
            chance,
            factor,
            per_agent(uplink, graph.agents, seed, "clock.uplink"),
            per_agent(downlink, graph.agents, seed, "clock.downlink"),
        )
        for label, matrix in used.items():
            self._require_speeds(speeds, graph, label, *matrix.nonzero())
        return speeds

    def _require_speeds(self, speeds: Speeds, graph: Graph, label: str, l: np.ndarray, k: np.ndarray) -> None:
        if not len(l):
            return
        # A draw or an attribute covers the network's own links only. The references and `general` may use others.
        keys = self.latency.keys() if isinstance(self.latency, dict) else set()
        is_partial = "uniform" in keys or ("attribute" in keys and "default" not in keys)
        faults = {
            "latency has no value for": is_partial & (graph.links[l, k] == 0),
            "bandwidth is 0, or not given, on": ~(speeds.bandwidth.at(l, k) > 1e-50),
        }
        for fault, flags in faults.items():
            if (faulty := flags & (l != k)).any():
                i = faulty.argmax()
                sender, receiver = graph.labels[[l[i], k[i]]].tolist()
                raise InputError(
                    f"clock.{fault} the link from {sender!r} to {receiver!r}, which {label} uses. "
                    "Give every link a value above zero: one number, a matrix, or a table with a default."
                )
