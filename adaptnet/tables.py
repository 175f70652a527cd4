"""The one reader of text tables. It finds the cells; what they mean is the caller's business."""

import csv
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

SEPARATORS = [",", ";", "\t", "|", " "]
TEXT = np.dtypes.StringDType()


@dataclass(frozen=True, eq=False)
class Table:
    titles: list[str]  # the lines above the table that hold a single cell
    cells: np.ndarray  # (row, column) of text, with "" for an empty cell; a header is the first row


def read_text(path: Path) -> str:
    # An accent can be stored in two ways, which would make two names of one.
    return unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))


def read_table(path: Path, comments: tuple[str, ...] = ()) -> Table:
    """The cells of a UTF-8 file as text, without comment lines, empty rows and empty columns."""
    if "\0" in (text := read_text(path)):
        raise ValueError("it holds a NUL character, so it is no plain text. Save it as UTF-8")
    lines = text.split("\n")
    cells = _split([line for line in lines if line.strip() and not line.lstrip(' \t"').startswith(comments)])
    cells = cells[(cells != "").any(axis=1)]
    is_wide = (cells != "").sum(axis=1) > 1
    top = is_wide.argmax() if is_wide.any() else 0
    return Table([max(row) for row in cells[:top]], without_empty_columns(cells[top:]))


def without_empty_columns(cells: np.ndarray) -> np.ndarray:
    return cells[:, (cells != "").any(axis=0)]


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, with a decimal point or a decimal comma."""
    return as_numbers(np.array([cell], TEXT)) is not None


def as_numbers(cells: np.ndarray) -> np.ndarray | None:
    """The cells' values, or None unless all are finite numbers: "Nan" and "Inf" are names."""
    try:
        values = np.strings.replace(cells, ",", ".").astype(float)
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def _split(lines: list[str]) -> np.ndarray:
    separator = _separator(lines)
    if separator == " ":  # aligned columns: any run of blanks is one separator
        lines = [" ".join(line.split()) for line in lines]
    flat: list[str] = []  # a million lists of cells would keep the garbage collector busy
    widths = []
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            flat += row
            widths.append(len(row))
    except csv.Error as error:
        raise ValueError(f"it is not a table ({error}). Close any open quotation mark") from None
    cells = np.zeros((len(widths), max(widths, default=0)), TEXT)
    cells[np.arange(cells.shape[1]) < np.c_[widths]] = np.strings.strip(np.array(flat, TEXT))
    return cells


def _separator(lines: list[str]) -> str:
    import clevercsv

    if not lines:
        return ","
    # The end of a file is a fair sample of it: no title is there.
    count = np.clip(20_000 // len(lines[-1]), 5, 200)
    dialect = clevercsv.Detector().detect("\n".join(lines[-count:]), delimiters=SEPARATORS)
    return (dialect and dialect.delimiter) or ","
