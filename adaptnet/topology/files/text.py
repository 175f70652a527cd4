"""Builds the graph that a table holds, once `layout` has said where its parts are. Every cell must fit its part."""

import re
from dataclasses import replace

import numpy as np

from adaptnet.io.contents import suffix_of
from adaptnet.io.tables import EXCEL_ERRORS, RaggedError, Rows, Table, almost_alike, is_number, numbers_in
from adaptnet.topology.files import layout
from adaptnet.topology.files.arrays import from_adjacency, from_positions
from adaptnet.topology.files.request import Request
from adaptnet.topology.graph import Graph, Reading

NO_EDGES = "it holds no edges. Write one per line, as two ids"


def read_table(request: Request) -> Graph:
    rows = layout.separated(request)
    kind = request.layout
    if not rows.cells.size:
        raise ValueError(NO_EDGES)
    is_listed = not kind and (suffix_of(request.path) == ".adjlist" or layout.is_adjacency_list(rows))
    if is_listed or kind == "adjacency-list":
        return _adjacency_list(rows, request)
    try:
        table = rows.table()
    except RaggedError as error:
        raise ValueError(str(error) if kind else f"{error}. {layout.AS_LISTS}") from None
    readers = {"edges": _edges, "adjacency": _matrix, "positions": _positions}
    graph = readers[kind or layout.layout_of(table, request.header)](table, request)
    if counts := [title for title in table.titles if is_number(title) and title != str(graph.agents)]:
        raise ValueError(
            f"a line above it counts {counts[0]} nodes, but it has {graph.agents}. Correct that line"
        )
    assert graph.reading
    skipped = [f"the title {title!r} is skipped" for title in table.titles if not is_number(title)]
    found = f"{graph.reading.layout} in {rows.form}"
    return replace(
        graph, reading=graph.reading._replace(layout=found, notes=(*graph.reading.notes, *skipped))
    )


def _adjacency_list(rows: Rows, request: Request) -> Graph:
    cells = np.array(rows.cells.tolist())
    nodes = np.strings.rstrip(cells[:, 0], ":")
    row, column = np.nonzero(cells[:, 1:] != "")
    table = Table([], rows.cells, rows.lines, np.arange(cells.shape[1]) + 1, [])
    table.refuse(
        (numbers_in(cells) % 1 > 0) | (nodes == "")[:, None],
        "is not an id. List only a node and its neighbours",
    )
    _refuse_odd_names(table, np.c_[nodes, cells[:, 1:]], request)
    graph = Graph.from_edges(np.c_[nodes[row], cells[row, column + 1]], bool(request.directed), nodes)
    return replace(graph, reading=Reading(f"an adjacency list in {rows.form}"))


def _edges(table: Table, request: Request) -> Graph:
    if len(table.numbers) < 2:
        raise ValueError("it has one column only. Write an edge as two ids, with a separator between them")
    top = int(layout.edges_have_header(table, request))
    names = [
        cell if top and cell else str(number) for cell, number in zip(table.cells[0].tolist(), table.numbers)
    ]
    if len(table.cells) == top:
        raise ValueError(NO_EDGES)
    ends = layout.ends_of(table, top, names, request)
    if not top and len(names) == 2:
        _refuse_lone_names(table)
    if top:
        is_repeated = (table.cells[1:, ends] == table.cells[0, ends]).all(axis=1, keepdims=True)
        table.part(top, ends).refuse(is_repeated, "repeats the header. Remove that line")
    edges = _ids(table.part(top, ends), request)
    notes = []
    if any(re.match(r"%\s*bip\b", line) for line in table.comments):  # as KONECT marks it
        edges = np.strings.add(["left ", "right "], edges.astype(str))
        notes = ["each column counts its own nodes"]
    if not (top or request.layout) and edges[0].tolist() == [len(np.unique(edges[1:])), len(edges) - 1]:
        raise ValueError(
            f"line {table.lines[0]} could be an edge or the counts of nodes and edges. "
            'Set network.format = "edges" if it is an edge, or put # before it'
        )
    keys = [name if names.count(name) == 1 else str(number) for name, number in zip(names, table.numbers)]
    columns = {key: table.cells[top:, j] for j, key in enumerate(keys) if j not in ends}
    types = _take_gephi_types(columns)
    if directed := bool(request.directed or (types == "directed").any()):
        back = np.flatnonzero(np.isin(types, ["undirected", "mutual"]))
        edges = np.vstack([edges, edges[back, ::-1]])
        columns = {key: np.concatenate([column, column[back]]) for key, column in columns.items()}
    graph = Graph.from_edges(edges, directed, _counted_ids(table.titles, edges), columns)
    found = f"an edge list (from column {keys[ends[0]]!r} to {keys[ends[1]]!r})"
    return replace(graph, reading=Reading(found, tuple(notes)))


def _refuse_lone_names(table: Table) -> None:
    """One word above pairs of names is as likely half an edge as a title."""
    words = [title for title in table.titles if len(title.split()) == 1 and not is_number(title)]
    if words and not is_number(table.cells[0, 0]):
        raise ValueError(
            f"the line {words[0]!r} could be a title or half an edge. Put # before it, or give it two ids"
        )


