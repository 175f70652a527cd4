"""A graph in any layout, with one blemish, reads as the same graph or is refused. It never reads as another."""

import re
import tempfile
from pathlib import Path

import networkx as nx
import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from adaptnet.errors import InputError
from adaptnet.io.tables import is_number
from adaptnet.topology.files import read_graph

TOWNS = ["Ash", "Birch", "Cedar", "Elm", "Fir", "Larch", "Maple", "Oak", "Pine"]
RADIUS = 5


def edge_rows(graph, rng, *extras):
    edges = [edge[:: rng.choice([1, -1])] for edge in rng.permutation(np.array(graph.edges, object)).tolist()]
    return [[*edge, *(extra() for extra in extras)] for edge in edges]


def matrix_rows(graph, rng, weighted=False):
    weights = rng.integers(1, 9, (len(graph),) * 2) / (8 if weighted == "real" else 1) if weighted else 1
    return [[f"{one:g}" for one in row] for row in nx.to_numpy_array(graph) * weights]


def numbered(rows):
    return [[i, *row] for i, row in enumerate(rows, 1)]


LAYOUTS = {
    "edges": lambda g, rng: edge_rows(g, rng),
    "named edges": lambda g, rng: [["from", "to"], *edge_rows(g, rng)],
    "weighted edges": lambda g, rng: edge_rows(g, rng, lambda: rng.integers(1, 99) / 8 + 0.01),
    "link table": lambda g, rng: [
        ["link", "source", "target", "prr", "ms"],
        *numbered(edge_rows(g, rng, lambda: rng.integers(1, 9) / 8, lambda: rng.integers(1, 9))),
    ],
    "all pairs": lambda g, rng: [[a, b, 0.5 * g.has_edge(a, b)] for a in g for b in g],
    "adjacency list": lambda g, rng: [[node, *g[node]] for node in g],
    "binary matrix": lambda g, rng: matrix_rows(g, rng),
    "whole matrix": lambda g, rng: matrix_rows(g, rng, "whole"),
    "real matrix": lambda g, rng: matrix_rows(g, rng, "real"),
    "matrix with a header": lambda g, rng: [list(g), *matrix_rows(g, rng)],
    "named matrix": lambda g, rng: [
        ["node", *g],
        *([node, *row] for node, row in zip(g, matrix_rows(g, rng, "real"))),
    ],
    "positions": lambda g, rng: [["id", "x", "y"], *([node, *g.nodes[node]["pos"]] for node in g)],
}


def blemished(rows, layout, blemish, i, j):
    """Each leaves a file that a careful reader could not take for a clean one of another graph."""
    rows = [list(row) for row in rows]
    i = i % len(rows)
    j = j % len(rows[i])
    is_matrix, is_list = "matrix" in layout, layout == "adjacency list"
    match blemish:
        case "empty cell" if not is_list:
            rows[i][j] = ""
        case "junk cell" if is_number(str(rows[i][j])):
            rows[i][j] = "NA"
        case "lost cell" if not is_list and not (
            i == 0 and layout == "edges"
        ):  # a lone number first is a count
            del rows[i][j]
        case "extra cell" if not is_list:
            rows[i].insert(j, 1)
        case "repeated row":
            rows.insert(i, rows[i])
        case "lost row" if is_matrix:
            del rows[i]
        case "lost column" if is_matrix:
            rows = [row[:j] + row[j + 1 :] for row in rows]
        case "empty row":
            rows.insert(i, [""] * len(rows[i]))
        case "empty column" if not is_list:
            rows = [[*row[:j], "", *row[j:]] for row in rows]
        case "numbering column" if not is_list:
            rows = numbered(rows)
        case "note column" if not is_list:
            rows = [[*row, "checked"] for row in rows]
        case "title" if not is_list:
            rows.insert(0, ["Links of our lab as we measured them in the spring of last year"])
        case "total" if not is_list and len(rows[-1]) > 2:
            rows.append(["Total", *[""] * (len(rows[-1]) - 2), 99])
        case "changed name" if layout in ("named edges", "link table", "named matrix", "positions"):
            rows[0][j % len(rows[0])] = "other"
        case "capitals" if layout in ("named edges", "link table", "named matrix", "positions"):
            rows[0] = [str(cell).upper() for cell in rows[0]]
    return rows


BLEMISHES = [
    *[
        "empty cell",
        "junk cell",
        "lost cell",
        "extra cell",
        "repeated row",
        "lost row",
        "empty row",
        "title",
        "total",
    ],
    *["lost column", "empty column", "numbering column", "note column", "changed name", "capitals"],
]


def random_graph(agents, has_names, rng):
    while True:
        graph = nx.random_geometric_graph(
            agents, RADIUS, pos=dict(enumerate(rng.integers(0, 80, (agents, 2)) / 8 + 0.01))
        )
        if nx.is_connected(graph):
            return nx.relabel_nodes(graph, dict(enumerate(TOWNS))) if has_names else graph


def links_in(rows, separator, layout):
    """None if it is refused."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.adjlist" if layout == "adjacency list" else "graph.txt")
        path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
        try:
            return read_graph(path, radius=RADIUS if layout == "positions" else None).links.toarray()
        except InputError as error:
            assert re.search(r"network\.|line|row|column", str(error).partition(": ")[2]), error
            return None


@settings(max_examples=1500)
@given(
    st.sampled_from(list(LAYOUTS)),
    st.sampled_from(BLEMISHES),
    st.sampled_from([",", ";", "\t", " "]),
    st.integers(4, 9),
    st.booleans(),
    st.integers(0, 10**6),
)
@example("edges", "empty cell", ",", 4, True, 245)  # half an edge looks like a title
@example("matrix with a header", "repeated row", ",", 4, False, 4)
@example("link table", "empty cell", " ", 4, False, 0)  # a short header leaves a square of numbers
def test_one_blemish_never_gives_another_graph(layout, blemish, separator, agents, has_names, seed):
    rng = np.random.default_rng(seed)
    graph = random_graph(agents, has_names, rng)
    rows, expected = LAYOUTS[layout](graph, rng), nx.to_numpy_array(graph)
    clean = links_in(rows, separator, layout)
    assert np.array_equal(clean, expected) or (clean is None and agents < 6)  # a tiny table may be ambiguous
    found = links_in(blemished(rows, layout, blemish, *rng.integers(0, 100, 2)), separator, layout)
    assert found is None or np.array_equal(found, expected)
