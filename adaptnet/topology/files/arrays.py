"""Graphs from arrays of numbers, and the files that hold arrays: Matrix Market, MATLAB and NumPy."""

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from adaptnet.io.contents import parsing, read_bytes, read_text
from adaptnet.topology.files.request import Request
from adaptnet.topology.graph import Graph, Reading

PLACES = ("xy", "coords", "coord", "coordinates", "pos", "positions")
NAMES = ("labels", "names")


def from_adjacency(matrix: Any, request: Request, ids: np.ndarray | None = None) -> Graph:
    """l sends to k where entry (l, k) is not zero. The graph is directed if some link has no reverse."""
    rows, columns = matrix.shape
    if rows != columns or not rows:
        raise ValueError(f"its matrix is {rows} by {columns}. An adjacency matrix must be square")
    entries = sparse.coo_array(matrix.astype(np.result_type(matrix.dtype, float)))
    entries.eliminate_zeros()
    l, k = entries.coords
    if (unknown := np.isnan(entries.data)).any():
        row = l[unknown][0] + 1
        column = k[unknown][0] + 1
        raise ValueError(
            f"its matrix holds NaN in row {row}, column {column}. Write 0 where there is no link"
        )
    if request.directed is None and not request.wants_matrix and (l < k).any() != (l > k).any():
        raise ValueError(
            "its matrix is triangular, which could be half of an undirected graph. "
            "Set network.directed to false or true"
        )
    ids = np.arange(rows) if ids is None else _distinct(ids)
    weights = abs(entries.data) if np.iscomplexobj(entries.data) else entries.data
    graph = Graph.from_edges(ids[np.column_stack([l, k])], True, ids, {"weight": weights})
    return replace(graph.with_direction((graph.links != graph.links.T).nnz > 0), reading=Reading("a matrix"))


def from_positions(
    places: np.ndarray, radius: float | None, ids: np.ndarray | None = None, on_earth: bool = False
) -> Graph:
    """Link the agents that are at most `radius` apart. `on_earth` says that they are longitude and latitude."""
    from scipy.spatial import KDTree

    if radius is None:
        raise ValueError("it holds positions, not links. Set network.radius, the longest distance of a link")
    if places.shape[1] not in (2, 3) or not len(places) or not np.isfinite(places).all():
        raise ValueError(
            "it does not hold positions. Give every agent two or three coordinates, or name them x and y"
        )
    if ids is not None and (len(np.unique(ids)) < len(ids) or "" in ids.tolist()):
        repeated = next(name for name in ids.tolist() if not name or (ids == name).sum() > 1)
        raise ValueError(f"the id {repeated!r} is empty, or has two rows. Give each row an id of its own")
    ids = np.arange(len(places)) if ids is None else ids
    pairs = KDTree(places).query_pairs(radius * (1 + 1e-12), output_type="ndarray")  # 0.4 - 0.1 > 0.3
    graph = Graph.from_edges(ids[pairs], nodes=ids)
    row_of_agent = np.argsort(ids.astype(float) if graph.labels.dtype.kind == "i" else ids)
    if graph.labels.dtype.kind != "i":
        row_of_agent = row_of_agent[np.searchsorted(ids[row_of_agent], graph.labels)]
    places = places[row_of_agent]
    attributes = dict(zip(("longitude", "latitude") if on_earth else ("x", "y", "z"), places.T))
    reading = Reading(f"positions in {places.shape[1]} dimensions")
    return replace(graph, positions=places[:, :2], attributes=attributes, reading=reading)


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
    return from_adjacency(matrix, request, np.arange(matrix.shape[0]) + 1)


def read_matlab(request: Request) -> Graph:
    import h5py
    from scipy.io import loadmat

    data = read_bytes(request.path)
    with parsing("MATLAB data"):
        if b"\x89HDF" in (data[:4], data[512:516]):  # as save -v7.3 writes it
            with h5py.File(io.BytesIO(data)) as file:
                variables = _from_hdf5(file)
        else:
            variables = loadmat(io.BytesIO(data), simplify_cells=True)
    return from_variables(_flattened(variables), request)


def _from_hdf5(item: Any) -> Any:
    """MATLAB stores a matrix by columns, and a sparse one as a group."""
    if "MATLAB_sparse" in item.attrs:
        shape = (int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1)
        return sparse.csc_array((item["data"][()], item["ir"][()], item["jc"][()]), shape)
    if hasattr(item, "items"):
        return {name: _from_hdf5(inner) for name, inner in item.items() if not name.startswith("#")}
    return None if item.attrs.get("MATLAB_class") == b"char" else np.transpose(item[()])


def read_numpy(request: Request) -> Graph:
    data = read_bytes(request.path)
    with parsing("NumPy data without Python objects"):
        stored = np.load(io.BytesIO(data))
        variables = {"array": stored} if isinstance(stored, np.ndarray) else dict(stored)
        if {"format", "shape", "data"} <= set(variables):
            variables = {"array": sparse.load_npz(io.BytesIO(data))}
    return from_variables(variables, request)


def _flattened(struct: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """A struct's fields by dotted name, such as Problem.A."""
    flat: dict[str, Any] = {}
    for name, value in struct.items():
        flat |= _flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def from_variables(variables: dict[str, Any], request: Request) -> Graph:
    array = variables[chosen := _chosen(variables, request)]
    is_square = array.shape[0] == array.shape[1]
    if sparse.issparse(array) or request.layout == "adjacency" or (is_square and not request.layout):
        graph = from_adjacency(array, request)
    elif request.layout == "positions" or (not request.layout and (array % 1).any()):
        graph = from_positions(array, request.radius)
    elif 2 in array.shape and not (array % 1).any() and (request.layout or array.dtype.kind != "f"):
        pairs = (array if array.shape[1] == 2 else array.T).astype(int)
        return replace(Graph.from_edges(pairs, bool(request.directed)), reading=Reading("pairs of ids"))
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
    assert graph.reading
    notes = (f"its variable is {chosen!r}",) if len(variables) > 1 else ()
    return replace(graph, reading=graph.reading._replace(notes=notes))


def _chosen(variables: dict[str, Any], request: Request) -> str:
    """The variable that is named, or else the only one that could hold the graph."""
    arrays = {
        name: value
        for name, value in variables.items()
        if getattr(value, "ndim", 0) == 2 and value.dtype.kind in "biufc"
    }
    if not arrays:
        raise ValueError("it holds no matrix of numbers. Save the adjacency matrix in it")
    square = [name for name, array in arrays.items() if array.shape[0] == array.shape[1] > (len(arrays) > 1)]
    fitting = [name for name in arrays if (name in square) == (request.layout in (None, "adjacency"))]
    names = [request.variable] if request.variable else fitting or list(arrays)
    if len(names) > 1 or names[0] not in arrays:
        raise ValueError(f"its matrices are {', '.join(arrays)}. Set network.variable to one of them")
    return names[0]