def _take_gephi_types(columns: dict[str, np.ndarray]) -> np.ndarray:
    for key in [key for key in columns if key.lower() == "type"]:
        types = np.strings.lower(columns[key])
        if np.isin(types, ["directed", "undirected", "mutual"]).any():
            del columns[key]
            return types
    return np.array([], str)


def _ids(ends: Table, request: Request) -> np.ndarray:
    """Plain integers where that loses nothing, since they sort far faster than text."""
    cells = ends.cells
    longest = np.strings.str_len(ends.cells).max()
    if (
        longest < 19
        and (np.strings.isdecimal(cells) & (~np.strings.startswith(cells, "0") | (cells == "0"))).all()
    ):
        return cells.astype(int)
    values = numbers_in(cells)
    is_fraction = (values % 1 > 0) | (~np.isnan(values) & (np.strings.find(cells, ",") >= 0))
    ends.refuse(cells == "", "is empty. Give the row two ids")
    ends.refuse(is_fraction, f"is not an id. {layout.SET_ENDS}, or network.radius for positions")
    _refuse_odd_names(ends, cells, request)
    return cells.astype(f"U{longest}")


def _refuse_odd_names(table: Table, ids: np.ndarray, request: Request) -> None:
    """Those that look like slips. Giving the format vouches for them."""
    table.refuse(np.isin(ids, np.array(EXCEL_ERRORS, ids.dtype)), "is a spreadsheet's error. Mend it")
    if request.format:
        return
    mend = "Mend it or, if that is meant, give the layout as network.format"
    is_name = np.isnan(numbers_in(ids)) & (ids != "")
    if 2 * is_name.sum() <= (ids != "").sum():
        table.refuse(is_name, f"is a name among numbers. {mend}")
    if twins := almost_alike(list(dict.fromkeys(ids[is_name].tolist()))):
        first, name = twins
        table.refuse(ids == name, f"is almost {first!r}, and would be another agent. {mend}")


def _counted_ids(titles: list[str], edges: np.ndarray) -> range:
    """The ids that a node count above the edges adds to those that have one. They count from 0 or from 1."""
    count = next((int(title) for title in titles if title.isdecimal()), 0)
    if not count or edges.dtype.kind != "i" or not (known := len(np.unique(edges))) < count <= 2 * known:
        return range(0)
    first = min(int(edges.min()), 1)
    return range(first, first + count)


def _matrix(table: Table, request: Request) -> Graph:
    top, left = layout.margins(table, request.header)
    body = table.part(top, slice(left, None))
    if len(body.lines) != len(body.numbers):
        raise ValueError(
            f"its {len(table.lines)} rows of {len(table.numbers)} cells are not a square of numbers. Complete the "
            'matrix, or set network.header = true if numbers name its columns, or network.format = "edges"'
        )
    values = numbers_in(body.cells)
    is_empty = body.cells == ""
    if not (top or left) and np.isnan(values[0]).all() and np.isnan(values[:, 0]).all():
        is_unmatched = ~np.isin(body.cells[:, :1], body.cells[0])
        body.refuse(is_unmatched, "names a row, but no column. Name the rows and the columns alike")
    # Empty cells are zeros if no zero is written out, or if they are the diagonal or one half of the matrix.
    upper = np.triu(np.ones(values.shape, bool), 1)
    half = upper if is_empty[upper].all() else upper.T & is_empty[upper.T].all()
    is_zero = is_empty & (~(values == 0).any() | half | np.eye(len(values), dtype=bool))
    body.refuse(np.isnan(values) & ~is_zero, "is no number. Write 0 for no link, and put any names first")
    above, beside = (np.array(names.tolist()) for names in (table.cells[0, left:], table.cells[top:, 0]))
    if top and left:  # the columns may come in another order than the rows
        columns, rows = (np.argsort(np.strings.lower(names), kind="stable") for names in (above, beside))
        values = values[:, columns[np.argsort(rows)]]
    return from_adjacency(np.nan_to_num(values), request, beside if left else above if top else None)


def _positions(table: Table, request: Request) -> Graph:
    header = table.cells[0].tolist()
    top = int(not any(map(is_number, header)) if request.header is None else request.header)
    axes = layout.axes_of(table, top)
    places = numbers_in(table.cells[top:, axes])
    others = [j for j in range(len(header)) if j not in axes]
    table.part(top, axes).refuse(np.isnan(places), "is no coordinate. Mend it")
    has_ids = bool(others) and not (numbers_in(table.cells[top:, others[0]]) % 1 > 0).any()
    ids = np.array(table.cells[top:, others[0]].tolist()) if has_ids else None
    if ids is not None:
        _refuse_odd_names(table.part(top, others[:1]), ids[:, None], request)
    graph = from_positions(
        places, request.radius, ids, on_earth=header[axes[0]].lower().startswith(("lon", "lng"))
    )
    assert graph.reading
    return replace(graph, reading=graph.reading._replace(unused=tuple(header[j] for j in others[has_ids:])))
