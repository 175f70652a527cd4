"""The forms in which users write a graph: a family's name, a networkx graph, edges, or a sequence of those."""

from numbers import Integral
from pathlib import Path
from typing import Any

from adaptnet.topology.families import family_name
from adaptnet.topology.graph import Graph


def family_or_graph(graph: Any, setting: str = "network.graph") -> str | Graph:
    if isinstance(graph, str):
        if Path(graph).suffix:
            raise ValueError("it should name a family. Give a file as network.file")
        return family_name(graph, setting)
    if isinstance(graph, Graph):
        return graph
    import networkx as nx

    if not isinstance(graph, nx.Graph):
        raise ValueError("it should be a family or a networkx graph. Give others as edges, matrix or file")
    return Graph.from_networkx(graph)


def pairs_of_ids(edges: Any) -> list[list[int | str]]:
    pairs = edges.tolist() if hasattr(edges, "tolist") else edges
    if isinstance(pairs, str | dict) or not hasattr(pairs, "__iter__") or not (pairs := list(pairs)):
        raise ValueError("it should list pairs of ids, like [[0, 1], [1, 2]]. A lone agent is [[0, 0]]")
    for pair in pairs:
        is_pair = isinstance(pair, list | tuple) and len(pair) == 2
        if not is_pair or not all(isinstance(end, Integral | str) for end in pair):
            raise ValueError(f"{pair!r} is not an edge. Give two ids, each a whole number or a name")
    return [[end if isinstance(end, str) else int(end) for end in pair] for pair in pairs]


def graphs_in_turn(sequence: Any) -> list[Any]:
    if not isinstance(sequence, list | tuple) or not sequence:
        raise ValueError('it should list graphs, like ["ring", "star"] or [[[0, 1]], [[1, 2]]]')
    return [
        family_or_graph(entry, f"network.sequence[{i}]")
        if isinstance(entry, str | Graph) or hasattr(entry, "nodes")
        else pairs_of_ids(entry)
        for i, entry in enumerate(sequence)
    ]
