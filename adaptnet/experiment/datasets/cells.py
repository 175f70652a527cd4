"""Decides which columns of text are numbers. No cell is guessed at: a doubt is an error that names it."""

import re
from typing import Any

import numpy as np

from adaptnet.experiment.datasets.reading import Columns
from adaptnet.io.tables import MISSING

GAPS = " \u00a0\u202f'’"  # between thousands, under either mark
NUMBER = {
    mark: re.compile(
        rf"[-+−]?(\d+|\d{{1,3}}([{other}{GAPS}]\d{{3}})+|(?=[{mark}]\d))([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
SAMPLE = 2000  # rows that decide the decimal mark, and which columns are numeric


def decimal_mark(columns: Columns) -> str:
    """The mark under which some cells can be read and under the other cannot."""
    cells = {cell for column in columns.values() if column.dtype.kind == "T" for cell in _sample(column)}
    readable = {mark: {cell for cell in cells if pattern.fullmatch(cell)} for mark, pattern in NUMBER.items()}
    only_point = readable["."] - readable[","]
    only_comma = readable[","] - readable["."]
    if only_point or only_comma:
        return "," if len(only_comma) > len(only_point) else "."
    if either := sorted(cell for cell in readable["."] if "," in cell):
        raise ValueError(
            f'{either[0]!r} may have a decimal comma or a thousands comma. Set data.decimal to "," or "."'
        )
    return "."


def is_numeric(column: np.ndarray, missing: list[Any]) -> bool:
    """Whether most cells that are not missing are numbers, under either mark."""
    if column.dtype.kind == "f":
        return True
    cells = np.array(_sample(column[~is_missing(column, missing)]), object)
    numbers = sum(any(pattern.fullmatch(cell) for pattern in NUMBER.values()) for cell in cells)
    return 2 * numbers >= len(cells)


def is_missing(column: np.ndarray, missing: list[Any]) -> np.ndarray:
    if column.dtype.kind == "f":
        return np.isnan(column) | np.isin(
            column, [float(one) for one in missing if NUMBER["."].fullmatch(str(one))]
        )
    return np.isin(
        np.strings.lower(column), np.array([*MISSING, *(str(one).lower() for one in missing)], column.dtype)
    )


def as_numbers(name: str, column: np.ndarray, mark: str, missing: list[Any]) -> np.ndarray:
    """With NaN where a value is missing."""
    if column.dtype.kind == "T":
        text = np.strings.replace(np.where(is_missing(column, missing), "nan", column), "−", "-")
        foreign = ("," if mark == "." else ".") + GAPS + "_"
        doubtful = np.flatnonzero(np.any([np.strings.find(text, one) >= 0 for one in foreign], axis=0))
        try:
            if not all(NUMBER[mark].fullmatch(cell) for cell in text[doubtful].tolist()):
                raise ValueError
            plain = text.copy()
            plain[doubtful] = [re.sub(f"[{foreign}]", "", cell) for cell in text[doubtful].tolist()]
            column = np.strings.replace(plain, mark, ".").astype(float)
        except ValueError:
            row = next(
                i
                for i, cell in enumerate(text.tolist())
                if cell != "nan" and not NUMBER[mark].fullmatch(cell)
            )
            raise ValueError(
                f"column {name!r} holds {column[row]!r} in data row {row + 1}, which is no number with the decimal "
                f"mark {mark!r}. Mend it, list it in data.missing, or leave the column out of data.features"
            ) from None
    column = np.where(is_missing(column, missing), np.nan, column)
    if (huge := abs(column) > 1e100).any():
        raise ValueError(
            f"column {name!r} holds {column[huge][0]:g} in data row {huge.argmax() + 1}. Mend it"
        )
    return column


def _sample(column: np.ndarray) -> list[str]:
    return list(column[:: max(1, len(column) // SAMPLE)].tolist())
