"""GML, JSON and networkx's own edge lists. Nodes are keyed by id, so repeated labels stay distinct agents."""

import ast
import json
import re
from dataclasses import replace
from typing import Any

import numpy as np

from adaptnet.io.contents import parsing, read_text
from adaptnet.topology.files.arrays import from_variables
from adaptnet.topology.files.request import Request
from adaptnet.topology.graph import Graph, Reading


def read_gml(request: Request) -> Graph:
    import networkx as nx

    # networkx refuses parallel edges unless the file announces them, which few files do. A title goes too.
    text = re.sub(r"(?is)\A.*?\bgraph\s*\[", "graph [ multigraph 1 ", read_text(request.path), count=1)
    with parsing("GML"):
        source = nx.parse_gml(text, label="id")
    return replace(Graph.from_networkx(source), reading=Reading("GML"))


def read_json(request: Request) -> Graph:
    text = read_text(request.path)
    with parsing("JSON"):
        data = json.loads(text)
    if isinstance(data, dict) and "nodes" in data and data.keys() & {"links", "edges"}:
        return _node_link(data, request)
    if isinstance(data, list) and data and all(isinstance(row, list) for row in data):
        return _array(data, request)
    raise ValueError(
        'its JSON is neither a matrix, nor pairs of ids, nor "nodes" with "links" or "edges". Make it one'
    )


def _node_link(data: dict[str, Any], request: Request) -> Graph:
    def hashable(id: Any) -> Any:
        return tuple(id) if isinstance(id, list) else id

    with parsing("node-link JSON"):
        nodes = {hashable(node.pop("id", k)): node for k, node in enumerate(data["nodes"])}
        links = data["links" if "links" in data else "edges"]
        edges = [(hashable(link.pop("source")), hashable(link.pop("target")), link) for link in links]
    if len(nodes) < len(data["nodes"]):
        raise ValueError(
            f'it lists {len(data["nodes"])} nodes under {len(nodes)} ids. Give each its own "id"'
        )
    graph = Graph.from_records(nodes, edges, bool(data.get("directed", request.directed)))
    return replace(graph, reading=Reading("node-link JSON"))


def _array(rows: list[list[Any]], request: Request) -> Graph:
    if all(len(row) == 2 and all(isinstance(end, str) for end in row) for row in rows):
        return replace(Graph.from_edges(rows, bool(request.directed)), reading=Reading("pairs of ids"))
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]) or not all(isinstance(cell, int | float) for cell in row):
            raise ValueError(f"its row {number} is not {len(rows[0])} numbers, as a matrix needs. Mend it")
    return from_variables({"array": np.array(rows)}, request)


def read_with_dictionaries(request: Request) -> Graph:
    """Lines such as `1 2 {'weight': 4}`."""
    edges = []
    for number, line in enumerate(read_text(request.path).split("\n"), 1):
        if line.strip() and not line.startswith("#"):
            with parsing(f"on line {number}, where two ids and a dictionary should be"):
                sender, receiver, attributes = line.split(maxsplit=2)
                edges.append((sender, receiver, dict(ast.literal_eval(attributes))))
    graph = Graph.from_records({end: {} for edge in edges for end in edge[:2]}, edges, bool(request.directed))
    return replace(graph, reading=Reading("a networkx edge list"))
