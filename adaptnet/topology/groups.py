"""Groups of agents: how they are found, and how narrow the way between them is."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from adaptnet.errors import InputError, suggest
from adaptnet.topology.graph import Graph
from adaptnet.topology.spectrum import perron

MOST_SEARCHED_EDGES = 1_000_000  # the search runs in Python


class Bottleneck(NamedTuple):
    group: str
    size: int
    edges_leaving: int
    conductance: float | None  # None for a lone group, or a network in several parts


def by_attribute(graph: Graph, name: str) -> Graph:
    """A group for each value of a node attribute, and one for the agents that lack it."""
    if name not in graph.attributes:
        mend = suggest(name, ["communities", *graph.attributes])
        raise InputError(f"network.groups = {name!r} is not an attribute of the nodes. {mend}")
    return graph.with_groups(["(none)" if value is None else str(value) for value in graph.attributes[name]])


def by_community(graph: Graph, seed: int) -> Graph:
    """The groups that the Louvain method finds, numbered in the order of their first agents."""
    import networkx as nx

    if graph.edges > MOST_SEARCHED_EDGES:
        raise InputError(
            f"network.groups = 'communities' is limited to {MOST_SEARCHED_EDGES:,} edges, and the network "
            f"has {graph.edges:,}. Name a node attribute, or list each agent's group."
        )
    undirected = nx.Graph()
    undirected.add_nodes_from(range(graph.agents))
    undirected.add_edges_from(sorted(np.column_stack(graph.links.nonzero()).tolist()))
    groups = np.zeros(graph.agents, dtype=int)
    for number, members in enumerate(
        sorted(nx.community.louvain_communities(undirected, seed=seed), key=min)
    ):
        groups[list(members)] = number
    return graph.with_groups(groups)


def bottleneck(graph: Graph, A: csc_array) -> list[Bottleneck]:
    """For each group S, its size, the edges that leave it, and its conductance under the Perron vector p:

        sum of p_k a_lk over k in S and l outside / min(p(S), 1 - p(S))

    For a reversible A, 1 - lambda_2 is at most twice any conductance (Cheeger's inequality).
    """
    if graph.groups is None:
        return []
    group = graph.groups
    count = len(graph.group_names)
    l, k = graph.links.nonzero()
    leaving = np.bincount(group[l], group[l] != group[k], count).astype(int)
    conductance = [None] * count
    if count > 1 and graph.components()[0] == 1:
        p = perron(A)
        entries = A.tocoo()
        l, k = entries.coords
        flow = np.bincount(group[k], p[k] * entries.data * (group[l] != group[k]), count)
        mass = np.bincount(group, p)
        conductance = (flow / np.minimum(mass, 1 - mass)).tolist()
    return list(
        map(Bottleneck, graph.group_names, np.bincount(group).tolist(), leaving.tolist(), conductance)
    )
