"""The families that leave nothing to chance, made in time proportional to their edges."""

import math
from dataclasses import replace

import numpy as np

from adaptnet.errors import InputError
from adaptnet.topology.graph import Graph

MOST_EDGES = 50_000_000  # about 5 GiB while the weights are made


def ring(agents: int, directed: bool = False) -> Graph:
    """Agent k is linked to agent k + 1, and the last to the first."""
    return circulant(agents, [1], directed)


def path(agents: int) -> Graph:
    return grid(agents, rows=1)


def star(agents: int) -> Graph:
    """Agent 0 is the hub."""
    leaves = np.arange(1, agents)
    graph = Graph.from_indices(agents, np.zeros_like(leaves), leaves)
    return replace(graph, positions=np.vstack([[0, 0], on_circle(leaves / len(leaves))]))


def complete(agents: int) -> Graph:
    return circulant(agents, range(1, agents // 2 + 1))


def grid(agents: int, rows: int | None = None, columns: int | None = None, wrap: bool = False) -> Graph:
    """Agents are numbered row by row, and linked to those beside, above and below."""
    rows, columns = _sides(agents, rows, columns)
    k = np.arange(agents)
    row, column = np.divmod(k, columns)
    # Without wrapping, the last row and column get self-loops, which are ignored.
    right = np.ravel_multi_index((row, column + 1), (rows, columns), mode="wrap" if wrap else "clip")
    below = np.ravel_multi_index((row + 1, column), (rows, columns), mode="wrap" if wrap else "clip")
    graph = Graph.from_indices(agents, np.tile(k, 2), np.concatenate([right, below]))
    return replace(graph, positions=np.column_stack([column, -row]).astype(float))


def torus(agents: int, rows: int | None = None, columns: int | None = None) -> Graph:
    """A grid whose opposite borders are linked."""
    return grid(agents, rows, columns, wrap=True)


def hypercube(agents: int) -> Graph:
    """Agents are linked when their numbers differ in one bit."""
    bits = agents.bit_length() - 1
    if agents != 2**bits:
        raise InputError(
            f"network.agents = {agents}: a hypercube needs a power of two. Use {2**bits} or {2 * 2**bits}."
        )
    require_room(agents * bits / 2, agents)
    k, bit = np.nonzero(np.arange(agents)[:, None] & 2 ** np.arange(bits))
    return Graph.from_indices(agents, k, k - 2**bit)


def tree(agents: int, branching: int = 2) -> Graph:
    """Agent 0 is the root. Levels fill in turn, with `branching` children to a parent."""
    k = np.arange(agents)
    graph = Graph.from_indices(agents, k[1:], k[:-1] // branching)
    firsts = [0]  # the first agent of each level
    while firsts[-1] < agents:
        firsts.append(firsts[-1] * branching + 1)
    level = np.searchsorted(firsts, k, side="right") - 1
    across = (k - np.take(firsts, level) + 0.5) / np.diff(firsts)[level]
    return replace(graph, positions=np.column_stack([across, -level / len(firsts)]))


def barbell(agents: int, bridge: int = 0) -> Graph:
    """Two cliques, joined by a path through `bridge` further agents. Each half is a group."""
    if bridge > max(agents - 2, 0):
        raise InputError(
            f"network.bridge = {bridge} leaves no room for the cliques in {agents} agents. Lower it."
        )
    right = (agents - bridge) // 2
    left = agents - bridge - right
    require_room(math.comb(left, 2) + math.comb(right, 2), agents)
    k = np.arange(agents)
    cliques = [np.triu_indices(left, 1), np.add(np.triu_indices(right, 1), agents - right)]
    senders, receivers = np.hstack([*cliques, [k[:-1], k[1:]]])
    places = [
        on_circle(np.arange(1, left + 1) / left) - [2, 0],
        np.linspace([-1, 0], [1, 0], bridge + 2)[1:-1],
        [2, 0] - on_circle(np.arange(right) / right),
    ]
    graph = Graph.from_indices(agents, senders, receivers)
    return replace(graph, positions=np.vstack(places)).with_groups(2 * k // agents)


def exponential(agents: int, directed: bool = False) -> Graph:
    """Agent k is linked to k + 1, k + 2, k + 4 and so on, modulo N."""
    return circulant(agents, _powers_of_two(agents), directed)


def one_peer_exponential(agents: int, directed: bool = True) -> Graph:
    """The exponential graph, one hop at a time: in round j, agent k sends to k + 2^j (Ying et al. 2021)."""
    if not directed:
        raise InputError("network.directed = false, but one-peer-exponential has one-way links. Remove it.")
    hops = _powers_of_two(agents)
    require_room(agents * len(hops), agents)
    return Graph.from_phases([circulant(agents, [hop], directed=True) for hop in hops])


def circulant(agents: int, hops: list[int] | range, directed: bool = False) -> Graph:
    """Agents on a circle, each linked to those that lie `hops` ahead."""
    require_room(agents * len(hops), agents)
    k = np.arange(agents)
    ahead = (k[:, None] + np.array(hops, dtype=int)) % agents
    graph = Graph.from_indices(agents, k.repeat(len(hops)), ahead.ravel(), directed)
    return replace(graph, positions=on_circle(k / agents))


def on_circle(turns: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])


def require_room(edges: float, agents: int, setting: str = "network.graph") -> None:
    if edges > MOST_EDGES:
        raise InputError(
            f"{setting} with network.agents = {agents} makes about {edges:,.0f} edges, "
            f"and the limit is {MOST_EDGES:,}. Lower network.agents, or choose a sparser graph."
        )


def _powers_of_two(agents: int) -> list[int]:
    return [2**j for j in range(max((agents - 1).bit_length(), 1))]


def _sides(agents: int, rows: int | None, columns: int | None) -> tuple[int, int]:
    """The rows and columns of a grid, which is as square as can be unless told otherwise."""
    for key, side in ("rows", rows), ("columns", columns):
        if side and agents % side:
            raise InputError(f"network.{key} = {side} does not divide network.agents = {agents}. Change one.")
    if rows and columns and rows * columns != agents:
        raise InputError(f"network.agents = {agents}, but rows x columns is {rows * columns}. Remove one.")
    if columns:
        return agents // columns, columns
    rows = rows or max(side for side in range(1, math.isqrt(agents) + 1) if agents % side == 0)
    return rows, agents // rows
