"""The families of graphs by name, with the settings that each takes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from adaptnet.errors import InputError, suggest
from adaptnet.topology.families import random_graphs, shapes
from adaptnet.topology.families.base_graph import base_graph
from adaptnet.topology.graph import Graph

MOST_AGENTS = 10_000_000


@dataclass(frozen=True)
class Family:
    draw: Callable[..., Graph]
    keys: tuple[str, ...] = ()  # the settings it takes, beside `agents`
    density: str | None = None  # of a random family, and no other: the key to raise when it falls apart
    agents: int = 20  # by default


FAMILIES = {
    "ring": Family(shapes.ring, ("directed",)),
    "path": Family(shapes.path),
    "star": Family(shapes.star),
    "complete": Family(shapes.complete),
    "grid": Family(shapes.grid, ("rows", "columns")),
    "torus": Family(shapes.torus, ("rows", "columns")),
    "hypercube": Family(shapes.hypercube, agents=16),
    "tree": Family(shapes.tree, ("branching",)),
    "barbell": Family(shapes.barbell, ("bridge",)),
    "exponential": Family(shapes.exponential, ("directed",)),
    "one-peer-exponential": Family(shapes.one_peer_exponential, ("directed",)),
    "base": Family(base_graph, ("degree",)),
    "random-regular": Family(random_graphs.random_regular, ("degree",), density="degree"),
    "random-peers": Family(random_graphs.random_peers, ("degree", "period"), density="period"),
    "erdos-renyi": Family(random_graphs.erdos_renyi, ("probability", "directed"), density="probability"),
    "geometric": Family(random_graphs.geometric, ("radius",), density="radius"),
    "small-world": Family(random_graphs.small_world, ("degree", "probability"), density="degree"),
    "scale-free": Family(random_graphs.scale_free, ("degree",), density="degree"),
    "block-model": Family(random_graphs.block_model, ("blocks", "probability", "between"), density="between"),
}

ALIASES = {
    "barabasi-albert": "scale-free",
    "base-k": "base",
    "binary-tree": "tree",
    "cycle": "ring",
    "erdős-rényi": "erdos-renyi",
    "full": "complete",
    "fully-connected": "complete",
    "line": "path",
    "mesh": "grid",
    "one-peer": "one-peer-exponential",
    "random-geometric": "geometric",
    "regular": "random-regular",
    "sbm": "block-model",
    "static-exponential": "exponential",
    "stochastic-block": "block-model",
    "stochastic-block-model": "block-model",
    "watts-strogatz": "small-world",
}


def family_name(word: str, setting: str) -> str:
    """The name in FAMILIES that a user's word stands for."""
    name = word.lower().translate(str.maketrans("_ –", "---"))
    name = ALIASES.get(name, name)
    if name not in FAMILIES:
        raise InputError(f"{setting} = {word!r} is not a family. {suggest(word, FAMILIES)}")
    return name


def generate(name: str, agents: int, seed: int | list[int], **options: Any) -> Graph:
    """The family's first connected draw, or its last draw when connection is too unlikely."""
    family = FAMILIES[name]
    if not family.density:
        return family.draw(agents, **options)
    rng = np.random.default_rng(seed)
    for _ in range(np.clip(200_000 // agents, 8, 200)):  # large draws are slow, and much alike
        graph = family.draw(agents, rng, **options)
        if graph.components()[0] == 1:
            break
    return graph
