"""A text table may hold edges, an adjacency matrix or positions. Where it could be either, a setting decides."""

import re

import numpy as np

from adaptnet.tables import as_numbers, is_number, read_table, without_empty_columns
from adaptnet.topology.files.arrays import from_adjacency, from_positions
from adaptnet.topology.files.coordinates import AXES
from adaptnet.topology.files.edge_list import named_edges, read_edge_list
from adaptnet.topology.files.headings import MOST_HEADINGS, plain, without_names, without_titles
from adaptnet.topology.files.request import Request
from adaptnet.topology.graph import Graph

WIDEST_EDGE_LIST = 4  # two ids, a weight and a time

Named = tuple[np.ndarray, np.ndarray | None]  # numbers, and the id of each row if it has one


def read_text_table(request: Request) -> Graph:
    table = read_table(request.path, comments=("#", "%"))
    if not table.cells.size or (not request.layout and named_edges(table.cells) is not None):
        return read_edge_list(table, request)
    cells = table.cells if _names_match(table.cells) else without_empty_columns(without_titles(table.cells))
    layout = request.layout or _layout(cells)
    if layout == "edges":
        return read_edge_list(table, request)
    if layout == "positions":
        places, ids = _named_positions(cells) or _bare_positions(without_names(cells))
        return from_positions(places, request.radius, ids)
    if (matrix := _matrix(cells)) is None:
        raise ValueError(
            f"its {len(cells)} rows of {cells.shape[1]} cells are not a square of numbers. "
            'Complete the adjacency matrix, or set network.format = "edges"'
        )
    return from_adjacency(matrix[0], request.directed, matrix[1])


def _layout(cells: np.ndarray) -> str:
    if min(cells.shape) < 2:
        return "edges"
    if matrix := _matrix(cells):
        values = matrix[0]
        is_binary = np.isin(values, [0, 1]).all()
        if _names_match(cells) or len(values) > WIDEST_EDGE_LIST or (is_binary and len(values) == len(cells)):
            return "adjacency"
        if len(values) > 2 and (is_binary or np.array_equal(values, values.T)):
            return "adjacency"
    if _named_positions(cells):
        return "positions"
    if abs(len(cells) - cells.shape[1]) <= 1 and len(cells) > 2 * WIDEST_EDGE_LIST:
        return "adjacency"  # with a cell that is no number
    numbers = as_numbers(without_names(cells)[:1000])
    if numbers is None:
        return "edges"
    if matrix and (numbers[:, :2] % 1).any():
        return "adjacency"
    if matrix and len(matrix[0]) == numbers.shape[1] > 2:
        raise ValueError(
            'it could be edges or an adjacency matrix. Set network.format to "edges" or "adjacency"'
        )
    if numbers.shape[1] > WIDEST_EDGE_LIST and (numbers == 0).mean() > 0.5:
        return "adjacency"  # but not a whole one
    ids, second = numbers.T[:2]
    counts_rows = ids[0] in (0, 1) and (np.diff(ids) == 1).all()
    if numbers.shape[1] == 3 and counts_rows and len(ids) < 1000 and len(np.setdiff1d(second, ids)) > 1:
        raise ValueError(
            'it could be weighted edges or positions. Set network.format = "edges", or network.radius for positions'
        )
    return "edges"


def _names_match(cells: np.ndarray) -> bool:
    """Whether the rows have the names of the columns, in a way that no bare matrix or edge list would."""
    if not len(cells) == cells.shape[1] > 2 or is_number(cells[0, 0]):
        return False
    names = sorted(plain(cells[0, 1:]))
    are_entries = len(set(names)) < len(names) and as_numbers(cells[0, 1:]) is not None
    return names == sorted(plain(cells[1:, 0])) and not are_entries


def _matrix(cells: np.ndarray) -> Named | None:
    """A square of numbers, with names above it, beside it, both or neither. An empty cell is a zero."""
    if abs(len(cells) - cells.shape[1]) > 1:
        return None
    if len(cells) == cells.shape[1] and cells[0, -1] == "" and plain(cells[0, :-1]) == plain(cells[1:, 0]):
        cells = np.vstack([np.roll(cells[0], 1), cells[1:]])  # R writes no corner
    if _names_match(cells):
        ids, body = cells[1:, 0], cells[1:, 1:]
        if plain(ids) != plain(cells[0, 1:]):
            body = body[:, np.argsort(plain(cells[0, 1:]))[np.argsort(np.argsort(plain(ids)))]]
    elif len(cells) == cells.shape[1]:
        ids, body = None, cells
    else:
        ids, body = (cells[0], cells[1:]) if len(cells) > cells.shape[1] else (cells[:, 0], cells[:, 1:])
        numbers = as_numbers(ids)
        if numbers is not None and (len(ids) < 3 or (numbers % 1).any() or (np.diff(numbers) <= 0).any()):
            return None
    values = as_numbers(np.where(body == "", "0", body))
    return None if values is None else (values, None if ids is None else np.array(ids.tolist()))


def _named_positions(cells: np.ndarray) -> Named | None:
    """The columns that a header calls x and y, or the like. The first of the others holds the ids."""
    for number, row in enumerate(cells[: min(MOST_HEADINGS, len(cells) - 1)]):
        names = [
            re.sub(r"location|loc|position|pos|coord(inate)?|(?<=[xyz])k?m$", "", name) for name in plain(row)
        ]
        for pair in AXES:
            columns = [names.index(name) for name in (*pair, "z") if name in names]
            below = cells[number + 1 :]
            if set(pair) <= set(names) and (places := as_numbers(below[:, columns])) is not None:
                ids = np.delete(below, columns, axis=1)[:, :1].ravel()
                return places, np.array(ids.tolist()) if ids.size else None
    return None


def _bare_positions(rows: np.ndarray) -> Named:
    """Rows of x and y, or of an id and two or three coordinates."""
    first = as_numbers(rows[:, 0])
    has_ids = rows.shape[1] > 2 and (first is None or not (first % 1).any())
    if (places := as_numbers(rows[:, int(has_ids) :])) is None:
        raise ValueError("some of its coordinates are not numbers. Write each row as an id, x and y")
    return places, np.array(rows[:, 0].tolist()) if has_ids else None
