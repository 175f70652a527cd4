"""Earlier results are never overwritten, no file is left half written, and a folder has one writer."""

import fcntl
import itertools
import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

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
def locked(folder: Path) -> Iterator[Path]:
    """Keep other processes out. The system lets go of the lock however this one ends."""
    with ExitStack() as stack:
        try:
            fcntl.flock(stack.enter_context(_opened(folder)), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another run is at work in {folder}. Wait for it, or stop it first.") from None
        except PermissionError:
            raise InputError(f"Cannot read {folder}. Give a folder of your own.") from None
        except OSError:
            pass  # some clusters' file systems have no locks
        yield folder


@contextmanager
def claimed(folder: str | Path) -> Iterator[Path]:
    """A new or empty folder, locked."""
    with locked(claim_folder(folder)) as ours:
        yield claim_folder(ours)  # it may have been filled before the lock was ours


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Write to the path given out. It takes the place of `path` only once it is complete."""
    partial = _partial(path)
    try:
        yield partial
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(path)
        with suppress(OSError), _opened(path.parent) as descriptor:
            os.fsync(descriptor)  # so that the new name outlives a power cut too
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_json(path: Path, value: Any) -> None:
    with written_whole(path) as partial:
        partial.parent.mkdir(exist_ok=True)
        partial.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n")


def remove(path: Path) -> None:
    """Remove a file, and whatever a killed writer left of its successor."""
    for one in (_partial(path), path):
        one.unlink(missing_ok=True)


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
