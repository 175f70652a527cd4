"""Where to draw each agent. A graph gets the same layout every time."""

import numpy as np
from scipy.sparse import csgraph, csr_array

from adaptnet.topology.graph import Graph

MOST_RELAXED = 400  # relaxing takes time in N^2
MOST_PARTS = 200  # smaller parts than these are drawn as scattered dots
MOST_VISITS = 2e7  # links that the searches from all the pivots may visit


def layout(graph: Graph) -> np.ndarray:
    """The graph's own positions (agent, 2), or else places whose distances follow the hop distances."""
    if graph.positions is not None and not np.isnan(graph.positions).any():
        return np.array(graph.positions, float)
    links = graph.with_direction(False).links
    if graph.positions is not None:
        return _completed(np.array(graph.positions, float), links)
    _, part = graph.components(strong=False)
    sizes = np.bincount(part)
    members = np.split(np.argsort(part, kind="stable"), sizes.cumsum()[:-1])
    places = np.random.default_rng(0).random((graph.agents, 2))
    # Each part gets a square with an area to match its size. They stand in columns, largest first.
    x = y = column = 0.0
    height = np.sqrt(max(float(sizes.max()), graph.agents / 2))
    for rank, one in enumerate(np.argsort(-sizes, kind="stable")):
        agents = members[one]
        side = np.sqrt(sizes[one])
        if y + side > height:
            x = x + column
            y = 0
            column = 0
        if rank < MOST_PARTS and len(agents) > 1:
            places[agents] = _connected_layout(links[agents][:, agents])
        places[agents] = (0.1 + 0.8 * places[agents]) * side + [x, y]
        y = y + side
        column = max(column, side)
    return places


def _completed(places: np.ndarray, links: csr_array) -> np.ndarray:
    """An agent without coordinates goes among its neighbours, a little aside so that it shows."""
    missing = np.flatnonzero(np.isnan(places).any(axis=1))
    nudge = 0.01 * (np.nanmax(places, axis=0) - np.nanmin(places, axis=0)).max()
    places[missing] = np.nanmean(places, axis=0)
    heard = links[missing]
    count = heard.sum(axis=1)[:, None]
    for _ in range(50):
        places[missing] = (places[missing] + heard @ places) / (1 + count)
    places[missing] += nudge * np.random.default_rng(0).standard_normal((len(missing), 2))
    return places


def _connected_layout(links: csr_array) -> np.ndarray:
    """Places in the unit square."""
    places = _pivot_mds(links)
    places /= abs(places).max()
    # Agents with the same neighbours would hide one another.
    places += 0.3 / np.sqrt(len(places)) * (np.random.default_rng(0).random(places.shape) - 0.5)
    if len(places) <= MOST_RELAXED:
        places = _relaxed(places, csgraph.shortest_path(links, unweighted=True))
    return 0.5 + (places - (places.max(axis=0) + places.min(axis=0)) / 2) / np.ptp(places, axis=0).max()


def _pivot_mds(links: csr_array) -> np.ndarray:
    """Brandes and Pich's classical scaling, on the hops to a few agents that lie far apart."""
    agents = links.shape[0]
    hops = []
    nearest = np.full(agents, np.inf)
    for _ in range(min(agents, int(np.clip(MOST_VISITS / links.nnz, 6, 50)))):
        hops.append(csgraph.dijkstra(links, indices=nearest.argmax(), unweighted=True))
        nearest = np.minimum(nearest, hops[-1])
    C = np.array(hops).T ** 2
    C -= C.mean(axis=0)
    C -= C.mean(axis=1, keepdims=True)
    power, axes = np.linalg.eigh(C.T @ C)
    return (C @ axes[:, :-3:-1]) / np.maximum(power[:-3:-1], 1e-9 * power[-1]) ** 0.25


def _relaxed(places: np.ndarray, hops: np.ndarray) -> np.ndarray:
    """Stress majorisation: each agent moves to where the others would have it, with the near ones' say greatest."""
    np.fill_diagonal(hops, np.inf)
    weights = hops**-2
    z = places @ [1, 1j] * np.sqrt(len(places))
    for _ in range(60):
        apart = z[:, None] - z
        wanted = weights @ z + (apart / (hops * (abs(apart) + 1e-9))).sum(axis=1)
        z = 0.1 * z + 0.9 * wanted / weights.sum(axis=1)
    return np.column_stack([z.real, z.imag])
