"""Any source of data as named columns, of numbers or of text. A reader raises ValueError with the mend."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from adaptnet.tables import TEXT, is_number, read_table

Columns = dict[str, np.ndarray]
MOST_CELLS = 200_000_000
MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "?"]  # in any letter case
LIBSVM_LINE = re.compile(r"\s*[-+.\d]+(\s+\w+:\S+)+\s*(#.*)?")


def read_columns(path: Path, header: bool | None) -> Columns:
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        import pandas as pd

        return from_python(pd.read_parquet(path))
    if suffix in (".npy", ".npz"):
        return _read_numpy(path)
    if suffix in (".xls", ".xlsx", ".ods", ".zip", ".gz", ".bz2", ".json", ".mat"):
        raise ValueError(f"{suffix} files cannot be read. Save the table as CSV or Parquet")
    with path.open(encoding="utf-8-sig") as file:
        first = next((line for line in file if line.strip() and not line.startswith("#")), "")
    return _read_libsvm(path) if LIBSVM_LINE.fullmatch(first) else _read_text_table(path, header)


def from_python(table: Any, target: Any = None) -> Columns:
    """A DataFrame or a two-dimensional array. A separate `target` becomes the last column."""
    import pandas as pd

    if not isinstance(table, pd.DataFrame | dict):
        array = table.toarray() if hasattr(table, "toarray") else np.asarray(table)
        if array.ndim != 2 and not array.dtype.names:
            raise ValueError(f"it has shape {array.shape}. Give one row for each example")
        table = pd.DataFrame(array, columns=None if array.dtype.names else range(1, array.shape[1] + 1))
    frame = pd.DataFrame(table)
    if target is not None:
        if np.size(target) != len(frame):
            raise ValueError(
                f"it has {len(frame)} rows, but the target has {np.size(target)}. Make them equal"
            )
        frame = pd.concat([frame, pd.Series(np.ravel(target), frame.index, name="target")], axis=1)

    def plain(column: "pd.Series") -> np.ndarray:
        if column.dtype.kind in "biuf":
            return column.to_numpy(float, na_value=np.nan)
        if column.dtype.kind == "c":
            raise ValueError(f"column {column.name!r} is complex. Give real numbers")
        return np.strings.strip(
            column.astype(object).where(column.notna(), "").map(str).to_numpy(object).astype(TEXT)
        )

    return _named(list(map(str, frame.columns)), [plain(column) for _, column in frame.items()])


def _read_numpy(path: Path) -> Columns:
    stored = np.load(path)
    if isinstance(stored, np.ndarray):
        return from_python(stored)
    with stored:
        arrays = dict(stored)
    tables = [array for array in arrays.values() if array.ndim == 2 and array.shape[1] > 1]
    vectors = {name: array.ravel() for name, array in arrays.items() if array.shape[1:] in ((), (1,))}
    if not tables:
        return from_python(vectors)
    if len(tables) > 1 or len(vectors) > 1:
        raise ValueError(
            f"it holds {', '.join(arrays)}. Save one table of features and one vector of targets"
        )
    return from_python(*tables, *vectors.values())


def _read_libsvm(path: Path) -> Columns:
    from io import BytesIO

    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(BytesIO(path.read_text(encoding="utf-8-sig").encode()))
    if X.shape[0] * X.shape[1] > MOST_CELLS:
        raise ValueError(
            f"it is {X.shape[0]:,} x {X.shape[1]:,}, and the limit is {MOST_CELLS:,} cells. Use fewer"
        )
    return from_python(X, y)


def _read_text_table(path: Path, header: bool | None) -> Columns:
    cells = read_table(path, comments=("# ",)).cells
    if len(cells) < 2:
        raise ValueError("it is empty, or has one row only. Give a table with a row for each example")
    numbered = [str(i + 1) for i in range(cells.shape[1])]
    if _has_header(cells) if header is None else header:
        return _named(cells[0].tolist(), list(cells[1:].T))
    return _named(numbered, list(cells.T))


def _has_header(cells: np.ndarray) -> bool:
    """Whether words stand above columns of numbers."""
    first, counting = cells[0].tolist(), [str(i) for i in range(cells.shape[1] + 1)]
    if len(first) > 2 and first in (counting[:-1], counting[1:], ["", *counting[:-2]]):
        raise ValueError(
            "its first row counts the columns, so it may be a header. Set data.header to true or false"
        )
    numeric = [j for j in range(cells.shape[1]) if any(map(is_number, cells[1:200, j]))]
    words = [j for j in numeric if not is_number(first[j]) and first[j].lower() not in MISSING]
    if words and len(words) < sum(is_number(first[j]) for j in numeric):
        raise ValueError(
            f"its first row holds {first[words[0]]!r} among numbers, so it may or may not be a header. "
            "Set data.header to true or false"
        )
    return bool(words) or not numeric


def _named(names: list[str], columns: list[np.ndarray]) -> Columns:
    names = [" ".join(name.split()) or f"unnamed {j + 1}" for j, name in enumerate(names)]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"two columns are named {repeated!r}. Rename one")
    return dict(zip(names, columns))
