"""Graphs from arrays of numbers, and the files that hold arrays: Matrix Market, MATLAB and NumPy."""

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from adaptnet.tables import read_text
from adaptnet.topology.files.request import Request, parsing
from adaptnet.topology.graph import Graph

PLACES = ("xy", "coords", "coord", "coordinates", "pos", "positions")
NAMES = ("labels", "names")


def from_adjacency(matrix: Any, directed: bool | None, ids: np.ndarray | None = None) -> Graph:
    """l sends to k where entry (l, k) is not zero. The graph is directed if some link has no reverse."""
    rows, columns = matrix.shape
    if rows != columns or not rows:
        raise ValueError(f"its matrix is {rows} by {columns}. An adjacency matrix must be square")
    if np.isnan(matrix.data if sparse.issparse(matrix) else matrix).any():
        raise ValueError("its matrix holds NaN. Write 0 where there is no link")
    l, k = matrix.nonzero()
    if directed is None and (l < k).any() != (l > k).any():
        raise ValueError(
            "its matrix is triangular, which could be half of an undirected graph. "
            "Set network.directed to false or true"
        )
    ids = np.arange(rows) if ids is None else _distinct(ids)
    graph = Graph.from_edges(ids[np.column_stack([l, k])], directed=True, nodes=ids)
    return graph.with_direction((graph.links != graph.links.T).nnz > 0)


def from_positions(places: np.ndarray, radius: float | None, ids: np.ndarray | None = None) -> Graph:
    """Link the agents that are at most `radius` apart."""
    from scipy.spatial import KDTree

    if radius is None:
        raise ValueError("it holds positions, not links. Set network.radius, the longest distance of a link")
    if places.shape[1] not in (2, 3) or not np.isfinite(places).all():
        raise ValueError("it does not hold positions. Give every agent two or three coordinates")
    ids = np.arange(len(places)) if ids is None else _distinct(ids)
    pairs = KDTree(places).query_pairs(radius * (1 + 1e-12), output_type="ndarray")  # 0.4 - 0.1 > 0.3
    graph = Graph.from_edges(ids[pairs], nodes=ids)
    row_of_agent = np.argsort(ids.astype(float) if graph.labels.dtype.kind == "i" else ids)
    if graph.labels.dtype.kind != "i":
        row_of_agent = row_of_agent[np.searchsorted(ids[row_of_agent], graph.labels)]
    return replace(graph, positions=places[row_of_agent, :2])


def _distinct(ids: np.ndarray) -> np.ndarray:
    """Each row is an agent of its own, so a repeated name is told apart by its row's number."""
    _, name, count = np.unique(ids, return_inverse=True, return_counts=True)
    if count.max() == 1:
        return ids
    return np.array([f"{ids[k]} ({k + 1})" if count[name[k]] > 1 else str(ids[k]) for k in range(len(ids))])


def read_matrix_market(request: Request) -> Graph:
    from scipy.io import mmread

    # SciPy wants the banner first, and in this letter case.
    text = re.sub(r"(?is)\A.*?%%MatrixMarket", "%%MatrixMarket", read_text(request.path))
    with parsing("Matrix Market"):
        matrix = mmread(io.StringIO(text.strip() + "\n"))
    return from_adjacency(matrix, request.directed, np.arange(matrix.shape[0]) + 1)


def read_matlab(request: Request) -> Graph:
    from scipy.io import loadmat

    with request.path.open("rb") as file, parsing("MATLAB, as save -v7 writes it"):
        variables = _flattened(loadmat(file, simplify_cells=True))
    return _from_variables(variables, request)


def read_numpy(request: Request) -> Graph:
    with parsing("NumPy data without Python objects"), request.path.open("rb") as file:
        stored = np.load(file)
        variables = {"array": stored} if isinstance(stored, np.ndarray) else dict(stored)
        if {"format", "shape", "data"} <= set(variables):
            variables = {"array": sparse.load_npz(request.path)}
    return _from_variables(variables, request)


def _flattened(struct: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """A struct's fields by dotted name, such as Problem.A."""
    flat: dict[str, Any] = {}
    for name, value in struct.items():
        flat |= _flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _from_variables(variables: dict[str, Any], request: Request) -> Graph:
    array = _chosen(variables, request)
    is_square = array.shape[0] == array.shape[1]
    if sparse.issparse(array) or request.layout == "adjacency" or (is_square and not request.layout):
        graph = from_adjacency(array, request.directed)
    elif request.layout == "positions" or (array % 1).any():
        graph = from_positions(array, request.radius)
    elif 2 in array.shape and (request.layout or array.dtype.kind != "f"):
        return Graph.from_edges(
            (array if array.shape[1] == 2 else array.T).astype(int), bool(request.directed)
        )
    else:
        raise ValueError(
            f"its array is {array.shape[0]} by {array.shape[1]}, so not an adjacency matrix. "
            'Set network.format = "edges" for pairs of ids, or network.radius for positions'
        )
    for name, value in variables.items():
        name = name.rpartition(".")[2].lower()
        if name in PLACES and np.shape(value) in ((graph.agents, 2), (graph.agents, 3)):
            graph = replace(graph, positions=np.asarray(value, float)[:, :2])
        if name in NAMES and np.shape(value) == (graph.agents,):
            graph = replace(graph, attributes={"label": np.array(list(map(str, value)), object)})
    return graph


def _chosen(variables: dict[str, Any], request: Request) -> Any:
    """The variable that is named, or else the only one that could hold the graph."""
    arrays = {
        name: value
        for name, value in variables.items()
        if getattr(value, "ndim", 0) == 2 and value.dtype.kind in "biufc"
    }
    if not arrays:
        raise ValueError("it holds no matrix of numbers. Save the adjacency matrix in it")
    square = [name for name, array in arrays.items() if array.shape[0] == array.shape[1]]
    fitting = [name for name in arrays if (name in square) == (request.layout in (None, "adjacency"))]
    names = [request.variable] if request.variable else fitting or list(arrays)
    if len(names) > 1 or names[0] not in arrays:
        raise ValueError(f"its matrices are {', '.join(arrays)}. Set network.variable to one of them")
    return arrays[names[0]]
