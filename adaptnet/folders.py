"""Earlier results are never overwritten, and no file is ever left half written."""

import itertools
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from adaptnet.errors import InputError, RunError


def claim_folder(folder: str | Path) -> Path:
    """Make the folder, or accept it if it is empty."""
    folder = Path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(
                f"{folder} is not empty, and results are never overwritten. Choose a new folder."
            )
        if not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write into {folder}. Choose another folder.")
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Choose another.") from None
    return folder


def new_folder(name: str) -> Path:
    """Make a folder under runs/ that no other run has, even one started in the same second."""
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    for number in itertools.count(1):
        folder = Path("runs", stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir(parents=True)
            break
        except OSError as error:
            if not folder.exists():
                raise InputError(
                    f"Cannot make {folder}: {error.strerror}. Choose a place with --out."
                ) from None
    return folder


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Write to the path given out. It takes the place of `path` only once it is complete."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            partial.unlink()
