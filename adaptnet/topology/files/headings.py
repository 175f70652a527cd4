"""What stands above the rows of a graph's table: titles, and the names of columns."""

import re
from itertools import takewhile

import numpy as np

from adaptnet.tables import as_numbers, is_number

MOST_HEADINGS = 10


def plain(row: np.ndarray) -> list[str]:
    """Column names without case, blanks or punctuation."""
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in row]


def without_titles(cells: np.ndarray) -> np.ndarray:
    """Blanks cut a title into words, which spill over the last column or fall short of it."""
    if len(cells) < 2:
        return cells
    filled = (cells[len(cells) // 2 :] != "").sum(axis=1)

    def is_title(row: np.ndarray) -> bool:
        is_short = (row != "").sum() < filled.min() - 1 and not any(map(is_number, row[:2]))
        return not is_number(row[0]) and (is_short or any(map(str.isalpha, row[filled.max() :])))

    return cells[len(list(takewhile(is_title, cells[:MOST_HEADINGS]))) :]


def without_names(cells: np.ndarray) -> np.ndarray:
    """Column names are told by their being words above a column of numbers."""
    names = len(list(takewhile(lambda row: not any(map(is_number, row)), cells[:MOST_HEADINGS])))
    if names in (0, len(cells)):
        return cells
    below = cells[names : names + 1000]
    numeric = [as_numbers(column) is not None for column in below.T]
    is_full = (cells[names - 1] != "")[(below != "").any(axis=0)].all()
    return cells[names:] if is_full and (all(numeric[:2]) or any(numeric[2:])) else cells
