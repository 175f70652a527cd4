"""The [links] section: simulated impairments. They are seeded, and leave the agents' data as they were."""

from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from adaptnet.errors import InputError
from adaptnet.experiment.settings.base import Settings
from adaptnet.experiment.settings.per_link import Bounds, link_ends, per_link, positions
from adaptnet.io.values import PositivePerAgent, Whole, per_agent
from adaptnet.topology import links
from adaptnet.topology.graph import Graph

CHANCE = Bounds(1)
DELIVERY = Bounds(1, perfect=1)
AMOUNT = Bounds()
ROUNDS, BITS = Bounds(1000, whole=True), Bounds(52, whole=True)
Chance = Annotated[Any, CHANCE.validator]
Amount = Annotated[Any, AMOUNT.validator]
Rounds = Annotated[Any, ROUNDS.validator]
Bits = Annotated[Any, BITS.validator]
NEVER = 2**62


class Event(Settings):
    """From round `start` until just before round `stop`, or for ever, part of the network is out of reach.

    `absent` agents leave, and rejoin with the state that they had. The agents in `split` are cut off from the
    rest, but carry on. The links in `cut` are down both ways.
    """

    section: ClassVar[str] = "links.events"

    start: Whole = Field(ge=1, lt=NEVER)
    stop: Whole | None = Field(None, lt=NEVER)
    absent: list[int | str] = Field(default_factory=list)
    split: list[int | str] = Field(default_factory=list)
    cut: list[tuple[int | str, int | str]] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.stop is not None and self.stop <= self.start:
            raise InputError(
                f"links.events has stop = {self.stop} and start = {self.start}. Make stop the later."
            )
        if not (self.absent or self.split or self.cut):
            raise InputError(
                f"links.events has nothing happen at round {self.start}. Give absent, split or cut."
            )
        return self

    def build(self, graph: Graph) -> links.Event:
        absent, apart = np.zeros((2, graph.agents), bool)
        absent[positions(self.absent, graph, "links.events.absent")] = True
        apart[positions(self.split, graph, "links.events.split")] = True
        l, k = graph.links.nonzero()
        across = apart[l] != apart[k]
        a, b = link_ends(list(map(list, self.cut)), graph, "links.events.cut")
        cut = links.PerLink.of(0, np.r_[l[across], a, b], np.r_[k[across], b, a], 1)
        return links.Event(self.start - 1, (self.stop or NEVER) - 1, absent, cut)


class Links(Settings):
    """What happens to messages. A missing message's weight returns to the receiver.

    `drop` is the share that is lost, in runs of mean length `burst` if that is set. `delivery` is 1 - drop.
    `failure` is the chance that a link is down both ways in a round. `noise_variance` is per entry of a
    delivered message, `delay` is in rounds, and `quantisation_bits` is per real number. `participation` is an
    agent's chance of taking part in a round.
    """

    section: ClassVar[str] = "links"

    drop: Chance = 0.0
    delivery: Chance | None = None
    burst: Amount = 0.0
    failure: Chance = 0.0
    noise_variance: Amount = 0.0
    delay: Rounds = 0
    quantisation_bits: Bits = 0
    participation: PositivePerAgent = 1.0
    events: list[Event] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.delivery is not None and self.drop != 0:
            raise InputError(
                "links.drop and links.delivery are both given, and each is 1 less the other. Keep one."
            )
        return self

    def build(self, graph: Graph, seed: int, is_gossip: bool, phases: int) -> links.LinkModel:
        def resolved(key: str, bounds: Bounds) -> links.PerLink:
            return per_link(getattr(self, key), graph, seed, f"links.{key}", bounds)

        drop = resolved("drop", CHANCE)
        if self.delivery is not None:
            delivery = resolved("delivery", DELIVERY)
            drop = links.PerLink(1 - delivery.default, delivery.keys, 1 - delivery.values)
        participation = per_agent(self.participation, graph.agents, seed, "links.participation")
        if participation.max() > 1:
            raise InputError(
                f"links.participation reaches {participation.max():g}. Give a chance, of at most 1."
            )
        model = links.LinkModel(
            drop=drop,
            burst=resolved("burst", AMOUNT),
            failure=resolved("failure", CHANCE),
            noise_variance=resolved("noise_variance", AMOUNT),
            delay=resolved("delay", ROUNDS),
            bits=resolved("quantisation_bits", BITS),
            participation=participation if participation.min() < 1 else None,
            events=tuple(event.build(graph) for event in self.events),
            gossip=links.numbered_pairs(graph.links) if is_gossip else links.PerLink(),
        )
        if model:
            _require_sensible(model, graph, phases)
        return model


def _require_sensible(model: links.LinkModel, graph: Graph, phases: int) -> None:
    l, k = graph.links.nonzero()
    drop, burst = model.drop.at(l, k), model.burst.at(l, k)
    if burst.any() and not drop.any():
        raise InputError("links.burst is set, but no message is lost. Set links.drop to the share that is.")
    if (short := (burst > 0) & (burst * (1 - drop) < 1 - 1e-12) & (drop < 1)).any():
        i = short.argmax()
        raise InputError(
            f"links.burst = {burst[i]:g}, but at drop = {drop[i]:g} even independent losses come in runs of "
            f"{1 / (1 - drop[i]):.3g}. Raise it, or remove it."
        )
    if (model.bits.at(l, k) == 1).any():
        raise InputError("links.quantisation_bits = 1 leaves room for the sign only. Use 2 or more.")
    if model.delay and phases > 1:
        raise InputError(
            "links.delay needs a fixed network, and this one varies with the round. Remove one of the two."
        )
    alive = model.arrival(l, k) > 0
    if (parts := Graph.from_indices(graph.agents, l[alive], k[alive], directed=True).components()[0]) > 1:
        raise InputError(
            f"links.drop or links.failure is 1 on links that hold the network together, leaving {parts} parts. "
            'Lower it, or use the strategy "non-cooperative" or links.events.'
        )
