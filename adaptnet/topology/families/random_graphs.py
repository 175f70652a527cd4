"""The random families, drawn in time about proportional to their edges. A draw may be disconnected."""

import math
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from adaptnet.errors import InputError
from adaptnet.topology.families.shapes import complete, on_circle, require_room
from adaptnet.topology.graph import Graph

DEFAULT_DEGREE = 4
DEFAULT_PERIOD = 64  # random graphs mix in far fewer rounds, so their return does not show


def geometric(agents: int, rng: np.random.Generator, radius: float | None = None) -> Graph:
    """Agents scattered over the unit square, linked when at most `radius` apart."""
    from scipy.spatial import KDTree

    if radius is None:  # connection sets in at ln N neighbours, and the borders need a few more
        radius = math.sqrt((math.log(agents) + 5) / (math.pi * agents))
    edges = min(math.pi * radius * radius, 1) * math.comb(agents, 2)
    require_room(edges, agents, f"network.radius = {radius:g}")
    positions = rng.random((agents, 2))
    l, k = KDTree(positions).query_pairs(radius, output_type="ndarray").T
    return replace(Graph.from_indices(agents, l, k), positions=positions)


def erdos_renyi(
    agents: int, rng: np.random.Generator, probability: float | None = None, directed: bool = False
) -> Graph:
    """Every pair is linked with the same `probability`, independently."""
    probability = _connecting(agents) if probability is None else probability
    l, k = _toss(agents, agents, rng, probability, "probability")
    keep = directed | (l < k)
    return Graph.from_indices(agents, l[keep], k[keep], directed)


def block_model(
    agents: int,
    rng: np.random.Generator,
    blocks: int | list[int] | None = None,
    probability: float | None = None,
    between: float | None = None,
) -> Graph:
    """Pairs are linked with `probability` inside a block, and with `between` across. Each block is a group."""
    sizes = _block_sizes(agents, blocks or min(agents, 2))
    if probability is None:
        probability = _connecting(sizes.min())
    if between is None:  # about a twentieth of the links leave their block, or enough to connect small ones
        between = max(probability / (20 * max(len(sizes) - 1, 1)), _connecting(len(sizes)) / sizes.min() ** 2)
    block = np.arange(len(sizes)).repeat(sizes)
    first = (sizes.cumsum() - sizes)[block]

    l, place = _toss(agents, sizes.max(), rng, probability, "probability")
    inside = np.array([l, first[l] + place])[:, place < sizes[block[l]]]
    l, k = _toss(agents, agents, rng, between, "between")
    l, k = np.hstack([inside, np.array([l, k])[:, block[l] != block[k]]])

    centres = (len(sizes) / 2 + 0.5) * on_circle(block / len(sizes))
    positions = centres + on_circle((np.arange(agents) - first) / sizes[block])
    return replace(Graph.from_indices(agents, l[l < k], k[l < k]), positions=positions).with_groups(block)


