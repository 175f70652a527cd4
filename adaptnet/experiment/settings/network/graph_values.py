"""The forms in which users write a graph: a family's name, a networkx graph, edges, or a sequence of those."""

import math
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from adaptnet.topology.families.catalogue import family_name
from adaptnet.topology.graph import Graph
from adaptnet.topology.records import as_columns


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


def pairs_of_ids(edges: Any) -> list[list[Any]]:
    pairs = edges.tolist() if hasattr(edges, "tolist") else edges
    if isinstance(pairs, str | dict) or not hasattr(pairs, "__iter__") or not (pairs := list(pairs)):
        raise ValueError("it should list pairs of ids, like [[0, 1], [1, 2]]. A lone agent is [[0, 0]]")
    for pair in pairs:
        is_pair = isinstance(pair, list | tuple) and (
            len(pair) == 2 or (len(pair) == 3 and isinstance(pair[2], dict))
        )
        if not is_pair or not all(isinstance(end, Integral | str) for end in pair[:2]):
            raise ValueError(f"{pair!r} is not an edge. Give two ids, each a whole number or a name")
    return [[int(end) if isinstance(end, Integral) else end for end in pair] for pair in pairs]


def graph_of_edges(edges: list[list[Any]], directed: bool) -> Graph:
    columns = as_columns([edge[2] if len(edge) > 2 else {} for edge in edges])
    return Graph.from_edges([edge[:2] for edge in edges], directed, columns=columns)


def stored_edges(graph: Graph) -> list[list[Any]]:
    """From which `graph_of_edges` rebuilds the links, and those of their attributes that are numbers."""
    if not (records := graph.records):
        return graph.pairs()
    ends = graph.labels[np.column_stack([records.senders, records.receivers])].tolist()
    rows = [
        {
            name: float(one)
            for name, one in zip(records.columns, row)
            if isinstance(one, Real) and math.isfinite(one)
        }
        for row in zip(*records.columns.values())
    ]
    listed = {tuple(pair) for pair in ends} | ({(k, l) for l, k in ends} if not graph.directed else set())
    others = [pair for pair in graph.pairs() if tuple(pair) not in listed]
    return [[*pair, row] if row else pair for pair, row in zip(ends, rows)] + others


def graphs_in_turn(sequence: Any) -> list[Any]:
    if not isinstance(sequence, list | tuple) or not sequence:
        raise ValueError('it should list graphs, like ["ring", "star"] or [[[0, 1]], [[1, 2]]]')
    return [
        family_or_graph(entry, f"network.sequence[{i}]")
        if isinstance(entry, str | Graph) or hasattr(entry, "nodes")
        else pairs_of_ids(entry)
        for i, entry in enumerate(sequence)
    ]
