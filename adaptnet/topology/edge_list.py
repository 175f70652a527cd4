"""Edge lists: a table with a sender and a receiver in each row. Further columns play no part."""

import re
from itertools import takewhile
from pathlib import Path

import numpy as np

from adaptnet.tables import is_number, read_table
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


def read_edge_list(path: Path, directed: bool) -> Graph:
    table = read_table(path, comments=("#", "%"))
    edges = _edges(table.rows)
    if not edges:
        raise ValueError("it holds no edges. Write one per line, as two ids")
    for edge, row in zip(edges, table.rows[-len(edges) :]):
        if len(edge) < 2 or not all(edge):
            raise ValueError(f"the row {' '.join(row).strip()!r} is not an edge. Give it two ids")
    _refuse_lookalikes(table.rows, edges)

    graph = Graph.from_edges(edges, directed)
    for title in table.titles:
        if title.isdecimal():
            graph = Graph.from_edges(edges, directed, nodes=_counted_ids(int(title), graph.labels))
        elif all(map(is_number, re.split(r"[\s,;|]+", title))):
            raise ValueError(f"the row {title!r} is separated unlike the rest. Use one separator throughout")
    return graph


def _edges(rows: list[list[str]]) -> list[list[str]]:
    """The two ids of every row below the headings."""
    for number, row in enumerate(rows[:10]):
        names = [re.sub(r"[\W_]", "", cell.lower()) for cell in row]
        for pair in COLUMN_NAMES:
            if set(pair) <= set(names):
                l, k = map(names.index, pair)
                edges = [[below[l], below[k]] for below in rows[number + 1 :]]
                # A title such as "Links from here to there" has nothing below its words,
                # and an agent called "Node 2" comes up again.
                is_title = edges and not any(map(all, edges))
                if not is_title and not any(row[l] in edge or row[k] in edge for edge in edges):
                    return edges
    return [row[:2] for row in rows[_headings(rows) :]]


def _headings(rows: list[list[str]]) -> int:
    """How many rows are titles or column names, told by their being unlike the rows below."""
    if len(rows) < 2:
        return 0
    # Blanks cut a title into words, which spill over the last column.
    width = max(sum(map(bool, row)) for row in rows[len(rows) // 2 :])
    wordy = takewhile(lambda row: not is_number(row[0]) and any(map(str.isalpha, row[width:])), rows)
    top = len(list(wordy))

    # Column names are words above a column of numbers.
    names = len(list(takewhile(lambda row: not any(map(is_number, row)), rows[top:])))
    named = all(all(row[:width]) for row in rows[top : top + names][-1:])
    below = zip(*rows[top + names :])
    numeric = [all(map(is_number, column)) for column in below]
    return top + names if named and (all(numeric[:2] or [False]) or any(numeric[2:])) else top


def _refuse_lookalikes(rows: list[list[str]], edges: list[list[str]]) -> None:
    """Tables that would read as a graph, but not as the one that was meant."""
    if len(edges) == len(rows[-1]) > 2 and all(set(row) <= {"0", "1"} for row in rows[-len(edges) :]):
        raise ValueError("it looks like an adjacency matrix. List its edges, one per line")
    ids = {cell for edge in edges[1:] for cell in edge}
    if edges[0] == [str(len(ids)), str(len(edges) - 1)]:
        raise ValueError(
            f"its first row, {' '.join(edges[0])!r}, could be an edge or the counts of nodes and edges. "
            "Move it down if it is an edge, or put # before it"
        )
    for cell in sorted(ids.union(edges[0])):
        if is_number(cell) and ("," in cell or not float(cell).is_integer()):
            raise ValueError(f"{cell} is not an id. Begin each row with two whole numbers or names")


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
