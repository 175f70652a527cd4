"""Pajek networks. networkx's reader will not do: it merges repeated labels, and takes edges for arcs."""

import re
from dataclasses import replace

import numpy as np

from adaptnet.io.contents import parsing, read_text
from adaptnet.io.tables import is_number
from adaptnet.topology.files.request import Request
from adaptnet.topology.graph import Graph, Reading

Rows = list[list[str]]
Link = tuple[int, int, str]  # with its weight
SECTIONS = {"network", "vertices", "arcs", "edges", "arcslist", "edgeslist", "matrix"}


def read_pajek(request: Request) -> Graph:
    sections = _sections(read_text(request.path))
    if "vertices" not in sections:
        raise ValueError("it has no *Vertices line. Add one, or set network.format if it is not Pajek")
    if unknown := sections.keys() - SECTIONS:
        raise ValueError(f"its section *{min(unknown)} is not read. Remove it")
    with parsing("Pajek"):
        (count, *first_mode), *vertices = sections["vertices"]
        ids = range(1, int(count) + 1)
        offset = int(first_mode[0]) if first_mode else 0
        arcs, edges = _links(sections, "arcs"), _links(sections, "edges")
        # The matrix of a two-mode network has a row for each node of one kind, and a column for each of the other.
        (edges if offset else arcs).extend(_entries(sections.get("matrix", []), len(ids), offset))
        described = {int(number): rest for number, *rest in vertices}
    links = arcs + edges + ([(k, l, weight) for l, k, weight in edges] if arcs else [])
    weights = np.array([weight for *_, weight in links])
    columns = {"weight": np.where(weights == "", "1", weights)} if any(weights) else None
    graph = Graph.from_edges([link[:2] for link in links], bool(arcs), [1, *ids], columns)
    if graph.agents != len(ids):
        raise ValueError(f"it counts {count} vertices, but uses {graph.agents}. Correct the *Vertices line")
    rows = [described.get(number, []) for number in ids]
    attributes = {"label": np.array([row[0] if row else None for row in rows], object)}
    places = np.array([_place(row[1:3]) for row in rows])
    positions = places if np.isfinite(places).any() else None
    return replace(graph, attributes=attributes, positions=positions, reading=Reading("Pajek"))


def _sections(text: str) -> dict[str, Rows]:
    """The words of each line, under the heading such as *Edges that they follow."""
    sections: dict[str, Rows] = {}
    rows: Rows = []
    for line in text.split("\n"):
        words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line)]
        if line.lstrip().startswith("*"):
            name = words[0][1:].lower()
            if name in ("network", "partition", "vector") and "vertices" in sections:
                break  # a project file goes on to other things
            rows = sections.setdefault(name, [words[1:]] if name == "vertices" else [])
        elif words and not words[0].startswith("%"):
            rows.append(words)
    return sections


def _links(sections: dict[str, Rows], kind: str) -> list[Link]:
    links = [
        (int(l), int(k), rest[0] if rest and is_number(rest[0]) else "")
        for l, k, *rest in sections.get(kind, [])
    ]
    return links + [(int(l), int(k), "") for l, *others in sections.get(f"{kind}list", []) for k in others]


def _entries(matrix: Rows, count: int, offset: int) -> list[Link]:
    if matrix and (len(matrix) != (offset or count) or any(len(row) != count - offset for row in matrix)):
        raise ValueError(f"*Matrix is not {offset or count} rows of {count - offset} numbers")
    return [
        (l, offset + k, cell)
        for l, row in enumerate(matrix, 1)
        for k, cell in enumerate(row, 1)
        if float(cell)
    ]


def _place(words: list[str]) -> tuple[float, float]:
    if len(words) < 2 or not all(map(is_number, words)):
        return np.nan, np.nan
    x, y = (float(word.replace(",", ".")) for word in words)
    return x, 1 - y  # Pajek's y runs down the page
