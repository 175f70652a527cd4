"""Earlier results are never overwritten, no file is left half written, and a folder has one writer."""

import io
import itertools
import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from adaptnet.errors import InputError, RunError

LOCK = ".lock"


def claim_folder(folder: str | Path) -> Path:
    """Make the folder, or accept it if it is empty."""
    folder = Path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(path.name != LOCK for path in folder.iterdir()):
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
    from filelock import FileLock, Timeout

    if not os.access(folder, os.R_OK):
        raise InputError(f"Cannot read {folder}. Give a folder of your own.")
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / LOCK, timeout=0))
            stack.callback(_remove_lock, folder)
        except Timeout:
            raise InputError(f"Another run is at work in {folder}. Wait for it, or stop it first.") from None
        except OSError, NotImplementedError:
            pass  # the folder is read-only, or on a cluster's file system that has no locks
        yield folder


def _remove_lock(folder: Path) -> None:
    with suppress(OSError):  # on Windows it is still open, and goes when it is let go
        (folder / LOCK).unlink()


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
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
        with suppress(OSError):  # Windows cannot open a folder, and does not need to
            _sync_folder(path.parent)
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def json_text(value: Any, indent: int | None = 2, **options: Any) -> str:
    return json.dumps(value, indent=indent, allow_nan=False, **options) + "\n"


def write_json(path: Path, value: Any, **options: Any) -> None:
    with written_whole(path) as partial:
        partial.write_text(json_text(value, **options), encoding="utf-8")


def remove(path: Path) -> None:
    """Remove a file, and whatever a killed writer left of its successor."""
    for one in (_partial(path), path):
        one.unlink(missing_ok=True)


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


def _sync_folder(folder: Path) -> None:
    """So that a file's new name outlives a power cut too."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class LateFailingFile(io.FileIO):
    """Reports a failed write only as it is closed, since HDF5 does not survive one, such as on a full disk."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        with self._noting_failure():
            while rest and not self.failure:
                rest = rest[super().write(rest) :]
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        with self._noting_failure():
            super().truncate(size)
        return size or 0

    def __exit__(self, *_: object) -> None:
        self.close()
        if self.failure:
            raise self.failure

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as failure:
            self.failure = failure
