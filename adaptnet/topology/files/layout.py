"""The rules that say what a table holds. Where two readings fit, they refuse and name the setting that decides."""

import re

import numpy as np

from adaptnet.io.tables import Rows, Table, is_number, numbers_in, rows_of
from adaptnet.topology.coordinates import ON_EARTH
from adaptnet.topology.files.request import Request
from adaptnet.topology.files.weights import COST, STRENGTH

SENDERS = ("source", "src", "sender", "from", "origin", "tx", "node1", "nodea", "id1")
RECEIVERS = ("target", "destination", "dest", "dst", "receiver", "to", "rx", "node2", "nodeb", "id2")
WIDEST = 4  # edge list without a header: two ids, a weight and a time
SET_ENDS = "Set network.ends to the two columns of the sender and the receiver"
AS_LISTS = 'If each row is a node and its neighbours, set network.format = "adjacency-list"'


def separated(request: Request) -> Rows:
    """Names may hold a separator. The right one leaves numbers first, or names that both send and receive."""
    tried = []
    for rows in rows_of(request.path, ("#", "%"), request.separator, request.sheet):
        first, second = rows.cells[-1000:, :1], rows.cells[-1000:, 1:2]
        has_header = any(map(named_ends, rows.cells[:3].tolist()))
        if not first.size or is_number(first[-1, 0]) or has_header or np.isin(first, second).any():
            return rows
        tried.append(rows)
    if (
        len(tried) > 1
        and not any(map(is_number, tried[0].words(-1)))
        and any(map(is_number, tried[1].words(-1)))
    ):
        choices = " or ".join(repr(rows.separator) for rows in tried)
        raise ValueError(f"its cells could be separated in two ways. Set network.separator to {choices}")
    return tried[0]


def is_adjacency_list(rows: Rows) -> bool:
    """The rows differ in length, every neighbour has one, and links are listed at both ends or the lengths are many."""
    if rows.fits.all():
        return False
    nodes = set(rows.cells[:, 0].tolist())
    if len(nodes) < len(rows.cells):
        return False
    links = {(node, other) for node, *others in rows.cells.tolist() for other in others if other}
    is_mutual = links == {(k, l) for l, k in links}
    return {k for _, k in links} <= nodes and (is_mutual or len(set(rows.lengths)) > 2)


def layout_of(table: Table, header: bool | None) -> str:
    if named_ends(table.cells[0].tolist()):
        return "edges"
    top, left = margins(table, header)
    if named_axes(table.cells[0].tolist()) and not left:
        return "positions"
    is_wordy = not any(map(is_number, table.cells[0, left:].tolist()))
    height, width = (body := table.cells[int(top or is_wordy) :, left:]).shape
    values = numbers_in(body[-max(width, 20) :])
    if width < 2 or 2 * np.isfinite(values).sum() <= np.count_nonzero(body[-len(values) :] != ""):
        return "edges"
    entries = values[2:] if len(values) > 3 and are_counting(values[1]) else values[1:]  # below any header
    is_binary = (np.isin(entries, [0, 1]) | np.isnan(entries)).all() and len(table.cells) > 2
    is_binary &= max(height, width) > 2
    if height != width:  # a matrix that has lost or gained a row must not pass for edges
        is_sparse = abs(height - width) == 1 and width > 2 and np.sum(values == 0) >= min(height, width)
        return "adjacency" if is_binary or is_sparse else "edges"
    is_symmetric = height > 2 and np.array_equal(values, values.T, equal_nan=True)
    if width > WIDEST and not left and are_counting(values[:, 0]):
        raise ValueError(
            f'its first column could number links. {SET_ENDS}, or network.format to "adjacency" for a matrix'
        )
    if width > WIDEST or (top and left) or is_binary or is_symmetric or (values[:, :2] % 1 > 0).any():
        return "adjacency"
    if width > 2:
        raise ValueError(
            'it could be edges or an adjacency matrix. Set network.format to "edges" or "adjacency"'
        )
    return "edges"


def margins(table: Table, header: bool | None) -> tuple[int, int]:
    """Whether a matrix would have names above its numbers, and beside them."""

    def are_names(cells: np.ndarray) -> bool:
        values = numbers_in(cells)
        return bool(all(cells != "") and (np.isnan(values).all() or are_counting(values)))

    cells = table.cells
    height, width = table.cells.shape
    if height != width:
        has_header = height == width + 1 and (
            are_names(cells[0]) and not are_names(cells[1:, 0]) if header is None else header
        )
        return int(has_header), int(width == height + 1 and are_names(cells[:, 0]))
    above, beside = (sorted(np.strings.lower(names).tolist()) for names in (cells[0, 1:], cells[1:, 0]))
    is_named = not is_number(cells[0, 0]) and (are_names(cells[0, 1:]) or len(set(above)) == len(above) > 2)
    if width > 2 and above == beside and (is_named if header is None else header):
        return 1, 1
    if header is None and is_number(cells[0, -1]) and (are_names(cells[0]) or are_names(cells[0, 1:])):
        raise ValueError(
            "its first row could count the columns or be entries. Set network.header to true or false"
        )
    return 0, 0


