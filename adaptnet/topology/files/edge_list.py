"""Edge lists: a table with a sender and a receiver in each row, and perhaps Gephi's Type."""

import re

import numpy as np

from adaptnet.tables import Table, as_numbers, is_number
from adaptnet.topology.files.headings import MOST_HEADINGS, plain, without_names, without_titles
from adaptnet.topology.files.request import Request
from adaptnet.topology.graph import Graph

COLUMN_NAMES = [
    ("source", "target"),
    ("source", "destination"),
    ("src", "dst"),
    ("sender", "receiver"),
    ("from", "to"),
    ("node1", "node2"),
    ("nodea", "nodeb"),
    ("id1", "id2"),
]


def read_edge_list(table: Table, request: Request) -> Graph:
    rows = named_edges(table.cells)
    if rows is None:
        table = _count_as_title(table)
    types = np.strings.lower(rows[:, 2]) if rows is not None and rows.shape[1] > 2 else np.array([], str)
    ends = (without_names(without_titles(table.cells)) if rows is None else rows)[:, :2]
    if not len(ends):
        raise ValueError("it holds no edges. Write one per line, as two ids")
    if (broken := (ends != "").sum(axis=1) < 2).any():
        row = table.cells[-len(ends) :][broken.argmax()]
        raise ValueError(f"the row {' '.join(row).strip()!r} is not an edge. Give it two ids")

    edges = _ids(ends)
    both_ways = edges[np.flatnonzero(np.isin(types, ["undirected", "mutual"])), ::-1]
    edges = np.vstack([edges, both_ways])
    directed = bool(request.directed or (types == "directed").any())
    graph = Graph.from_edges(edges, directed)
    if rows is None and not request.layout:
        _refuse_counts(edges)
    for title in table.titles:
        if title.isdecimal():
            graph = Graph.from_edges(edges, directed, nodes=_counted_ids(int(title), graph.labels))
        elif all(map(is_number, re.split(r"[\s,;|]+", title))):
            raise ValueError(f"the row {title!r} is separated unlike the rest. Use one separator throughout")
    return graph


def _count_as_title(table: Table) -> Table:
    """A node count below a title of several words has been taken for a row."""
    rows = table.cells[:MOST_HEADINGS]
    first = next((number for number, row in enumerate(rows) if is_number(row[0])), len(rows))
    if first + 1 < len(rows) and not any(rows[first, 1:]) and is_number(rows[first + 1, 0]):
        return Table([*table.titles, rows[first, 0]], table.cells[first + 1 :])
    return table


def named_edges(cells: np.ndarray) -> np.ndarray | None:
    """The senders, the receivers and any types, if a header names their columns."""
    for number, row in enumerate(cells[:MOST_HEADINGS]):
        names = plain(row)
        for pair in COLUMN_NAMES:
            if set(pair) <= set(names):
                columns = [names.index(name) for name in (*pair, "type") if name in names]
                below = cells[number + 1 :, columns]
                # A title such as "Links from here to there" has nothing below its words,
                # and an agent called "Node 2" comes up again.
                is_title = len(below) and not (below[:, :2] != "").all(axis=1).any()
                if not is_title and not any((below[:, :2] == name).any() for name in row[columns[:2]]):
                    return below
    return None


def _ids(ends: np.ndarray) -> np.ndarray:
    """Plain integers where that loses nothing, since they sort far faster than text."""
    is_plain = np.strings.isdecimal(ends) & (~np.strings.startswith(ends, "0") | (ends == "0"))
    longest = np.strings.str_len(ends).max()
    if longest < 19 and is_plain.all():
        return ends.astype(int)
    for cell in dict.fromkeys(ends[~np.strings.isalnum(ends)].tolist()):
        value = as_numbers(np.array([cell])) if cell[-1].isdigit() else None
        if value is not None and ("," in cell or value[0] % 1):
            raise ValueError(
                f"{cell} is not an id. Begin each row with two whole numbers or names, "
                "or set network.radius if the rows are positions"
            )
    return ends.astype(f"U{longest}")


def _refuse_counts(edges: np.ndarray) -> None:
    nodes, count = map(str, edges[0])
    if count == str(len(edges) - 1) and nodes == str(len(np.unique(edges[1:]))):
        raise ValueError(
            f"its first row, '{nodes} {count}', could be an edge or the counts of nodes and edges. "
            'Set network.format = "edges" if it is an edge, or put # before it'
        )


def _counted_ids(count: int, labels: np.ndarray) -> range:
    """The ids that a node count on the first line adds to those that have an edge."""
    if count == len(labels):
        return range(0)
    if labels.dtype.kind == "i" and len(labels) < count <= 2 * len(labels):
        first = min(int(labels[0]), 1)  # ids count from 0 or from 1
        if first >= 0 and labels[-1] < first + count:
            return range(first, first + count)
    raise ValueError(
        f"its first line counts {count} nodes, but its edges join {len(labels)}. Correct or remove that line"
    )
