"""Graphs made to order, in time proportional to their edges."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from adaptnet.errors import InputError
from adaptnet.topology.graph import Graph

MOST_AGENTS = 10_000_000
MOST_EDGES = 50_000_000  # about 5 GiB while the weights are made


def ring(agents: int, rng: np.random.Generator, directed: bool = False) -> Graph:
    """Agent k is linked to agent k + 1, and the last to the first."""
    k = np.arange(agents)
    return Graph.from_indices(agents, k, (k + 1) % agents, directed)


def geometric(agents: int, rng: np.random.Generator, radius: float | None = None) -> Graph:
    """Agents scattered over the unit square, linked when at most `radius` apart."""
    from scipy.spatial import KDTree

    if radius is None:  # connection sets in at ln N neighbours, and the borders need a few more
        radius = math.sqrt((math.log(agents) + 5) / (math.pi * agents))
    _require_room(agents, min(math.pi * radius * radius, 1), f"network.radius = {radius:g}")
    positions = rng.random((agents, 2))
    l, k = KDTree(positions).query_pairs(radius, output_type="ndarray").T
    return replace(Graph.from_indices(agents, l, k), positions=positions)


def erdos_renyi(
    agents: int, rng: np.random.Generator, probability: float | None = None, directed: bool = False
) -> Graph:
    """Every pair is linked with the same `probability`, independently."""
    if probability is None:  # connection sets in at ln N neighbours
        probability = min((math.log(agents) + 3) / agents, 1)
    _require_room(agents, probability, f"network.probability = {probability:g}")
    # Jump from link to link through the N x N pairs, in place of tossing a coin for each.
    pairs = agents**2
    expected = pairs * probability
    jumps = rng.geometric(probability, size=int(expected + 10 * math.sqrt(expected) + 20))
    chosen = np.cumsum(jumps.clip(max=pairs + 1)) - 1
    l, k = np.divmod(chosen[chosen < pairs], agents)
    keep = directed | (l < k)
    return Graph.from_indices(agents, l[keep], k[keep], directed)


@dataclass(frozen=True)
class Family:
    draw: Callable[..., Graph]
    keys: tuple[str, ...] = ()  # the settings it takes, beside `agents`
    density: str | None = None  # of a random family: the key to raise when it falls apart


FAMILIES = {
    "ring": Family(ring, ("directed",)),
    "geometric": Family(geometric, ("radius",), density="radius"),
    "erdos-renyi": Family(erdos_renyi, ("probability", "directed"), density="probability"),
}


def generate(name: str, agents: int, seed: int, **options: Any) -> Graph:
    """The family's first connected draw, or its last draw when connection is too unlikely."""
    rng = np.random.default_rng(seed)
    for _ in range(np.clip(200_000 // agents, 8, 200)):  # large draws are slow, and much alike
        graph = FAMILIES[name].draw(agents, rng, **options)
        if graph.components()[0] == 1:
            break
    return graph


def _require_room(agents: int, share_of_pairs: float, setting: str) -> None:
    edges = share_of_pairs * agents * (agents - 1) / 2
    if edges > MOST_EDGES:
        raise InputError(
            f"{setting} with network.agents = {agents} makes about {edges:,.0f} edges, "
            f"and the limit is {MOST_EDGES:,}. Lower one of the two."
        )