def random_regular(agents: int, rng: np.random.Generator, degree: int | None = None) -> Graph:
    """Every agent has `degree` neighbours. Link ends are paired at random, and faulty pairs are switched."""
    if degree is None:
        degree = min(DEFAULT_DEGREE, agents - 1)
    _check_degree(degree, agents, must_be_even=agents % 2 == 1)
    if 2 * degree >= agents > 1:  # in a dense graph, switches would rarely find room
        missing = random_regular(agents, rng, agents - 1 - degree)
        return replace(missing, links=csr_array(complete(agents).links - missing.links))

    l, k = rng.permutation(np.arange(agents).repeat(degree)).reshape(2, -1)
    while (bad := np.flatnonzero(_is_faulty(l, k, agents))[: len(l) // 2]).size:
        other = rng.choice(np.delete(np.arange(len(l)), bad), len(bad), replace=False)
        flip = other[rng.random(len(other)) < 0.5]
        l[flip], k[flip] = k[flip], l[flip]
        taken = np.sort(_codes(l, k, agents))
        free = _is_free(l[bad], k[other], taken, agents) & _is_free(l[other], k[bad], taken, agents)
        bad, other = bad[free], other[free]
        k[bad], k[other] = k[other], k[bad]
    return Graph.from_indices(agents, l, k)


def random_peers(
    agents: int, rng: np.random.Generator, degree: int | None = None, period: int = DEFAULT_PERIOD
) -> Graph:
    """A fresh random regular graph in each of `period` rounds, which then repeat."""
    require_room(period * agents * (degree or DEFAULT_DEGREE) / 2, agents, f"network.period = {period}")
    graph = Graph.from_phases([random_regular(agents, rng, degree) for _ in range(period)])
    return replace(graph, positions=on_circle(np.arange(agents) / agents))


def small_world(
    agents: int, rng: np.random.Generator, degree: int | None = None, probability: float = 0.1
) -> Graph:
    """A ring with `degree` neighbours each, whose links move with `probability` (Watts and Strogatz 1998)."""
    reach = _half_degree(degree, agents)
    l = np.arange(agents).repeat(reach)
    k = (l + np.tile(np.arange(1, reach + 1), agents)) % agents
    moving = np.flatnonzero(rng.random(len(l)) < probability)
    for _ in range(30):  # in a nearly complete graph, a link may have nowhere to go
        if not moving.size:
            break
        target = rng.integers(agents, size=len(moving))
        free = _is_free(l[moving], target, np.sort(_codes(l, k, agents)), agents)
        free &= ~_is_faulty(l[moving], target, agents)
        k[moving[free]] = target[free]
        moving = moving[~free]
    return replace(Graph.from_indices(agents, l, k), positions=on_circle(np.arange(agents) / agents))


def scale_free(agents: int, rng: np.random.Generator, degree: int | None = None) -> Graph:
    """Each newcomer links to `degree` / 2 agents, chosen in proportion to their degrees (Barabási-Albert).

    To choose so is to copy a random end of an earlier link (Batagelj and Brandes 2005).
    """
    m = _half_degree(degree, agents)
    newcomer = np.arange(m, agents).repeat(m)  # the first one links to agents 0 to m - 1
    earlier_ends = 2 * m * (newcomer - m)
    # End 2e of link e is its newcomer. End 2e + 1 is a copy, so follow the copies back to their source.
    ends = newcomer.repeat(2)
    ends[1 : 2 * m : 2] = np.arange(m)
    source = np.arange(len(ends))
    source[2 * m + 1 :: 2] = rng.integers(earlier_ends[m:])
    further = source[source]
    while not np.array_equal(source, further):
        source = further
        further = source[source]
    ends = ends[source]

    chosen = ends[1::2]
    open_links = np.arange(len(newcomer))
    while (again := open_links[_is_faulty(newcomer[open_links], chosen[open_links], agents)]).size:
        chosen[again] = ends[rng.integers(earlier_ends[again])]
        open_links = (m * np.unique(again // m)[:, None] + np.arange(m)).ravel()
    return Graph.from_indices(agents, newcomer, chosen)


def _connecting(agents: int) -> float:
    """A link probability at which most draws are connected, which sets in at ln N neighbours."""
    return min((math.log(agents) + 3) / agents, 1)


def _toss(
    agents: int, columns: int, rng: np.random.Generator, probability: float, key: str
) -> tuple[np.ndarray, np.ndarray]:
    """The cells of a table that come up heads. Jumping from head to head saves a toss for each cell."""
    cells = agents * columns
    expected = cells * probability
    require_room(expected / 2, agents, f"network.{key} = {probability:g}")
    draws = int(expected + 10 * math.sqrt(expected) + 20)
    jumps = rng.geometric(probability, size=draws) if probability else np.zeros(0, dtype=int)
    heads = np.cumsum(jumps.clip(max=cells + 1)) - 1
    return np.divmod(heads[heads < cells], columns)


def _block_sizes(agents: int, blocks: int | list[int]) -> np.ndarray:
    if isinstance(blocks, int) and blocks <= agents:
        return agents // blocks + (np.arange(blocks) < agents % blocks)
    if isinstance(blocks, list) and sum(blocks) == agents:
        return np.array(blocks)
    raise InputError(
        f"network.blocks = {blocks} does not fit network.agents = {agents}. "
        "Give at most that many blocks, or sizes with that sum."
    )


def _half_degree(degree: int | None, agents: int) -> int:
    if degree is None:
        return min(DEFAULT_DEGREE, agents) // 2
    _check_degree(degree, agents, must_be_even=True)
    return degree // 2


def _check_degree(degree: int, agents: int, must_be_even: bool) -> None:
    if degree >= agents or (must_be_even and degree % 2):
        kind = "an even degree" if must_be_even else "a degree"
        raise InputError(
            f"network.degree = {degree} is impossible in this family with {agents} agents. "
            f"Give {kind} below {agents}."
        )
    require_room(agents * degree / 2, agents, f"network.degree = {degree}")


def _codes(l: np.ndarray, k: np.ndarray, agents: int) -> np.ndarray:
    """One number for each undirected link."""
    return np.minimum(l, k) * agents + np.maximum(l, k)


def _is_faulty(l: np.ndarray, k: np.ndarray, agents: int) -> np.ndarray:
    """Which links are self-loops, or repeat an earlier one."""
    codes = _codes(l, k, agents)
    ordered = np.sort(codes)
    # Telling which copy came first is slow, so only the links of agents that have a repeat are asked.
    repeated = np.isin(np.minimum(l, k), ordered[1:][np.diff(ordered) == 0] // agents, kind="table")
    suspects = np.flatnonzero(repeated)
    repeated[suspects[np.unique(codes[suspects], return_index=True)[1]]] = False
    return repeated | (l == k)


def _is_free(l: np.ndarray, k: np.ndarray, taken: np.ndarray, agents: int) -> np.ndarray:
    """Which links could be added to those with the sorted codes `taken`."""
    codes = _codes(l, k, agents)
    return (l != k) & (taken.take(taken.searchsorted(codes), mode="clip") != codes)
