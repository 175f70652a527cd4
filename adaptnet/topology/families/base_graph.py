"""The Base-(k+1) graph (Takezawa, Sato, Bao, Niwa and Yamada 2023).

In each of a few rounds an agent has at most k neighbours, and after them all agents hold the exact average, for any N.
"""

from dataclasses import replace
from itertools import combinations, zip_longest

import numpy as np
from scipy.sparse import csc_array

from adaptnet.errors import InputError
from adaptnet.topology.families.shapes import on_circle
from adaptnet.topology.graph import Graph
from adaptnet.topology.rules import complete_columns

Round = list[tuple[int, int, float]]  # two agents, and the weight that each gives the other
MOST_AGENTS = 100_000


def base_graph(agents: int, degree: int = 1) -> Graph:
    if agents * degree > MOST_AGENTS:
        raise InputError(
            f"network.graph = 'base' is limited to agents x degree = {MOST_AGENTS:,}. Lower one."
        )
    rounds = _base(list(range(agents)), degree) or [[]]
    weights = tuple(_matrix(agents, edges) for edges in rounds)
    graphs = [Graph.from_indices(agents, *A.nonzero()) for A in weights]
    return replace(
        Graph.from_phases(graphs), positions=on_circle(np.arange(agents) / agents), weights=weights
    )


def _matrix(agents: int, edges: Round) -> csc_array:
    table = np.array(edges).reshape(-1, 3)
    l, k = table[:, :2].astype(int).T
    return complete_columns(agents, np.r_[l, k], np.r_[k, l], np.tile(table[:, 2], 2))


def _base(agents: list[int], k: int) -> list[Round]:
    """The factors of N up to k + 1 are left for last, if that is shorter."""
    _, rest = _factors(len(agents), k)
    rows = [agents[i : i + rest] for i in range(0, len(agents), rest)]
    across = _side_by_side([_hypercube(list(column), k) for column in zip(*rows)])
    return min(_simple(agents, k), _side_by_side([_simple(row, k) for row in rows]) + across, key=len)


def _factors(count: int, k: int) -> tuple[list[int], int]:
    """Those up to k + 1, the largest first, and what is left."""
    factors = []
    for factor in range(min(k + 1, count), 1, -1):
        while count % factor == 0:
            factors.append(factor)
            count //= factor
    return factors, count


def _hypercube(agents: list[int], k: int) -> list[Round]:
    """Agents on a grid with sides of at most k + 1 average along one axis after another."""
    sides, _ = _factors(len(agents), k)
    grid = np.reshape(agents, sides or [1])
    lines = [np.moveaxis(grid, axis, -1).reshape(-1, side).tolist() for axis, side in enumerate(sides)]
    return [[edge for line in along for edge in _clique(line)] for along in lines]


def _clique(agents: list[int]) -> Round:
    return [(a, b, 1 / len(agents)) for a, b in combinations(agents, 2)]


def _side_by_side(sequences: list[list[Round]]) -> list[Round]:
    return [[edge for edges in together for edge in edges or []] for together in zip_longest(*sequences)]


def _simple(agents: list[int], k: int) -> list[Round]:
    """A part for each digit of N in base k + 1. Each averages alone, and then takes in all the smaller ones."""
    if _factors(len(agents), k)[1] == 1:
        return _hypercube(agents, k)
    parts: list[list[list[int]]] = []  # as many groups as its digit, each with a power of k + 1 agents
    left = agents
    while left:
        size = 1
        while size * (k + 1) <= len(left):
            size *= k + 1
        parts.append([left[i : i + size] for i in range(0, len(left) // size * size, size)])
        left = left[len(parts[-1]) * size :]
    members = [[agent for group in part for agent in group] for part in parts]
    alone = _side_by_side([_hypercube(some, k) for some in members])
    sequences = [alone]
    for j, part in enumerate(parts[:-1]):
        later = [agent for some in members[j + 1 :] for agent in some]
        weight = len(members[j]) / (len(part) * (len(members[j]) + len(later)))
        exchange = [(agent, partner, weight) for group in part for agent, partner in zip(later, group)]
        spreading = _side_by_side([_hypercube(group, k) for group in part])
        sequences.append([[]] * (len(alone) + j) + [exchange] + spreading)
    return _side_by_side(sequences)
