"""The one writer of CSV files. A spreadsheet that opens one finds no formula in it."""

import csv
from collections.abc import Iterable
from pathlib import Path

from adaptnet.io.folders import written_whole
from adaptnet.io.tables import is_number

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    """None is an empty cell."""
    with written_whole(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.startswith(FORMULA_STARTS) and not is_number(cell)
    return f"'{cell}" if is_formula else cell
