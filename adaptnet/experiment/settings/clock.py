"""The [clock] section: how long links and agents would take. It changes no iterate."""

from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np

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
    compute: np.ndarray  # (agent,), like the next two
    straggler_chance: np.ndarray
    straggler_factor: np.ndarray


class Clock(Settings):
    """Simulated time. An agent proceeds once its neighbours' messages have arrived.

    Per link, `latency` is in seconds, or "distance", and `bandwidth` in bytes a second, without limit if it
    is left out. Per agent, `compute` is the seconds that one gradient takes. In each round, with
    `straggler_chance`, an agent computes `straggler_factor` times slower.
    """

    section: ClassVar[str] = "clock"

    latency: Latency = 0.0
    bandwidth: Amount | None = None
    compute: NonNegativePerAgent = 0.0
    straggler_chance: NonNegativePerAgent = 0.0
    straggler_factor: PositivePerAgent = 10.0

    def build(
        self, graph: Graph, seed: int, links: LinkModel, weights: dict[str, list[dict[str, Any]]]
    ) -> Speeds:
        """`weights` holds each strategy's matrices in each phase, and so the links that must have a speed."""
        if links.participation is not None:
            raise InputError(
                "clock cannot time links.participation: neighbours could not tell an agent that sits a round "
                "out from a slow one. Remove one of the two, or schedule the absences in links.events."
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
        if is_distance(self.latency):
            matrices = [
                matrix for phases in weights.values() for phase in phases for matrix in phase.values()
            ]
            l, k = sum(matrices, graph.links).nonzero()
            latency = PerLink.of(0, l, k, travel_seconds(self.latency, graph, l, k))
        else:
            latency = per_link(self.latency, graph, seed, "clock.latency", AMOUNT)
        bandwidth = per_link(
            np.inf if self.bandwidth is None else self.bandwidth, graph, seed, "clock.bandwidth", AMOUNT
        )
        speeds = Speeds(latency, bandwidth, compute, chance, factor)
        for label, phases in weights.items():
            for matrix in (matrix for phase in phases for matrix in phase.values()):
                self._require_speeds(speeds, graph, label, *matrix.nonzero())
        return speeds

    def _require_speeds(self, speeds: Speeds, graph: Graph, label: str, l: np.ndarray, k: np.ndarray) -> None:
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
