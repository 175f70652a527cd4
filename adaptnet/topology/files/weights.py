"""A weight of zero is no link."""

import re
from dataclasses import replace

import numpy as np

from adaptnet.topology.files.request import Request
from adaptnet.topology.graph import Graph, Reading
from adaptnet.topology.records import LinkRecords

# Of the first kind, zero means that nothing gets through. Of the second, it means a perfect link.
STRENGTH = re.compile(
    r"weight|^w$|value|strength|count|prr|pdr|deliver|quality|capacity|bandwidth|connect|linked|^3$"
)
COST = re.compile(
    r"loss|drop|delay|latenc|^[mun]?s$|_[mun]?s$|km|dist|length|time|cost|noise|rtt|error|^id$|index|^key$"
)


def weight_column(records: LinkRecords, request: Request, is_table: bool) -> str | None:
    """The setting, a column called weight or, in a table, the first whose name says that it is one."""
    if isinstance(request.weight, bool):
        return None
    if request.weight is not None:
        return records.column_named(request.weight)
    names = {name.lower(): name for name in records.columns}
    if "weight" in names or not is_table:
        return names.get("weight")
    return next((name for key, name in names.items() if STRENGTH.search(key) and not COST.search(key)), None)


def without_zero_weights(graph: Graph, request: Request) -> Graph:
    found = graph.reading or Reading("")
    records = graph.records
    if not records:
        if request.weight:
            raise ValueError("it says nothing of its links but their ends. Remove network.weight")
        return graph
    is_table = found.layout.startswith("an edge list")
    is_link = records.senders != records.receivers
    if not (name := weight_column(records, request, is_table)):
        only, *others = records.columns
        is_open = is_table and request.weight is None and not (others or COST.search(only.lower()))
        if is_open and (records.numbers(only)[is_link] == 0).any():
            raise ValueError(
                f"column {only!r} holds zeros. Set network.weight = {only!r} if those pairs have no link, "
                "or network.weight = false if they have"
            )
        return graph
    weights = records.numbers(name)
    if zeros := int(np.count_nonzero(weights[is_link] == 0)):
        if (unknown := np.isnan(weights) & is_link).any() and is_table:
            ends = graph.labels[[records.senders[unknown][0], records.receivers[unknown][0]]].tolist()
            raise ValueError(
                f"the pair {ends} has no number in column {name!r}, where zero means no link. Give it one"
            )
        linked = weights != 0
        links = Graph.from_indices(
            graph.agents, records.senders[linked], records.receivers[linked], graph.directed
        ).links
        graph = replace(graph, links=links)
    return replace(graph, reading=found._replace(weight=name, zeros=zeros))
