"""From a user's file to its bytes, its text or its sheet. A fault raises ValueError with the mend."""

import bz2
import gzip
import io
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from warnings import catch_warnings

from adaptnet.errors import InputError

PACKINGS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}
MOST_BYTES = 2**31  # once unpacked
# Tables go by any suffix, so other formats must be named or they would be misread as one.
UNREADABLE = {
    "an archive": (".zip", ".tar", ".tgz", ".7z", ".rar", ".xz", ".zst"),
    "an old Excel workbook": (".xls",),
    "an OpenDocument spreadsheet": (".ods",),
    "a Python pickle, which could run code": (".pkl", ".pickle", ".gpickle"),
    "an HDF5 file": (".h5", ".hdf5"),
    "an R data file": (".rds", ".rda", ".rdata"),
    "a Weka ARFF file": (".arff",),
    "a Graphviz file": (".dot", ".gv"),
    "a graph6 file": (".g6", ".s6"),
    "a METIS graph": (".metis",),
    "a YAML file": (".yaml", ".yml"),
}


def suffix_of(path: Path) -> str:
    """That of what the file holds: .txt for ring.txt.gz."""
    return (path.with_suffix("") if path.suffix.lower() in PACKINGS else path).suffix.lower()


def unreadable_kind(path: Path) -> str | None:
    return next((kind for kind, suffixes in UNREADABLE.items() if suffix_of(path) in suffixes), None)


def read_bytes(path: Path) -> bytes:
    with PACKINGS.get(path.suffix.lower(), open)(path, "rb") as file:
        data = bytearray()
        while chunk := file.read(2**24):
            data += chunk
            if len(data) > MOST_BYTES:
                raise ValueError(
                    f"it holds over {MOST_BYTES // 2**30} GiB, which is the limit. Use a part of it"
                )
    return bytes(data)


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 with its byte-order mark, or Latin-1 as Windows extends it."""
    from bs4 import UnicodeDammit

    data = read_bytes(path) or b"\n"
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
    if "\0" in text:
        raise ValueError("it is not text, and not a format that is read. Save it as CSV in UTF-8")
    # An accent can be stored in two ways, which would make two names of one.
    return unicodedata.normalize("NFC", io.StringIO(text, newline=None).read())


def read_sheet(path: Path, sheet: str | None) -> str:
    """A workbook's sheet, as text with tabs between the cells."""
    import pandas as pd

    data = io.BytesIO(read_bytes(path))
    with parsing("as an Excel workbook"):
        sheets = pd.read_excel(
            data, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl"
        )
    filled = [name for name, frame in sheets.items() if frame.size]
    if sheet not in filled and (sheet or len(filled) != 1):
        raise ValueError(f"its sheets with cells are {filled}. Set sheet to one of them")
    return str(sheets[sheet or filled[0]].to_csv(sep="\t", header=False, index=False, lineterminator="\n"))


@contextmanager
def parsing(name: str) -> Iterator[None]:
    """Libraries meet a damaged file with any kind of exception, and warn of parts that play no role here."""
    try:
        with catch_warnings(action="ignore"):
            yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"it is not valid {name} ({error}). Export it again") from None


@contextmanager
def reading(source: str) -> Iterator[None]:
    """Turn a reader's fault into the message for a user. `source` names the setting and the file."""
    try:
        yield
    except FileNotFoundError:
        problem = "there is no such file. Check the path, which is relative to the experiment file"
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None)
        problem = (
            f"it cannot be opened ({cause})" if cause else "it cannot be unpacked. Get a whole copy of it"
        )
    except ValueError as error:
        problem = str(error).rstrip(".")
    else:
        return
    raise InputError(f"{source}: {problem}{'' if problem.endswith('?') else '.'}")
