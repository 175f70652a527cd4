"""Any source of data as named columns, of numbers or of text. A reader raises ValueError with the mend."""

import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from adaptnet.io.contents import parsing, read_bytes, read_text, suffix_of, unreadable_kind
from adaptnet.io.tables import MISSING, TEXT, is_number, rows_of

Columns = dict[str, np.ndarray]
ARRAYS = "(arrays)"  # a column that holds a whole example in each cell, such as an image
WIDE = 2000  # columns of an array, from which it is kept whole
MOST_CELLS = 200_000_000
LIBSVM_LINE = re.compile(r"(?m)^[ \t]*[-+.\deE]+([ \t]+qid:\d+)?([ \t]+\d+:[-+.\deE]+)+[ \t]*(#.*)?$")
OTHER_FORMATS = {".json": "JSON", ".mat": "a MATLAB file", ".xml": "XML"}


class Source(NamedTuple):
    columns: Columns
    layout: str
    titles: tuple[str, ...] = ()


def read_tables(
    paths: list[Path], header: bool | None, separator: str | None, sheet: str | None
) -> list[Source]:
    """The first file, and perhaps a second with the same columns."""
    if not _is_libsvm(paths[0]):
        return [_read_table(path, header, separator, sheet) for path in paths]
    from sklearn.datasets import load_svmlight_files

    # Each file is only as wide as its last feature, so they are read together.
    files = [io.BytesIO(read_text(path).encode()) for path in paths]
    with parsing("LIBSVM"):
        arrays = load_svmlight_files(files)
    rows = sum(X.shape[0] for X in arrays[::2])
    width = arrays[0].shape[1]
    if rows * width > MOST_CELLS:
        raise ValueError(f"it is {rows:,} x {width:,}, and the limit is {MOST_CELLS:,} cells. Use fewer")
    return [Source(from_python(X, y), "LIBSVM") for X, y in zip(arrays[::2], arrays[1::2])]


def _is_libsvm(path: Path) -> bool:
    if unreadable_kind(path) or suffix_of(path) in (
        ".parquet",
        ".pq",
        ".npy",
        ".npz",
        ".xlsx",
        *OTHER_FORMATS,
    ):
        return False
    return bool(LIBSVM_LINE.search(read_text(path), 0, 10**6))


def _read_table(path: Path, header: bool | None, separator: str | None, sheet: str | None) -> Source:
    suffix = suffix_of(path)
    if kind := unreadable_kind(path) or OTHER_FORMATS.get(suffix):
        raise ValueError(f"{path.name} is {kind}, which is not read. Save the table as CSV or Parquet")
    if suffix in (".parquet", ".pq"):
        import pandas as pd

        data = io.BytesIO(read_bytes(path))
        with parsing("Parquet"):
            frame = pd.read_parquet(data)
        return Source(from_python(frame), "Parquet")
    if suffix in (".npy", ".npz"):
        return Source(_read_numpy(read_bytes(path)), "NumPy arrays")
    rows = next(rows_of(path, ("# ",), separator, sheet))
    table = rows.table()
    if len(table.cells) < 2:
        raise ValueError("it is empty, or has one row only. Give a table with a row for each example")
    cells = np.zeros((len(table.cells), table.numbers[-1]), TEXT)  # an empty column keeps its number
    cells[:, table.numbers - 1] = table.cells
    if _has_header(table.cells) if header is None else header:
        return Source(
            _named(cells[0].tolist(), list(cells[1:].T)),
            f"a table with a header in {rows.form}",
            tuple(table.titles),
        )
    return Source(
        _named([str(j + 1) for j in range(cells.shape[1])], list(cells.T)),
        f"a table in {rows.form}",
        tuple(table.titles),
    )


def from_python(table: Any, target: Any = None) -> Columns:
    """A DataFrame or an array. A separate `target` becomes the last column."""
    import pandas as pd

    if not isinstance(table, pd.DataFrame | dict):
        array = table.toarray() if hasattr(table, "toarray") else np.asarray(table)
        if target is not None and array.dtype.kind in "biuf" and (array.ndim > 2 or array[0].size > WIDE):
            return {ARRAYS: array, "target": from_python(np.empty((len(array), 0)), target)["target"]}
        if array.ndim != 2 and not array.dtype.names:
            raise ValueError(
                f"it has shape {array.shape}. Give one row for each example, or the target apart"
            )
        table = pd.DataFrame(array, columns=None if array.dtype.names else range(1, array.shape[1] + 1))
    frame = pd.DataFrame(table)
    if target is not None:
        if np.size(target) != len(frame):
            raise ValueError(
                f"it has {len(frame)} rows, but the target has {np.size(target)}. Make them equal"
            )
        frame = pd.concat([frame, pd.Series(np.ravel(target), frame.index, name="target")], axis=1)

    def plain(column: pd.Series) -> np.ndarray:
        if column.dtype.kind in "biuf":
            return column.to_numpy(float, na_value=np.nan)
        if column.dtype.kind == "c":
            raise ValueError(f"column {column.name!r} is complex. Give real numbers")
        return np.strings.strip(
            column.astype(object).where(column.notna(), "").map(str).to_numpy(object).astype(TEXT)
        )

    return _named(list(map(str, frame.columns)), [plain(column) for _, column in frame.items()])


def _read_numpy(data: bytes) -> Columns:
    with parsing("NumPy data without Python objects"):
        stored = np.load(io.BytesIO(data))
        arrays = {} if isinstance(stored, np.ndarray) else dict(stored)
    if isinstance(stored, np.ndarray):
        return from_python(stored)
    tables = [array for array in arrays.values() if array.ndim >= 2 and array[0].size > 1]
    vectors = {name: array.ravel() for name, array in arrays.items() if array.shape[1:] in ((), (1,))}
    if not tables:
        return from_python(vectors)
    if len(tables) > 1 or len(vectors) > 1:
        raise ValueError(
            f"it holds {', '.join(arrays)}. Save one table of features and one vector of targets"
        )
    return from_python(*tables, *vectors.values())


def _has_header(cells: np.ndarray) -> bool:
    """Whether words stand above columns of numbers."""
    first = cells[0].tolist()
    counting = [str(i) for i in range(cells.shape[1] + 1)]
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
