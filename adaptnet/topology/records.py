"""What a file, or a networkx graph, says about its links: a row for each mention of one, with named columns."""

import re
from typing import NamedTuple, Self

import numpy as np

from adaptnet.errors import suggest
from adaptnet.io.tables import MISSING, numbers_in

THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


class LinkRecords(NamedTuple):
    """Self-loops, parallel edges and pairs of weight zero are all here, though the graph has none of them."""

    senders: np.ndarray  # the agents' positions
    receivers: np.ndarray
    columns: dict[str, np.ndarray]  # of numbers or text. None and "" are no value

    def column_named(self, wanted: str | int) -> str:
        """In any letter case. A table without a header names its columns by their numbers."""
        matches = [name for name in self.columns if name.casefold() == str(wanted).casefold()]
        if str(wanted) in self.columns or len(matches) == 1:
            return str(wanted) if str(wanted) in self.columns else matches[0]
        raise ValueError(
            f"the links have no column or attribute {wanted!r}. {suggest(str(wanted), self.columns)}"
        )

    def numbers(self, name: str) -> np.ndarray:
        """NaN where a row has none."""
        column = self.columns[name]
        if column.dtype.kind in "biuf":
            return column.astype(float)
        text = np.array(["" if cell is None else str(cell) for cell in column.tolist()])
        with_comma = text[np.strings.find(text, ",") >= 0].tolist()
        if with_comma and all(map(THOUSANDS.fullmatch, with_comma)):
            raise ValueError(
                f"{with_comma[0]!r} in {name!r} may have a decimal comma or a thousands comma. Write it without one"
            )
        return numbers_in(text)

    def values_on(
        self, name: str, l: np.ndarray, k: np.ndarray, both_ways: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest value that the rows give each link from l to k. NaN if none does.

        With `both_ways`, a direction that has no value takes the other's.
        """
        values = self.numbers(name)
        if words := [
            cell for cell in self.columns[name][np.isnan(values)] if str(cell).lower() not in MISSING
        ]:
            raise ValueError(f"{name!r} holds {str(words[0])!r}, which is no plain number. Mend it")
        known = np.flatnonzero(~np.isnan(values))
        keys = link_keys(self.senders[known], self.receivers[known])
        order = np.lexsort([values[known], keys])
        keys = keys[order]
        values = np.append(values[known][order], np.nan)

        def looked_up(wanted: np.ndarray) -> np.ndarray:
            first = np.searchsorted(keys, wanted)
            stop = np.searchsorted(keys, wanted, "right")
            return np.where(stop > first, [values[first], values[stop - 1]], np.nan)

        found = looked_up(link_keys(l, k))
        if both_ways:
            found = np.where(np.isnan(found), looked_up(link_keys(k, l)), found)
        return found[0], found[1]

    def among(self, kept: np.ndarray, agents: int) -> Self:
        """For the graph of these agents alone."""
        place = np.full(agents, -1)
        place[kept] = np.arange(len(kept))
        l, k = place[self.senders], place[self.receivers]
        rows = (l >= 0) & (k >= 0)
        return type(self)(l[rows], k[rows], {name: column[rows] for name, column in self.columns.items()})


def link_keys(l: np.ndarray, k: np.ndarray) -> np.ndarray:
    """One number for each link, ascending by sender and then by receiver."""
    return l.astype(int) << 32 | k.astype(int)


def as_columns(rows: list[dict]) -> dict[str, np.ndarray]:
    """From each node's or edge's attributes to a column for each name."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {str(name): np.fromiter((row.get(name) for row in rows), object, len(rows)) for name in names}
