"""The one reader of tables. It finds the cells, and lets none slide. What they mean is the caller's business."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from adaptnet.io.contents import read_sheet, read_text, suffix_of

BLANK = " "
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", BLANK: "blanks"}
TEXT = np.dtypes.StringDType()
MOST_TITLES = 10
EXCEL_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "?"]  # in any letter case
SAMPLE = 100  # lines from the end of a file, where no title is
TWO_NUMBERS = re.compile(r"(?![-+]?\d{1,3}( \d{3})+([.,]\d*)?$)[-+]?[\d.][\d.,eE+-]*\s+[-+]?[\d.]+(\s|$)")


@dataclass(frozen=True, eq=False)
class Table:
    titles: list[str]  # the lines above it
    cells: np.ndarray  # (row, column) of text, with "" for an empty cell. A header is the first row
    lines: np.ndarray  # where each row is in the file, counted from 1
    numbers: np.ndarray  # of the columns, counted from the first that is not empty. Empty ones are left out
    comments: list[str]

    def part(self, top: int, columns: list[int] | slice) -> Table:
        return replace(
            self, cells=self.cells[top:, columns], lines=self.lines[top:], numbers=self.numbers[columns]
        )

    def refuse(self, flags: np.ndarray, fault: str) -> None:
        """Name the first cell that is flagged, if any is."""
        if flags.any():
            row, column = np.argwhere(flags)[0]
            place = f"line {self.lines[row]}, column {self.numbers[column]}"
            raise ValueError(f"the cell {self.cells[row, column]!r} at {place} {fault}")


@dataclass(frozen=True, eq=False)
class Rows:
    """A file's lines, cut at one separator. They need not be of one length."""

    separator: str
    cells: np.ndarray  # filled up with ""
    lengths: np.ndarray
    lines: np.ndarray
    comments: list[str]
    has_quoted_names: bool  # whether the last line begins with a quotation mark
    is_sheet: bool = False

    @property
    def form(self) -> str:
        return "a sheet" if self.is_sheet else f"text with {SEPARATORS[self.separator]}"

    @cached_property
    def fits(self) -> np.ndarray:
        """Which rows have the usual length. A separator at the end of a line may come and go."""
        is_filled = self.cells != ""
        ends = self.cells.shape[1] - is_filled[:, ::-1].argmax(axis=1)
        votes = np.bincount(self.lengths, is_filled.sum(axis=1) > 1)
        votes[self.lengths[-1]] += 0.5
        usual = votes.argmax()
        width = ends[self.lengths == usual].max()
        return (ends == width) | ((ends < width) & (self.lengths >= usual))

    def words(self, row: int) -> list[str]:
        return [cell for cell in self.cells[row].tolist() if cell]

    def is_title(self, row: int) -> bool:
        words, below = self.words(row), self.words(row + 1)
        if self.lengths[row] == 1 and is_number(words[0]):  # a count
            return True
        ids = np.array(words[:2] if self.separator == BLANK else words[:3], TEXT)
        if is_number(words[0]) or np.isin(self.cells[row + 1 :, :2], ids).any():
            return False
        is_above_header = len(below) == 1 or not any(map(is_number, below))
        # Blanks may happen to cut a title into as many words as a row has.
        if self.fits[row] and len(words) > 1:
            is_wordy = not any(map(is_number, words)) and any(map(is_number, self.words(-1)))
            return self.separator == BLANK and is_wordy and is_above_header
        if len(words) == 1 or is_above_header:
            return True
        is_short_row = is_number(words[-1]) and len(words) == len(below) - 1
        return self.separator == BLANK and not is_short_row

    def lacks_corner(self, row: int) -> bool:
        """Whether this is a header as R writes it, with nothing above the rows' names."""
        names = self.cells[row + 1 :, 0]
        header = self.words(row)
        if self.fits[row] or not self.fits[row + 1 :].all() or len(header) != self.lengths[-1] - 1:
            return False
        has_fractions = (numbers_in(np.array(header, TEXT)) % 1 > 0).any()
        is_matched = not has_fractions and sorted(header) == sorted(names[: len(header) + 1].tolist())
        are_names = self.has_quoted_names or is_matched
        return are_names and len(np.unique(names)) == len(names)

    def table(self) -> Table:
        """Raises ValueError unless every row below the titles is as long as the others."""
        if not self.cells.size:
            return Table([], self.cells, self.lines, np.arange(0), self.comments)
        top = 0
        last = min(MOST_TITLES, len(self.cells) - 1)
        has_rows = self.cells.shape[1] > 1
        while has_rows and top < last and not self.lacks_corner(top) and self.is_title(top):
            top += 1
        cells, fits = self.cells[top:].copy(), self.fits[top:].copy()
        if top < last and self.lacks_corner(top):
            cells[0] = np.roll(cells[0], 1)
            fits[0] = True
        if not fits.all():
            row = top + int(fits.argmin())
            shown = " ".join(self.words(row))[:60]
            usual = self.lengths[self.fits][-1]
            raise RaggedError(
                f"read as {self.form}, its rows have {usual} cells, but line {self.lines[row]} ({shown!r}) has "
                f"{self.lengths[row]}. Give it as many, or remove it"
            )
        filled = np.flatnonzero((cells != "").any(axis=0))
        titles = [" ".join(self.words(row)) for row in range(top)]
        return Table(titles, cells[:, filled], self.lines[top:], filled - filled[0] + 1, self.comments)


