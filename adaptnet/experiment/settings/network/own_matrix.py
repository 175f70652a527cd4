"""A user's own combination matrix, written out or in a file. Its graph holds the weights as a column."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from adaptnet.errors import InputError
from adaptnet.topology.files import read_graph
from adaptnet.topology.graph import Graph
from adaptnet.topology.matrix import combination_matrix, square, sums_to_one, unrounded
from adaptnet.topology.records import LinkRecords


def matrix_of(graph: Graph) -> csc_array:
    assert graph.records
    l, k, columns = graph.records
    return csc_array((columns["weight"], (l, k)), shape=graph.links.shape)


def graph_of_values(values: Any, transpose: bool, setting: str = "network.matrix") -> Graph:
    A = square(values, setting)
    entries = combination_matrix(A.T if transpose else A, setting).tocoo()
    l, k = entries.coords
    return replace(
        Graph.from_indices(A.shape[0], l, k, True), records=LinkRecords(l, k, {"weight": entries.data})
    )


def graph_of_file(path: Path, transpose: bool, directed: bool | None, settings: dict[str, Any]) -> Graph:
    source = read_graph(path, directed, wants_matrix=True, **settings)
    setting = f"network.matrix = {str(path)!r}"
    if (A := weights_in(source)) is None:
        raise InputError(
            f"{setting} does not give each link one weight. For its links alone, give it as network.file."
        )
    A, error = unrounded(A.T.tocsc() if transpose else A)
    graph = graph_of_values(A, False, setting)
    assert source.reading
    notes = ["it is transposed"] if transpose else []
    if error:
        notes.append(f"its rounded weights are rescaled, since a sum was off by {error:.2g}")
    reading = source.reading._replace(notes=(*source.reading.notes, *notes))
    return replace(source, links=graph.links, directed=True, records=graph.records, reading=reading)


def weights_in(graph: Graph) -> csc_array | None:
    """As [sender, receiver], with the diagonal. None unless a file gave each link one."""
    if not (graph.records and graph.reading and graph.reading.weight):
        return None
    k = np.arange(graph.agents)
    l, k = (np.r_[ends, k] for ends in graph.links.nonzero())
    try:
        least, most = graph.records.values_on(graph.reading.weight, l, k, both_ways=not graph.directed)
    except ValueError:  # some are words
        return None
    if np.isnan(least[l != k]).any() or (most > least).any():
        return None
    return square(csc_array((np.nan_to_num(least), (l, k)), shape=graph.links.shape), "network.matrix")


def require_no_weights(graph: Graph, source: str) -> None:
    """A file of combination weights may be meant as the weights, or only as the links."""
    if not (graph.records and graph.reading):
        return
    is_matrix = (
        graph.reading.layout.startswith("a matrix")
        or (graph.records.senders == graph.records.receivers).any()
    )
    if not is_matrix or (A := weights_in(graph)) is None or (A.data <= 0).any() or (A.data == 1).all():
        return
    if (by_columns := sums_to_one(A)) or sums_to_one(A.T.tocsc()):
        raise InputError(
            f"{source} holds weights whose {'columns' if by_columns else 'rows'} sum to one. To combine with them, "
            f"give it as network.matrix{'' if by_columns else ', with network.transpose = true'}. To use only its "
            "links, set network.rule."
        )


def with_links_of(weights: Any, graph: Graph) -> Graph:
    """The graph with any further links that `network.own_weights` uses."""
    A = square(weights, "network.own_weights")
    if graph.phases:
        raise InputError("network.own_weights needs one fixed graph, not a sequence. Use network.rule.")
    if A.shape[0] != graph.agents:
        raise InputError(
            f"network.own_weights is for {A.shape[0]} agents, but the network has {graph.agents}. "
            "Give a row and a column for each."
        )
    l, k = A.nonzero()
    return replace(
        graph, links=(graph.links + Graph.from_indices(graph.agents, l, k, graph.directed).links).sign()
    )
