"""The formats that networkx reads. Nodes are keyed by id, so repeated labels stay distinct agents."""

import json
import re

from adaptnet.tables import read_text
from adaptnet.topology.files.request import Request, parsing
from adaptnet.topology.graph import Graph


def read_graphml(request: Request) -> Graph:
    import networkx as nx

    with parsing("GraphML"):
        source = nx.read_graphml(request.path)
    return Graph.from_networkx(source)


def read_gexf(request: Request) -> Graph:
    import networkx as nx

    with parsing("GEXF"):
        source = nx.read_gexf(request.path)
    return Graph.from_networkx(source)


def read_gml(request: Request) -> Graph:
    import networkx as nx

    # networkx refuses parallel edges unless the file announces them, which few files do. A title goes too.
    text = re.sub(r"(?is)\A.*?\bgraph\s*\[", "graph [ multigraph 1 ", read_text(request.path), count=1)
    with parsing("GML"):
        source = nx.parse_gml(text, label="id")
    return Graph.from_networkx(source)


def read_node_link(request: Request) -> Graph:
    import networkx as nx

    with parsing("node-link JSON"):
        data = json.loads(read_text(request.path))
        edges = "links" if "links" in data else "edges"
        source = nx.node_link_graph(data, directed=bool(request.directed), edges=edges)
    if len(source) != len(data["nodes"]):
        raise ValueError(
            f"it lists {len(data['nodes'])} nodes, but uses {len(source)} ids. "
            'Give each node its own "id", and use those in the links'
        )
    return Graph.from_networkx(source)