class RaggedError(ValueError):
    pass


def rows_of(
    path: Path, comments: tuple[str, ...], separator: str | None, sheet: str | None
) -> Iterator[Rows]:
    """The file cut at each separator that it could have, the likeliest first."""
    is_workbook = suffix_of(path) == ".xlsx"
    if sheet and not is_workbook:
        raise ValueError("only a workbook (.xlsx) has sheets. Remove sheet")
    lines = (read_sheet(path, sheet) if is_workbook else read_text(path)).split("\n")
    remarks = []
    for number, line in enumerate(lines):
        if (start := line.lstrip(' \t"')).startswith(comments) and not start.startswith(EXCEL_ERRORS):
            remarks.append(line)
            lines[number] = ""
    known = "\t" if is_workbook else separator
    separators = [known] if known else _separators(lines)
    for one in separators:
        yield replace(_cut(lines, one, remarks), is_sheet=is_workbook)


def _separators(lines: list[str]) -> list[str]:
    """Those that cut most lines: first the one that frees the most numbers, and blanks last.

    But one that leaves two numbers in a cell of most lines comes after blanks.
    """
    sample = [line.strip(" ")[:10_000] for line in lines[-10 * SAMPLE :] if line.strip(" \t,;|")][-SAMPLE:]
    ranks = {}
    for order, separator in enumerate(SEPARATORS):
        texts = [" ".join(line.split()) for line in sample] if separator == BLANK else sample
        rows = [next(csv.reader([text], delimiter=separator, skipinitialspace=True), []) for text in texts]
        if 2 * sum(len(row) > 1 for row in rows) > len(rows):
            numbers = sum(is_number(cell) for row in rows for cell in row[:20])
            is_glued = 2 * sum(any(map(TWO_NUMBERS.match, row[:20])) for row in rows) >= len(rows)
            ranks[separator] = (is_glued, separator == BLANK, -numbers, order)
    return sorted(ranks, key=ranks.__getitem__) or [BLANK if any(" " in line for line in sample) else ","]


def _cut(lines: list[str], separator: str, comments: list[str]) -> Rows:
    if separator != BLANK:
        return _parsed(lines, separator, comments)
    aligned = _parsed([" ".join(line.split()) for line in lines], BLANK, comments)
    if not aligned.cells.size or aligned.fits[1:].all():
        return aligned
    # A program that writes one blank between cells leaves two around an empty one.
    exact = _parsed(lines, BLANK, comments, joins_blanks=False)
    is_exact = (exact.lengths[1:] == exact.lengths[-1]).all() and exact.lengths[-1] == aligned.lengths[
        1:
    ].max()
    return exact if is_exact else aligned


def _parsed(lines: list[str], separator: str, comments: list[str], joins_blanks: bool = True) -> Rows:
    flat: list[str] = []  # a million lists of cells would keep the garbage collector busy
    lengths = []
    starts = [1]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=joins_blanks)
    try:
        for row in reader:
            if reader.line_num > starts[-1] and any(cell.count(separator) >= len(row) - 1 for cell in row):
                raise csv.Error
            flat += row
            lengths.append(len(row))
            starts.append(reader.line_num + 1)
    except csv.Error:
        raise ValueError(
            f"a quotation mark on line {starts[-1]} swallows the rows after it. Close it"
        ) from None
    if len(lengths) * max(lengths, default=0) > 100 * len(flat) + 10**7:
        raise ValueError(
            f"line {starts[np.argmax(lengths)]} has {max(lengths):,} cells, far more than the others"
        )
    cells = np.zeros((len(lengths), max(lengths, default=0)), TEXT)
    cells[np.arange(cells.shape[1]) < np.c_[lengths]] = np.strings.strip(np.array(flat, TEXT))
    kept = np.flatnonzero((cells != "").any(axis=1))
    is_quoted = kept.size > 0 and lines[starts[kept[-1]] - 1].lstrip().startswith('"')
    return Rows(
        separator, cells[kept], np.array(lengths, int)[kept], np.array(starts)[kept], comments, is_quoted
    )


def is_number(cell: str) -> bool:
    """Whether a cell holds a finite number, with a decimal point or a decimal comma. "Nan" and "Inf" are names."""
    try:
        return abs(float(cell.replace(",", "."))) < np.inf and "_" not in cell
    except ValueError:
        return False


def numbers_in(cells: np.ndarray) -> np.ndarray:
    """The cells' values, with NaN for each that holds no number."""
    text = np.strings.replace(np.strings.replace(cells.astype(TEXT), ",", "."), "_", "?")
    try:
        values = np.where(text == "", "nan", text).astype(float)
    except ValueError:
        values = np.reshape(
            [float(cell) if is_number(cell) else np.nan for cell in text.ravel().tolist()], text.shape
        )
    return np.where(np.isfinite(values), values, np.nan)


def almost_alike(names: list[str]) -> tuple[str, str] | None:
    """The first two of these distinct names that differ only in case, width, blanks or a final full stop."""
    spellings: dict[str, str] = {}
    for name in names:
        plain = " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())
        if (first := spellings.setdefault(plain, name)) != name:
            return first, name
    return None
