"""The one reader of text tables. It finds the cells; what they mean is the caller's business."""

import csv
import unicodedata
from dataclasses import dataclass
from itertools import takewhile, zip_longest
from pathlib import Path

SEPARATORS = [",", ";", "\t", "|", " "]


@dataclass(frozen=True)
class Table:
    titles: list[str]  # the lines above the table that hold a single cell
    rows: list[list[str]]  # equally long, with "" for an empty cell; a header is the first of them


def read_table(path: Path, comments: tuple[str, ...] = ()) -> Table:
    """The cells of a UTF-8 file as text, without comment lines, empty rows and empty columns."""
    # An accent can be stored in two ways, which would make two names of one.
    lines = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig")).split("\n")
    lines = [line for line in lines if line.strip() and not line.lstrip(' \t"').startswith(comments)]
    rows = [row for row in _split(lines) if any(row)]

    titles = [max(row) for row in takewhile(lambda row: sum(map(bool, row)) == 1, rows)]
    if len(titles) == len(rows):  # a table of one column
        titles = []
    columns = [column for column in zip_longest(*rows[len(titles) :], fillvalue="") if any(column)]
    return Table(titles, [list(row) for row in zip(*columns)])


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, with a decimal point or a decimal comma."""
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return any(map(str.isdigit, cell))  # "Nan" and "Inf" are names


def _split(lines: list[str]) -> list[list[str]]:
    import clevercsv

    # The end of a file is a fair sample of it: no title is there.
    dialect = clevercsv.Detector().detect("\n".join(lines[-200:]), delimiters=SEPARATORS) if lines else None
    separator = (dialect and dialect.delimiter) or ","
    if separator == " ":  # aligned columns: any run of blanks is one separator
        lines = [" ".join(line.split()) for line in lines]
    try:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in rows]
    except csv.Error as error:
        raise ValueError(f"it is not a table ({error}). Close any open quotation mark") from None