def are_counting(values: np.ndarray) -> bool:
    return bool(len(values) > 2 and values[0] in (0, 1) and (np.diff(values) == 1).all())


def named_ends(header: list[str]) -> list[int]:
    """The columns that a header calls source and target, or the like, as in from_node_id."""
    names = [re.sub(r"[\W_]|(?<=..)(node)?[\W_]?(id|name)?$", "", cell.lower()) for cell in header]
    ends = [[j for j, name in enumerate(names) if name in known] for known in (SENDERS, RECEIVERS)]
    return ends[0] + ends[1] if len(ends[0]) == len(ends[1]) == 1 else []


def named_axes(header: list[str]) -> list[int]:
    """The columns that a header calls x and y, or the like, and any z."""
    names = [re.sub(r"[\W_]|location|loc|position|pos|coord(inate)?", "", cell.lower()) for cell in header]
    names = [re.sub(r"(?<=[xyz])k?m$", "", name) for name in names]
    pair = next((pair for pair in [*ON_EARTH, ("x", "y")] if set(pair) <= set(names)), None)
    return [names.index(name) for name in (*pair, "z") if name in names] if pair else []


def edges_have_header(table: Table, request: Request) -> bool:
    """A header holds no number, and no id that comes again."""
    first = table.cells[0].tolist()
    below = table.cells[1:]
    if request.header is not None or any(isinstance(end, str) for end in request.ends or ()):
        return request.header is not False
    others = below[(below[:, :2] != table.cells[0, :2]).any(axis=1)] if named_ends(first) else below
    if any(map(is_number, first)) or np.isin(others[:, :2], table.cells[0, :2]).any():
        return False
    if named_ends(first) or not len(below):
        return bool(named_ends(first))
    if any(cell and is_number(last) for cell, last in zip(first, below[-1].tolist())):
        return True
    raise ValueError(
        f"line {table.lines[0]} could be a header or an edge. Set network.header to true or false"
    )


def ends_of(table: Table, top: int, names: list[str], request: Request) -> list[int]:
    """The columns that are given or named, or else the first two, unless others would do as well."""
    if request.ends:
        places = {name.casefold(): j for j, name in enumerate(names)} | {
            n: j for j, n in enumerate(table.numbers)
        }
        ends = [places.get(end.casefold() if isinstance(end, str) else end, -1) for end in request.ends]
        if min(ends) < 0 or ends[0] == ends[1]:
            raise ValueError(
                f"network.ends = {list(request.ends)} must name two of its columns: {', '.join(names)}"
            )
        return ends
    if named_ends(names) or len(names) == 2 or request.format == "edges":
        return named_ends(names) or [0, 1]
    if not top and len(names) > WIDEST:
        shape = f"its {len(table.cells)} rows of {len(names)} cells are not a square matrix, and too wide for edges"
        raise ValueError(f"{shape} without a header. {SET_ENDS}. {AS_LISTS}")
    first, second, third = table.cells[top:, :3].T
    is_key = len(np.unique(first)) == len(first) > 2  # as the numbers of links, or of nodes, would be
    heading = table.cells[0, 2].lower() if top else ""
    is_value = STRENGTH.search(heading) or COST.search(heading)
    is_mingled = np.isin(third, second).any() and ((third != third[0]).any() or (second != third).all())
    could_be_next = not is_value and (
        is_mingled or (top and is_key and not (numbers_in(third) % 1 > 0).any())
    )
    if is_key and len(np.setdiff1d(second, first)) > 1:
        raise ValueError(
            f"its first column could number links or positions. {SET_ENDS}, or network.radius for positions"
        )
    if could_be_next and (is_key or top or not np.isin(first, second).any()):
        raise ValueError(f"its edges could be in columns 1 and 2, or 2 and 3. {SET_ENDS}. {AS_LISTS}")
    return [0, 1]


def axes_of(table: Table, top: int) -> list[int]:
    """The columns that are named, or else all but a first one of names, or of whole numbers unlike the others."""
    if top and (axes := named_axes(table.cells[0].tolist())):
        return axes
    values = numbers_in(table.cells[top:])
    first = values[:, 0]
    width = len(table.numbers)
    has_ids = width > 2 and not (first % 1 > 0).any()
    if (
        width == 3
        and has_ids
        and not (np.isnan(first).all() or (np.diff(first) > 0).all() or (values % 1 > 0).any())
    ):
        raise ValueError(
            "its first column could be ids or coordinates. Add a header, such as id x y or x y z"
        )
    return list(range(has_ids, width))
