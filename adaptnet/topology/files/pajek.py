"""Pajek networks. networkx's reader will not do: it merges repeated labels, and takes edges for arcs."""

import re
from dataclasses import replace

import numpy as np

from adaptnet.tables import is_number, read_text
from adaptnet.topology.files.request import Request, parsing
from adaptnet.topology.graph import Graph

Rows = list[list[str]]


def read_pajek(request: Request) -> Graph:
    sections = _sections(read_text(request.path))
    if "vertices" not in sections:
        raise ValueError("it has no *Vertices line. Add one, or set network.format if it is not Pajek")
    with parsing("Pajek"):
        (count, *_), *vertices = sections["vertices"]
        ids = range(1, int(count) + 1)
        arcs, edges = _links(sections, "arcs"), _links(sections, "edges")
        for l, row in enumerate(sections.get("matrix", []), 1):
            arcs += [(l, k) for k, weight in enumerate(row, 1) if float(weight)]
        described = {int(number): rest for number, *rest in vertices}
    graph = Graph.from_edges(arcs + edges + [(k, l) for l, k in edges], bool(arcs), [1, *ids])
    if graph.agents != len(ids):
        raise ValueError(f"it counts {count} vertices, but uses {graph.agents}. Correct the *Vertices line")
    rows = [described.get(number, []) for number in ids]
    attributes = {"label": np.array([row[0] if row else None for row in rows], object)}
    places = np.array([_place(row[1:3]) for row in rows])
    return replace(graph, attributes=attributes, positions=places if np.isfinite(places).any() else None)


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


def _links(sections: dict[str, Rows], kind: str) -> list[tuple[int, int]]:
    pairs = [(int(l), int(k)) for l, k, *_ in sections.get(kind, [])]
    return pairs + [(int(l), int(k)) for l, *others in sections.get(f"{kind}list", []) for k in others]


def _place(words: list[str]) -> tuple[float, float]:
    if len(words) < 2 or not all(map(is_number, words)):
        return np.nan, np.nan
    x, y = (float(word.replace(",", ".")) for word in words)
    return x, 1 - y  # Pajek's y runs down the page
